"""When a session's phases, stages, attempts and intervals were. Nothing else works that out.

Times are seconds on the session clock.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.events import BREAKS, Event
from acquisition.markers import Interval, marked_intervals
from acquisition.spans import Spans, as_spans, inside, overlap, seconds_in, union, without
from acquisition.storage.session import GameTrack, PlannedPhase, PlayBlock, SessionInfo
from acquisition.streams import Floats
from protocol.stages import FRAME_RATE

type Level = Literal["phase", "stage", "attempt", "interval"]

LONGEST_HITCH = 0.25
"""Seconds between two game frames beyond which play counts as frozen."""
WHOLE_RECORDING = PlannedPhase(name="recording", kind="", title="Recording")
"""The one phase of a session that has none."""


class Break(NamedTuple):
    """A stretch in which the protocol stood still."""

    start: float
    end: float
    cause: str
    """`paused`, `frozen` or `interrupted`."""
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Segment:
    """A phase, a stage, an attempt, or a named interval, whose `phase` is that of its start."""

    level: Level
    phase: PlannedPhase
    start: float
    end: float
    spans: Spans
    """When it was active: from `start` to `end`, with the breaks cut out."""
    block: PlayBlock | None = None
    frames: range = range(0)
    """Its rows in the game track."""
    stage: str = ""
    attempt: int = 0
    """Counted from 1 within the stage."""
    outcome: Literal["", "cleared", "died", "timed out", "unfinished"] = ""
    label: str = ""
    """An interval's name."""

    @property
    def name(self) -> str:
        """Such as "play", "1-1" or "1-1 #2"."""
        stage = f"{self.stage} #{self.attempt}" if self.attempt else self.stage
        return self.label or stage or self.phase.name

    @property
    def seconds(self) -> float:
        """For how long it was active."""
        return seconds_in(self.spans)

    def holds(self, times: Floats) -> NDArray[np.bool_]:
        """At which of these times it was active."""
        return inside(times, self.spans)


def spans_of(segments: Iterable[Segment]) -> Spans:
    """When any of them was active."""
    return union(segment.spans for segment in segments)


def segment_at(segments: list[Segment], times: Floats) -> NDArray[np.intp]:
    """For each time, the index of the segment that it falls in, breaks included; else -1."""
    index = np.searchsorted([segment.start for segment in segments], times, "right") - 1
    ends = np.array([*(segment.end for segment in segments), -np.inf])
    return np.where(times < ends[index], index, -1)


class Timeline:
    """A session's segments and breaks, each list in order of time."""

    def __init__(
        self,
        info: SessionInfo,
        events: list[Event],
        game: GameTrack,
        named: Iterable[Interval] = (),
    ) -> None:
        """`named` are the intervals that a reviewer has added to those that markers bound."""
        self.info, self._events, self._game, self._named = info, events, game, list(named)

    def segments(self, level: Level) -> list[Segment]:
        """The phases, stages, attempts or intervals."""
        if level == "interval":
            return self.intervals
        if level == "phase":
            return self.phases
        return self.stages if level == "stage" else self.attempts

    @cached_property
    def breaks(self) -> list[Break]:
        """Pauses, freezes and interruptions. An interruption may overlap a pause."""
        breaks = self._logged_breaks()
        for start, end in self._frame_gaps():
            met = [
                n for n, logged in enumerate(breaks) if logged.start < end and logged.end > start
            ]
            if not met:
                breaks.append(Break(start, end, "frozen"))
                continue
            # The game stops a moment before or after the log says so.
            breaks[met[0]] = breaks[met[0]]._replace(start=min(start, breaks[met[0]].start))
            breaks[met[-1]] = breaks[met[-1]]._replace(end=max(end, breaks[met[-1]].end))
        return sorted(breaks)

    @cached_property
    def break_spans(self) -> Spans:
        """When the protocol stood still, for whatever cause."""
        return union([as_spans([stop[:2] for stop in self.breaks])])

    @cached_property
    def phases(self) -> list[Segment]:
        """Every phase that was begun."""
        bounds: dict[str, list[float]] = {}
        for event in self._events:
            if event.name == "phase_start":
                bounds.setdefault(event.detail, [event.time, self.info.duration])
            elif event.name == "phase_end" and event.detail in bounds:
                bounds[event.detail][1] = event.time  # an extended phase has a second end
        for earlier, later in pairwise(bounds.values()):
            earlier[1] = min(earlier[1], later[0])
        planned = {phase.key: phase for phase in self.info.phases}
        return [
            self._phase(planned.get(key) or PlannedPhase(name=key, kind="", title=key), start, end)
            for key, (start, end) in bounds.items()
        ] or [self._phase(WHOLE_RECORDING, 0, self.info.duration)]

    @cached_property
    def play(self) -> list[Segment]:
        """The phases of play, practice left out."""
        return [segment for segment in self.phases if segment.phase.is_play]

    @cached_property
    def of_interest(self) -> Spans:
        """Active play or, in a session without any, all that was active."""
        return spans_of(self.play or self.phases)

    @cached_property
    def baseline(self) -> list[Segment]:
        """What a reviewer chose; else the phases that the study calls so; else the last rest
        before play; else the intervals named "baseline"."""
        if chosen := [interval for interval in self._named if interval.baseline]:
            return self._intervals(chosen)
        if any(phase.baseline for phase in self.info.phases):
            return [segment for segment in self.phases if segment.phase.baseline]
        until = self.play[0].start if self.play else np.inf
        rests = [segment for segment in self.phases if segment.phase.kind == "rest"]
        rests = [rest for rest in rests if rest.start < until and rest.seconds]
        return rests[-1:] or [part for part in self.intervals if part.label.lower() == "baseline"]

    @cached_property
    def intervals(self) -> list[Segment]:
        """The named intervals, which may overlap."""
        return self._intervals([*marked_intervals(self._events), *self._named])

    @cached_property
    def stages(self) -> list[Segment]:
        """Every stage that was played, in practice too."""
        return [stage for phase in self.phases for stage in self._stages(phase)]

    @cached_property
    def attempts(self) -> list[Segment]:
        """Every attempt at a stage, in practice too."""
        kinds = self.info.rules.about.events
        endings = {name for name, kind in kinds.items() if kind.ends_attempt}
        deaths = [event.frame + 1 for event in self._events if event.name in endings]
        return [attempt for stage in self.stages for attempt in self._attempts(stage, deaths)]

    def _intervals(self, intervals: list[Interval]) -> list[Segment]:
        segments = []
        for name, start, end, _ in sorted(intervals, key=lambda interval: interval.start):
            begun = [phase for phase in self.phases if phase.start <= start] or self.phases[:1]
            spans = without(as_spans([start, end]), self.break_spans)
            segments.append(Segment("interval", begun[-1].phase, start, end, spans, label=name))
        return segments

    def _logged_breaks(self) -> list[Break]:
        breaks: list[Break] = []
        begun: dict[str, Event] = {}
        for event in self._events:
            if event.name in BREAKS:
                begun.setdefault(BREAKS[event.name], event)
            elif cause := begun.pop(event.name, None):
                breaks.append(Break(cause.time, event.time, cause.name, cause.detail))
            elif event.name in ("phase_start", "phase_end") and "resumed" in begun:
                cause = begun.pop("resumed")  # a crash can lose the end of a pause
                breaks.append(Break(cause.time, event.time, cause.name, cause.detail))
        end = self.info.duration
        breaks += [Break(cause.time, end, cause.name, cause.detail) for cause in begun.values()]
        return sorted(logged for logged in breaks if logged.end > logged.start)

    def _frame_gaps(self) -> Iterator[tuple[float, float]]:
        for block in () if self._game.estimated else self.info.blocks:
            time = self._game.time[block.frames.start : block.frames.stop]
            for frame in np.flatnonzero(np.diff(time) > LONGEST_HITCH):
                yield float(time[frame]) + 1 / FRAME_RATE, float(time[frame + 1])

    def _phase(self, phase: PlannedPhase, start: float, end: float) -> Segment:
        spans = without(as_spans([start, end]), self.break_spans)
        block = next((block for block in self.info.blocks if block.phase == phase.key), None)
        if block is None:
            return Segment("phase", phase, start, end, spans)
        if not self._game.estimated:  # loading the game, or counting down, is not play
            spans = overlap(spans, as_spans(self._shown(block.frames) if block.frames else ()))
        return Segment("phase", phase, start, end, spans, block, block.frames)

    def _stages(self, phase: Segment) -> Iterator[Segment]:
        if (block := phase.block) is None:
            return
        first = block.first_frame
        for result in block.scorecard.finished:
            frames = range(first, first := block.first_frame + result.end_frame + 1)
            stage = replace(self._part(phase, frames), level="stage", stage=result.stage)
            yield replace(stage, outcome="cleared" if result.cleared else "timed out")
        if frames := range(first, block.frames.stop):
            last = block.scorecard.stage(block.rules)
            yield replace(
                self._part(phase, frames), level="stage", stage=last, outcome="unfinished"
            )

    def _attempts(self, stage: Segment, deaths: list[int]) -> Iterator[Segment]:
        first, stop = stage.frames.start, stage.frames.stop
        edges = [first, *(death for death in deaths if first < death < stop), stop]
        for number, (start, end) in enumerate(pairwise(edges), 1):
            attempt = replace(self._part(stage, range(start, end)), level="attempt", attempt=number)
            cleared = end == stop and stage.outcome == "cleared"
            yield replace(attempt, outcome="died") if end in deaths and not cleared else attempt

    def _part(self, whole: Segment, frames: range) -> Segment:
        start, end = self._shown(frames)
        spans = overlap(whole.spans, as_spans([start, end]))
        return replace(whole, start=start, end=end, spans=spans, frames=frames)

    def _shown(self, frames: range) -> tuple[float, float]:
        """From the first of these frames until the last had had its time."""
        time = self._game.time
        following = time[frames.stop] if frames.stop < len(time) else np.inf
        return float(time[frames.start]), float(min(time[frames[-1]] + 1 / FRAME_RATE, following))
