"""What the Recordings tab does away from the window's thread. It loads no Qt."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from acquisition.storage.backup import back_up
from acquisition.storage.session import SESSION_FILE, SessionData
from acquisition.storage.session_reader import load_session, read_info
from acquisition.storage.study_folder import SessionEntry, StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import Mark, Trace, load_marks, load_traces, save_marks
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.words import count, date
from app.outcome import Outcome
from protocol.errors import LabError, explain
from protocol.progress import Progress, part

WRITER = ThreadPoolExecutor(1)
"""Makes the tab's changes in order, so that no late save or copy can follow a withdrawal."""


@dataclass(frozen=True)
class Unreadable:
    """A session that cannot be read, and why."""

    folder: Path
    problem: str


@dataclass
class Opened:
    """A session with its annotations. `problems` names those that could not be read."""

    folder: Path
    session: SessionData
    marks: list[Mark] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def list_sessions(study: StudyFolder) -> list[SessionEntry | Unreadable]:
    """Every finished session, readable or not."""
    found: list[SessionEntry | Unreadable] = [*study.sessions([])]
    others = {file.parent for file in study.path.glob(f"[!.]*/{SESSION_FILE}")}
    for folder in sorted(others - {each.folder for each in found}):
        try:
            read_info(folder)
        except LabError as error:
            found.append(Unreadable(folder, str(error)))
    return found


def owner(session: SessionEntry | Unreadable | None) -> str:
    """Whose session it is, or "". For an unreadable one, the ID as its folder's name has it."""
    if isinstance(session, SessionEntry):
        return session.info.participant
    named = session and re.fullmatch(r"participant-(.+)_session-[0-9]+", session.folder.name)
    return named[1] if named else ""


def open_session(folder: Path) -> Opened:
    """Read all that review needs. A damaged annotation does not keep a session closed."""
    opened = Opened(folder, load_session(folder))
    try:
        opened.marks = load_marks(folder)
    except LabError as error:
        opened.problems.append(str(error))
    try:
        opened.traces = load_traces(folder)
    except LabError as error:
        opened.problems.append(str(error))
    return opened


def change_marks(folder: Path, change: Callable[[list[Mark]], list[Mark]]) -> list[Mark]:
    """Change the marks as they are on disk now, so that a colleague's new ones are kept."""
    marks = sorted(change(load_marks(folder)))
    save_marks(folder, marks)
    return marks


def back_up_annotations(folder: Path) -> None:
    """Bring the second copy of a session up to date, if its study keeps one."""
    back_up(StudyFolder(folder.parent), folder)


def import_sources(
    sources: list[Path],
    study: StudyFolder,
    participant: str | None,
    attach: Path | None,
    progress: Progress,
) -> Outcome:
    """Import each source; one that fails does not stop the others."""
    from analysis.importing import import_source

    groups: dict[tuple[bool, Path], list[Path]] = {}
    for source in sources:  # an E4's CSV files, or an EmbracePlus's, are one recording together
        whole = source.is_dir() or source.suffix.lower() in (".zip", ".xdf")
        groups.setdefault((whole, source if whole else source.parent), []).append(source)
    sessions, lines, failures = set(), [], []
    for number, group in enumerate(groups.values()):
        share = part(progress, number / len(groups), (number + 1) / len(groups))
        try:
            imported = import_source(
                group, study, participant=participant, attach=attach, progress=share
            )
        except (LabError, OSError) as error:
            failures.append(
                f"{(group[0].parent if group[1:] else group[0]).name}: {explain(error)}"
            )
        else:
            sessions |= set(imported.sessions)
            lines += imported.notices
    if len(failures) == len(groups):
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

    page = write_reports(study, progress)
    return Outcome("The report is ready", [str(page)], made=page)


def export(study: StudyFolder, out: Path, options: ExportOptions, progress: Progress) -> Outcome:
    """Export the sessions that count."""
    done = export_study(study, out, options, progress)
    title = f"Exported {count(len(done.participants), 'participant')} to {done.path}"
    return Outcome(title, done.notices, made=done.path)


def withdraw_participant(study: StudyFolder, participant: str, video_only: bool) -> Outcome:
    """Withdraw, and list the copies that are out of the study's reach."""
    uses = withdraw(study, participant, video_only=video_only)
    title = f"{'The face video of participant' if video_only else 'Participant'} {participant}"
    if not uses:
        return Outcome(f"{title} was withdrawn", ["No export or model had included it."])
    lines = [f"{use.kind}, {date(use.unix)}: {use.path}" for use in uses]
    return Outcome(
        f"{title} was withdrawn. Delete or remake these, which included it:", lines, "warn"
    )


def include(study: StudyFolder, session: SessionEntry) -> Outcome:
    """Make a session the one that counts."""
    study.include(session.folder)
    return Outcome(f"{session.folder.name} now counts for participant {session.info.participant}")


def allow_video(study: StudyFolder, session: SessionEntry) -> Outcome:
    """Let an imported face video be exported."""
    study.confirm_video(session.folder)
    return Outcome(f"The face video of participant {session.info.participant} may be exported")
