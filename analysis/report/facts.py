"""The figures of a session's report. Times are seconds on the session clock."""

from typing import NamedTuple

import numpy as np

from acquisition.events import BREAKS, Event
from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.annotations import Mark, marked
from analysis.signals.beats import heart_streams
from analysis.signals.sampling import single_channel, uncovered

_COVERAGE_POINTS = 200_000


class PhaseFacts(NamedTuple):
    """A phase as planned and as it went. The medians leave out marked stretches."""

    title: str
    planned: float | None
    span: tuple[float, float] | None
    """None if the session has no record of it."""
    eda: float | None
    heart_rate: float | None


class Episode(NamedTuple):
    """An event, and how long it stood if another ended it."""

    event: Event
    seconds: float | None


class StreamFacts(NamedTuple):
    """How complete a stream is."""

    stream: Stream
    covered: float | None
    """The share of play; None without play, and for a stream in which silence is normal."""
    gap_seconds: Floats


class Pace(NamedTuple):
    """How evenly frames came, in seconds. Pauses and interruptions are left out."""

    intervals: Floats
    nominal: float
    median: float
    error_p99: float
    longest: float
    breaks: int


def heart_rate(session: SessionData) -> Stream | None:
    """The device's own heart rate or, failing that, one computed from the pulse wave."""
    if given := single_channel(session.streams, "hr"):
        return given
    bvp = single_channel(session.streams, "bvp")
    return single_channel({"hr": heart_streams(bvp)[1]}, "hr") if bvp else None


def phase_facts(session: SessionData, heart: Stream | None, marks: list[Mark]) -> list[PhaseFacts]:
    """The timed phases of the protocol, and any other that the session records."""

    def median(stream: Stream | None, span: tuple[float, float] | None) -> float | None:
        if not (stream and span):
            return None
        during = slice(*stream.time.searchsorted(span))
        values = stream.values[during]
        values = values[np.isfinite(values) & ~marked(stream.time[during], marks)]
        return float(np.median(values)) if len(values) else None

    spans, eda = session.phases(), single_channel(session.streams, "eda")
    followed = session.info.outcome != "imported"
    facts = []
    for phase in session.study.phases:
        span, planned = spans.get(phase.name), phase.seconds if followed else None
        if span or planned:
            facts += [
                PhaseFacts(phase.title, planned, span, median(eda, span), median(heart, span))
            ]
    return facts


def episodes(events: list[Event], names: tuple[str, ...]) -> list[Episode]:
    """The events of these names.

    A pause lasts until it is resumed; a fault until it is cleared, or its source has another.
    """
    found: list[Episode] = []
    standing: dict[str, int] = {}
    for event in events:
        is_fault = event.name in ("fault", "fault_cleared")
        subject = f"fault of {event.detail.partition(': ')[0]}" if is_fault else "pause"
        if (is_fault or event.name == "resumed") and subject in standing:
            begun = found[index := standing.pop(subject)].event
            found[index] = Episode(begun, event.time - begun.time)
        if event.name in names:
            if event.name in ("fault", "paused"):
                standing[subject] = len(found)
            found.append(Episode(event, None))
    return found


def stream_facts(stream: Stream, play: tuple[float, float] | None) -> StreamFacts:
    """What a stream covers and lacks."""
    covered = None
    if play and stream.spec.nominal_rate:
        covered = 1 - float(uncovered(stream, np.linspace(*play, _COVERAGE_POINTS)).mean())
    return StreamFacts(stream, covered, np.diff(stream.gaps).ravel())


def pace(times: Floats, rate: float, events: list[Event]) -> Pace | None:
    """The intervals between frames that were due at `rate`; None if there are none."""
    breaks = [event.time for event in events if event.name in (*BREAKS, *BREAKS.values())]
    unbroken = ~np.isin(np.arange(1, len(times)), times.searchsorted(breaks))
    intervals = np.diff(times)[unbroken]
    if not len(intervals):
        return None
    return Pace(
        intervals,
        nominal=1 / rate,
        median=float(np.median(intervals)),
        error_p99=float(np.percentile(np.abs(intervals - 1 / rate), 99)),
        longest=float(intervals.max()),
        breaks=int(np.count_nonzero(~unbroken)),
    )
