"""Heart beats from a pulse wave, for wristbands that report none themselves."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from acquisition.streams import ClockFit, Floats, Stream, StreamSpec
from analysis.signals.sampling import uncovered
from analysis.signals.stretches import unbroken_stretches

HR_WINDOW = 10
"""Seconds over which the heart rate is averaged, as the E4 does."""

_LOWEST_RATE = 17  # NeuroKit2 filters at 8 Hz
_SHORTEST_STRETCH = 4.0  # seconds
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.3, 2.0  # 200 to 30 beats a minute
_LEAST_SHARE = 0.02
"""Beats that cover less of the signal than this are noise that passed by chance."""
_NEIGHBOURS = 9
_LEAST_LIKENESS = 0.7
"""The usual correlation of one beat's shape with the next's; noise stays below it."""
_MOST_IRREGULAR = 0.36
"""The share by which an interval may differ from its neighbours; a third of it as a rule."""


def heart_streams(bvp: Stream) -> tuple[Stream, Stream]:
    """The streams `ibi` and `hr`; both are empty if there is no pulse.

    No interval spans a gap, and stretches that do not look like a pulse give no beats.
    """
    rate = bvp.fit.fitted_rate or bvp.spec.nominal_rate
    found = [np.empty((0, 2))]
    if bvp.values.ndim == 1 and rate >= _LOWEST_RATE:
        found += [_beats(time, values, rate) for time, values in unbroken_stretches(bvp)]
    beats = np.concatenate(found)
    if beats[:, 1].sum() * rate < _LEAST_SHARE * len(bvp.time):
        beats = beats[:0]
    time, interval = beats.T

    def spec(name: str, unit: str, rate: float, note: str) -> StreamSpec:
        source = "Computed from BVP with NeuroKit2, not given by the device"
        return StreamSpec(name=name, unit=unit, nominal_rate=rate, source=source, note=note)

    ibi = spec("ibi", "s", 0, "Beats are left out where the wave does not look like a pulse.")
    hr = spec("hr", "bpm", 1, f"The mean over the beats of the last {HR_WINDOW} s.")
    fit = ClockFit(method="computed")
    seconds, bpm, gaps = _heart_rate(bvp, time, interval)
    return Stream(ibi, time, interval, fit), Stream(hr, seconds, bpm, fit, gaps)


def _beats(time: Floats, values: Floats, rate: float) -> Floats:
    """Rows of (time of a beat, interval that ends there) in one unbroken stretch."""
    none = np.empty((0, 2))
    if len(values) < _SHORTEST_STRETCH * rate or not np.ptp(values):
        return none
    import neurokit2
    from scipy.ndimage import uniform_filter1d

    wave = neurokit2.ppg_clean(values, sampling_rate=rate)
    # The detector has one threshold, so a burst of motion would hide a weak pulse elsewhere.
    power = uniform_filter1d(wave**2, round(_SHORTEST_STRETCH * rate))
    level = wave / np.sqrt(np.maximum(power, 1e-12 * power.max()))
    try:
        peaks = neurokit2.ppg_findpeaks(level, sampling_rate=rate)["PPG_Peaks"]
    except IndexError:  # how NeuroKit2 says that it found no wave at all
        return none
    half = round(0.3 * rate)
    peaks = peaks[(peaks >= half) & (peaks < len(wave) - half)]
    if len(peaks) < 4:
        return none

    before, top, after = wave[peaks - 1], wave[peaks], wave[peaks + 1]
    vertex = (before - after) / (2 * np.minimum(before - 2 * top + after, -1e-30))
    beats = np.interp(peaks + vertex.clip(-1, 1), np.arange(len(time)), time)
    intervals = np.diff(beats)

    shapes = sliding_window_view(wave, 2 * half + 1)[peaks - half]
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1e-300)
    likeness = (shapes[1:] * shapes[:-1]).sum(axis=1)
    irregularity = np.abs(intervals / _usual(intervals) - 1)
    good = (
        (intervals >= _SHORTEST_INTERVAL)
        & (intervals <= _LONGEST_INTERVAL)
        & (irregularity <= _MOST_IRREGULAR)
        & (_usual(irregularity) <= _MOST_IRREGULAR / 3)
        & (_usual(likeness) >= _LEAST_LIKENESS)
    )
    return np.column_stack([beats[1:][good], intervals[good]])


def _usual(values: Floats) -> Floats:
    """The running median over neighbouring beats."""
    padded = np.pad(values, _NEIGHBOURS // 2, mode="reflect")
    median: Floats = np.median(sliding_window_view(padded, _NEIGHBOURS), axis=1)
    return median


def _heart_rate(bvp: Stream, beats: Floats, intervals: Floats) -> tuple[Floats, Floats, Floats]:
    """Times a second apart, the rate at each, and the gaps where too few beats were found."""
    if not len(beats):
        return np.empty(0), np.empty(0), np.empty((0, 2))
    whole_seconds = int(bvp.time[-1] - bvp.time[0])
    seconds = bvp.time[0] + np.arange(min(HR_WINDOW, whole_seconds), whole_seconds + 1)
    first, last = (beats.searchsorted(each, "right") for each in (seconds - HR_WINDOW, seconds))
    total = np.r_[0, np.cumsum(intervals)]
    known = (last - first >= 3) & ~uncovered(bvp, seconds)
    seconds, first, last = seconds[known], first[known], last[known]
    breaks = np.flatnonzero(np.diff(seconds) > 1.5)
    bpm = np.round(60 * (last - first) / (total[last] - total[first]), 2)
    return seconds, bpm, np.column_stack([seconds[breaks], seconds[breaks + 1]])


def beat_amplitude(bvp: Stream, times: Floats) -> Floats:
    """The height of the beat under way at each of `times`; NaN where there is no good one."""
    ibi, _ = heart_streams(bvp)
    if not len(ibi.time):
        return np.full(len(times), np.nan)
    edges = bvp.time.searchsorted(np.c_[ibi.time - ibi.values, ibi.time])
    heights = np.array([np.ptp(bvp.values[a : b + 1]) for a, b in edges])
    beat = ibi.time.searchsorted(times).clip(max=len(heights) - 1)
    inside = (times <= ibi.time[beat]) & (times >= (ibi.time - ibi.values)[beat] - 1e-9)
    return np.where(inside, heights[beat], np.nan)
