"""What the Recordings tab does away from the window's thread. It loads no Qt."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from acquisition.busy import refuse_while_recording
from acquisition.events import Event
from acquisition.storage.backup import back_up
from acquisition.storage.holdings import LeftOut
from acquisition.storage.session import DERIVED
from acquisition.storage.study_folder import SessionEntry, StudyFolder, study_around
from acquisition.streams import Floats
from analysis.annotations import Annotations, Note, add_note
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.formatting import count
from analysis.gaze import GazeTrack, gaze_on_game
from analysis.import_choices import ImportChoices, Survey
from analysis.measures.keeping import keep, recalled
from analysis.overview import timeline_events
from analysis.self_alignment.keeping import known_alignment
from analysis.session import Session
from analysis.signals.quality import Quality
from analysis.study import Study
from analysis.wearer_answers import WearerQuestion, answer_wearer
from app.outcome import Outcome
from protocol.errors import LabError, explain
from protocol.progress import Progress, part

WRITER = ThreadPoolExecutor(1)
"""Makes the tab's changes in order, so that no late save or copy can follow a withdrawal."""


class Listing(NamedTuple):
    """A study's sessions, with what is kept beside them, by their folders."""

    entries: list[SessionEntry | LeftOut]
    qualities: dict[Path, Quality | None]
    """Absent until it is known, and None if it cannot be worked out."""
    notes: dict[Path, list[Note]]
    problems: dict[Path, LeftOut]
    """Of the entries that are left out, and of sessions that lack a video."""
    durations: dict[Path, float]
    """As corrected, where the alignment is known."""

    @property
    def sessions(self) -> list[SessionEntry]:
        """The entries that can be read."""
        return [entry for entry in self.entries if isinstance(entry, SessionEntry)]


class Video(NamedTuple):
    """A video's file, and when each of its frames was shown or taken."""

    path: Path
    times: Floats
    is_game: bool
    stamps: Floats
    """The same times as the file has them, before any correction."""
    gaze: GazeTrack | None = None


class OpenedSession(NamedTuple):
    """A session of which all that review shows has been read."""

    session: Session
    videos: list[Video]
    events: list[Event]
    annotations: Annotations


def list_sessions(study: StudyFolder) -> Listing:
    """Every session: sound, damaged or unsaved."""
    left_out: list[LabError] = []
    sessions = Study(study).all_sessions(left_out)
    found = {error.folder: error for error in left_out if isinstance(error, LeftOut)}
    problems = dict(sorted(found.items()))
    entries = problems | {session.folder: session.entry for session in sessions}
    listing = Listing(list(entries.values()), {}, {}, problems, {})
    for session in sessions:
        with suppress(LabError):  # review names a damaged file
            listing.notes[session.folder] = session.notes()
        with suppress(LabError):
            if quality := session.known_quality():
                listing.qualities[session.folder] = quality
            if known_alignment(session.folder, session.info):
                listing.durations[session.folder] = _duration(session)
    return listing


def _duration(session: Session) -> float:
    """A corrected one is kept, since every stream must be read for it."""
    path, key = session.folder / DERIVED / "duration.json", session.alignment.model_dump_json()
    if not session.alignment.key:
        return session.info.duration
    if (kept := recalled(path, key, float)) is None:
        keep(path, key, kept := float(session.duration))
    return kept


def rate_quality(entry: SessionEntry, progress: Progress) -> Quality:
    """A session's quality, for which its signals may have to be derived."""
    refuse_while_recording("Rating the signals")
    return Session(entry).quality(progress)


def owner(session: SessionEntry | LeftOut | None) -> str:
    """Whose session it is, or "". For a damaged or unsaved one, the ID in its folder's name."""
    if isinstance(session, SessionEntry):
        return session.info.participant
    if session and session.trouble in ("withdrawn", "doubtful"):  # that ID may be someone else's
        return ""
    named = session and re.fullmatch(r"participant-(.+)_session-[0-9]+", session.folder.name)
    return named[1] if named else ""


def videos_of(session: Session, problems: list[str] | None = None) -> list[Video]:
    """Those that it has, the game first. A damaged one raises, or is added to `problems`."""
    videos = []
    for find, track, is_game in (
        (session.game_video, session.game_track.time, True),
        (partial(session.face_video, for_sharing=False), session.face_track.time, False),
    ):
        try:
            if (path := find()) and len(track):
                stamps = session.game_video_stamps() if is_game else track
                videos.append(Video(path, track, is_game, stamps))
        except LabError as error:
            if problems is None:
                raise
            problems.append(str(error))
    return videos


def open_session(entry: SessionEntry) -> OpenedSession:
    """Read all that review needs. A damaged video or annotation does not keep it closed."""
    session = Session(entry)
    added = session.annotations()
    videos = [
        video._replace(gaze=gaze_on_game(session)) if video.is_game else video
        for video in videos_of(session, added.problems)
    ]
    return OpenedSession(session, videos, timeline_events(session), added)


def back_up_annotations(folder: Path) -> None:
    """Bring the second copy of a session up to date, if its study keeps one."""
    if study := study_around(folder):
        back_up(study, folder)


def survey_sources(sources: list[Path], study: StudyFolder, progress: Progress) -> Survey:
    """What an import would take the sources' streams for."""
    from analysis.importing import survey

    return survey(sources, study, ImportChoices(), progress)


def import_sources(
    sources: list[Path],
    study: StudyFolder,
    participant: str | None,
    attach: Path | None,
    choices: ImportChoices,
    progress: Progress,
) -> Outcome:
    """Import each source; one that fails does not stop the others."""
    from analysis.importing import import_source

    groups: dict[tuple[bool, Path], list[Path]] = {}
    for source in sources:  # an E4's CSV files, or an EmbracePlus's, are one recording together
        whole = source.is_dir() or source.suffix.lower() in (".zip", ".xdf")
        groups.setdefault((whole, source if whole else source.parent), []).append(source)
    sessions, lines, failures, worked = set(), [], list[str](), False
    for number, group in enumerate(groups.values()):
        share = part(progress, number / len(groups), (number + 1) / len(groups))
        try:
            imported = import_source(
                group,
                study,
                participant=participant,
                attach=attach,
                choices=choices,
                progress=share,
            )
        except (LabError, OSError) as error:
            failures.append(
                f"{(group[0].parent if group[1:] else group[0]).name}: {explain(error)}"
            )
        else:
            sessions |= set(imported.sessions)
            lines += imported.notices
            failures += map(str, imported.failures)
            worked = True
    if not worked:
        return Outcome("Nothing was imported", failures, "fail")
    if not (sessions or failures):
        return Outcome("Nothing new was imported", lines)
    title = "Attached to the session" if attach else f"Imported {count(len(sessions), 'session')}"
    if failures:
        return Outcome(
            f"{title}; {count(len(failures), 'source')} failed", failures + lines, "warn"
        )
    return Outcome(title, lines)


def verify(folder: Path, progress: Progress) -> Outcome:
    """Replay a session and check its files."""
    from analysis.verify import verify_session

    if problems := verify_session(folder, progress):
        return Outcome(f"{folder.name} failed verification", problems, "fail")
    return Outcome(f"{folder.name} passed verification")


def report(study: StudyFolder, progress: Progress) -> Outcome:
    """Write the study's and the sessions' pages."""
    from analysis.report import write_reports

    left_out: list[LabError] = []
    page = write_reports(study, progress, left_out)
    if left_out:
        lines = [*map(str, left_out), str(page)]
        return Outcome("The report is ready, but incomplete", lines, "warn", made=page)
    return Outcome("The report is ready", [str(page)], made=page)


def export(study: StudyFolder, out: Path, options: ExportOptions, progress: Progress) -> Outcome:
    """Export the included sessions."""
    done = export_study(study, out, options, progress)
    title = f"Exported {count(len(done.participants), 'participant')} to {done.path}"
    return Outcome(title, done.notices, "warn" if done.damaged else "info", done.path)


def include(study: StudyFolder, session: SessionEntry) -> Outcome:
    """Include a session, in place of any other of its visit."""
    study.include(session.folder)
    return Outcome(f"{session.folder.name} is included")


def exclude(study: StudyFolder, session: SessionEntry, reason: str, pilot: bool) -> Outcome:
    """Exclude a session, and name the retake that is included in its place, if there is one."""
    before = {entry.folder for entry in study.sessions([]) if entry.included}
    study.exclude(session.folder, reason, pilot=pilot)
    after = {entry.folder for entry in study.sessions([]) if entry.included}
    lines = [f"{folder.name} is included in its place." for folder in after - before]
    return Outcome(f"{session.folder.name} is excluded, and keeps its data", lines)


def note(study: StudyFolder, session: SessionEntry, text: str) -> Outcome:
    """Add a note to a session and to its second copy."""
    add_note(session.folder, text)
    try:
        back_up(study, session.folder)
    except (LabError, OSError) as error:
        return Outcome("The note is saved, but not in the second copy", [explain(error)], "warn")
    return Outcome(f"The note is saved with {session.folder.name}")


def wearer(
    study: StudyFolder, session: SessionEntry, question: WearerQuestion, same: bool
) -> Outcome:
    """Say who wore a source that came back, in a session and in its second copy."""
    answer_wearer(session.folder, question, same)
    try:
        back_up(study, session.folder)
    except (LabError, OSError) as error:
        return Outcome("The answer is saved, but not in the second copy", [explain(error)], "warn")
    return Outcome("The answer is saved", [str(question._replace(same=same))])


def allow_video(study: StudyFolder, session: SessionEntry) -> Outcome:
    """Let an imported face video be exported."""
    study.confirm_video(session.folder)
    return Outcome(f"The face video of participant {session.info.participant} may be exported")
