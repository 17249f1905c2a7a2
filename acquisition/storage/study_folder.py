"""A study on disk: `study.toml`, its registry, and one folder per session."""

import itertools
import json
import os
import platform
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from acquisition.storage.earlier_formats import lift_registry
from acquisition.storage.files import PARTIAL, write_text
from acquisition.storage.inclusion import SessionEntry as SessionEntry
from acquisition.storage.inclusion import list_sessions
from acquisition.storage.permissions import make_private_folder, share_new_files
from acquisition.storage.registry import Inclusion, Registry
from acquisition.storage.session import SESSION_FILE, SessionInfo
from acquisition.storage.session_reader import read_info, session_file
from protocol.errors import LabError
from protocol.forms import storable
from protocol.study import StudyDefinition
from protocol.study_file import default_text, parse_study

STUDY_FILE = "study.toml"
REPORTS = "reports"
SIGNED_CONSENT = "signed-consent"
TURNED_AWAY = ".turned-away"
"""Names the last instance that found the study locked, so that the one recording can log it."""
MAX_ID_LENGTH = 64
MAX_REASON = 500


def check_id(participant: str) -> str:
    """Return a participant ID as it is stored, or raise `LabError`."""
    tidy = unicodedata.normalize("NFC", participant.strip())
    if not 0 < len(tidy) <= MAX_ID_LENGTH or any(
        unicodedata.category(character) in ("Cc", "Cs") for character in tidy
    ):
        raise LabError(
            f"{participant!r:.80} cannot be a participant ID.",
            f"Use 1 to {MAX_ID_LENGTH} characters on one line.",
        )
    return tidy


def instance() -> str:
    """This running copy of the application, in words."""
    return f"process {os.getpid()} on {platform.node()}"


def slug(participant: str) -> str:
    """An ID as it stands in a folder's name."""
    return re.sub(r"[^\w-]+", "-", participant).strip("-")[:40] or "id"


def _stem(participant: str) -> str:
    return f"participant-{slug(participant)}_session-"


class StudyFolder:
    """An existing study."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        if not (self.path / STUDY_FILE).is_file():
            raise LabError(
                f"{self.path} is not a study: it has no {STUDY_FILE}.",
                "Choose a study's folder, or create a new study.",
            )
        share_new_files(self.path)

    @classmethod
    def open_or_create(cls, path: Path, text: str | None = None) -> Self:
        """Open the study at `path`, first creating it from `text` or the defaults if need be."""
        path = path.expanduser().resolve()
        if not (path / STUDY_FILE).exists():
            make_private_folder(path)
            share_new_files(path)
            write_text(path / STUDY_FILE, text or default_text())
        return cls(path)

    @classmethod
    @contextmanager
    def created_on_success(cls, path: Path) -> Iterator[Self]:
        """Like `open_or_create`, but a new study that the block fails in is taken back."""
        path = path.expanduser().resolve()
        had_folder, had_study = path.exists(), (path / STUDY_FILE).exists()
        try:
            yield cls.open_or_create(path)
        except BaseException:
            if not (had_study or any(path.glob("participant-*_session-*"))):
                with suppress(OSError):
                    for name in (STUDY_FILE, "registry.json", ".registry.lock", ".study.lock"):
                        (path / name).unlink(missing_ok=True)
                    if not had_folder:
                        path.rmdir()
            raise

    def text(self) -> str:
        """The study file as it is now."""
        try:
            return (self.path / STUDY_FILE).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise LabError(f"{STUDY_FILE} is not UTF-8 text.", "Save it again as UTF-8.") from None

    def definition(self) -> StudyDefinition:
        """The study as it is defined now."""
        return parse_study(self.text())

    def registry(self) -> Registry:
        """The study's book-keeping as it is now."""
        path = self.path / "registry.json"
        try:
            stored = lift_registry(dict(json.loads(path.read_bytes())), self._session_ids)
            return Registry.model_validate(stored)
        except FileNotFoundError:
            return Registry()
        except (ValueError, TypeError):
            raise LabError(f"{path} is damaged.", "Restore it from a backup.") from None

    @contextmanager
    def editing_registry(self) -> Iterator[Registry]:
        """Yield the registry, and save any change to it if the block succeeds."""
        with FileLock(self.path / ".registry.lock"):
            registry = self.registry()
            before = registry.model_copy(deep=True)
            yield registry
            if registry != before:
                write_text(self.path / "registry.json", registry.model_dump_json(indent=2))

    def lock(self) -> FileLock:
        """Take the study for recording, recovery, import or withdrawal. Release what it returns."""
        lock = FileLock(self.path / ".study.lock", thread_local=False)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            with suppress(OSError):
                (self.path / TURNED_AWAY).write_text(instance(), encoding="utf-8")
            raise LabError(
                f"Another Toadstool Lab is recording in or changing {self.path}.",
                "Wait until it has finished, or close it.",
            ) from None
        (self.path / TURNED_AWAY).unlink(missing_ok=True)
        return lock

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold `lock` for a block."""
        lock = self.lock()
        try:
            yield
        finally:
            lock.release()

    def new_session_path(self, participant: str) -> Path:
        """A name for a session's folder that is not taken. Hold the lock until it is made."""
        names = (self.path / f"{_stem(participant)}{n}" for n in itertools.count(1))
        return next(name for name in names if not name.exists())

    def consent_path(self, session: Path) -> Path:
        """Where a session's signed consent form is kept, apart from the research data."""
        return self.path / SIGNED_CONSENT / f"{session.name}.pdf"

    def unreadable_folders(self, participant: str) -> set[Path]:
        """Folders that hold no readable session, and are named for this participant's `slug`."""
        pattern = re.escape(_stem(participant)) + "[0-9]+"
        named = {path for path in self.path.iterdir() if re.fullmatch(pattern, path.name)}
        return named - {each.folder for each in self.sessions([])}

    def sessions(self, unreadable: list[LabError] | None = None) -> list[SessionEntry]:
        """Finished sessions, oldest first. A damaged one raises, or is added to `unreadable`."""
        return list_sessions(self._infos(unreadable), self.registry())

    def include(self, session: Path) -> None:
        """Include a session, in place of any other of its visit."""
        self._choose(session, Inclusion(included=True, unix=time.time()))

    def exclude(self, session: Path, reason: str = "", *, pilot: bool = False) -> None:
        """Leave a session out of analyses and exports. Its data stay."""
        reason = " ".join(storable(reason).split())
        if not (reason or pilot) or len(reason) > MAX_REASON:
            raise LabError(
                "A session is excluded only with a reason.",
                f"Say why, in at most {MAX_REASON} characters.",
            )
        choice = Inclusion(included=False, pilot=pilot, reason=reason, unix=time.time())
        self._choose(session, choice)

    def confirm_video(self, session: Path) -> None:
        """Note that an imported session's face video may be exported."""
        with self.editing_registry() as registry:
            registry.video_confirmed.append(read_info(session).session_id)

    def next_participant(self) -> str:
        """The study's prefix and the number after the highest in use."""
        prefix = self.definition().study.participant_prefix
        taken = [each.info.participant for each in self.sessions([])] + self.registry().withdrawn
        for folder in self.path.glob("participant-*_session-*"):  # unfinished sessions too
            taken.append(folder.name.removeprefix("participant-").rpartition("_session-")[0])
        matches = (re.fullmatch(re.escape(prefix) + r"([0-9]+)", each) for each in taken)
        return f"{prefix}{max((int(match[1]) for match in matches if match), default=0) + 1}"

    def _choose(self, session: Path, choice: Inclusion) -> None:
        with self.editing_registry() as registry:
            registry.inclusion[read_info(session).session_id] = choice

    def _infos(self, unreadable: list[LabError] | None) -> dict[Path, SessionInfo]:
        infos = {}
        for file in self.path.glob(f"*/{SESSION_FILE}"):
            if file.parent.name.startswith(PARTIAL):
                continue
            try:
                infos[file.parent] = read_info(file)
            except LabError as error:
                if unreadable is None:
                    raise
                unreadable.append(error)
        return infos

    def _session_ids(self) -> dict[str, str]:
        return {folder.name: info.session_id for folder, info in self._infos([]).items()}


def find_session(path: Path) -> SessionEntry:
    """The session at `path`, under the choices of the study that it lies in, if any.

    Other sessions are not read, so a retake is not known for one.
    """
    folder = session_file(path.expanduser().resolve()).parent
    study = next((place for place in folder.parents if (place / STUDY_FILE).is_file()), None)
    registry = StudyFolder(study).registry() if study else Registry()
    return list_sessions({folder: read_info(folder)}, registry)[0]
