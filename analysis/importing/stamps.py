"""From the stamps in a file to times, through the clock fit that live streams get."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.alignment import align
from acquisition.streams import Floats, Ints, Stamps, Stream, StreamSpec

_JITTER = 2.0
"""Seconds by which a regular stream's stamps may run back, as those of a late packet do."""
_SLACK = 60.0
"""The same for an irregular stream, and how far stamps may lie beyond the recorder's own."""
_LONGEST_SILENCE = 12 * 3600.0
_LOOKED_AHEAD = 8


def without_jumps(stamps: Floats, rate: float, end: float) -> tuple[Floats, int]:
    """Stamps with wild ones and steps of the clock closed up, and how many were moved.

    A jump forward is a gap, unless the stamps come back or it leads past the recorder's `end`.
    """
    given, period = stamps, 1 / rate if rate else 0.0
    allowed = _JITTER + 2 * period if rate else _SLACK
    if not (finite := np.abs(stamps) < 1e11).all():
        stamps = np.where(finite, stamps, -1e11)
    edges = np.r_[0, np.flatnonzero(np.abs(np.diff(stamps)) > allowed) + 1, len(stamps)]
    if len(edges) == 2:
        return stamps, 0
    sizes, firsts = np.diff(edges), stamps[edges[:-1]]
    lone = (sizes <= 2) & (rate > 0) | ~finite[edges[:-1]]
    anchor = int(np.argmin(lone))
    shift, former, mended = 0.0, np.inf, stamps.copy()
    for piece in range(anchor + 1, len(sizes)):
        due = mended[edges[piece] - 1] + period
        leap = firsts[piece] + shift - due
        later = firsts[piece + 1 : piece + 1 + _LOOKED_AHEAD] + shift
        returns = ((later > due - allowed) & (later < due + leap - allowed)).any()
        beyond = due < end + _SLACK < due + leap - _SLACK or leap > _LONGEST_SILENCE
        if -allowed < firsts[piece] + former - due < (allowed if rate else _LONGEST_SILENCE):
            shift, former = former, np.inf  # the stamps are back on their clock
        elif leap < -allowed or returns or beyond or (lone[piece] and leap > _SLACK):
            shift, former = due - firsts[piece], shift
        mended[edges[piece] : edges[piece + 1]] += shift
    if (first := edges[anchor]) and np.abs(stamps[:first] - stamps[first]).max() > _SLACK:
        mended[:first] = stamps[first] - period * np.arange(first, 0, -1)
    return mended, int(np.count_nonzero(mended != given))


def fitted(spec: StreamSpec, values: NDArray[Any], raw: Floats, sent: Floats, link: Ints) -> Stream:
    """`sent` is each `raw` stamp on the recording's clock, and `link` counts the restarts."""
    if not spec.nominal_rate:
        order = np.argsort(sent, kind="stable")
        values, raw, sent = values[order], raw[order], sent[order]
    # A file has no arrivals. A sample cannot have arrived before the one ahead of it.
    no_counter = np.broadcast_to(np.int64(-1), len(sent))
    stamps = Stamps(np.maximum.accumulate(sent), sent, np.zeros(len(sent)), no_counter, link)
    stream = align(spec, values, stamps)
    stream.fit.origin = "imported"
    offset = sent - raw
    if np.array_equal(stream.time, sent) and np.ptp(offset) < 1:
        return replace(stream, stamps=None, residuals=None)  # its times are its stamps
    return replace(stream, stamps=replace(stamps, device_time=raw, clock_offset=offset))
