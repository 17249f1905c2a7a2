"""A second look at the beats that motion or noise has masked, by what the clean ones are like."""

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Stream
from analysis.signals.beats import Beats, Waves, unit_rows, usual

_FEWEST_CLEAN = 20
_LEAST_LIKENESS = 0.7
"""The correlation of a beat's slope with the clean beats' mean one."""
_MOST_IRREGULAR = 0.15
"""The share by which an interval may differ from those of the nearest clean beats."""
_MOST_UNEVEN = 4.0
_SHORTEST_RUN = 2
_NEIGHBOURS, _LEAST_SHARE = 21, 0.3
"""Of so many cycles, this share must pass: here and there, noise passes too."""
_MOST_RHYTHMIC = 0.3
"""The correlation of the acceleration in one cycle with that in the next, or the one after."""
_PHASES = np.linspace(-0.25, 1, 26)
_PIECE, _MARGIN = 5000, 8
"""Cycles looked at together, so that a day needs little memory, and their neighbours."""


def recovered(
    beats: Beats,
    waves: Waves,
    clean: NDArray[np.bool_],
    moved: NDArray[np.bool_],
    acceleration: list[Stream],
) -> NDArray[np.bool_]:
    """Which cycles are like the `clean` ones, and do not keep time with an arm that `moved`."""
    from scipy.ndimage import binary_opening, uniform_filter1d

    if clean.sum() < _FEWEST_CLEAN:
        return np.zeros_like(clean)
    interval = beats.end - beats.start

    def times(rows: slice) -> Floats:
        return beats.start[rows, None] + interval[rows, None] * _PHASES

    def against_clean(values: Floats) -> Floats:
        return values / np.interp(beats.start, beats.start[clean], usual(values[clean]))

    slopes = np.zeros((len(clean), len(_PHASES) - 1))
    for time, wave in waves:
        first, stop = beats.start.searchsorted(time[[0, -1]])
        for start in range(first, stop, _PIECE):
            rows = slice(start, min(start + _PIECE, stop))
            slopes[rows] = unit_rows(np.diff(np.interp(times(rows), time, wave)))
    height, typical = against_clean(beats.height), slopes.mean(axis=0, where=clean[:, None])
    alike = slopes @ unit_rows(typical[None])[0] >= _LEAST_LIKENESS
    alike &= np.abs(against_clean(interval) - 1) <= _MOST_IRREGULAR
    alike &= (height < _MOST_UNEVEN) & (height > 1 / _MOST_UNEVEN)
    for part in acceleration if (alike & moved).any() else ():
        for start in range(0, len(clean), _PIECE):
            rows, before = slice(start, start + _PIECE), min(start, _MARGIN)
            rhythmic = _rhythmic(part, times(slice(start - before, rows.stop + _MARGIN)))
            alike[rows] &= ~(moved[rows] & rhythmic[before : before + _PIECE])
    in_runs = binary_opening(alike | clean, np.ones(_SHORTEST_RUN, bool))
    common = uniform_filter1d(in_runs * 1.0, _NEIGHBOURS) >= _LEAST_SHARE
    found: NDArray[np.bool_] = in_runs & common & ~clean
    return found


def _rhythmic(acc: Stream, times: Floats) -> NDArray[np.bool_]:
    """In which cycles the arm repeats itself. Steps put a wave on the sensor that is no pulse."""
    from scipy.ndimage import uniform_filter1d

    first, last = acc.time.searchsorted([times.min(), times.max()], "right")
    near, columns = slice(max(first - 1, 0), last + 1), acc.values.reshape(len(acc.time), -1).T
    axes = [np.interp(times, acc.time[near], axis[near]) for axis in columns]
    ramp = np.linspace(0, 1, len(_PHASES))
    level = [rows - (rows[:, -1:] - rows[:, :1]) * ramp for rows in axes]
    swings = unit_rows(np.hstack([rows - rows.mean(axis=1, keepdims=True) for rows in level]))
    repeats = [(swings * np.roll(swings, lag, axis=0)).sum(axis=1) for lag in (1, 2)]
    rhythm = uniform_filter1d(np.nan_to_num(repeats, nan=1), 7, axis=1).max(axis=0)
    rhythmic: NDArray[np.bool_] = rhythm > _MOST_RHYTHMIC
    return rhythmic
