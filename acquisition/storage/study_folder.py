"""A study on disk: `study.toml`, its registry, and one folder per session."""

import itertools
import json
import os
import platform
import re
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from acquisition.storage.checksums import VIDEOS, damage, missing_files, sound_file
from acquisition.storage.earlier_formats import Stored, lift_registry
from acquisition.storage.files import is_writable, patiently, write_text
from acquisition.storage.history import Act, Deed, add_acts
from acquisition.storage.holdings import REPORTS as REPORTS
from acquisition.storage.holdings import STUDY_FILE as STUDY_FILE
from acquisition.storage.holdings import Holding, LeftOut, best_of, damaged, holdings
from acquisition.storage.inclusion import SessionEntry as SessionEntry
from acquisition.storage.inclusion import list_sessions
from acquisition.storage.permissions import make_private_folder, share_new_files
from acquisition.storage.registry import Enrolment, Inclusion, Registry
from acquisition.storage.session import FACE_VIDEO, SESSION_FILE, SessionInfo, new_id
from acquisition.storage.session_reader import read_info, session_file
from acquisition.storage.whereabouts import REGISTRY_FILE
from protocol.errors import LabError
from protocol.forms import storable
from protocol.progress import Progress, shares, silent
from protocol.study import StudyDefinition
from protocol.study_file import default_text, parse_study

KEEPER_FILE = "kept-for.json"
"""Marks a second copy, and names the study that it is kept for."""
_SPARE_REGISTRY = ".registry-spare.json"
SIGNED_CONSENT = "signed-consent"
TURNED_AWAY = ".turned-away"
"""Names the last instance that found the study locked, so that the one recording can log it."""
_LOCKS = _REGISTRY_LOCK, _STUDY_LOCK = ".registry.lock", ".study.lock"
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
                    for name in (STUDY_FILE, REGISTRY_FILE, _SPARE_REGISTRY, *_LOCKS):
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

    @property
    def writable(self) -> bool:
        """Whether it can be changed. A second copy cannot: only its study writes there."""
        return not (self.path / KEEPER_FILE).exists() and is_writable(self.path)

    def registry(self) -> Registry:
        """The study's book-keeping as it is now.

        A spare makes up for a `registry.json` that was lost, damaged or replaced by an older one.
        """
        paths = self.path / _SPARE_REGISTRY, self.path / REGISTRY_FILE
        texts, found, unreadable = [], [], False
        for path in paths:
            try:
                if (text := patiently(Path.read_bytes, path)) not in texts:
                    texts.append(text)
                    stored = lift_registry(dict(json.loads(text)), path, self._stored_infos)
                    found.append(Registry.model_validate(stored))
            except FileNotFoundError:
                continue
            except (ValueError, TypeError):
                unreadable = True
        if unreadable and not found:
            raise LabError(
                f"{paths[1]} is damaged.", "Put it back from the second copy or a backup."
            )
        registry, *others = found or [Registry()]
        for other in others:
            if other.study_id == registry.study_id:
                registry.absorb_own(other)
        return registry

    @contextmanager
    def editing_registry(self) -> Iterator[Registry]:
        """Yield the registry, and save any change to it if the block succeeds."""
        self._require_writable()
        with FileLock(self.path / _REGISTRY_LOCK):
            registry = self.registry()
            paths = self.path / _SPARE_REGISTRY, self.path / REGISTRY_FILE
            if not any(path.exists() for path in paths):
                self._learn_from_sessions(registry)
            registry.arrive(self.path)
            yield registry
            marks = registry.refusal_marks
            marks += [new_id() for _ in range(registry.refusals - len(marks))]
            text = registry.model_dump_json(indent=1)
            for path in paths:
                if not path.exists() or path.read_bytes() != text.encode():
                    write_text(path, text)

    def note(self, *acts: Act) -> None:
        """Add to the record of who did what."""
        with FileLock(self.path / _REGISTRY_LOCK):
            add_acts(self.path, acts)

    def lock(self) -> FileLock:
        """Take the study for recording, recovery, import or withdrawal. Release what it returns."""
        self._require_writable()
        lock = FileLock(self.path / _STUDY_LOCK, thread_local=False)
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

    def consent_path(self, participant: str, session_id: str) -> Path:
        """Where a session's signed consent form is kept, apart from the research data."""
        return self.path / SIGNED_CONSENT / f"participant-{slug(participant)}_{session_id}.pdf"

    def unreadable_folders(self, participant: str) -> set[Path]:
        """Folders that hold no readable session, and are named for this participant's `slug`."""
        pattern = re.escape(_stem(participant)) + "[0-9]+"
        named = {path for path in self.path.iterdir() if re.fullmatch(pattern, path.name)}
        return named - {entry.folder for entry in self.sessions([])}

    def sessions(self, left_out: list[LabError] | None = None) -> list[SessionEntry]:
        """Finished sessions, oldest first and each once, not yet held to their checksums.

        `left_out` is given a `LeftOut` for each that is unreadable, unsaved or withdrawn. Without
        it, an unreadable one raises.
        """
        registry, twins = self.registry(), dict[str, list[Holding]]()
        for holding in holdings(self.path):
            problem = holding.info and _barred(holding.folder, holding.info, registry)
            if holding.info and not problem:
                twins.setdefault(holding.info.session_id, []).append(holding)
            else:
                _leave_out(holding.problem or problem, left_out)
        chosen = (best_of(folders) for folders in twins.values())
        return list_sessions({best.folder: best.info for best in chosen if best.info}, registry)

    def sound_sessions(
        self,
        left_out: list[LabError] | None = None,
        videos: Sequence[str] = (),
        progress: Progress = silent,
    ) -> list[SessionEntry]:
        """Those of `sessions` whose `session.h5` passes its checksum, as these `videos` do.

        A session that lacks another video is returned, and named in `left_out` too.
        """
        sound = []
        for entry, own in shares(self.sessions(left_out), progress):
            own(0, f"Checking {entry.folder.name}")
            kept = [name for name in VIDEOS if name != FACE_VIDEO or entry.info.consent.video]
            needed = [SESSION_FILE, *(name for name in kept if name in videos)]
            if problems := damage(entry.folder, needed):
                _leave_out(damaged(entry.folder, self.path, problems), left_out)
                continue
            if left_out is not None and (problems := missing_files(entry.folder, kept)):
                left_out.append(damaged(entry.folder, self.path, problems))
            sound.append(entry)
        return sound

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
        entry = find_session(session)
        with self.editing_registry() as registry:
            registry.video_confirmed.append(entry.info.session_id)
        self._note_choice("allowed video", entry)

    def refuse_video(self, participant: str, unix: float) -> None:
        """Note that a participant said no to video, which stops the export of any earlier one."""
        with self.editing_registry() as registry:
            registry.enrol(participant)
            for enrolment in registry.enrolments:
                if enrolment.participant == participant:
                    enrolment.video_refused_unix = unix
        self.note(Act(action="noted refusal of video", participants=(participant,)))

    def next_participant(self, listed: list[SessionEntry] | None = None) -> str:
        """The study's prefix and the number after the highest in use. `listed` saves a listing."""
        prefix = self.definition().study.participant_prefix
        registry = self.registry()
        listed = self.sessions([]) if listed is None else listed
        taken = [entry.info.participant for entry in listed] + registry.withdrawn
        held = {known.enrolment_id for known in registry.sessions.values()}
        taken += [person.participant for person in registry.enrolments if person.id in held]
        for folder in self.path.glob("participant-*_session-*"):  # unfinished sessions too
            taken.append(folder.name.removeprefix("participant-").rpartition("_session-")[0])
        matches = (re.fullmatch(re.escape(prefix) + r"([0-9]+)", label) for label in taken)
        return f"{prefix}{max((int(match[1]) for match in matches if match), default=0) + 1}"

    def _choose(self, session: Path, choice: Inclusion) -> None:
        with self.editing_registry() as registry:
            registry.inclusion[read_info(session).session_id] = choice
        self._note_choice("included" if choice.included else "excluded", find_session(session))

    def _note_choice(self, action: Deed, entry: SessionEntry) -> None:
        details = entry.folder.name + " (pilot)" * (entry.exclusion == "pilot")
        self.note(Act(action=action, participants=(entry.info.participant,), details=details))

    def _require_writable(self) -> None:
        if (self.path / KEEPER_FILE).exists():
            raise LabError(
                f"{self.path} is a second copy, which only its study changes.",
                "Make a study of it: Study ▸ Restore, or `toadstool restore SECOND_COPY STUDY`.",
            )
        if not is_writable(self.path):
            raise LabError(
                f"{self.path} is read-only.", "Ask for the right to change it, or work on a copy."
            )

    def _learn_from_sessions(self, registry: Registry) -> None:
        """Give a new registry the identities that the study's sessions already have."""
        for info in (holding.info for holding in holdings(self.path)):
            if info and info.enrolment_id not in ("", *(kept.id for kept in registry.enrolments)):
                registry.study_id = info.study_id or registry.study_id
                registry.enrolments.append(enrolment_in(info))

    def _stored_infos(self) -> dict[str, Stored]:
        return {held.folder.name: dict(held.info) for held in holdings(self.path) if held.info}


def enrolment_in(info: SessionInfo) -> Enrolment:
    """The enrolment as one of its sessions tells it."""
    return Enrolment(
        id=info.enrolment_id, participant=info.participant, unix=info.start_unix, order=info.order
    )


def study_around(folder: Path) -> StudyFolder | None:
    """The study that a session's folder lies in, at any depth."""
    places = (place for place in folder.parents if (place / STUDY_FILE).is_file())
    return next(map(StudyFolder, places), None)


def find_session(path: Path) -> SessionEntry:
    """The session at `path`, under the choices of the study that it lies in, if any.

    Raises `LabError` if it is damaged or withdrawn. Other sessions are not read, so a retake is
    not known for one.
    """
    folder = session_file(path.expanduser().absolute()).parent
    folder = folder if folder.is_symlink() else folder.resolve()
    study = study_around(folder)
    registry, info = study.registry() if study else Registry(), read_info(folder)
    if problem := _barred(folder, info, registry):
        raise problem
    sound_file(folder, SESSION_FILE)
    return replace(list_sessions({folder: info}, registry)[0], listed_alone=True)


def video_may_leave(entry: SessionEntry) -> bool:
    """`video_allowed`, for which a session that was listed alone needs the later ones read."""
    if entry.video_allowed and entry.listed_alone and (study := study_around(entry.folder)):
        twins = (
            twin for twin in study.sessions([]) if twin.info.session_id == entry.info.session_id
        )
        return all(twin.video_allowed for twin in twins)
    return entry.video_allowed


def _barred(folder: Path, info: SessionInfo, registry: Registry) -> LeftOut | None:
    if not info.consent.data:
        cause, remedy = "has no consent", "Withdraw the participant."
    elif not (withdrawal := registry.withdrawal_of(info)):
        return None
    elif withdrawal.covers(info):
        cause = f"is of participant {withdrawal.participant}, who has withdrawn"
        remedy = "Remove it in the Recordings tab, or with `toadstool recover STUDY`."
    else:
        cause = f"is older than the withdrawal of participant {info.participant}"
        remedy = (
            "If it is theirs, withdraw them again. If it is someone else's, say so with "
            "`toadstool recover STUDY --keep SESSION`."
        )
    return LeftOut(f"{folder.name} {cause}.", remedy, "withdrawn", folder)


def _leave_out(problem: LeftOut | None, left_out: list[LabError] | None) -> None:
    if problem and left_out is not None:
        left_out.append(problem)
    elif problem and problem.trouble == "damaged":
        raise problem
