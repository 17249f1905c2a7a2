"""What happened when in a session. Times are seconds on the session clock."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.events import BREAKS
from acquisition.segments import Timeline, segment_at
from acquisition.streams import Floats, Ints
from analysis.export.privacy import SharedSession

_BOUNDS = {"phase_start", "phase_end", *BREAKS, *BREAKS.values()}
"""Events that `occurrences` gives as stretches."""


class Occurrence(NamedTuple):
    """A moment or a stretch."""

    onset: float
    duration: float
    name: str
    detail: str = ""
    frame: int | None = None
    """The game frame, counted from 0."""


def moments(session: SharedSession) -> list[Occurrence]:
    """The events, in order."""
    found = [
        Occurrence(time, 0, name, detail, frame if frame >= 0 else None)
        for time, name, detail, frame in session.log
        if name not in ("phase_start", "phase_end")
    ]
    return _in_order(found)


def occurrences(session: SharedSession) -> list[Occurrence]:
    """The moments, each active stretch of a phase or interval, breaks, gaps and bad stretches."""
    timeline = session.timeline
    details = {(event.name, event.time): event.detail for event in session.log}
    stretches = [
        (start, end, "phase", segment.phase.key)
        for segment in timeline.phases
        if segment.phase.kind
        for start, end in segment.spans.tolist()
    ]
    for named in timeline.intervals:
        stretches += [(start, end, "interval", named.label) for start, end in named.spans.tolist()]
    for start, end, cause, _ in timeline.breaks:
        said = (text for (name, at), text in details.items() if name == cause and start <= at < end)
        stretches.append((start, end, cause, next(said, "")))
    stretches += [(mark.start, mark.end, "marked_bad", mark.reason) for mark in session.marks]
    for stream in session.streams:
        stretches += [(start, end, "gap", stream.spec.name) for start, end in stream.gaps.tolist()]
    found = [Occurrence(start, end - start, name, detail) for start, end, name, detail in stretches]
    return _in_order(found + [moment for moment in moments(session) if moment.name not in _BOUNDS])


def phases_at(timeline: Timeline, times: Floats) -> dict[str, NDArray[Any]]:
    """The `phase`, `condition` and `practice` at rising times. A break's phase is its cause."""
    phase, condition = np.full((2, len(times)), None, object)
    practice = np.zeros(len(times), bool)
    for segment in timeline.phases:
        for start, stop in times.searchsorted(segment.spans - 1e-9):
            phase[start:stop] = segment.phase.name
            condition[start:stop] = segment.phase.condition or None
            practice[start:stop] = segment.phase.practice
    for pause in timeline.breaks:
        phase[slice(*times.searchsorted([pause.start - 1e-9, pause.end - 1e-9]))] = pause.cause
    return {"phase": phase, "condition": condition, "practice": practice}


def intervals_at(timeline: Timeline, times: Floats) -> NDArray[Any]:
    """The names of the intervals that are active at rising times, joined by "; "; else None."""
    names = np.full(len(times), "", object)
    for named in timeline.intervals:
        for start, stop in times.searchsorted(named.spans - 1e-9):
            earlier = names[start:stop]
            earlier[earlier != ""] += "; "
            earlier += named.label
    names[names == ""] = None
    return names


def conditions_at(timeline: Timeline, times: Floats) -> list[str]:
    """The condition of the phase, breaks included, that each time falls in."""
    conditions = [*(segment.phase.condition for segment in timeline.phases), ""]
    return [conditions[index] for index in segment_at(timeline.phases, times + 1e-6)]


def stages_of(timeline: Timeline, frames: Ints) -> NDArray[Any]:
    """The stage of each game frame; None for a negative one."""
    stages = np.array([None, *(stage.stage for stage in timeline.stages)], object)
    firsts = [stage.frames.start for stage in timeline.stages]
    return np.asarray(stages[np.searchsorted(firsts, frames, "right")], object)


def _in_order(found: list[Occurrence]) -> list[Occurrence]:
    rounded = (o._replace(onset=round(o.onset, 6), duration=round(o.duration, 6)) for o in found)
    return sorted(rounded, key=lambda occurrence: occurrence.onset)
