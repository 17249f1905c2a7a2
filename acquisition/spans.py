"""Sets of stretches of time. Spans are rows of (start, end), in seconds on the session clock."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Spans = NDArray[np.float64]


def as_spans(rows: ArrayLike = ()) -> Spans:
    """Pairs as spans, also if there are none."""
    return np.array(rows, float).reshape(-1, 2)


def union(sets: Iterable[Spans]) -> Spans:
    """The time that any of them covers, as spans that are in order and apart."""
    rows = np.concatenate([as_spans(), *sets])
    rows = rows[rows[:, 1] > rows[:, 0]]
    starts, ends = np.sort(rows[:, 0]), np.sort(rows[:, 1])
    apart = np.ones(len(rows) + 1, bool)
    apart[1:-1] = starts[1:] > ends[:-1]
    return np.column_stack([starts[apart[:-1]], ends[apart[1:]]])


def outside(spans: Spans) -> Spans:
    """All time that they do not cover."""
    return as_spans(np.concatenate([[-np.inf], union([spans]).ravel(), [np.inf]]))


def without(spans: Spans, cut: Spans) -> Spans:
    """What is left of `spans` once `cut` is taken out."""
    return union([outside(union([outside(spans), cut]))])


def overlap(spans: Spans, others: Spans) -> Spans:
    """The time that both cover."""
    return without(spans, outside(others))


def seconds_in(spans: Spans) -> float:
    """Their total length."""
    return float(np.diff(spans).sum())


def inside(times: NDArray[np.float64], spans: Spans) -> NDArray[np.bool_]:
    """Which of `times` lie in one of `spans`, each of which holds its start and not its end."""
    begun = np.sort(spans[:, 0]).searchsorted(times, "right")
    within: NDArray[np.bool_] = begun > np.sort(spans[:, 1]).searchsorted(times, "right")
    return within


def touching[T: np.generic](
    start: NDArray[T], end: NDArray[T], spans: NDArray[T]
) -> NDArray[np.bool_]:
    """Which of the stretches from `start` to `end` touch one of `spans`, which may overlap."""
    begun = np.sort(spans[:, 0]).searchsorted(end, "right")
    touched: NDArray[np.bool_] = begun > np.sort(spans[:, 1]).searchsorted(start)
    return touched


def runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Rows of (first, one past the last) for each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
