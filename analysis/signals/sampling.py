"""Reading a stream by channel, by stretch or at any times, in seconds on the session clock."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Stream
from analysis.annotations import Trace

RATE = 4
"""Rows a second in every series."""
_IRREGULAR_SILENCE = 5.0
"""Seconds between two samples of an irregular stream beyond which it counts as silent."""
_PIECE_SECONDS, _MARGIN_SECONDS = 1200, 60


def channels(stream: Stream) -> list[Stream]:
    """Each channel that has any number, as a stream of its own."""
    if stream.is_text or not stream.values.size:
        return []
    spec, found = stream.spec, []
    columns = stream.values.reshape(len(stream.time), -1).T
    for column, name, unit in zip(columns, cycle(spec.channels or [""]), cycle(spec.units)):
        own = spec.model_copy(update={"channels": (name,), "channel_units": (), "unit": unit})
        found += [replace(stream, values=column, spec=own)] * bool(np.isfinite(column).any())
    return found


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


def in_rows(stream: Stream, rows: Floats, masked: NDArray[np.bool_] | bool = False) -> Floats:
    """One channel at `RATE`: the mean around each row, if half of the samples there are usable."""
    values = np.where(masked | ~np.isfinite(stream.values), np.nan, stream.values)
    if len(values) < 2 or np.median(np.diff(stream.time)) > 0.5 / RATE:
        return values_at(replace(stream, values=values), rows)
    edges = stream.time.searchsorted(np.r_[rows, rows[-1] + 1 / RATE] - 0.5 / RATE)
    total = np.diff(np.r_[0, np.nancumsum(values, dtype=float)][edges])
    count = np.diff(np.r_[0, np.cumsum(np.isfinite(values))][edges])
    means: Floats = total / np.where(count >= np.maximum(np.diff(edges) / 2, 1), count, np.nan)
    return means


def trace_at(trace: Trace, times: Floats) -> Floats:
    """Each value holds until the next. A viewing that was broken off says nothing of the rest."""
    held = np.r_[np.nan, trace.value][trace.time.searchsorted(times, "right")]
    end = np.inf if trace.complete else float(trace.time.max(initial=-np.inf))
    arousal: Floats = np.where(times <= end, held, np.nan)
    return arousal


def numbers_only(stream: Stream) -> Stream:
    """The stream with a gap wherever it has NaN or infinity in place of a sample."""
    finite = np.isfinite(stream.values)
    if finite.all():
        return stream
    kept = np.flatnonzero(finite if finite.ndim == 1 else finite.all(axis=1))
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
    rows, end = np.empty((sum(len(time) + 1 for time, _ in stretches), 2)), 0
    for time, values in stretches:
        start, end = end, end + len(time) + 1
        rows[start : end - 1, 0], rows[start : end - 1, 1] = time, values
        rows[end - 1] = time[-1], np.nan
    return rows


def pieces(count: int, rate: float) -> Iterator[tuple[slice, slice]]:
    """So that a day's samples need little working memory: which rows to take at a time, with a
    margin in which filters settle, and which of those taken to keep."""
    size, margin = max(round(_PIECE_SECONDS * rate), 1), round(_MARGIN_SECONDS * rate)
    starts = range(0, max(count - size // 2, 1), size)
    for start, end in pairwise([*starts, count]):
        first = max(start - margin, 0)
        yield slice(first, end + margin), slice(start - first, end - first)
