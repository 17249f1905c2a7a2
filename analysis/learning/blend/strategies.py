"""How a search tells cells apart, chooses one, and acts from it."""

from collections.abc import Hashable

import numpy as np

from acquisition.streams import Floats
from analysis.learning.blend.archive import Archive
from analysis.learning.blend.rollout import Objective, Stop
from protocol.stages import FRAME_RATE

ROLLOUT_ACTIONS = 20
_STICKINESS = 0.55
"""The chance that an action is the one before, without a new draw."""
_PHASES = 6
_PATIENCE = 8
"""Iterations without a gain that add one to how many times further the search may look."""
_RESTLESS = 60
"""Half this many iterations without a gain, and half of the rollouts use all actions evenly."""
_AROUSAL_STEP = 0.15
"""The gain in the sum of the windows' arousal rewards that counts as one step forward."""


class Strategy:
    """The paper's: cells have no time, and every cell and every action is equally likely."""

    picky = False
    """Whether it returns to steady states only, and holds out for a timed game's whole length."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._actions = objective, np.array(list(objective.game.actions))

    def name(self, stop: Stop) -> tuple[Hashable, Hashable]:
        """A state's key in the archive, and the place at which its visits count."""
        return stop.cell, stop.cell

    def plan(
        self, archive: Archive, share: float, stall: int, random: np.random.Generator
    ) -> tuple[int, list[int]]:
        """An entry and the actions to try, with this share of the budget spent and the best
        trajectory unchanged for `stall` iterations. All draws come from `random`."""
        actions = random.choice(self._actions, ROLLOUT_ACTIONS)
        return int(random.integers(len(archive.entries))), actions.tolist()

    def promise(self, archive: Archive, share: float) -> Floats:
        """How much each entry deserves to stay in a full archive."""
        return np.asarray(archive.figures["reward"])


class CountingStrategy(Strategy):
    """The default: it favours cells that have a high reward and few visits, and actions stick.

    The longer it finds nothing better, the further from the best it looks, and the more evenly it
    uses the actions. That backs it out of dead ends and mazes.

    Where time matters (a timed game, or λ above 0) it is paced: cells are told apart by the second,
    and it works on a stretch of game time that moves on as the budget is spent. Otherwise each
    cell has a few phases, so that it can wait for a platform, and it hurries to the end.
    """

    picky = True

    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        game = objective.game
        self._paced = game.timed or objective.weight > 0
        self._second = FRAME_RATE // game.action_frames
        self._favoured = np.array(list(game.actions.values())) / sum(game.actions.values())

    def name(self, stop: Stop) -> tuple[Hashable, Hashable]:
        """The cell with its second or phase."""
        second = stop.actions // self._second
        if self._paced:
            return (stop.cell, second), (stop.cell, second)
        return (stop.cell, second % _PHASES), stop.cell

    def plan(
        self, archive: Archive, share: float, stall: int, random: np.random.Generator
    ) -> tuple[int, list[int]]:
        """Draw how far to look, then a cell by its odds, then the actions."""
        odds = self._odds(archive, share, (1 + stall / _PATIENCE) ** random.random())
        if self._paced:
            odds[archive.figures["actions"] > self._front(share)] = -np.inf
        sums = np.exp(odds - odds.max()).cumsum()
        slot = int(sums.searchsorted(random.random() * sums[-1], "right"))

        even = random.random() < min(0.5, stall / _RESTLESS + self._objective.weight / 2)
        drawn = random.choice(self._actions, ROLLOUT_ACTIONS, p=None if even else self._favoured)
        fresh = random.random(ROLLOUT_ACTIONS) >= _STICKINESS
        return slot, drawn[np.maximum.accumulate(np.arange(ROLLOUT_ACTIONS) * fresh)].tolist()

    def promise(self, archive: Archive, share: float) -> Floats:
        """Its odds when looking far."""
        return self._odds(archive, share, 10)

    def _front(self, share: float) -> float:
        """How many actions long a trajectory may be, if it is to be chosen.

        Mario may need longer than people did, so there it passes their length sooner.
        """
        return self._objective.length * share / (0.95 if self._objective.game.timed else 0.8)

    def _odds(self, archive: Archive, share: float, reach: float) -> Floats:
        """The logarithm of each entry's chance."""
        figures, weight = archive.figures, self._objective.weight
        step = (1 - weight) * self._objective.game.stride
        if not self._paced:
            known = 2 * np.log(archive.visits) + np.log1p(figures["tries"])
            return np.asarray(figures["reward"] / (step * reach) - known)
        longest = figures["actions"].max()
        back = min(self._front(share) - ROLLOUT_ACTIONS, longest - ROLLOUT_ACTIONS / 4)
        step += weight * _AROUSAL_STEP / (back + 2 * ROLLOUT_ACTIONS)
        behind = np.maximum(0, back - figures["actions"])
        known = np.log(archive.visits) / 2 + np.log1p(figures["tries"])
        return np.asarray(figures["reward"] / (step * reach) - (behind / (2 * reach)) ** 2 - known)
