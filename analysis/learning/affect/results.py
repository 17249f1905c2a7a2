"""An affect run's predictions, and their errors beside ZeroR's. This needs no PyTorch.

The intervals honour autocorrelation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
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
    no_gain: float | None = None
    """The share of bootstrap draws without a cut. Version 1 did not keep it."""
    targets_tried: int = 1
    """On these participants in this study. The verdict's tests are so many times stricter."""
    ridge_mae: float | None = None
    """Of the ridge regression on buttons, events and state; None in a run of version 1."""
    ridge_rmse: float | None = None
    ridge_gain: float | None = None
    gain_beyond_motion: float | None = None
    """The share of a wrist-motion model's RMSE that the context model's inputs take off."""
    gain_beyond_motion_interval: Interval | None = None

    @property
    def passes(self) -> tuple[bool, bool]:
        """Whether the cut, and the correlation, are beyond chance, by Bonferroni's correction."""
        no_gain, low = self.no_gain, self.gain_interval[0]
        if no_gain is None:
            error = max(self.gain - low, 1e-12) / NormalDist().inv_cdf(0.975)
            no_gain = NormalDist(self.gain, error).cdf(0)
        return (
            low > 0 and no_gain * self.targets_tried <= 0.025,
            self.chance * self.targets_tried < 0.05,
        )

    def among(self, targets: int) -> Self:
        """With the verdict that holds once so many targets have been tried."""
        corrected = self.model_copy(update={"targets_tried": max(targets, self.targets_tried)})
        if corrected.verdict == "learned" and not all(corrected.passes):
            corrected.verdict = "nothing"
        return corrected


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
        no_gain=float(np.mean(_gain(drawn) <= 0)),
    )


def judge(people: "Sequence[Sequence[Predictions]]", *, baseline: bool) -> Score:
    """The `score` of participants' visits, with the ridge's and that beyond wrist motion."""

    def scored(model: str, against: str = "zeror") -> Score | None:
        tested = [tested_folds(visits, model, against) for visits in people]
        whole = all(np.isfinite(np.array(fold)).all() for folds in tested for fold in folds)
        return score(tested) if whole else None

    found = score([tested_folds(visits) for visits in people], baseline=baseline)
    if ridge := scored("ridge"):
        found.ridge_mae, found.ridge_rmse, found.ridge_gain = ridge.mae, ridge.rmse, ridge.gain
    if beyond := scored("with_motion", "motion"):
        found.gain_beyond_motion = beyond.gain
        found.gain_beyond_motion_interval = beyond.gain_interval
    return found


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
    guard_seconds: dict[str, int] = {}
    """Each participant's, on guarded folds."""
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
    ridge: Floats = field(default_factory=lambda: np.empty(0))
    motion: Floats = field(default_factory=lambda: np.empty(0))
    """By wrist motion alone. This and the rest are the context model's."""
    with_motion: Floats = field(default_factory=lambda: np.empty(0))
    """By wrist motion and the model's inputs."""
    inputs: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, str))
    responses: Floats = field(default_factory=lambda: np.empty(0))
    """(folds that tested this session, inputs, lags); see `Regression.responses`."""

    def __post_init__(self) -> None:
        for name in ("ridge", "motion", "with_motion"):
            if not len(getattr(self, name)):
                setattr(self, name, np.full(len(self.time), np.nan))

    def save(self, run: Run, session: Path) -> None:
        """Store it, unless the session has been withdrawn."""
        run.keep(session, _PREDICTIONS, self)


def tested_folds(
    visits: Sequence[Predictions], model: str = "predicted", against: str = "zeror"
) -> list[Tested]:
    """One participant's folds, each of which may span visits."""
    columns = map(attrgetter("true", model, against, "fold"), visits)
    true, predicted, zeror, fold = map(np.concatenate, zip(*columns, strict=True))
    masks = (fold == number for number in np.unique(fold[fold >= 0]))
    return [Tested(true[rows], predicted[rows], zeror[rows]) for rows in masks]


def load_predictions(run: Run, session: Path) -> Predictions | None:
    """None before the run has begun, and after a withdrawal."""
    return load_arrays(run.derived(session) / _PREDICTIONS, Predictions)
