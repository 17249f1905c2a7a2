"""Judging arousal on players who were not followed, beside a constant on the same windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from acquisition.streams import Floats
from analysis.learning.blend.arousal import ArousalTarget, HumanTrace
from analysis.learning.blend.game import SearchedGame
from analysis.signals.estimates import Estimate, estimate

FOLDS = 5
FEWEST_JUDGES = 3


class HeldOutScore(BaseModel):
    """Ra against traces that had no part in making h."""

    player: int
    """Counted from 0, in the order of the run's sources."""
    arousal: float
    constant: float
    """The Ra of an h that never changes, on the same windows."""


@dataclass(frozen=True)
class Panel:
    """A run's players by number, and the rule by which they judge it."""

    game: SearchedGame
    ordinal: bool
    traces: Mapping[int, HumanTrace]
    judges: Sequence[int] = ()
    """Those who take turns to be held out."""

    def held_out(self, seed: int) -> Sequence[int]:
        """Any `FOLDS` seeds in a row hold out every judge."""
        folds = min(FOLDS, len(self.judges)) or 1
        return self.judges[seed % folds :: folds]

    def without(self, players: Sequence[int]) -> list[HumanTrace]:
        """The traces of the others."""
        return [trace for player, trace in self.traces.items() if player not in players]

    def target(self, traces: Sequence[HumanTrace]) -> ArousalTarget:
        """Their mean."""
        return ArousalTarget(self.game, traces, ordinal=self.ordinal)

    def judge_agent(self, seed: int, felt: Floats, followed: ArousalTarget) -> list[HeldOutScore]:
        """An agent's h against each player whom its seed holds out."""
        return [
            score
            for player in self.held_out(seed)
            if player in self.traces
            for score in _score(player, [felt], followed.level, self.target([self.traces[player]]))
        ]

    def judge_humans(self) -> list[HeldOutScore]:
        """Each player's own traces against the mean of the others'."""
        return [
            score
            for player, own in self.traces.items()
            if (others := self.without([player]))
            for score in _score(
                player, own.attempts(), self.target([own]).level, self.target(others)
            )
        ]


def _score(
    player: int, attempts: Sequence[Floats], level: float, target: ArousalTarget
) -> list[HeldOutScore]:
    """Nothing if the two have no window in common."""
    arousal = known_mean([known_mean(target.rewards(felt)) for felt in attempts])
    flat = (np.where(np.isfinite(felt), level, np.nan) for felt in attempts)
    constant = known_mean([known_mean(target.rewards(felt)) for felt in flat])
    if np.isnan(arousal):
        return []
    return [HeldOutScore(player=player, arousal=arousal, constant=constant)]


def known_mean(values: Floats | Sequence[float]) -> float:
    """That of the finite ones, or NaN."""
    known = np.compress(np.isfinite(values), values)
    return float(known.mean()) if len(known) else np.nan


def by_player(scores: Sequence[HeldOutScore]) -> dict[int, Floats]:
    """Each player's mean Ra, and its margin over the constant. More seeds are no more players."""
    theirs: dict[int, list[tuple[float, float]]] = {}
    for score in scores:
        margin = score.arousal - score.constant
        theirs.setdefault(score.player, []).append((score.arousal, margin))
    return {player: np.mean(rows, axis=0) for player, rows in theirs.items()}


def over_players(rows: Floats) -> Estimate:
    """Means with 95% intervals, which need `FEWEST_JUDGES` rows.

    If A resembles B by chance, then B resembles A, so each pair counts in two rows. With nothing
    but chance at work, the mean of n rows varies 2(n − 1)/(n − 2) times as much as Student's
    interval assumes.
    """
    plain = estimate(rows)
    spare = np.where(plain.count >= FEWEST_JUDGES, plain.count - 2, np.nan)
    reach = (plain.high - plain.mean) * np.sqrt(2 * (plain.count - 1) / spare)
    return Estimate(plain.count, plain.mean, plain.mean - reach, plain.mean + reach)
