"""What review and the report both show along a session's clock: events, and rows of lines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from acquisition.events import BREAKS, DEVIATIONS, Event
from acquisition.game.buttons import NAMES
from acquisition.spans import Spans, as_spans, runs
from acquisition.storage.session import GameTrack
from acquisition.streams import Floats, Stream
from analysis.annotations import Trace
from analysis.formatting import name_title, phase_title, stream_title
from analysis.results import reported_answers
from analysis.session import Session
from analysis.signals.derive import Signals
from protocol.progress import Progress, silent
from protocol.stages import FRAME_RATE

DEPARTURES = (*DEVIATIONS, *BREAKS)
"""The events that are shown as deviations from the protocol."""
MOST_LINES = 6
"""A row draws this many of a stream's channels, or of the traces of one dimension."""
_OF_A_PHASE = ("phase_start", "phase_end", "skipped", "ended_early", "extended", "aborted")
"""The events whose detail starts with a phase's key."""
_UNWATCHED = 1.0
"""Seconds between two samples of a trace beyond which the rater was not shown that time."""


class PlotLine(NamedTuple):
    """Values at times on the session clock. It is not drawn across `breaks`."""

    name: str
    time: Floats
    values: Floats
    breaks: Spans


class PlotRow(NamedTuple):
    """Lines that share a scale. `gaps` are where samples are missing."""

    title: str
    lines: list[PlotLine]
    gaps: Spans
    dots: bool = False
    levels: bool = False
    """Whether line number n lies at the height n, so that the axis names the lines."""


def timeline_events(session: Session) -> list[Event]:
    """The log with phases by their titles, every freeze, the answers and scores, and the starts
    of gaps."""
    titles = {phase.key: phase_title(phase) for phase in session.info.phases}
    events = list(_answer_events(session))
    for event in (event for event in session.log if event.name != "frozen"):
        key, colon, reason = event.detail.partition(": ")
        title = titles.get(key, key) if event.name in _OF_A_PHASE else key
        events.append(event._replace(detail=title + colon + reason))
    for start, end, cause, _ in session.timeline.breaks:
        events += [Event(start, cause, f"{end - start:.2f} s")] * (cause == "frozen")
    for stream in session.streams.joined().values():
        for start, end in stream.gaps.tolist():
            events.append(Event(start, "gap", f"{stream.spec.title}, {end - start:.2f} s"))
    return sorted(events, key=lambda event: event.time)


def _answer_events(session: Session) -> Iterator[Event]:
    """At the end of their form's phase; those of an import, where its first phase starts."""
    phases = session.timeline.phases
    ends = {segment.phase.key: segment.end for segment in phases}
    for phase, answers in reported_answers(session.info, session.definition):
        for answer in answers:
            said = f"{phase_title(phase)} · {answer.asked} · {answer.text}"
            yield Event(ends.get(phase.key, phases[0].start), "answer", said)


def stream_rows(stream: Stream) -> list[PlotRow]:
    """A row for each unit among a stream's channels; none for text or for no values at all."""
    if stream.is_text or not stream.values.size:
        return []
    spec, columns = stream.spec, stream.values.reshape(len(stream.time), -1).T
    names = spec.channels if len(spec.channels) == len(columns) > 1 else [""] * len(columns)
    units = spec.channel_units or [spec.unit] * len(columns)
    by_unit: dict[str, list[PlotLine]] = {}
    for name, unit, values in zip(names, units, columns, strict=False):
        by_unit.setdefault(unit, []).append(PlotLine(name, stream.time, values, stream.gaps))
    rows, dots = [], spec.nominal_rate == 0 or len(stream.time) == 1
    for unit, lines in by_unit.items():
        title = stream_title(spec.model_copy(update={"unit": unit}))
        if len(lines) > MOST_LINES:
            title += f" ({MOST_LINES} of {len(lines)} channels)"
        rows.append(PlotRow(title, lines[:MOST_LINES], stream.gaps, dots))
    return rows


def derived_rows(signals: Signals) -> dict[str, PlotRow]:
    """A row for each measure that has any values, by its name."""
    none = as_spans()
    return {
        name: PlotRow(signals.title(name), [PlotLine("", signals.time, values, none)], none)
        for name, values in signals.series().items()
        if np.isfinite(values).any()
    }


def derive_rows(session: Session, progress: Progress = silent) -> dict[str, PlotRow]:
    """The same of a session, which takes seconds unless its signals are kept."""
    return derived_rows(session.derived(progress))


def button_row(track: GameTrack) -> PlotRow | None:
    """A level for each button that was pressed, with a stroke for as long as it was held."""
    lines: list[PlotLine] = []
    for button, name in NAMES.items():
        if len(held := runs(track.action & button > 0)):
            start, end = track.time[held[:, 0]], track.time[held[:, 1] - 1] + 1 / FRAME_RATE
            levels = np.tile([len(lines), len(lines), np.nan], len(held))
            lines.append(PlotLine(name, np.c_[start, end, end].ravel(), levels, as_spans()))
    return PlotRow("Buttons", lines, as_spans(), levels=True) if lines else None


def trace_rows(traces: list[Trace]) -> list[PlotRow]:
    """A row for each dimension, with its latest traces, named after their raters."""
    by_dimension: dict[str, list[PlotLine]] = {}
    for trace in (trace for trace in traces if len(trace.time)):
        skipped = np.c_[trace.time[:-1], trace.time[1:]][np.diff(trace.time) > _UNWATCHED]
        line = PlotLine(trace.rater, trace.time, trace.scaled(), skipped)
        by_dimension.setdefault(trace.dimension, []).append(line)
    rows = []
    for dimension, lines in by_dimension.items():
        title = f"{name_title(dimension)} traces, each scaled to 0–1"
        if len(lines) > MOST_LINES:
            title += f" (last {MOST_LINES} of {len(lines)})"
        rows.append(PlotRow(title, lines[-MOST_LINES:], as_spans()))
    return rows
