"""Markers from a stream, live or imported, and the named intervals that pairs of them bound."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from acquisition.events import Event
from acquisition.streams import Stream

_EDGE = r"(?:(?P<opens>start|begin|onset)|end|stop|offset)"
_BOUNDS = [
    re.compile(rf"(?P<name>.+?)(?:[\W_]+|(?-i:(?<=[a-z])(?=[A-Z]))){_EDGE}", re.IGNORECASE),
    re.compile(rf"{_EDGE}[\W_]+(?P<name>.+)", re.IGNORECASE),
]
_LONGEST_LABEL = 200


class Interval(NamedTuple):
    """A named stretch, in seconds on the session clock. Several may share a name, or overlap."""

    name: str
    start: float
    end: float
    baseline: bool = False
    """Whether a reviewer has made it the session's baseline."""


def holds_markers(stream: Stream) -> bool:
    """Whether its samples are words or codes, which must never be averaged or repeated."""
    return stream.is_text or stream.spec.kind == "markers"


def marker_events(streams: Iterable[Stream]) -> list[Event]:
    """The samples of those that hold markers. A sampled line gives one at each new code but 0.

    If several give numbers, each code is preceded by the name of its stream.
    """
    streams = [stream for stream in streams if holds_markers(stream) and len(stream.time)]
    coded = {s.spec.part_of or s.spec.name for s in streams if not s.is_text}
    events = []
    for stream in streams:
        whose = [stream.spec.part_of or stream.spec.name] * (len(coded) > 1)
        rows, given = stream.values.reshape(len(stream.time), -1), stream.has_value()
        if stream.spec.nominal_rate and not stream.is_text:
            level = np.nan_to_num(rows)
            given &= level.any(axis=1) & np.diff(level, axis=0, prepend=0).any(axis=1)
        for time, row in zip(stream.time[given].tolist(), rows[given].tolist(), strict=True):
            cells = row if stream.is_text else [*whose, *(f"{code:.15g}" for code in row)]
            events.append(Event(time, "marker", " ".join(cells)))
    return events


def marked_intervals(events: Iterable[Event]) -> list[Interval]:
    """From each marker such as `rest_start` to the next `rest_end`. A second start begins anew."""
    begun: dict[str, float] = {}
    intervals = []
    for time, name, detail, _ in events:
        if name != "marker" or len(detail) > _LONGEST_LABEL:
            continue
        if bound := next(filter(None, (form.fullmatch(detail.strip()) for form in _BOUNDS)), None):
            if bound["opens"]:
                begun[bound["name"].casefold()] = time
            elif (start := begun.pop(bound["name"].casefold(), time)) < time:
                intervals.append(Interval(bound["name"], start, time))
    return intervals
