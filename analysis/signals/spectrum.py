"""Heart-rate variability by frequency, in the bands and windows of the 1996 Task Force."""

from typing import NamedTuple

import numpy as np

from acquisition.spans import Spans, seconds_in, union
from acquisition.streams import Floats
from analysis.signals.heart import Cycles
from analysis.signals.sampling import RATE

_LEAST_USABLE = 0.9
"""The share of a window that usable beats must cover."""


class Band(NamedTuple):
    """Frequencies in Hz, and the shortest window that shows them."""

    low: float
    high: float
    seconds: int
    lost_in_gaps: bool
    """Whether it is too quick for a line across a few missing beats to follow."""


BANDS = {"lf_power": Band(0.04, 0.15, 120, False), "hf_power": Band(0.15, 0.4, 60, True)}


def band_power(cycles: Cycles, spans: Spans, band: Band) -> tuple[float, float]:
    """The mean in ms² over the clean windows in `spans`, and the share of them that those cover."""
    powers, used = [], []
    for start, end in spans[np.diff(spans)[:, 0] >= band.seconds]:
        room = end - start - band.seconds
        starts = start + np.linspace(0, room, int(np.ceil(4 * room / band.seconds)) + 1)
        times = starts[:, None] + np.arange(band.seconds * RATE) / RATE
        usable = np.isfinite(cycles.at(cycles.interval, times))
        if (clean := usable.mean(axis=1) >= _LEAST_USABLE).any():
            within = cycles.within(np.array([[start, end]]))
            powers += list(_powers(cycles, within, times[clean], usable[clean], band))
            used.append(times[clean][:, [0, -1]] + [0, 1 / RATE])
    if not powers:
        return np.nan, 0.0
    return float(np.mean(powers)), min(seconds_in(union(used)) / seconds_in(spans), 1)


def _powers(
    cycles: Cycles, beats: np.ndarray, times: Floats, usable: np.ndarray, band: Band
) -> Floats:
    from scipy.interpolate import make_interp_spline
    from scipy.signal import periodogram

    middle, first = np.unique((cycles.start + cycles.end)[beats] / 2, return_index=True)
    intervals = 1000 * cycles.interval[beats][first]
    # A curve follows quick changes between beats, but would swing wildly across a gap.
    curve = make_interp_spline(middle, intervals, 5)(times.clip(middle[0], middle[-1]))
    rows = np.where(usable, curve, np.interp(times, middle, intervals))
    taper = np.hanning(times.shape[1])
    frequency, density = periodogram(rows, RATE, taper, detrend="linear")
    power = density[:, (frequency >= band.low) & (frequency < band.high)].sum(axis=1)
    seen = usable @ taper**2 / (taper**2).sum() if band.lost_in_gaps else 1
    powers: Floats = power * frequency[1] / seen
    return powers
