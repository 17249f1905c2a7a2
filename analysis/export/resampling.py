"""Putting samples on a constant rate without inventing any. Times are on the session clock."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from acquisition.devices.signals import variant
from acquisition.spans import inside, runs
from acquisition.streams import Floats, Ints, Stream
from analysis.signals.sampling import numbers_only, pieces, unbroken_stretches, uncovered
from protocol.errors import LabError

MAX_SAMPLES = 200_000_000
_MOST_IMPORTED_DRIFT = 1e-3
_MOST_RATE_ERROR = 0.01
"""The share by which a stream may miss the rate that it declares and still be put on it."""


@dataclass(frozen=True)
class RegularSamples:
    """A stream whose row n lies at `start + n / rate`."""

    start: float
    rate: float
    values: Floats
    held: NDArray[np.bool_]
    """The rows that fall in a gap, and repeat the last sample before it."""
    drift: float = 0
    """Seconds by which the last row's true time lies after the one that the rate gives it."""

    def gaps(self) -> Floats:
        """For each run of held rows, the times of the rows just before and just after it."""
        times: Floats = self.start + (runs(self.held) - [1, 0]) / self.rate
        return times


def with_true_rate(stream: Stream) -> Stream:
    """The stream with the rate that it delivers as its nominal one, if it declares another."""
    time, declared = stream.time, stream.spec.nominal_rate
    steps = np.diff(time)
    if len(stream.gaps):
        steps = steps[~inside(time[:-1] + steps / 2, stream.gaps)]
    due = float(steps.sum()) * declared
    if not due or abs(len(steps) - due) <= max(2, _MOST_RATE_ERROR * due):
        return stream
    rate = float(f"{declared * len(steps) / due:.9g}")
    note = f"{stream.spec.note} It declares {declared:g} Hz and delivers {rate:g}.".lstrip()
    return replace(stream, spec=variant(stream.spec, nominal_rate=rate, note=note))


def with_values(stream: Stream) -> Stream:
    """The stream with a gap wherever none of its channels has a number."""
    has_value = stream.has_value()
    if has_value.all():
        return stream
    numbered = numbers_only(replace(stream, values=np.where(has_value, 0, np.nan)))
    return replace(numbered, values=stream.values[has_value])


def pick(stream: Stream, times: Floats) -> tuple[Ints, NDArray[np.bool_]]:
    """The sample nearest to each time, and whether the time is without one.

    In a gap it is the last sample before the gap; before the stream starts, its first.
    """
    own = stream.time
    before = (own.searchsorted(times, "right") - 1).clip(0)
    after = np.minimum(before + 1, len(own) - 1)
    nearest = np.where(own[after] - times < times - own[before], after, before)
    far = np.abs(own[nearest] - times) > 0.5 / stream.spec.nominal_rate
    beyond = np.abs(times - times.clip(own[0], own[-1])) > 0.999 / stream.spec.nominal_rate
    missing = beyond | (far & uncovered(stream, times))
    return np.where(missing, before, nearest), missing


def at_nominal_rate(stream: Stream) -> RegularSamples:
    """The stream sample for sample if it keeps to its rate or was imported so; else resampled."""
    rate = stream.spec.nominal_rate
    imported = stream.fit.origin in ("imported", "attached")
    if not imported:
        stream = with_values(stream)
    start, length, steady = float(stream.time[0]), len(stream.time), not len(stream.gaps)
    for taken, _ in pieces(length, rate):
        elapsed = stream.time[taken] - start
        lag = elapsed - (taken.start + np.arange(len(elapsed))) / rate
        allowed = 0.99 / rate + (elapsed * _MOST_IMPORTED_DRIFT if imported else 0)
        steady &= bool(np.all(np.abs(lag) <= allowed))
    if steady:
        return RegularSamples(start, rate, stream.values, np.zeros(length, bool), float(lag[-1]))
    if (count := round(elapsed[-1] * rate) + 1) > MAX_SAMPLES:
        raise LabError(
            f"The stream {stream.spec.name} would have {count:,} samples at {rate:g} Hz.",
            f"An export holds at most {MAX_SAMPLES:,}; export it as a table at a lower rate.",
        )
    index, held = pick(stream, start + np.arange(count) / rate)
    return RegularSamples(start, rate, stream.values[index], held)


def band_limited(stream: Stream, rate: float) -> Stream:
    """One channel without what sampling it at `rate` would alias. Nothing crosses a gap."""
    stream = numbers_only(stream)
    own_rate = stream.spec.nominal_rate
    if rate >= own_rate:
        return stream
    from scipy.signal import butter, sosfiltfilt

    low_pass = butter(8, 0.4 * rate, fs=own_rate, output="sos")
    smooth = replace(stream, values=stream.values.astype(float))
    # Mirrored ends, long enough for the filter to settle, keep a stretch's edges clean.
    margin = round(10 * own_rate / rate)
    stretches = zip(unbroken_stretches(stream), unbroken_stretches(smooth), strict=True)
    for (_, values), (_, filtered) in stretches:
        for taken, kept in pieces(len(values), own_rate * max(1, 1 / rate)):
            padded = np.pad(values[taken], margin, mode="reflect")
            filtered[taken][kept] = sosfiltfilt(low_pass, padded, padtype=None)[margin:-margin][
                kept
            ]
        filtered.clip(values.min(), values.max(), out=filtered)
    return smooth
