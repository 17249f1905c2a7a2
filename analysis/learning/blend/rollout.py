"""Trajectories through a game, their rewards, and going on from a snapshot with some actions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from acquisition.streams import Floats
from analysis.learning.blend.arousal import ArousalTarget, Feeling
from analysis.learning.blend.game import Console, Observation, SearchedGame

X, Y, STANDING, BEHAVIOUR, FELT, MATCHED, JUDGED = range(7)
"""The columns of a trajectory's rows: the moment's spot and standing; Rb; h; and the sum and the
number of the windows' arousal rewards so far."""


class Trajectory(NamedTuple):
    """The default one has not begun."""

    buttons: bytes = b""
    """One byte per frame."""
    rows: Floats = np.empty((0, 7))
    """One per action."""
    finished: bool = False
    memory: Floats | None = None
    """What its `Feeling` remembers at its end, if play is to go on from there."""

    @property
    def last(self) -> Floats:
        """Its last row, or zeros."""
        return self.rows[-1] if len(self.rows) else np.zeros(7)


def arousal_reward(rows: Floats) -> Floats:
    """Ra at each row: the mean over the windows so far that people have data for, or 0."""
    return rows[..., MATCHED] / np.maximum(rows[..., JUDGED], 1)


def blend(weight: float, arousal: Floats, behaviour: Floats) -> Floats:
    """Rλ."""
    return weight * arousal + (1 - weight) * behaviour


class Stop(NamedTuple):
    """A state on a rollout to which the search could return."""

    actions: int
    """How many led here from the game's first frame."""
    cell: Hashable
    snapshot: Any
    memory: Floats | None = None


class Rollout(NamedTuple):
    """The trajectory lacks a last action that lost the attempt."""

    trajectory: Trajectory
    first: int
    """The index of its first new row."""
    stops: list[Stop]
    frames: int
    lost: bool


@dataclass(frozen=True)
class Objective:
    """A game, and what is sought in it."""

    game: SearchedGame
    weight: float = 0
    """λ."""
    target: ArousalTarget | None = None
    feeling: Feeling[Any] | None = None
    """Given whenever `target` is."""

    @property
    def length(self) -> int:
        """The actions that a trajectory should last."""
        return self.target.length if self.target else self.game.length

    def worth(self, trajectory: Trajectory, first: int) -> Floats:
        """What the trajectory would be worth if it ended at each row from `first` on.

        It is Rλ, except that an unfinished one loses the share of Ra by which it is too short.
        Otherwise one lucky step would beat every real attempt.
        """
        rows = trajectory.rows[first:]
        share = np.minimum((first + 1 + np.arange(len(rows))) / self.length, 1)
        share[-1] = 1 if trajectory.finished else share[-1]
        return blend(self.weight, share * arousal_reward(rows), rows[:, BEHAVIOUR])

    def upto(
        self, trajectory: Trajectory, actions: int, memory: Floats | None = None
    ) -> Trajectory:
        """Its first actions, with the memory that they leave."""
        if actions == len(trajectory.rows):
            return trajectory
        frames = actions * self.game.action_frames
        return Trajectory(trajectory.buttons[:frames], trajectory.rows[:actions], memory=memory)

    def roll(
        self, console: Console, before: Trajectory, actions: Sequence[int], *, picky: bool
    ) -> Rollout:
        """Play on from where `before` left the console. If `picky`, all stops are steady."""
        buttons, frames, lost = [before.buttons], 0, False
        moments: list[Observation] = []
        seen, stops = [], []
        for action in actions:
            spelled = console.spell(action)
            played = console.press(spelled)
            frames += played
            moment = console.look()
            if lost := moment.lost:
                break
            buttons.append(spelled[:played])
            moments.append(moment)
            if self.feeling:
                seen.append(self.feeling.see(console, moment, spelled[played - 1]))
            if moment.finished:
                break
            if moment.steady or not picky:
                stops.append(Stop(len(before.rows) + len(moments), moment.cell, console.save()))
        first = len(before.rows)
        if not moments:
            return Rollout(before, first, stops, frames, lost)
        felt = memory = None
        if self.feeling:
            felt, memories = self.feeling.arousal(seen, before.memory)
            # Copies, or each cell would keep its whole rollout's.
            memory = memories[-1].copy()
            stops = [
                stop._replace(memory=memories[stop.actions - first - 1].copy()) for stop in stops
            ]
        rows = self._extended(before, moments, felt)
        after = Trajectory(b"".join(buttons), rows, moments[-1].finished, memory)
        return Rollout(after, first, stops, frames, lost)

    def _extended(
        self, before: Trajectory, moments: list[Observation], felt: Floats | None
    ) -> Floats:
        last, first = before.last, len(before.rows)
        rows = np.concatenate([before.rows, np.zeros((len(moments), len(last)))])
        new = rows[first:]
        new[:, :BEHAVIOUR] = [(*moment.spot, moment.standing) for moment in moments]
        new[:, BEHAVIOUR] = new[:, STANDING]
        if not self.game.timed:
            new[:, BEHAVIOUR] = np.maximum.accumulate(new[:, STANDING]).clip(min=last[BEHAVIOUR])
        if self.target and felt is not None:
            new[:, FELT] = felt
            rewards = self.target.rewards(rows[:, FELT], first)
            new[:, MATCHED] = last[MATCHED] + np.nancumsum(rewards)
            new[:, JUDGED] = last[JUDGED] + np.cumsum(np.isfinite(rewards))
        return rows
