"""Turns a journal into a saved session. Recovery is this same function."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from acquisition.events import Event
from acquisition.game.log import PlayedGame, collect_game
from acquisition.machine import home
from acquisition.quality import note_coverage
from acquisition.recording import records
from acquisition.recording.losses import describe_break, describe_losses, last_heartbeat
from acquisition.recording.roster import enrol
from acquisition.recording.stream_parts import collect_streams
from acquisition.storage.backup import back_up
from acquisition.storage.checksums import seal
from acquisition.storage.earlier_formats import lift_events
from acquisition.storage.files import sweep, write_text
from acquisition.storage.journal import Record, last_records
from acquisition.storage.session import (
    FACE_VIDEO,
    GAME_VIDEO,
    LOG_FILE,
    SESSION_FILE,
    PlannedPhase,
    PlayBlock,
    ScreenLayout,
    SessionData,
    SessionInfo,
    StoredAnswer,
    VideoTrack,
    plan_phases,
    questionnaire_answers,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import SessionHeader, Unfinished
from acquisition.storage.video import VideoPacket, write_video
from protocol.errors import LabError, explain
from protocol.progress import Progress, silent


@dataclass(frozen=True)
class Saved:
    """A saved session, and what the operator should know about it."""

    folder: Path
    notices: list[str]


def finish(study: StudyFolder, session: Unfinished, progress: Progress = silent) -> Saved | None:
    """Save a session, or clear away one that never had consent. The caller holds the study's lock.

    The journal goes only after everything has been written and read back, so this can be killed
    or cancelled at any moment and run again.
    """
    header, notices = session.header(), []
    if header:
        try:
            if not session.reachable:
                raise FileNotFoundError(2, "The study's folder cannot be reached")
            notices = _write(study, session, header, progress)
        except OSError as error:
            raise LabError(
                f"The session cannot be saved in {session.folder}: {error.strerror or error}.",
                "Nothing is lost. Reconnect that folder or free some space there, then save "
                "again, or run `toadstool recover` later.",
            ) from error
    session.drop()
    if not (header or (session.folder / SESSION_FILE).exists()):
        return None
    try:
        back_up(study, session.folder)
    except (LabError, OSError) as error:
        notices.append(f"The second copy was not made, and will be tried again. {explain(error)}")
    return Saved(session.folder, notices)


def _write(
    study: StudyFolder, unfinished: Unfinished, header: SessionHeader, progress: Progress
) -> list[str]:
    folder, journal = unfinished.folder, unfinished.streams_path
    sweep(folder)
    with ThreadPoolExecutor(1, "saving") as beside:
        progress(0.0, "Writing the videos")
        face = beside.submit(_write_face, journal, folder / FACE_VIDEO)
        blocks = range(sum(phase.kind == "play" for phase in header.schedule))
        game = collect_game([unfinished.game_path(block) for block in blocks], folder / GAME_VIDEO)
        filed = beside.submit(_file_consent, study, header)
        progress(0.3, "Aligning the signals")
        session = _assemble(journal, header, game, face.result(), folder)
        with study.editing_registry() as registry:
            session.info.enrolment_id = enrol(registry, header).id
            session.info.study_id = registry.study_id
        progress(0.6, f"Writing {SESSION_FILE}")
        videos_sealed = beside.submit(seal, folder, GAME_VIDEO, FACE_VIDEO)
        write_session(folder, session, game.ram)
        write_text(folder / LOG_FILE, _log(session))
        videos_sealed.result()
        progress(0.9, "Filing the signed consent form")
    seal(folder, SESSION_FILE, LOG_FILE)
    filed.result()
    return list(session.info.notices)


def _assemble(
    journal: Path, header: SessionHeader, game: PlayedGame, video: VideoTrack, folder: Path
) -> SessionData:
    last = last_records(journal)
    beat = last_heartbeat(last)
    names = [name.removeprefix(records.SPEC) for name in last if name.startswith(records.SPEC)]
    # The study may be on a slow share. Windows cannot remove a folder that holds a mapped file.
    roomy = last and shutil.disk_usage(home()).free > 3 * journal.stat().st_size
    scratch = home() if roomy else folder.parent
    streams, changes = collect_streams(journal, names, game.track.time, scratch)
    events = lift_events(records.read_events(journal)) + game.events
    phases = plan_phases(header.schedule)
    aborted = [event.detail.partition(": ")[2] for event in events if event.name == "aborted"]
    if not (beat and beat.outcome):
        events.append(describe_break(last, game.track.time))
    session = SessionData(
        SessionInfo(
            session_id=header.session_id,
            participant=header.participant,
            start_unix=header.start_unix,
            simulated=header.simulated,
            outcome=(beat and beat.outcome) or "interrupted",
            consent=header.consent,
            abort_reason="".join(aborted[:1]),
            visit=header.visit,
            order=header.order,
            operator=header.operator,
            phases=phases,
            form_answers=_answers(header, phases, last),
            rules=header.study.game,
            blocks=list(_blocks(header, phases, game, beat.screens if beat else {})),
            dropped_video_frames=beat.dropped_video_frames if beat else 0,
        ),
        header.study,
        header.study_file,
        streams=streams,
        game=game.track,
        video=video,
        events=sorted(events, key=lambda event: event.time),
        packets={
            channel.removeprefix(records.PACKETS): records.read_packets(journal, channel)
            for channel in last
            if channel.startswith(records.PACKETS)
        },
    )
    session.info.notices = describe_losses(session, beat) + changes
    if len(game.track.time):
        note_coverage(session)
    return session


def _answers(
    header: SessionHeader, phases: list[PlannedPhase], last: dict[str, Record]
) -> list[StoredAnswer]:
    forms = (last.get(records.FORM + phase.key) for phase in phases)
    answers = [
        row for form in forms if form for row in records.FILLED_FORM.validate_json(form.data)
    ]
    if not answers and records.QUESTIONNAIRE in last:
        return questionnaire_answers(json.loads(last[records.QUESTIONNAIRE].data), header.study)
    return answers


def _blocks(
    header: SessionHeader,
    phases: list[PlannedPhase],
    game: PlayedGame,
    screens: dict[str, ScreenLayout],
) -> Iterator[PlayBlock]:
    first, scorecards = 0, iter(game.scorecards)
    for planned, phase in zip(phases, header.schedule, strict=True):
        if phase.kind == "play" and (scorecard := next(scorecards)).frames:
            yield PlayBlock(
                phase=planned.key,
                first_frame=first,
                rules=phase.game_rules,
                scorecard=scorecard,
                screen=screens.get(planned.key),
            )
            first += scorecard.frames


def _write_face(journal: Path, path: Path) -> VideoTrack:
    times, arrivals = [], []

    def packets() -> Iterator[tuple[float, VideoPacket]]:
        for time, arrival, packet in records.read_face(journal):
            times.append(time)
            arrivals.append(arrival)
            yield time, packet

    write_video(path, packets())
    return VideoTrack(np.array(times, float), np.array(arrivals, float))


def _file_consent(study: StudyFolder, header: SessionHeader) -> None:
    if header.consent_reused:
        return
    from acquisition.form_pdf import write_signed_consent

    path = study.consent_path(header.participant, header.session_id)
    path.parent.mkdir(exist_ok=True)
    sweep(path.parent)
    write_signed_consent(
        path,
        header.study,
        header.participant,
        header.consent,
        header.signature,
        header.signed_unix,
    )


def _log(session: SessionData) -> str:
    def line(event: Event) -> str:
        return f"{event.time:10.3f}  {event.name:<16} {' '.join(event.detail.split())}".rstrip()

    info = session.info
    start = datetime.fromtimestamp(info.start_unix, UTC).isoformat(timespec="milliseconds")
    head = [
        f"Participant {info.participant}: {info.outcome}" + (", SIMULATED" * info.simulated),
        *[f"Visit {info.visit}"] * (session.study.design.visits > 1),
        *[f"Order: {', '.join(info.order)}"] * bool(info.order),
        *[f"Operator: {info.operator}"] * bool(info.operator),
        f"Times are seconds since {start}.",
    ]
    return "\n".join([*head, *info.notices, "", *map(line, session.events), ""])
