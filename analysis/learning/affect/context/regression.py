"""From the filters' contents to a label: the context model's regression, and the plain ridge.

Contents are (seconds, inputs, filters). A `clock` gives each second's time, and only rises.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from acquisition.streams import Floats, Ints
from analysis.learning.affect.context.filters import FILTERS, after_one
from analysis.learning.affect.splits import Mask, autocorrelation, whole_seconds
from protocol.progress import Progress, silent

LAGS = np.arange(0, 20.1, 0.25)
"""Seconds after an input at which its response is given."""
_INNER_FOLDS = 5
_LEAST_SPREAD = 0.08
"""Keeps an input that was rare in training from being blown up; a death's spread is about this."""
_MOST_SPREADS = 3
"""Inputs level off, and labels are clipped, this many standard deviations from their mean."""
_RIDGE_PENALTIES = np.geomspace(0.03, 3000, 11)
"""Per second of data."""
_NOISE_SECONDS, _NOISE_NEIGHBOURS, _NOISE_FLOOR = 60, 16, 0.05
_RESTLESS_SECONDS, _RESTLESS_FLOOR = 10, 0.3
_FIRST_VARIANCE, _LIKE_THE_OTHERS, _ROUNDS = 3e-4, 2, 10


@dataclass(frozen=True)
class Regression:
    """The arrays are (inputs, filters)."""

    centre: Floats
    spread: Floats
    weights: Floats
    offset: float

    def predict(self, contents: Floats) -> Floats:
        """One value for each row."""
        levelled = _levelled(contents, self.centre, self.spread)
        return np.asarray(self.offset + (levelled * self.weights).sum(axis=(-2, -1)))

    def responses(self) -> Floats:
        """(inputs, `LAGS`): what one event, or one second at a level of 1, adds to average play."""
        levelled = _levelled(after_one(LAGS)[:, None], np.zeros(1), self.spread)
        return np.asarray((levelled * self.weights).sum(axis=2).T)


@dataclass(frozen=True)
class Fitted:
    """A regression, and its RMSE on its training data and on inner folds, with ZeroR's there."""

    regression: Regression
    train_rmse: float
    validation_rmse: float
    validation_zeror_rmse: float


@contextmanager
def _one_thread() -> Iterator[None]:
    """On such small matrices threads gain nothing, and on busy cores they stall for minutes."""
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, and only a loaded one is limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


@_one_thread()
def fit_context(
    contents: Floats, truth: Floats, clock: Floats, guard: int, progress: Progress = silent
) -> Fitted:
    """Fit, and draw the result towards the mean as far as inner folds ask."""
    found, wanted = np.zeros((2, len(truth)))
    for train, test in _inner_folds(clock, guard, progress):
        inner = _relevant(contents[train], truth[train], clock[train])
        mean = float(truth[train].mean())
        found[test], wanted[test] = inner.predict(contents[test]) - mean, truth[test] - mean
    trust = float(np.clip(found @ wanted / (found @ found + 1e-30), 0, 1))
    whole, mean = _relevant(contents, truth, clock), float(truth.mean())
    kept = replace(
        whole, weights=trust * whole.weights, offset=mean + trust * (whole.offset - mean)
    )
    errors = kept.predict(contents) - truth, trust * found - wanted, wanted
    return Fitted(kept, *(float(np.sqrt(np.mean(error**2))) for error in errors))


@_one_thread()
def predict_by_ridge(
    contents: Floats, truth: Floats, clock: Floats, guard: int, unseen: Floats
) -> Floats:
    """Ridge regression on standardised contents, with the one penalty that inner folds prefer."""
    centre, spread = contents.mean(axis=0), np.sqrt(contents.var(axis=0) + _LEAST_SPREAD**2)
    known, unseen = (
        ((rows - centre) / spread).reshape(len(rows), -1) for rows in (contents, unseen)
    )

    def predictions(train: Mask, rows: Floats) -> Floats:
        middle, mean = known[train].mean(axis=0), truth[train].mean()
        centred = known[train] - middle
        sizes, directions = np.linalg.eigh(centred.T @ centred)
        along = directions.T @ (centred.T @ (truth[train] - mean))
        weights = directions @ (along[:, None] / (sizes[:, None] + len(truth) * _RIDGE_PENALTIES))
        return np.asarray(mean + (rows - middle) @ weights)

    errors = np.zeros(len(_RIDGE_PENALTIES))
    for train, test in _inner_folds(clock, guard, silent):
        errors += ((predictions(train, known[test]) - truth[test, None]) ** 2).sum(axis=0)
    return predictions(np.ones(len(truth), bool), unseen)[:, errors.argmin()]


def _inner_folds(clock: Floats, guard: int, progress: Progress) -> Iterator[tuple[Mask, Ints]]:
    for number, test in enumerate(np.array_split(np.arange(len(clock)), _INNER_FOLDS)):
        progress(number / _INNER_FOLDS, f"inner fold {number + 1}")
        yield (clock < clock[test[0]] - guard - 0.5) | (clock > clock[test[-1]] + guard + 0.5), test


def _levelled(contents: Floats, centre: Floats, spread: Floats) -> Floats:
    """The later filters hold less of any input, so they are given more room."""
    standard = (contents - centre) / spread * np.sqrt(np.arange(1, FILTERS + 1) / 4)
    return np.asarray(_MOST_SPREADS * np.tanh(standard / _MOST_SPREADS))


def _relevant(contents: Floats, truth: Floats, clock: Floats) -> Regression:
    """Bayesian regression in which the evidence gives each input a penalty of its own."""
    from scipy.linalg.lapack import dtrtri

    centre = contents.mean(axis=0)
    spread = np.sqrt(contents.var(axis=0).mean(axis=1, keepdims=True) + _LEAST_SPREAD**2)
    levelled, size = _levelled(contents, centre, spread).reshape(len(truth), -1), truth.std()
    if not size:
        return Regression(centre, spread, np.zeros_like(centre), float(truth.mean()))
    table = np.c_[levelled, ((truth - truth.mean()) / size).clip(-_MOST_SPREADS, _MOST_SPREADS)]
    table = _whitened(table - table.mean(axis=0), clock)
    products = table.T @ table / np.mean(table[:, -1] ** 2)

    variances = np.full(len(centre), _FIRST_VARIANCE)
    for _ in range(_ROUNDS):  # MacKay's updates, drawn towards the inputs' geometric mean
        prior = np.sqrt(variances.repeat(FILTERS))
        precision = products[:-1, :-1] * prior * prior[:, None] + np.eye(len(prior))
        root = dtrtri(np.linalg.cholesky(precision), lower=True)[0]
        standard = root.T @ (root @ (prior * products[:-1, -1]))
        used = (standard**2).reshape(-1, FILTERS).sum(axis=1)
        determined = (1 - (root**2).sum(axis=0)).reshape(-1, FILTERS).sum(axis=1)
        usual = np.exp(np.log(variances).mean()) * (used.sum() + 1e-9) / (determined.sum() + 1e-9)
        variances = (variances * used + _LIKE_THE_OTHERS * usual) / (determined + _LIKE_THE_OTHERS)
    weights = size * prior * standard
    offset = float(truth.mean() - levelled.mean(axis=0) @ weights)
    return Regression(centre, spread, weights.reshape(centre.shape), offset)


def _whitened(table: Floats, clock: Floats) -> Floats:
    """Each row less what the seconds before it foretell, by the last column's autocorrelation.

    The body drifts and oscillates by itself, and a plain fit would credit that to the game. Rows
    in restless stretches also count for less.
    """
    from scipy.ndimage import gaussian_filter1d
    from scipy.sparse import csr_array

    longest, back = _NOISE_SECONDS, np.arange(1, _NOISE_NEIGHBOURS + 1)
    second, rows = whole_seconds(clock, longest), np.arange(len(clock))[:, None]
    alike = autocorrelation(second, table[:, -1], longest) * np.linspace(1, 0, longest + 1)
    padded = np.r_[-longest * back[::-1], second]
    ago, pattern = np.unique(
        second[:, None] - padded[rows + len(back) - back], axis=0, return_inverse=True
    )
    among = alike[abs(ago[:, None] - ago[..., None]).clip(max=longest)]
    with_now = alike[ago.clip(max=longest)]
    shares = np.linalg.solve(among + _NOISE_FLOOR * np.eye(len(back)), with_now[..., None])[..., 0]
    left = 1 + _NOISE_FLOOR - (shares * with_now).sum(axis=1, keepdims=True)
    places = rows.repeat(len(back)), (rows - back).clip(min=0).ravel()
    foretold = csr_array((shares[pattern].ravel(), places), (len(table), len(table))) @ table
    news = (table - foretold) / np.sqrt(left[pattern])

    squares = news[:, -1] ** 2
    near, count = (
        gaussian_filter1d(np.bincount(second, weights), _RESTLESS_SECONDS)[second]
        for weights in (squares, np.ones(len(second)))
    )
    return np.asarray(news / np.sqrt(_RESTLESS_FLOOR + near / count / squares.mean())[:, None])
