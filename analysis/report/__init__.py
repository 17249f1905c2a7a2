"""Reports: one self-contained HTML page for each session, and one for the study."""

import hashlib
import os
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import sweep, write_text
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.study_folder import REPORTS, SessionEntry, StudyFolder
from analysis.annotations import MARKS_FILE, TRACE_FILES
from analysis.cores import map_on_cores
from analysis.report.pages import SESSION_PAGE, STUDY_PAGE, Summary, session_page, study_page
from protocol.errors import LabError
from protocol.progress import Progress, silent
from protocol.study import StudyDefinition

_MADE_FILE = ".made.json"
_MADE = TypeAdapter(dict[str, tuple[str, Summary]])
"""By page: the fingerprint of what it was made from, and the session's summary."""


def write_reports(study: StudyFolder, progress: Progress = silent) -> Path:
    """Bring the pages in STUDY/reports up to date, and return the study's page.

    A cancelled run keeps the pages that it finished, and the next goes on from there.
    """
    refuse_while_recording("A report")
    definition, reports = study.definition(), study.path / REPORTS
    # A withdrawal removes this folder. It is made once, before the sessions are listed, so no
    # page can outlive a withdrawal that comes while the pages are being written.
    reports.mkdir(exist_ok=True)
    try:
        _update(study, definition, reports, progress)
    except FileNotFoundError:
        if reports.exists():
            raise
        raise LabError(
            "The reports were removed while they were being written, as a withdrawal does.",
            "Write them again.",
        ) from None
    return reports / STUDY_PAGE


def _update(
    study: StudyFolder, definition: StudyDefinition, reports: Path, progress: Progress
) -> None:
    progress(0, "Listing the sessions")
    unreadable: list[LabError] = []
    sessions = {SESSION_PAGE.format(each.folder.name): each for each in study.sessions(unreadable)}
    sweep(reports)
    for page in reports.glob(SESSION_PAGE.format("*")):
        if page.name not in sessions:
            page.unlink()
    made = {name: each for name, each in _made(reports).items() if name in sessions}
    maker = version("toadstool-lab")
    prints = {name: _fingerprint(each, definition, maker) for name, each in sessions.items()}
    made = {n: e for n, e in made.items() if e[0] == prints[n] and (reports / n).exists()}
    stale = {name: each for name, each in sessions.items() if name not in made}
    pages = map_on_cores(partial(_page, definition), list(stale.values()), progress, _doing)
    try:
        for name, result in zip(stale, pages, strict=True):
            if isinstance(result, LabError):
                unreadable.append(result)
                (reports / name).unlink(missing_ok=True)
            else:
                write_text(reports / name, result[0])
                made[name] = prints[name], result[1]
    finally:
        pages.close()
        write_text(reports / _MADE_FILE, _MADE.dump_json(made).decode())
    found = [(each, made[name][1]) for name, each in sessions.items() if name in made]
    progress(1, "Report on the study")
    problems = [str(error).replace(f"{study.path}{os.sep}", "") for error in unreadable]
    write_text(reports / STUDY_PAGE, study_page(study, definition, found, problems))


def _doing(listed: SessionEntry) -> str:
    return f"Report on participant {listed.info.participant}"


def _page(
    definition: StudyDefinition, listed: SessionEntry, _: Progress
) -> tuple[str, Summary] | LabError:
    try:
        return session_page(listed, definition)
    except LabError as error:
        return error


def _made(reports: Path) -> dict[str, tuple[str, Summary]]:
    try:
        return _MADE.validate_json((reports / _MADE_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _fingerprint(listed: SessionEntry, definition: StudyDefinition, maker: str) -> str:
    sources = [listed.folder / SESSION_FILE, *listed.folder.glob(MARKS_FILE)]
    sources += sorted(listed.folder.glob(TRACE_FILES))
    files = [(file.name, file.stat()) for file in sources]
    parts = (
        [(name, status.st_size, status.st_mtime_ns) for name, status in files],
        (listed.included, listed.video_allowed),
        (definition.study.title, definition.game, maker),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()
