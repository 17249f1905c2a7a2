"""The session folders under a study or a second copy, wherever people have put them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from acquisition.storage.checksums import (
    CHECKSUM_FILE,
    REPAIR,
    SEALED,
    damage,
    sealed_sums,
    settled_state,
)
from acquisition.storage.files import PARTIAL, is_link
from acquisition.storage.session import DERIVED, SESSION_FILE, SessionInfo
from acquisition.storage.session_reader import read_info
from protocol.errors import LabError

STUDY_FILE = "study.toml"
REPORTS = "reports"
UNFINISHED_MARKER = "unfinished.json"
_SIGNS = {*SEALED[:3], CHECKSUM_FILE, UNFINISHED_MARKER}
_NOT_SEARCHED = (PARTIAL, ".git", ".snapshot", ".zfs")

type Trouble = Literal["damaged", "unsaved", "withdrawn", "doubtful"]


class LeftOut(LabError):
    """Why a session, or one of its files, cannot be used."""

    def __init__(self, cause: str, remedy: str, trouble: Trouble, folder: Path) -> None:
        super().__init__(cause, remedy)
        self.args = cause, remedy, trouble, folder
        self.trouble, self.folder = trouble, folder


def any_damaged(left_out: list[LabError]) -> bool:
    """Whether any of these is worse than a session that is unsaved or withdrawn."""
    return any(not isinstance(error, LeftOut) or error.trouble == "damaged" for error in left_out)


@dataclass(frozen=True)
class Holding:
    """A folder with a session in it, in whatever state."""

    folder: Path
    info: SessionInfo | None
    """As it is stored, not yet held to its checksum. None if there is a `problem`."""
    problem: LeftOut | None = None

    @property
    def unsaved(self) -> bool:
        """Whether it is being recorded, or was interrupted."""
        return bool(self.problem and self.problem.trouble == "unsaved")


def search(root: Path) -> tuple[list[Path], list[Path]]:
    """The session folders under `root`, and the other studies there, which are not entered."""
    sessions, studies, pending = [], [], [root]
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except (FileNotFoundError, PermissionError):  # withdrawn meanwhile, or the system's own
            continue
        names = {entry.name for entry in entries}
        if folder != root and STUDY_FILE in names and not names & _SIGNS:
            studies.append(folder)
            continue
        if folder != root and names & _SIGNS:
            sessions.append(folder)
        if folder == root or not is_link(folder):
            skipped = (REPORTS, "runs") if folder == root else (DERIVED,)
            pending += [
                folder / entry.name
                for entry in entries
                if entry.is_dir()
                and entry.name not in skipped
                and not entry.name.startswith(_NOT_SEARCHED)
            ]
    return sorted(sessions), sorted(studies)


def holdings(root: Path) -> list[Holding]:
    """Every session folder under `root`."""
    return [holding_at(folder, root) for folder in search(root)[0]]


def holding_at(folder: Path, root: Path) -> Holding:
    """One session folder under `root`."""
    name = folder.relative_to(root).as_posix()
    if (folder / UNFINISHED_MARKER).exists() and SESSION_FILE not in sealed_sums(folder):
        cause = f"{name} is not saved: it was interrupted, or is being recorded."
        remedy = "Save it in the Session tab, or with `toadstool recover STUDY`."
        return Holding(folder, None, LeftOut(cause, remedy, "unsaved", folder))
    if not (folder / SESSION_FILE).exists():
        return Holding(folder, None, damaged(folder, root, [f"{SESSION_FILE} is missing."]))
    try:
        return Holding(folder, _listed_info(folder / SESSION_FILE))
    except LabError as error:
        remedy = REPAIR if damage(folder, [SESSION_FILE]) else error.remedy
        return Holding(folder, None, LeftOut(error.cause, remedy, "damaged", folder))


def _listed_info(file: Path) -> SessionInfo:
    """Opening the file takes most of a listing's time, so an unchanged one is opened once."""
    with suppress(OSError):
        if state := settled_state(file):
            return SessionInfo.model_validate_json(_info_text(file, state))
    return read_info(file)


@lru_cache(10_000)
def _info_text(file: Path, state: str) -> str:
    return read_info(file).model_dump_json()


def damaged(folder: Path, root: Path, problems: list[str]) -> LeftOut:
    """The trouble with a session whose files have these problems."""
    cause = f"{folder.relative_to(root).as_posix()}: {' '.join(problems)}"
    return LeftOut(cause, REPAIR, "damaged", folder)


def best_of(twins: list[Holding]) -> Holding:
    """Of folders with the same session: the soundest, the fullest, then the least out of place."""

    def rank(twin: Holding) -> tuple[int, ...]:
        sources = len(twin.info.sources) if twin.info else 0
        files = len(list(twin.folder.glob("*.json")))
        folder = twin.folder
        return len(damage(folder)), -sources, -files, len(folder.parts), len(folder.name)

    return twins[0] if len(twins) == 1 else min(twins, key=rank)
