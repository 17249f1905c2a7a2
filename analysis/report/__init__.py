"""Reports: one self-contained HTML page for each session, and one for the study."""

import hashlib
import os
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import remove_file, remove_folder, sweep, write_text
from acquisition.storage.holdings import LeftOut
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.study_folder import REPORTS, SessionEntry, StudyFolder
from analysis.annotations import INTERVALS_FILE, MARKS_FILE, NOTES_FILE, TRACE_FILES
from analysis.cores import map_on_cores
from analysis.measures.study import StudySignals, analyse_study
from analysis.report.flow import participant_flow
from analysis.report.session_page import PageSummary, session_page
from analysis.report.study_page import ReportedSession, study_page
from analysis.report.templates import SESSION_PAGE, STUDY_PAGE
from analysis.self_alignment.keeping import choices
from analysis.session import Session
from analysis.study import Study
from analysis.wearer_answers import WEARERS_FILE
from protocol.errors import LabError
from protocol.progress import Progress, part, silent
from protocol.study import StudyDefinition

_PAGES = 0.8
"""The share of the work that the sessions' pages are."""
_MADE_FILE = ".made.json"
_MADE = TypeAdapter(dict[str, tuple[str, PageSummary]])
"""By page: the fingerprint of what it was made from, and the session's summary."""


def write_reports(
    study: StudyFolder, progress: Progress = silent, left_out: list[LabError] | None = None
) -> Path:
    """Bring the pages in STUDY/reports up to date, and return the study's page.

    A damaged or unsaved session is named on that page, and is added to `left_out`.
    A cancelled run keeps the pages that it finished, and the next goes on from there.
    """
    refuse_while_recording("A report")
    definition, reports = study.definition(), study.path / REPORTS
    # A withdrawal removes this folder. It is made once, before the sessions are listed, so no
    # page can outlive a withdrawal that comes while the pages are being written.
    reports.mkdir(exist_ok=True)
    try:
        _update(study, definition, reports, progress, [] if left_out is None else left_out)
    except FileNotFoundError:
        if reports.exists():
            raise
        raise LabError(
            "The reports were removed while they were being written, as a withdrawal does.",
            "Write them again.",
        ) from None
    return reports / STUDY_PAGE


def _update(
    study: StudyFolder,
    definition: StudyDefinition,
    reports: Path,
    progress: Progress,
    left_out: list[LabError],
) -> None:
    listed = Study(study).all_sessions(left_out, progress=part(progress, 0, 0))
    sessions = {
        SESSION_PAGE.format("+".join(session.folder.relative_to(study.path).parts)): session
        for session in listed
    }
    sweep(reports)
    for page in reports.glob(SESSION_PAGE.format("*")):
        if page.name not in sessions:
            remove_file(page)
    maker = version("toadstool-lab") + definition.model_dump_json()
    prints = {name: _fingerprint(session, maker) for name, session in sessions.items()}
    made = {
        name: (fingerprint, summary)
        for name, (fingerprint, summary) in _made(reports).items()
        if fingerprint == prints.get(name) and (reports / name).exists()
    }
    stale = {name: session.entry for name, session in sessions.items() if name not in made}
    pages = map_on_cores(
        partial(_page, definition), list(stale.values()), part(progress, 0, _PAGES), _doing
    )
    try:
        for name, result in zip(stale, pages, strict=True):
            if isinstance(result, LabError):
                left_out.append(result)
                remove_file(reports / name)
            else:
                write_text(reports / name, result[0])
                made[name] = prints[name], result[1]
    finally:
        pages.close()
        write_text(reports / _MADE_FILE, _MADE.dump_json(made).decode())
    reported = [
        ReportedSession(sessions[name].entry, made[name][1], name)
        for name in sessions
        if name in made
    ]
    failures: list[LabError] = []
    results = _results(study, failures, part(progress, _PAGES, 0.95)) if reported else None
    told = set(map(str, left_out))
    left_out += [error for error in failures if str(error) not in told]
    progress(0.95, "Report on the study")
    problems = [
        str(error)
        for error in left_out
        if not (isinstance(error, LeftOut) and error.trouble == "withdrawn")
    ]
    problems = [problem.replace(f"{study.path}{os.sep}", "") for problem in problems]
    registry, page = study.registry(), reports / STUDY_PAGE
    flow = participant_flow(registry, [session.entry for session in reported])
    basis = prints, problems, maker, flow, registry.withdrawn
    stamp = f"<!-- {hashlib.sha256(repr(basis).encode()).hexdigest()} -->"
    if page.exists() and page.read_bytes().endswith(stamp.encode()):
        return
    text = study_page(definition, registry, reported, results, problems) + stamp
    if not (reports / _MADE_FILE).exists():  # the analysis made the folder anew after a withdrawal
        remove_folder(reports)
    write_text(page, text)


def _results(
    study: StudyFolder, failures: list[LabError], progress: Progress
) -> StudySignals | None:
    """None if no included session can be analysed. The sessions' pages say why."""
    with suppress(LabError):
        return analyse_study(study, progress=progress, left_out=failures)
    return None


def _doing(entry: SessionEntry) -> str:
    return f"Report on participant {entry.info.participant}"


def _page(
    definition: StudyDefinition, entry: SessionEntry, _: Progress
) -> tuple[str, PageSummary] | LabError:
    """It takes the entry, so that what the session has read is let go with the page."""
    try:
        return session_page(Session(entry), definition)
    except LabError as error:
        return error


def _made(reports: Path) -> dict[str, tuple[str, PageSummary]]:
    try:
        return _MADE.validate_json((reports / _MADE_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _fingerprint(session: Session, maker: str) -> str:
    entry = session.entry
    sources = SESSION_FILE, INTERVALS_FILE, MARKS_FILE, NOTES_FILE, TRACE_FILES, WEARERS_FILE
    files = [(file.name, file.stat()) for name in sources for file in session.folder.glob(name)]
    versions = sorted((name, status.st_size, status.st_mtime_ns) for name, status in files)
    parts = (
        versions,
        choices(session.folder),
        entry.info.participant,
        entry.reason,
        entry.video_allowed,
        entry.info.consent,
        maker,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()
