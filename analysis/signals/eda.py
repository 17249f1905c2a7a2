"""Tonic and phasic skin conductance, and its responses. Times are on the session clock.

By default running medians do the splitting: unlike a high-pass filter, they neither spread a jolt
over its surroundings nor put a dip before each response.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.quality import measures
from acquisition.spans import Spans, as_spans, runs, touching, union
from acquisition.streams import Floats, Stream
from analysis.signals.sampling import sample_rate, unbroken_stretches
from protocol.study import EdaMethod

EDA_METHODS: dict[EdaMethod, str] = {
    "median": "a 20 s running median",
    "highpass": "a 0.05 Hz Butterworth filter",
}
"""What tells the tonic level from the phasic part."""
_TONIC_WINDOW = 20.0  # seconds
_SPIKE_WINDOW = 1.0
_SMOOTHING = 0.25
_SHORTEST_STRETCH = 8.0
_LOWEST_RATE = 2
_SMALLEST_RESPONSE = 0.02  # µS
_ABOVE_NOISE = 5
_UNDER_WAY = 0.1  # of the whole rise


@dataclass(frozen=True)
class Conductance:
    """In the EDA stream's unit, at the times asked for; NaN where it is masked."""

    tonic: Floats
    phasic: Floats
    responses: Floats
    """Rows of (onset, time of the peak, rise from onset to peak)."""
    contact: Spans
    """When the electrodes touched the skin."""


def split_eda(
    parts: list[Stream], times: Floats, motion: Spans, marks: Spans, method: EdaMethod
) -> Conductance:
    """Split `parts`, of one channel and unit, at increasing `times`, leaving the spans out.

    Each part counts where those before it have no values.
    """
    tonic, phasic = np.full((2, len(times)), np.nan)
    found, taken, contact = [np.empty((0, 3))], marks, []
    for eda in (part for part in parts if sample_rate(part) >= _LOWEST_RATE):
        floor = _SMALLEST_RESPONSE if measures.in_microsiemens(eda.spec) else 0
        for time, values in unbroken_stretches(eda):
            on_skin = _on_skin(values, eda)
            contact.append(as_spans(time[runs(on_skin) - [0, 1]]))
            for first, stop in runs(on_skin & ~touching(time, time, taken)):
                if stop - first < _SHORTEST_STRETCH * sample_rate(eda):
                    continue
                own = time[first:stop]
                smooth, level = _smooth_and_level(values[first:stop], sample_rate(eda), method)
                rows = slice(times.searchsorted(own[0]), times.searchsorted(own[-1], "right"))
                tonic[rows] = np.interp(times[rows], own, level)
                phasic[rows] = np.interp(times[rows], own, smooth - level)
                smallest = max(floor, _ABOVE_NOISE * _noise(values[first:stop]))
                found.append(_responses(own, smooth - level, smallest))
        taken = np.r_[taken, eda.covered()]
    moving = touching(times, times, motion)
    tonic[moving] = phasic[moving] = np.nan
    responses = np.concatenate(found)
    responses = responses[~touching(responses[:, 0], responses[:, 1], motion)]
    return Conductance(tonic, phasic, responses[responses[:, 0].argsort()], union(contact))


def _on_skin(values: Floats, eda: Stream) -> NDArray[np.bool_]:
    """Which samples of an unbroken stretch were taken in contact with the skin."""
    pieces = np.array_split(values, max(1, round(len(values) / sample_rate(eda) / measures.SPAN)))
    contact = [measures.in_contact(piece, eda.spec) for piece in pieces]
    least = measures.FLAT if measures.in_microsiemens(eda.spec) else -np.inf
    return np.repeat(contact, list(map(len, pieces))) & (values >= least)


def _smooth_and_level(values: Floats, rate: float, method: EdaMethod) -> tuple[Floats, Floats]:
    from scipy.ndimage import gaussian_filter1d, median_filter
    from scipy.signal import butter, sosfiltfilt

    spikeless = median_filter(values, round(_SPIKE_WINDOW * rate) | 1, mode="mirror")
    smooth = gaussian_filter1d(spikeless, _SMOOTHING * rate, mode="nearest")
    if method == "highpass":
        low = butter(2, 1 / _TONIC_WINDOW, fs=rate, output="sos")
        return smooth, sosfiltfilt(low, smooth, padlen=len(smooth) - 1)
    return smooth, median_filter(smooth, round(_TONIC_WINDOW * rate) | 1, mode="nearest")


def _noise(values: Floats) -> float:
    """The standard deviation of white noise, robustly; at least half of the sensor's step."""
    steps = np.abs(np.diff(values))
    resolution = steps[steps > 0].min(initial=np.inf)
    return float(max(np.median(np.abs(np.diff(values, 2))) / 0.6745 / np.sqrt(6), resolution / 2))


def _responses(time: Floats, phasic: Floats, smallest: float) -> Floats:
    """Every unbroken rise of at least `smallest` that ends at least as far above the level."""
    onset, peak = runs(np.diff(phasic) > 0).T
    rise = phasic[peak] - phasic[onset]
    whole = (onset > 0) & (peak < len(time) - 1)
    kept: NDArray[np.bool_] = whole & (rise >= smallest) & (phasic[peak] >= smallest)
    # Noise can begin a rise seconds early, so the onset is where it gets under way.
    rows = [
        (
            np.interp(phasic[a] + _UNDER_WAY * size, phasic[a : b + 1], time[a : b + 1]),
            time[b],
            size,
        )
        for a, b, size in zip(onset[kept], peak[kept], rise[kept], strict=True)
    ]
    return np.array(rows).reshape(-1, 3)
