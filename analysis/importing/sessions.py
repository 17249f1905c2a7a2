"""Building a session from the parts of a recording."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.devices.signals import variant
from acquisition.quality import note_coverage
from acquisition.segments import Timeline, spans_of
from acquisition.storage.session import (
    FACE_VIDEO,
    PlannedPhase,
    RamBlocks,
    SessionData,
    SessionInfo,
    VideoTrack,
    plan_phases,
    questionnaire_answers,
)
from acquisition.storage.session_writer import write_session
from analysis.importing.face_video import convert_videos
from analysis.importing.recording import Recording, imported_stream
from analysis.text_files import unused
from protocol.forms import Consent
from protocol.progress import Progress
from protocol.study import StudyDefinition
from protocol.study_file import parse_study


def begin_session(
    recording: Recording, participant: str, study: StudyDefinition, text: str
) -> SessionData:
    """An empty session. Its clock starts on a whole UNIX second, so that UNIX times stay exact."""
    if recording.games and (rules := recording.games[0].rules).name != study.game.name:
        name, title = rules.name, rules.about.title
        recording.notices.append(f"It is a session of {title}, which is not this study's game.")
        study = parse_study(text, game=name)
    times = [s.time[0] for s in recording.streams.values()] + [e.time for e in recording.events]
    starts = [recording.start_unix + time for time in times]
    starts += [game.start for game in recording.games] + [video.start for video in recording.videos]
    info = SessionInfo(
        participant=participant,
        visit=recording.visit,
        order=recording.order,
        phases=recording.phases or _without_conditions(study),
        start_unix=math.floor(min(starts)),
        simulated=recording.simulated,
        outcome="imported",
        consent=Consent(data=True, video=False, obtained="elsewhere"),
        rules=study.game,
        notices=recording.notices,
    )
    return SessionData(info, study, text)


def _without_conditions(study: StudyDefinition) -> list[PlannedPhase]:
    """The study's phases with one of play: nothing says under which condition a stranger played."""
    plays = [phase for phase in study.phases if phase.kind == "play"]
    play = min(plays, key=lambda phase: phase.practice)
    return plan_phases([phase for phase in study.phases if phase is play or phase not in plays])


def add_parts(
    session: SessionData, recording: Recording, kinds: set[str], folder: Path, progress: Progress
) -> None:
    """Add the recording's events, and those of "signals", "video" and "answers" in `kinds`."""
    info = session.info
    streams, events = recording.shifted(recording.start_unix - info.start_unix)
    known = set(session.events)
    session.events += [event for event in events if event not in known]
    if "signals" in kinds:
        session.streams = streams | session.streams
    if "video" in kinds and recording.videos:
        seconds, notices = convert_videos(recording.videos, folder / FACE_VIDEO, progress)
        session.video = VideoTrack(recording.videos[0].start - info.start_unix + seconds)
        info.consent = info.consent.model_copy(update={"video": True})
        info.notices += notices
    if "answers" in kinds:
        info.form_answers = questionnaire_answers(recording.answers, session.study)
    if not any(answer.form for answer in info.form_answers):
        info.form_answers += recording.form_answers


def add_continuation(session: SessionData, recording: Recording) -> None:
    """Join a further piece of the same wearing to a session that has only signals."""
    info = session.info
    if early := max(info.start_unix - math.floor(recording.span()[0]), 0):
        held = Recording("", 0, session.streams, session.events)
        session.streams, session.events = held.shifted(early)
        info.start_unix -= early
    streams, events = recording.shifted(recording.start_unix - info.start_unix)
    session.events += events
    for name, stream in streams.items():
        known = session.streams.get(name)
        if known and known.spec == stream.spec and not (known.stamps or stream.stamps):
            first, second = sorted((known, stream), key=lambda part: part.time[0])
            new = second.time > first.time[-1]
            time = np.r_[first.time, second.time[new]]
            values = np.concatenate([first.values, second.values[new]])
            session.streams[name] = imported_stream(stream.spec, time, values)
        else:
            own = unused(name, session.streams)
            spec = variant(stream.spec, name=own, part_of=name * (own != name))
            session.streams[own] = replace(stream, spec=spec)
    info.notices += [notice for notice in recording.notices if notice not in info.notices]


def store(folder: Path, session: SessionData, ram: RamBlocks = ()) -> None:
    """Rate the signals over play, or over their whole length, and write `session.h5`."""
    times = [stream.time for stream in session.streams.values() if len(stream.time)]
    whole = min((t[0] for t in times), default=0.0), max((t[-1] for t in times), default=0.0)
    session.settle()
    play = spans_of(Timeline(session.info, session.events, session.game).play)
    start, end = (play[0, 0], play[-1, 1]) if len(play) else whole
    apart = "The wristband recording does not overlap play."
    if times and (end < whole[0] or start > whole[1]) and apart not in session.info.notices:
        session.info.notices.append(apart)
    note_coverage(session)
    write_session(folder, session, ram)
