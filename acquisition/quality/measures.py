"""What the body's signals say about their own quality, a few seconds at a time."""

from collections.abc import Iterator

import numpy as np

from acquisition.streams import Floats, StreamSpec

SPAN = 10
"""Seconds of signal that are judged together."""
STILL = 0.08
"""Wrist motion, in g, above which the pulse wave suffers."""
FLAT = 0.05
"""Microsiemens below which dry electrodes show no skin responses."""

_REGULAR = 0.45  # an autocorrelation that noise, or a wristband on a table, hardly ever reaches
_MICROSIEMENS = {unit.casefold() for unit in ("µS", "uS", "microsiemens", "microsiemen")}
_SLOWEST, _FASTEST = 36, 200  # beats a minute


def spans(values: Floats, rate: float) -> Iterator[Floats]:
    """Whole spans of a signal, the newest first."""
    size = max(round(SPAN * rate), 1)
    for end in range(len(values), size - 1, -size):
        yield values[end - size : end]


def pulse_rate(wave: Floats, rate: float) -> float | None:
    """Beats a minute in one span of a pulse wave; None unless its beats repeat each other.

    The scale, offset and sign of the wave do not matter.
    """
    if wave.ndim > 1:
        wave = wave[:, 0]
    if rate < 10 or not np.isfinite(wave).all() or not np.ptp(slope := np.diff(wave)):
        return None
    size = len(slope)
    frequency = np.fft.rfftfreq(2 * size, 1 / rate)
    band = frequency**4 / np.sqrt((frequency**8 + 0.6**8) * (1 + (frequency / 4) ** 8))
    slope = np.fft.irfft(np.fft.rfft(slope - slope.mean(), 2 * size) * band)[:size]
    # Evening out the amplitude keeps one jolt from outweighing all the beats around it.
    power = np.convolve(slope**2, np.hanning(round(3 * rate)), "same")
    slope /= np.sqrt(power + 1e-9 * power.max())

    lags = np.arange(round(60 / _SLOWEST * rate) + 2)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(slope, 2 * size)) ** 2)[lags]
    likeness /= likeness[0] * (1 - lags / size)
    peaks = lags[1:-1][(likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] >= likeness[2:])]
    peaks = peaks[peaks >= 60 / _FASTEST * rate]
    if not len(peaks) or (best := likeness[peaks].max()) < _REGULAR:
        return None
    lag = peaks[likeness[peaks] >= 0.75 * best][0]  # not its multiples, which are as alike
    before, at, after = likeness[lag - 1 : lag + 2]
    return float(60 * rate / (lag + (before - after) / (2 * (before - 2 * at + after))))


def ecg_rate(lead: Floats, rate: float) -> float | None:
    """Beats a minute in one span of an ECG; None unless its QRS complexes come evenly."""
    if lead.ndim > 1:
        lead = lead[:, 0]
    if rate < 50 or not np.isfinite(lead).all():
        return None
    slope = np.diff(lead)
    frequency = np.fft.rfftfreq(2 * len(slope), 1 / rate)
    band = frequency**4 / np.sqrt((frequency**8 + 8**8) * (1 + (frequency / 18) ** 16))
    slope = np.fft.irfft(np.fft.rfft(slope - slope.mean(), 2 * len(slope)) * band)[: len(slope)]
    energy = np.convolve(slope**2, np.hanning(round(0.2 * rate)), "same")
    # Most stretches of 2 s hold a beat, and few an artefact.
    usual = np.median([part.max() for part in np.array_split(energy, SPAN // 2)])
    onsets = np.flatnonzero(np.diff((energy > 0.3 * usual).astype(int)) > 0) / rate
    intervals = np.diff(onsets)
    if len(intervals) < 4:
        return None
    middle = float(np.median(intervals))
    even = intervals[np.abs(intervals / middle - 1) < 0.25]
    regular = even.sum() > 0.5 * SPAN and len(even) > 0.6 * len(intervals)
    return 60 / float(even.mean()) if regular and _SLOWEST <= 60 / middle <= _FASTEST else None


def motion(acceleration: Floats) -> float:
    """The RMS acceleration about its mean, in g; NaN if there is none.

    Gravity gives the scale, so the sensor's unit does not matter.
    """
    return float(motions(acceleration.reshape(1, len(acceleration), -1))[0])


def motions(pieces: Floats) -> Floats:
    """The `motion` of each piece, given as pieces by samples by axes."""
    gravity = np.median(np.linalg.norm(pieces, axis=2), axis=1)
    rms: Floats = np.sqrt(pieces.var(axis=1).sum(axis=1)) / np.where(gravity > 0, gravity, np.nan)
    return rms


def in_contact(conductance: Floats, spec: StreamSpec) -> bool:
    """Whether one span of EDA looks like skin. Of uncalibrated EDA, only whether it moves."""
    if in_microsiemens(spec):
        return bool(FLAT <= np.median(conductance) < np.inf)
    return bool(np.ptp(conductance) > 0)


def in_microsiemens(spec: StreamSpec) -> bool:
    """Whether the level of this EDA means anything."""
    return spec.calibrated and spec.unit.casefold() in _MICROSIEMENS


def trend(values: Floats, rate: float) -> float:
    """The share of its level by which a signal steadily rises in a minute.

    The slower half counts, so that one jump, as when the wristband slips, is no trend.
    """
    first, middle, last = (float(np.median(part)) for part in np.array_split(values, 3))
    if not (middle - first) * (last - middle) > 0 or not middle:
        return 0
    return min(middle - first, last - middle, key=abs) / abs(middle) / (len(values) / 3 / rate / 60)
