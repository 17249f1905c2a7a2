"""Heart beats from a pulse wave or an ECG. Times are seconds on the session clock.

A pulse is timed at its steepest rise. The top of a wrist pulse often has two humps of about the
same height, and a detector that looks there jumps from one to the other.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.spans import touching
from acquisition.streams import ClockFit, Floats, Ints, Stream, StreamSpec
from analysis.signals.sampling import (
    numbers_only,
    pieces,
    sample_rate,
    unbroken_stretches,
    uncovered,
)

HR_WINDOW = 10
"""Seconds over which the heart rate is averaged, as the E4 does."""
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.3, 1.8  # 200 to 33 beats a minute

_LOWEST_RATE = 17  # NeuroKit2 filters at 8 Hz
_LOWEST_ECG_RATE = 60
_WORKING_RATE = 60  # slower waves are interpolated, or a fast beat would be a handful of samples
_SHORTEST_STRETCH = 4.0  # seconds
_LEAST_SHARE = 0.02
"""Beats that cover less of the signal than this are noise that passed by chance."""
_NEIGHBOURS = 11
_MOST_IRREGULAR = 0.25
"""The share by which an interval may differ from its neighbours; half of it as a rule."""
_MOST_WOBBLE = 0.4
"""Times the cube of the interval, its usual change from beat to beat: 21 ms at 160 bpm, and 86 at
100. A fast heart beats evenly, and the fast peaks of noise do not."""
_LEAST_LIKENESS = 0.7
"""The correlation of a beat's slope with its neighbours' usual one."""
_MOST_UNEVEN = 2.5
"""The factor by which a beat's height may differ from its neighbours'."""
_SHORTEST_RUN = 4
_CYCLE = np.linspace(-0.25, 1, 31)
"""Where a beat's shape is sampled, in intervals from its rise."""
_COMPLEX = np.linspace(-0.15, 0.25, 61)
"""Where an ECG beat's shape is sampled, in seconds from its R peak."""

type Waves = list[tuple[Floats, Floats]]
"""The times and values of each unbroken stretch."""


@dataclass(frozen=True)
class Beats:
    """One row per heart cycle, from one beat to the next. None spans a gap."""

    start: Floats
    end: Floats
    height: Floats
    """From foot to top of the beat at `start`, in the wave's unit; NaN if there is no wave."""
    climb: Floats
    """Seconds from `start` to the top of that beat."""
    clear: NDArray[np.bool_]
    """Whether it is one of a run of cycles that look like a pulse."""


def _long_stretches(stream: Stream, lowest_rate: float) -> Waves:
    rate = sample_rate(stream)
    if stream.values.ndim > 1 or rate < lowest_rate:
        return []
    return [
        (time, values)
        for time, values in unbroken_stretches(stream)
        if len(values) >= _SHORTEST_STRETCH * rate and np.ptp(values) and np.ptp(time)
    ]


def pulse_wave(bvp: Stream) -> Waves:
    """One channel, band-passed and with its beats rising."""
    rate = sample_rate(bvp)
    if not (stretches := _long_stretches(bvp, _LOWEST_RATE)):
        return []
    import neurokit2
    from scipy.signal import resample_poly

    factor, waves = int(np.ceil(_WORKING_RATE / rate)), []
    for time, values in stretches:
        wave, finer = np.empty(len(values)), time
        for taken, kept in pieces(len(values), rate):
            level = values[taken] - np.median(values[taken])
            wave[taken][kept] = neurokit2.ppg_clean(level, sampling_rate=rate)[kept]
        if factor > 1:
            positions = np.arange((len(time) - 1) * factor + 1) / factor
            finer = np.interp(positions, np.arange(len(time)), time)
            wave = resample_poly(wave, factor, 1)[: len(finer)]
        waves.append((finer, wave))
    upright = bvp.spec.empatica or _upright(waves) > 0
    return waves if upright else [(time, -wave) for time, wave in waves]


def _upright(waves: Waves) -> int:
    """A pulse rises faster than it falls. Raw light readings are upside down, and give -1."""
    slope = np.concatenate([np.diff(wave) for _, wave in waves])
    pieces = np.array_split(slope, max(1, len(slope) // round(_SHORTEST_STRETCH * _WORKING_RATE)))
    return 1 if np.mean([np.sign((piece**3).sum()) for piece in pieces]) >= 0 else -1


def find_beats(waves: Waves) -> Beats:
    """The cycles in what `pulse_wave` gave."""
    found = []
    for time, wave in waves:
        reached = -np.inf
        for taken, kept in pieces(len(time), (len(time) - 1) / (time[-1] - time[0])):
            rows = _cycles(time[taken], wave[taken])
            new = rows[:, 0] > reached - SHORTEST_INTERVAL / 2
            found.append(rows := rows[new & (rows[:, 0] <= time[taken][kept][-1])])
            if len(rows):  # one cycle ends exactly where the next begins, also across pieces
                rows[0, 0] = reached if rows[0, 0] < reached + 0.01 else rows[0, 0]
                reached = rows[-1, 1]
    return _beats(found, waves)


def ecg_beats(ecg: Stream) -> Beats:
    """The cycles in one lead, from R peak to R peak, whichever way round it was connected."""
    leads = _long_stretches(ecg, _LOWEST_ECG_RATE)
    return _beats([_ecg_cycles(time, lead, sample_rate(ecg)) for time, lead in leads], leads)


def _beats(stretches: list[Floats], waves: Waves) -> Beats:
    start, end, height, climb, clear = np.concatenate([np.empty((0, 5)), *stretches]).T
    recorded = sum(time[-1] - time[0] for time, _ in waves)
    enough = ((end - start) * clear).sum() >= _LEAST_SHARE * recorded
    return Beats(start, end, height, climb, (clear > 0) & enough)


def _cycles(time: Floats, wave: Floats) -> Floats:
    """Rows of (start, end, height, climb, clear) in one unbroken stretch."""
    slope, samples = np.gradient(wave), np.arange(len(wave))
    rises = _rises(slope, (len(time) - 1) / (time[-1] - time[0]))
    if len(rises) <= _SHORTEST_RUN:
        return np.empty((0, 5))
    places = between_samples(slope, rises)
    beats = np.interp(places, samples, time)
    intervals = np.diff(beats)

    cycles = places[:-1, None] + np.diff(places)[:, None] * _CYCLE
    shapes, slopes = np.interp(cycles, samples, wave), np.interp(cycles, samples, slope)
    upper = (_CYCLE >= 0) & (_CYCLE <= 0.5)
    height = shapes[:, upper].max(axis=1) - shapes[:, _CYCLE <= 0].min(axis=1)
    climb = _CYCLE[upper][shapes[:, upper].argmax(axis=1)] * intervals
    even = (height < usual(height) * _MOST_UNEVEN) & (height > usual(height) / _MOST_UNEVEN)
    clear = regular(intervals) & (_likeness(slopes) >= _LEAST_LIKENESS) & even
    wobble = usual(np.abs(np.diff(intervals, prepend=intervals[1])))
    clear &= wobble <= _MOST_WOBBLE * usual(intervals) ** 3
    return np.column_stack([beats[:-1], beats[1:], height, climb, _in_runs(clear)])


def _ecg_cycles(time: Floats, lead: Floats, rate: float) -> Floats:
    """As `_cycles`, with no height and no climb."""
    import neurokit2

    wave = neurokit2.ecg_clean(lead - np.median(lead), sampling_rate=rate)
    seconds = wave[: len(wave) - len(wave) % round(2 * rate)].reshape(-1, round(2 * rate))
    wave = wave if np.median(seconds.max(axis=1) + seconds.min(axis=1)) >= 0 else -wave
    try:
        peaks = neurokit2.ecg_findpeaks(wave, sampling_rate=rate)["ECG_R_Peaks"]
    except IndexError:  # how NeuroKit2 says that it found no wave at all
        peaks = ()
    if len(peaks) <= _SHORTEST_RUN:
        return np.empty((0, 5))
    beats = np.interp(between_samples(wave, peaks), np.arange(len(time)), time)
    alike = _likeness(np.interp(beats[:, None] + _COMPLEX, time, wave)) >= _LEAST_LIKENESS
    clear = _in_runs(regular(np.diff(beats)) & alike[:-1] & alike[1:])
    return np.column_stack([beats[:-1], beats[1:], *np.full((2, len(clear)), np.nan), clear])


def between_samples(wave: Floats, peaks: Ints) -> Floats:
    """Where the parabola through each peak and its neighbours is highest."""
    before, top, after = wave[peaks - 1], wave[peaks], wave[peaks + 1]
    vertex = (before - after) / (2 * np.minimum(before - 2 * top + after, -1e-300))
    places: Floats = peaks + vertex.clip(-1, 1)
    return places


def _likeness(shapes: Floats) -> Floats:
    """The correlation of each row with its neighbours' usual one."""
    shapes = unit_rows(shapes - shapes.mean(axis=1, keepdims=True))
    likeness: Floats = (shapes * unit_rows(usual(shapes))).sum(axis=1)
    return likeness


def _in_runs(clear: NDArray[np.bool_]) -> NDArray[np.bool_]:
    from scipy.ndimage import binary_opening

    kept: NDArray[np.bool_] = binary_opening(clear, np.ones(_SHORTEST_RUN, bool))
    return kept


def _rises(slope: Floats, rate: float) -> Ints:
    """The samples at which beats rise most steeply."""
    import neurokit2
    from scipy.ndimage import maximum_filter1d

    # The detector has one threshold, so a burst of motion would hide a weak pulse elsewhere.
    window = np.hanning(min(round(_SHORTEST_STRETCH * rate), len(slope)))
    level = slope / np.sqrt(np.convolve(slope**2, window / window.sum(), "same") + 1e-300)
    try:
        found = neurokit2.ppg_findpeaks(level, sampling_rate=rate, peakwindow=0.08, mindelay=0.27)
    except IndexError:  # how NeuroKit2 says that it found no wave at all
        return np.empty(0, np.int64)
    rises: Ints = found["PPG_Peaks"]
    # The wave's echo, between two slow beats, rises far less steeply than either.
    half = round(LONGEST_INTERVAL * rate / 2.4)
    steepest = np.pad(maximum_filter1d(slope, 2 * half + 1), half, mode="edge")
    own: NDArray[np.bool_] = (
        slope[rises] >= np.minimum(steepest[rises], steepest[rises + 2 * half]) / 2
    )
    return rises[own]


def regular(intervals: Floats) -> NDArray[np.bool_]:
    """Which of these consecutive intervals, in seconds, a heart could have made."""
    irregularity = np.abs(intervals / usual(intervals).clip(min=1e-9) - 1)
    possible = (intervals >= SHORTEST_INTERVAL) & (intervals <= LONGEST_INTERVAL)
    steady = (irregularity <= _MOST_IRREGULAR) & (usual(irregularity) <= _MOST_IRREGULAR / 2)
    believable: NDArray[np.bool_] = possible & steady
    return believable


def usual(values: Floats) -> Floats:
    """The running median over neighbouring beats."""
    from scipy.ndimage import median_filter

    median: Floats = median_filter(values, _NEIGHBOURS, mode="mirror", axes=0)
    return median


def unit_rows(rows: Floats) -> Floats:
    """Each row scaled to a length of 1."""
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return scaled


def heart_streams(bvp: Stream) -> tuple[Stream, Stream]:
    """The streams `ibi` and `hr`, for wristbands that report none; empty if there is no pulse.

    No interval spans a gap, and stretches that do not look like a pulse give no beats. All beats
    are stamped later by the usual climb to the top, which is about where Empatica puts its own.
    """
    beats = find_beats(pulse_wave(bvp))
    climb = np.median(beats.climb[beats.clear]) if beats.clear.any() else 0
    time, interval = beats.end + climb, beats.end - beats.start
    whole = ~uncovered(bvp, time) & ~touching(time - interval, time, numbers_only(bvp).gaps)
    time, interval = time[beats.clear & whole], interval[beats.clear & whole]

    def spec(name: str, unit: str, rate: float, note: str) -> StreamSpec:
        source = "Computed from BVP with NeuroKit2, not given by the device"
        return StreamSpec(name=name, unit=unit, nominal_rate=rate, source=source, note=note)

    ibi = spec("ibi", "s", 0, "Beats are left out where the wave does not look like a pulse.")
    hr = spec("hr", "bpm", 1, f"The mean over the beats of the last {HR_WINDOW} s.")
    fit = ClockFit(origin="computed")
    seconds, bpm, gaps = _heart_rate(bvp, time, interval)
    return Stream(ibi, time, interval, fit), Stream(hr, seconds, bpm, fit, gaps)


def _heart_rate(bvp: Stream, beats: Floats, intervals: Floats) -> tuple[Floats, Floats, Floats]:
    """Times a second apart, the rate at each, and the gaps where too few beats were found."""
    if not len(beats):
        return np.empty(0), np.empty(0), np.empty((0, 2))
    whole_seconds = int(bvp.time[-1] - bvp.time[0])
    seconds = bvp.time[0] + np.arange(min(HR_WINDOW, whole_seconds), whole_seconds + 1)
    first, last = beats.searchsorted([seconds - HR_WINDOW, seconds], "right")
    total = np.r_[0, np.cumsum(intervals)]
    known = (last - first >= 3) & ~uncovered(bvp, seconds)
    seconds, first, last = seconds[known], first[known], last[known]
    breaks = np.flatnonzero(np.diff(seconds) > 1.5)
    bpm = np.round(60 * (last - first) / (total[last] - total[first]), 2)
    return seconds, bpm, np.column_stack([seconds[breaks], seconds[breaks + 1]])
