"""A wrist's jolts, and how well they meet a set of button presses at each lag."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from acquisition.spans import as_spans, inside, overlap
from acquisition.streams import Floats, Ints, Stream

RATE = 64
"""Points a second, of the jolts and of every list of lags."""
_CHANGE_SECONDS = 1 / 32
"""A faster accelerometer is compared with itself this much later, or its noise would prevail."""
_SMOOTHING = 0.03
_RISE = 0.007
"""Seconds from a press to its jolt's peak: between a simulated push's 0 and a knock's 15 ms."""
_TREND_SECONDS = 1
_LEVEL_SECONDS = 5


class Peak(NamedTuple):
    """The lag at which presses meet the most jolts."""

    lag: float
    """Seconds by which the jolts are stamped later than the presses."""
    height: float
    """In standard deviations of what chance gives."""


class Jolts:
    """How sharply a wrist moved at each moment from `start` to `end`, against its recent usual."""

    def __init__(self, acceleration: Stream, start: float, end: float) -> None:
        rows = slice(*np.searchsorted(acceleration.time, [start, end]))
        time, change = _changes(acceleration.time[rows], acceleration.values[rows])
        self.start, self.end = (float(time[0]), float(time[-1])) if len(time) else (start, start)
        self._covered = overlap(acceleration.covered(), as_spans([self.start, self.end]))
        grid = self.start + np.arange(int((self.end - self.start) * RATE) + 1) / RATE
        known = self.covers(grid)
        self._size: Floats = np.zeros(len(grid))
        if len(time) and known.any():
            size = np.interp(grid, time, np.minimum(change, np.percentile(change, 99)))
            self._size = _standardised(size, known)
        size = np.pad(self._size, RATE)
        likeness = np.correlate(size, size[RATE:-RATE])
        # The level is at most 1, so chance is never underrated where the wrist is busiest.
        self._likeness = likeness / (likeness[RATE] or 1)

    def covers(self, times: Floats) -> NDArray[np.bool_]:
        """At which of these times the wrist was recorded."""
        return inside(times, self._covered)

    def around(self, presses: Floats, before: int, after: int) -> Floats:
        """A row for each press, from so many points before it to so many after."""
        return self._at(self._points(presses)[:, None] + np.arange(-before, after + 1))

    def chance(self, presses: Floats) -> float:
        """The standard deviation of the jolts' sum at presses that did not cause them."""
        train = self._train(presses)
        variance = train @ np.convolve(train, self._likeness)[RATE:-RATE]
        return float(np.sqrt(variance)) if variance > 0 else np.inf

    def heights(self, presses: Floats, low: float, high: float) -> Floats:
        """The height at each lag from `low` to `high`, of one or more presses."""
        train, lags = self._train(presses + low), round((high - low) * RATE) + 1
        wrist = self._at(self._points(presses + low).min() + np.arange(len(train) + lags - 1))
        length = next_fast_len(len(wrist), real=True)
        sums: Floats = irfft(rfft(wrist, length) * rfft(train, length).conj(), length)[:lags]
        return sums / self.chance(presses)

    def peak(self, presses: Floats, low: float, high: float) -> Peak:
        """The highest of `heights`, placed between the points."""
        heights = self.heights(presses, low - 1 / RATE, high + 1 / RATE)
        top = int(heights[1:-1].argmax())
        before, height, after = heights[top : top + 3]
        bend = 2 * height - before - after
        between = np.clip((after - before) / (2 * bend), -0.5, 0.5) if bend > 0 else 0
        return Peak(float(low + (top + between) / RATE), float(height))

    def _points(self, times: Floats) -> Ints:
        return np.asarray(np.rint((times - self.start) * RATE), np.int64)

    def _train(self, presses: Floats) -> Floats:
        points = self._points(presses)
        return np.bincount(points - points.min()).astype(float)

    def _at(self, points: Ints) -> Floats:
        recorded = (points >= 0) & (points < len(self._size))
        return np.where(recorded, self._size.take(points, mode="clip"), 0)


def press_frames(actions: NDArray[np.uint8]) -> Ints:
    """The frames at which a button went down or up."""
    return np.flatnonzero(np.diff(actions)) + 1


def _changes(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """When the acceleration changed, and by how much."""
    if len(time) < RATE:
        return np.empty(0), np.empty(0)
    step = max(1, round(_CHANGE_SECONDS / max(float(np.median(np.diff(time))), 1e-4)))
    axes = values.reshape(len(time), -1)
    change = np.linalg.norm(axes[step:] - axes[:-step], axis=1)
    known = np.isfinite(change)
    return (time[step:] + time[:-step])[known] / 2 - _RISE, change[known]


def _standardised(size: Floats, known: NDArray[np.bool_]) -> Floats:
    """Less its trend and over its level, so that no bout of movement outweighs the rest."""
    size = gaussian_filter1d(size, _SMOOTHING * RATE)
    if np.ptp(size) <= 1e-9 * size.max():  # all that varies is the rounding
        return np.zeros(len(size))
    size = (size - uniform_filter1d(size, _TREND_SECONDS * RATE + 1)) * known
    power = uniform_filter1d(size**2, _LEVEL_SECONDS * RATE + 1).clip(min=0)
    floor = max(np.median(power[known]) / 4, power[known].mean() / 100, np.finfo(float).tiny)
    size /= np.sqrt(power + floor)
    return (size - size[known].mean()) * known
