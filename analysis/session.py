"""One recorded session: the way in which every screen, report, export and learner reads it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from acquisition.events import OTHER_WEARER, Event
from acquisition.markers import Interval, marker_events
from acquisition.segments import Timeline
from acquisition.storage import session_reader as reader
from acquisition.storage.checksums import sealed_sums, sound_file
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.session import (
    FACE_FEATURES,
    FACE_VIDEO,
    GAME_VIDEO,
    SESSION_FILE,
    GameTrack,
    VideoTrack,
)
from acquisition.storage.study_folder import (
    StudyFolder,
    find_session,
    study_around,
    video_may_leave,
)
from acquisition.stream_set import StreamSet
from acquisition.streams import OTHER_CLOCK, Floats, Stream
from analysis.annotations import (
    AROUSAL,
    Annotations,
    Mark,
    Note,
    Trace,
    check_interval,
    load_annotations,
    load_intervals,
    load_marks,
    load_notes,
    load_traces,
    save_intervals,
    save_marks,
    save_trace,
)
from analysis.facial_features import FacialFeatures
from analysis.reaction_lag import without_lag
from analysis.self_alignment.corrections import Alignment
from analysis.self_alignment.keeping import alignment_of, known_alignment
from analysis.signals.cache import SignalCache
from analysis.signals.derive import Recipe, Signals, derive
from analysis.signals.quality import Quality
from analysis.wearer_answers import WearerQuestion, as_answered, wearer_answers
from protocol.errors import LabError
from protocol.games.engine import engine_of
from protocol.progress import Progress, silent
from protocol.study import StudyDefinition

if TYPE_CHECKING:
    from pandas import DataFrame


class Session:
    """A finished session. Each part is read when it is first used, and times are seconds on the
    session clock, as `alignment` corrects them. It pickles as its entry, for a worker."""

    def __init__(self, entry: SessionEntry, corrected: bool = True) -> None:
        self.entry, self._corrected = entry, corrected
        self.folder, self.info = entry.folder, entry.info
        self._derived: Signals
        self._derived_for = ""

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """The session in this folder, or whose `session.h5` this is."""
        return cls(find_session(Path(path)))

    def __reduce__(self) -> tuple[type[Self], tuple[SessionEntry, bool]]:
        return type(self), (self.entry, self._corrected)

    def __repr__(self) -> str:
        simulated = ", simulated" * self.info.simulated
        return (
            f"<Session of participant {self.info.participant}, visit {self.info.visit}{simulated}>"
        )

    def segments(self) -> "DataFrame":
        """A row per phase, stage and attempt. `seconds` leaves out pauses and freezes."""
        from analysis.dataframes import segments_table

        return segments_table(self.timeline)

    def stream(self, kind: str, *, device: str | None = None) -> "DataFrame":
        """The samples of a kind of signal or a stored name, indexed by time. `device` is a role."""
        from analysis.dataframes import stream_table

        return stream_table(self.streams, kind, device)

    def signals(self) -> "DataFrame":
        """The derived measures at 4 Hz, indexed by time; NaN where they are masked."""
        from analysis.dataframes import signals_table

        return signals_table(self.timeline, self.derived())

    def game(self) -> "DataFrame":
        """A row per game frame, with its buttons and the game's state."""
        from analysis.dataframes import game_table

        return game_table(self.timeline, self.game_track, engine_of(self.info.rules), self.ram())

    def facial_features(self) -> "DataFrame":
        """What OpenFace or py-feat found, indexed by its video frame's time; NaN without a face."""
        from analysis.dataframes import features_table

        return features_table(self.face_features(), self.face_track.time)

    def events(self) -> "DataFrame":
        """A row per event, with the phase and condition in which it happened."""
        from analysis.dataframes import events_table

        return events_table(self.timeline, self.log)

    @cached_property
    def alignment(self) -> Alignment:
        """The corrections of its times. Open the session again to see a later change of them."""
        return alignment_of(self.folder, self.info) if self._corrected else Alignment()

    def as_stored(self) -> Self:
        """The session at the times that it was stored with, for returning what came in."""
        return self._uncorrected if self.alignment.key else self

    def for_recipe(self, recipe: Recipe) -> Self:
        """The published labels rest on the published times, so that recipe reads `as_stored`."""
        return self.as_stored() if recipe == "toadstool" else self

    def published_at(self, times: Floats) -> Floats:
        """The published pulse amplitude that goes with these moments of the game."""
        stored = self.alignment.game_times(times, back=True)
        return self.as_stored().derived().at(stored, "toadstool")["amplitude"]

    @cached_property
    def duration(self) -> float:
        """The time of the last thing in it."""
        if not self.alignment.key:
            return self.info.duration
        tracks = [self.game_track.time, self.face_track.time]
        tracks += [self.streams.stored(name).time for name in self.streams.specs]
        ends = [float(time[-1]) for time in tracks if len(time)]
        return max(ends + [event.time for event in self.log[-1:]], default=0.0)

    @cached_property
    def definition(self) -> StudyDefinition:
        """The study as it was defined when the session ran."""
        return reader.read_definition(self._file)

    @cached_property
    def versions(self) -> dict[str, str]:
        """The packages that recorded or imported it."""
        return reader.read_versions(self._file)

    @cached_property
    def log(self) -> list[Event]:
        """Its events and what its streams of markers hold, in order of time."""
        events = reader.read_events(self._file)
        logged = {event.time for event in events if event.name == "marker"}
        names = [
            name
            for name, spec in self.streams.specs.items()
            if not spec.doubt
            and (spec.kind == "markers" or (spec.kind == "other" and not spec.nominal_rate))
        ]
        streamed = marker_events(reader.read_stream(self._file, name) for name in names)
        events += [event for event in streamed if event.time not in logged]
        return self.alignment.events(sorted(events, key=lambda event: event.time), self.info)

    @cached_property
    def timeline(self) -> Timeline:
        """Its phases, stages, attempts, intervals and breaks."""
        named: list[Interval] = []
        with suppress(LabError):  # it can still be reviewed; `state` and `annotations` tell
            named = self.intervals()
        return Timeline(self.info, self.log, self.game_track, named)

    @cached_property
    def streams(self) -> StreamSet:
        """Its signals, by kind."""
        specs = as_answered(reader.read_specs(self._file), self.folder)

        def read(name: str) -> Stream:
            stored = replace(reader.read_stream(self._file, name), spec=specs[name])
            return self.alignment.stream(stored)

        return StreamSet(specs, read, lambda: self.timeline.of_interest)

    def wearer_questions(self) -> list[WearerQuestion]:
        """The sources that came back and were not confirmed during it, as they are now."""
        asked: dict[str, WearerQuestion] = {}
        for name, spec in reader.read_specs(self._file).items():
            if spec.doubt not in ("", OTHER_CLOCK):
                events = reader.read_events(self._file)
                answers = {event.detail: False for event in events if event.name == OTHER_WEARER}
                same = (answers | wearer_answers(self.folder)).get(spec.doubt)
                start = float(reader.read_stream(self._file, name).time[0])
                new = WearerQuestion(spec.doubt, [], spec.source, start, same)
                asked.setdefault(spec.doubt, new).streams.append(name)
        return list(asked.values())

    def raw_stream(self, name: str) -> Stream:
        """One stored stream with its raw stamps and residuals, read anew at each call."""
        return self.alignment.stream(reader.read_stream(self._file, name, raw=True))

    @cached_property
    def game_track(self) -> GameTrack:
        """When each game frame was shown, and its buttons."""
        return self.alignment.game(reader.read_game(self._file))

    @cached_property
    def face_track(self) -> VideoTrack:
        """When each frame of the face video was taken."""
        return reader.read_video(self._file) if self.info.consent.video else VideoTrack()

    def ram(self, frames: range | None = None) -> Iterator[NDArray[np.uint8]]:
        """The game's memory after each of these frames, or of all, a few megabytes at a time."""
        return reader.ram_blocks(
            self._file, *(() if frames is None else (frames.start, frames.stop))
        )

    def ram_at(self, frames: list[int]) -> NDArray[np.uint8]:
        """The game's memory after each of these frames."""
        return reader.read_ram_rows(self._file, frames)

    def game_video(self) -> Path | None:
        """The file with one picture per row of `game_track`."""
        return sound_file(self.folder, GAME_VIDEO) if self.info.frames else None

    def game_video_stamps(self) -> Floats:
        """The times by which that file knows its pictures, which no correction moves."""
        return reader.read_game(self._file).time

    def face_video(self, *, for_sharing: bool) -> Path | None:
        """The file with one picture per row of `face_track`, if consent allows that use."""
        allowed = video_may_leave(self.entry) if for_sharing else self.info.consent.video
        filmed = allowed and len(self.face_track.time)
        return sound_file(self.folder, FACE_VIDEO) if filmed else None

    @property
    def has_face_features(self) -> bool:
        """Whether facial features are attached, and its face video may leave the study."""
        return FACE_FEATURES in sealed_sums(self.folder) and video_may_leave(self.entry)

    def face_features(self) -> FacialFeatures | None:
        """Those features, if it `has_face_features`."""
        if not self.has_face_features:
            return None
        return FacialFeatures.load(sound_file(self.folder, FACE_FEATURES))

    def marks(self) -> list[Mark]:
        """The stretches that a reviewer has marked as bad, as they are now."""
        return list(map(self.alignment.mark, load_marks(self.folder)))

    def add_mark(self, mark: Mark) -> None:
        """Add to the marks that are on disk now, so that a colleague's new ones are kept."""
        save_marks(self.folder, [*load_marks(self.folder), self.alignment.mark(mark, back=True)])

    def remove_mark(self, mark: Mark) -> None:
        """Delete one of `marks`."""
        stored = load_marks(self.folder)
        save_marks(self.folder, [kept for kept in stored if self.alignment.mark(kept) != mark])

    def intervals(self) -> list[Interval]:
        """The intervals that a reviewer has named, as they are now."""
        return list(map(self._moved, load_intervals(self.folder)))

    def add_interval(self, interval: Interval) -> None:
        """Name an interval, in place of any of that name. A baseline takes over from the last."""
        new = self._moved(check_interval(interval, self.duration), back=True)
        others = [kept for kept in load_intervals(self.folder) if kept.name != new.name]
        others = [kept._replace(baseline=kept.baseline and not new.baseline) for kept in others]
        self._save_intervals([*others, new])

    def remove_interval(self, interval: Interval) -> None:
        """Delete one of `intervals`."""
        stored = load_intervals(self.folder)
        self._save_intervals([kept for kept in stored if self._moved(kept) != interval])

    def traces(self, dimension: str | None = AROUSAL) -> list[Trace]:
        """The annotations of one dimension, or with None of all, less each rater's reaction lag."""
        traces = load_traces(self.folder)
        return [self._timely(trace) for trace in traces if dimension in (None, trace.dimension)]

    def save_trace(self, trace: Trace) -> None:
        """Store a trace, replacing what was saved of it before."""
        save_trace(self.folder, self.alignment.trace(trace, back=True))

    def notes(self) -> list[Note]:
        """The notes that were added after it was saved, as they are now."""
        return load_notes(self.folder)

    def annotations(self) -> Annotations:
        """Its marks, traces and notes for showing, with any damaged file named instead."""
        added = load_annotations(self.folder)
        marks = list(map(self.alignment.mark, added.marks))
        traces, named = map(self._timely, added.traces), map(self._moved, added.intervals)
        return added._replace(marks=marks, traces=list(traces), intervals=list(named))

    def derived(self, progress: Progress = silent) -> Signals:
        """The measures derived from its streams, computed only if no current copy is kept."""
        cache = self._cache()
        if cache.key != self._derived_for:
            signals = cache.signals() or cache.keep(
                derive(self.streams, self.timeline, cache.marks, cache.settings, progress)
            )
            self._derived, self._derived_for = signals, cache.key
        return self._derived

    def state(self) -> str:
        """Changes whenever anything does that its measures are made from."""
        return self._cache().key + repr(load_intervals(self.folder))

    def quality(self, progress: Progress = silent) -> Quality:
        """How good its signals were during play."""
        return self.known_quality() or self.derived(progress).quality

    def known_quality(self) -> Quality | None:
        """The same, but only if a current copy is kept; quick enough for a long list."""
        return self._cache().quality() if known_alignment(self.folder, self.info) else None

    @cached_property
    def _uncorrected(self) -> Self:
        return type(self)(self.entry, corrected=False)

    def _moved(self, interval: Interval, *, back: bool = False) -> Interval:
        """Like a mark, an interval stays on the samples that it was drawn over."""
        start, end, _ = self.alignment.mark(Mark(interval.start, interval.end), back=back)
        return interval._replace(start=start, end=end)

    def _save_intervals(self, intervals: list[Interval]) -> None:
        save_intervals(self.folder, intervals)
        vars(self).pop("timeline", None)

    def _timely(self, trace: Trace) -> Trace:
        study, kinds = study_around(self.folder), self.info.rules.about.key_events
        settings = (study.definition() if study else self.definition).annotation
        events = np.array([event.time for event in self.log if event.name in kinds])
        return without_lag(self.alignment.trace(trace), self.game_track.time, events, settings)

    def _cache(self) -> SignalCache:
        prefix = "" if self._corrected else "uncorrected-"
        changes = self.alignment.key + repr(wearer_answers(self.folder))
        return SignalCache(self.folder, self.marks(), changes, prefix)

    @property
    def _file(self) -> Path:
        return sound_file(self.folder, SESSION_FILE)


def sessions_in(
    study: StudyFolder,
    left_out: list[LabError] | None = None,
    videos: Sequence[str] = (),
    progress: Progress = silent,
) -> list[Session]:
    """Its `sound_sessions` by participant, visit and date, with P2 before P10."""

    def place(session: Session) -> tuple[str, int]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(64), session.info.participant)
        return padded, session.info.visit

    return sorted(map(Session, study.sound_sessions(left_out, videos, progress)), key=place)
