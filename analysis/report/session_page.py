"""A session's page. Times are seconds on the session clock."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from acquisition.events import FAULTS, MARKERS, Event
from acquisition.segments import Break, Segment
from acquisition.storage.session import PlannedPhase
from acquisition.streams import KINDS, Floats
from analysis.figures.drawing import figure_style
from analysis.overview import DEPARTURES, timeline_events
from analysis.report import plots
from analysis.report.templates import render
from analysis.results import reported_answers, scored_blocks
from analysis.self_alignment.wording import describe
from analysis.session import Session
from analysis.signals.derive import Signals
from analysis.signals.summary import Measured, measures_of
from protocol.errors import LabError
from protocol.stages import FRAME_RATE
from protocol.study import StudyDefinition


class PageSummary(BaseModel):
    """What the study's page needs of a session beyond its `SessionInfo`."""

    play_seconds: dict[str, float]
    """Active play, by the key of its phase."""
    quality: dict[str, float]
    deviations: dict[str, int]
    faults: int
    marks: int
    estimated: bool
    unconfirmed: bool
    """Whether the wristband's alignment to the game is."""
    alignment: list[str]
    sources: dict[str, str]
    method: str
    """The settings of its signals, as a sentence."""
    version: str
    """Of the application that recorded or imported it."""


class PhaseRow(NamedTuple):
    """A phase as planned and as it went."""

    phase: PlannedPhase
    segment: Segment | None
    """None if it was not begun."""
    measures: dict[str, Measured]


class Incident(NamedTuple):
    """A deviation or a fault, and how long it stood if it came to an end."""

    event: Event
    seconds: float | None


class FramePace(NamedTuple):
    """The seconds between frames, less the intervals that hold one of its `breaks`."""

    intervals: Floats
    nominal: float
    breaks: int

    @property
    def figures(self) -> Floats:
        """The nominal and the median interval, the error's 99th percentile, and the longest."""
        error = np.percentile(np.abs(self.intervals - self.nominal), 99)
        return np.array([self.nominal, np.median(self.intervals), error, self.intervals.max()])


def session_page(session: Session, study: StudyDefinition) -> tuple[str, PageSummary]:
    """A session's page, and its summary."""
    events, added = timeline_events(session), session.annotations()
    streams = list(session.streams.joined().values())
    stored = sorted(
        map(session.raw_stream, session.streams.specs),
        key=lambda stream: list(KINDS).index(stream.spec.kind),
    )
    try:
        signals, quality = session.derived(), session.quality().titled()
        notices = [*added.problems, *signals.notices]
    except LabError as error:  # its marks are damaged, or it is too long
        signals, quality, notices = None, {}, [*added.problems, str(error)]
    deviations, faults = _deviations(events, session.timeline.breaks), _faults(events)
    paces = _paces(session)
    summary = PageSummary(
        play_seconds={block.phase.key: block.seconds for block in session.timeline.play},
        quality=quality,
        deviations=Counter(deviation.event.name for deviation in deviations),
        faults=len(faults),
        marks=len(added.marks),
        estimated=session.game_track.estimated,
        unconfirmed=bool(session.info.frames) and not session.alignment.confirmed,
        alignment=describe(session.alignment, session.info),
        sources=signals.sources if signals else {},
        method=signals.method if signals else "",
        version=session.versions.get("toadstool-lab", ""),
    )
    with figure_style():
        figures = {
            "timeline": plots.timeline(session, events, signals, added),
            "residuals": plots.residuals(session, stored),
            "intervals": plots.intervals({name: pace[:2] for name, pace in paces.items()}),
        }
    gaps = [(start, end, stream.spec) for stream in streams for start, end in stream.gaps.tolist()]
    page = render(
        "session.html",
        study=study,
        session=session,
        info=session.info,
        summary=summary,
        notices=[
            notice.replace(str(session.folder), session.folder.name)
            for notice in dict.fromkeys([*session.info.notices, *notices])
        ],
        signals=signals,
        measured=[name for name in signals.series() if name in signals.sources] if signals else [],
        phases=_phase_rows(session, signals),
        deviations=deviations,
        faults=faults,
        streams=streams,
        stored=stored,
        gaps=sorted(gaps, key=lambda gap: gap[0] - gap[1]),
        paces=paces,
        alignment=summary.alignment,
        blocks=scored_blocks(session.info, study),
        added=added,
        markers=[event for event in events if event.name in (*MARKERS, "coaching_ended")],
        forms=reported_answers(session.info, session.definition),
        figures=figures,
    )
    return page, summary


def _phase_rows(session: Session, signals: Signals | None) -> list[PhaseRow]:
    """The phases that were begun, and the timed ones that were not, in the order planned."""
    info, segments = session.info, session.timeline.phases
    rows = {
        phase.key: PhaseRow(phase, None, {}) for phase in info.phases if info.outcome != "imported"
    }
    for segment in segments:
        measures = measures_of(signals, segment.spans) if signals else {}
        rows[segment.phase.key] = PhaseRow(segment.phase, segment, measures)
    return [row for row in rows.values() if row.segment or row.phase.seconds]


def _deviations(events: list[Event], breaks: list[Break]) -> list[Incident]:
    def length(event: Event) -> float | None:
        own = (part for part in breaks if part.cause == event.name)
        return next((end - start for start, end, *_ in own if start <= event.time < end), None)

    return [Incident(event, length(event)) for event in events if event.name in DEPARTURES]


def _faults(events: list[Event]) -> list[Incident]:
    """A fault stands until it is cleared, or until its source has another."""
    faults: list[Incident] = []
    standing: dict[str, int] = {}
    for event in events:
        source = event.detail.partition(": ")[0]
        if event.name in ("fault", "fault_cleared") and source in standing:
            begun = faults[index := standing.pop(source)].event
            faults[index] = Incident(begun, event.time - begun.time)
        if event.name == "fault":
            standing[source] = len(faults)
        if event.name in FAULTS:
            faults.append(Incident(event, None))
    return faults


def _paces(session: Session) -> dict[str, FramePace]:
    """Only measured times have a pace. A freeze is a fault of pace, so it stays in."""
    tracks, timeline = {}, session.timeline
    if not session.game_track.estimated:
        tracks["Game"] = session.game_track.time, FRAME_RATE
    if len(session.face_track.arrival):
        tracks["Face video"] = session.face_track.time, session.definition.devices.camera_rate
    stops = [(part.start + part.end) / 2 for part in timeline.breaks if part.cause != "frozen"]
    stops += [phase.start for phase in timeline.phases if phase.block]
    paces = {}
    for name, (times, rate) in tracks.items():
        broken = np.isin(np.arange(1, len(times)), times.searchsorted(stops))
        if not broken.all():
            paces[name] = FramePace(np.diff(times)[~broken], 1 / rate, int(broken.sum()))
    return paces
