"""Reading a stream at other times than its own. Times are seconds on the session clock."""

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Stream
from analysis.annotations import Trace

_IRREGULAR_SILENCE = 5.0
"""Seconds between two samples of an irregular stream beyond which it counts as silent."""


def single_channel(streams: dict[str, Stream], name: str) -> Stream | None:
    """The stream of that name, if it has samples and each is a single number."""
    stream = streams.get(name)
    if stream and len(stream.time) and stream.values.ndim == 1 and stream.values.dtype.kind == "f":
        return stream
    return None


def sample_rate(stream: Stream) -> float:
    """Samples a second as measured, or else as the device states; 0 for an irregular stream."""
    return stream.fit.fitted_rate or stream.spec.nominal_rate


def uncovered(stream: Stream, times: Floats) -> NDArray[np.bool_]:
    """Which of `times` lie in a gap of the stream, before it starts or after it ends."""
    if not len(stream.time):
        return np.ones(len(times), bool)
    rate, gaps = stream.spec.nominal_rate, stream.gaps
    if not rate:
        silent = np.flatnonzero(np.diff(stream.time) > _IRREGULAR_SILENCE)
        gaps = np.r_[gaps, np.c_[stream.time[silent], stream.time[silent + 1]]]
    begun, over = np.sort(gaps[:, 0]), np.sort(gaps[:, 1])
    in_gap: NDArray[np.bool_] = begun.searchsorted(times) > over.searchsorted(times, "right")
    last = float(stream.time[-1]) + (1 / rate if rate else 0)
    return in_gap | (times < float(stream.time[0])) | (times > last)


def values_at(stream: Stream, times: Floats) -> Floats:
    """A one-channel stream interpolated linearly at `times`; NaN where it is `uncovered`."""
    if not len(stream.time):
        return np.full(len(times), np.nan)
    values: Floats = np.interp(times, stream.time, stream.values)
    return np.where(uncovered(stream, times), np.nan, values)


def trace_at(trace: Trace, times: Floats) -> Floats:
    """Each value holds until the next. A viewing that was broken off says nothing of the rest."""
    held = np.r_[np.nan, trace.value][trace.time.searchsorted(times, "right")]
    end = np.inf if trace.complete else float(trace.time.max(initial=-np.inf))
    arousal: Floats = np.where(times <= end, held, np.nan)
    return arousal
