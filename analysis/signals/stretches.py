"""Splitting a numeric stream where samples are missing. Times are on the session clock."""

from dataclasses import replace

import numpy as np

from acquisition.streams import Floats, Stream


def numbers_only(stream: Stream) -> Stream:
    """The stream with a gap wherever it has NaN or infinity in place of a sample."""
    finite = np.isfinite(stream.values)
    kept = np.flatnonzero(finite if finite.ndim == 1 else finite.all(axis=1))
    if len(kept) == len(stream.time):
        return stream
    time, breaks = stream.time[kept], np.flatnonzero(np.diff(kept) > 1)
    gaps = np.r_[stream.gaps, np.c_[time[breaks], time[breaks + 1]]]
    thinned = replace(stream, time=time, values=stream.values[kept], gaps=gaps)
    return replace(thinned, stamps=None, residuals=None)


def unbroken_stretches(stream: Stream) -> list[tuple[Floats, Floats]]:
    """The times and values between one gap and the next."""
    stream = numbers_only(stream)
    ends = np.sort(stream.time.searchsorted(stream.gaps[:, 0], "right"))
    starts = np.sort(stream.time.searchsorted(stream.gaps[:, 1]))
    spans = zip([0, *starts.tolist()], [*ends.tolist(), len(stream.time)], strict=True)
    return [(stream.time[a:b], stream.values[a:b]) for a, b in spans if a < b]


def broken_line(stretches: list[tuple[Floats, Floats]]) -> Floats:
    """Rows of (time, value), with a NaN value after each stretch."""
    rows = [np.c_[np.r_[time, time[-1]], np.r_[values, np.nan]] for time, values in stretches]
    return np.concatenate([np.empty((0, 2)), *rows])
