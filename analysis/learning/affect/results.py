"""An affect run's predictions, and their errors beside ZeroR's. This needs no PyTorch.

The intervals honour autocorrelation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from acquisition.streams import Floats, Ints
from analysis.learning.run_files import load_arrays
from analysis.learning.runs import Run

_DRAWS = 2000
_SHORTEST_BLOCK = 30
"""Seconds."""
_FEWEST_BLOCKS = 10
_PEOPLE_TO_RESAMPLE = 5
"""From this many participants on, the intervals also cover who happened to take part."""
_PREDICTIONS = "predictions.npz"

type Interval = tuple[float, float]
type Verdict = Literal["learned", "nothing", "too little", "baseline"]

VERDICTS: dict[Verdict, str] = {
    "learned": "Learned something",
    "nothing": "Nothing was learned",
    "too little": "Too little data to tell",
    "baseline": "ZeroR is the baseline",
}


class Tested(NamedTuple):
    """The seconds of one test fold, in order."""

    true: Floats
    predicted: Floats
    zeror: Floats


class Score(BaseModel):
    """Each error is the mean over participants of their folds' mean. Intervals are 95%."""

    seconds: int
    mae: float
    rmse: float
    zeror_mae: float
    zeror_rmse: float
    mae_interval: Interval
    rmse_interval: Interval
    gain: float
    """The share of ZeroR's RMSE that the model takes off."""
    gain_interval: Interval
    correlation: float
    """Between predicted and true, within folds."""
    chance: float
    """How often predictions shifted in time follow the truth at least as well."""
    verdict: Verdict


def score(people: Sequence[Sequence[Tested]], *, baseline: bool = False) -> Score:
    """Judge participants' folds, as many for each. `baseline` says that the model is ZeroR."""
    folds = [fold for person in people for fold in person]
    generator = np.random.default_rng(0)
    losses = [_losses(fold) for fold in folds]
    blocks = [_block_length(loss[:, 1] - loss[:, 3] * (not baseline)) for loss in losses]
    errors = _errors(np.array([loss.mean(0) for loss in losses])).mean(0)
    resampled = np.array(
        [_errors(_resampled(*pair, generator)) for pair in zip(losses, blocks, strict=True)]
    )
    resampled = resampled.reshape(len(people), -1, _DRAWS, len(errors)).mean(1)
    if len(people) >= _PEOPLE_TO_RESAMPLE:
        chosen = generator.integers(len(people), size=(len(people), _DRAWS))
        resampled = resampled[chosen, np.arange(_DRAWS)]
    drawn = resampled.mean(0)
    gain_interval = _interval(_gain(drawn))
    correlation, chance = _following(folds, generator)

    verdict: Verdict = "learned" if gain_interval[0] > 0 and chance < 0.05 else "nothing"
    if sum(len(loss) for loss in losses) < _FEWEST_BLOCKS * _SHORTEST_BLOCK:
        verdict = "too little"
    return Score(
        seconds=sum(len(loss) for loss in losses),
        mae=errors[0],
        rmse=errors[1],
        zeror_mae=errors[2],
        zeror_rmse=errors[3],
        mae_interval=_interval(drawn[:, 0]),
        rmse_interval=_interval(drawn[:, 1]),
        gain=float(_gain(errors)),
        gain_interval=gain_interval,
        correlation=correlation,
        chance=chance,
        verdict="baseline" if baseline else verdict,
    )


def _losses(fold: Tested) -> Floats:
    """Per second: the model's absolute and squared error, then ZeroR's."""
    ours, zeror = fold.predicted - fold.true, fold.zeror - fold.true
    return np.column_stack([abs(ours), ours**2, abs(zeror), zeror**2])


def _errors(mean_losses: Floats) -> Floats:
    return np.where([False, True, False, True], np.sqrt(abs(mean_losses)), mean_losses)


def _gain(errors: Floats) -> Floats:
    ours, zeror = errors[..., 1], errors[..., 3]
    return (zeror - ours) / np.maximum(zeror, 1e-12)


def _interval(drawn: Floats) -> Interval:
    low, high = np.percentile(drawn, [2.5, 97.5])
    return float(low), float(high)


def _shifted_products(first: Floats, second: Floats) -> Floats:
    """The sum of products of two centred series, at each circular shift."""
    spectra = [np.fft.rfft(series - series.mean()) for series in (first, second)]
    return np.asarray(np.fft.irfft(spectra[0] * spectra[1].conj(), len(first)), np.float64)


def _block_length(series: Floats) -> int:
    """Three times the series' autocorrelation time, within what its length allows."""
    products = _shifted_products(series, series)
    positive = products[: np.argmax(products <= 0)]
    memory = 2 * positive.sum() / positive[0] - 1 if len(positive) else 1
    return max(1, min(max(round(3 * memory), _SHORTEST_BLOCK), len(series) // 4))


def _resampled(losses: Floats, block: int, generator: np.random.Generator) -> Floats:
    """Mean losses under a circular block bootstrap, one row per draw."""
    sums = np.cumsum(np.r_[losses, losses[:block]], axis=0)
    block_means = (sums[block:] - sums[:-block]) / block
    starts = generator.integers(len(losses), size=(round(len(losses) / block), _DRAWS))
    return np.asarray(sum(block_means[row] for row in starts)) / len(starts)


def _following(folds: Sequence[Tested], generator: np.random.Generator) -> tuple[float, float]:
    """The correlation, and its chance. A lucky offset can beat ZeroR, but cannot pass this."""
    spread = [sum(len(fold[k]) * fold[k].var() for fold in folds) for k in (0, 1)]
    if min(spread) <= 1e-15:
        return 0.0, 1.0
    products = [_shifted_products(fold.true, fold.predicted) for fold in folds]
    found = sum(shifts[0] for shifts in products)
    shifted = sum(generator.choice(shifts, _DRAWS) for shifts in products)
    chance = (1 + np.count_nonzero(shifted >= found)) / (1 + _DRAWS)
    return float(found / np.sqrt(spread[0] * spread[1])), float(chance)


class AffectResults(BaseModel):
    """`RunInfo.results` of an affect run."""

    overall: Score | None = None
    participants: dict[str, Score] = {}
    notices: list[str] = []
    """What weakens the results."""
    games: dict[str, str] = {}
    """The game that each participant played; Mario for any that it lacks."""


@dataclass
class Predictions:
    """One row per usable second of one session. It is kept in that session's folder."""

    time: Floats
    """Seconds on the session clock."""
    first_frame: Ints
    true: Floats
    predicted: Floats
    """By the fold that held this second out; NaN until then. So is `zeror`."""
    zeror: Floats
    fold: Ints
    """-1 until it has been tested."""

    def save(self, run: Run, session: Path) -> None:
        """Store it, unless the session has been withdrawn."""
        run.keep(session, _PREDICTIONS, self)


def tested_folds(visits: Sequence[Predictions]) -> list[Tested]:
    """One participant's folds, each of which may span visits."""
    columns = [(visit.true, visit.predicted, visit.zeror, visit.fold) for visit in visits]
    true, predicted, zeror, fold = map(np.concatenate, zip(*columns, strict=True))
    masks = (fold == number for number in np.unique(fold[fold >= 0]))
    return [Tested(true[rows], predicted[rows], zeror[rows]) for rows in masks]


def load_predictions(run: Run, session: Path) -> Predictions | None:
    """None before the run has begun, and after a withdrawal."""
    return load_arrays(run.derived(session) / _PREDICTIONS, Predictions)
