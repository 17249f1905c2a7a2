"""A study on disk: `study.toml`, its registry, and one folder per session."""

import itertools
import json
import logging
import os
import platform
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from acquisition.storage.checksums import VIDEOS, damage, missing_files, sound_file
from acquisition.storage.earlier_formats import Stored, lift_registry
from acquisition.storage.files import (
    is_link,
    is_writable,
    patiently,
    read_bytes,
    remove_file,
    write_text,
)
from acquisition.storage.history import Act, Deed, add_acts, read_history
from acquisition.storage.holdings import REPORTS as REPORTS
from acquisition.storage.holdings import STUDY_FILE as STUDY_FILE
from acquisition.storage.holdings import Holding, LeftOut, best_of, damaged, holdings
from acquisition.storage.inclusion import SessionEntry as SessionEntry
from acquisition.storage.inclusion import list_sessions
from acquisition.storage.permissions import make_private_folder, share_new_files
from acquisition.storage.registry import Inclusion, Registry, Withdrawal
from acquisition.storage.second_places import SecondPlaces, kept_registry, send_records, survey
from acquisition.storage.session import (
    FACE_FEATURES,
    FACE_VIDEO,
    LOG_FILE,
    SESSION_FILE,
    SessionInfo,
    new_id,
)
from acquisition.storage.session_reader import read_info, session_file
from acquisition.storage.whereabouts import KEEPER_FILE, REGISTRY_FILE, SPARE_REGISTRY
from protocol.errors import LabError
from protocol.forms import storable
from protocol.progress import Progress, shares, silent
from protocol.study import StudyDefinition, StudyDetails
from protocol.study_file import default_text, parse_study

SIGNED_CONSENT = "signed-consent"
TURNED_AWAY = ".turned-away"
"""Names the last instance that found the study locked, so that the one recording can log it."""
_LOCKS = _REGISTRY_LOCK, _STUDY_LOCK, COPY_LOCK = ".registry.lock", ".study.lock", ".copy.lock"
MAX_ID_LENGTH = 64
MAX_REASON = 500
_MENDING = "in the Recordings tab, or with `toadstool repair STUDY"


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


def stem(participant: str) -> str:
    """How the names of a participant's session folders begin."""
    return f"participant-{slug(participant)}_session-"


@lru_cache(maxsize=4)
def _details_in(text: str) -> StudyDetails:
    return parse_study(text).study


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
                    for name in (STUDY_FILE, REGISTRY_FILE, SPARE_REGISTRY, *_LOCKS):
                        remove_file(path / name)
                    if not had_folder:
                        patiently(Path.rmdir, path)
            raise

    def text(self) -> str:
        """The study file as it is now."""
        try:
            return patiently(lambda: (self.path / STUDY_FILE).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise LabError(f"{STUDY_FILE} is not UTF-8 text.", "Save it again as UTF-8.") from None

    def definition(self) -> StudyDefinition:
        """The study as it is defined now."""
        return parse_study(self.text())

    @property
    def writable(self) -> bool:
        """Whether it can be changed. A second copy cannot: only its study writes there."""
        return not (self.path / KEEPER_FILE).exists() and is_writable(self.path)

    def registry(self, *, with_second_copy: bool = False) -> Registry:
        """The study's book-keeping as it is now.

        A spare makes up for a `registry.json` that was lost, damaged or replaced by an older one.
        The second copy makes up for the loss of both, or if it is asked for, of any entry.
        """
        paths = self.path / SPARE_REGISTRY, self.path / REGISTRY_FILE
        texts, found, unreadable = [], [], False
        for path in paths:
            try:
                if (text := read_bytes(path)) not in texts:
                    texts.append(text)
                    stored = lift_registry(dict(json.loads(text)), path, self._stored_infos)
                    found.append(Registry.model_validate(stored))
            except FileNotFoundError:
                continue
            except (ValueError, TypeError):
                unreadable = True
        registry, *others = found or [self._registry_anew(unreadable)]
        for other in others:
            if other.study_id == registry.study_id:
                registry.absorb_own(other)
        for kept in self._kept_registries(registry) if with_second_copy else ():
            registry.absorb_own(kept)
        return registry

    def named_places(self) -> list[Path | None]:
        """The second places that the study file names, for the data and for the signed forms."""
        details = _details_in(self.text())
        return [
            (self.path / os.path.expanduser(name)).resolve() if name else None  # noqa: PTH111
            for name in (details.backup_folder, details.consent_backup_folder)
        ]

    def second_places(self, registry: Registry) -> SecondPlaces:
        """What lies in every second place that the study names or has used."""
        if (self.path / KEEPER_FILE).exists():
            return SecondPlaces([], [], [])
        named: list[Path] = []
        with suppress(LabError):  # a mistake in the study file must not stop a withdrawal
            named = [place for place in self.named_places() if place]
        registry.arrive(self.path)
        return survey(self.path, registry, named)

    @contextmanager
    def editing_registry(self) -> Iterator[Registry]:
        """Yield the registry, and save any change to it if the block succeeds."""
        self._require_writable()
        with FileLock(self.path / _REGISTRY_LOCK):
            registry = self.registry()
            paths = self.path / SPARE_REGISTRY, self.path / REGISTRY_FILE
            registry.arrive(self.path)
            yield registry
            marks = registry.refusal_marks
            marks += [new_id() for _ in range(registry.refusals - len(marks))]
            text = registry.model_dump_json(indent=1)
            for path in paths:
                if not path.exists() or path.read_bytes() != text.encode():
                    write_text(path, text)

    def note(self, *acts: Act) -> None:
        """Add to the record of who did what, and bring the second copy's records up to date."""
        with FileLock(self.path / _REGISTRY_LOCK):
            add_acts(self.path, acts)
            try:
                registry = self.registry()
                for location in self.second_places(registry).own:
                    send_records(self.path, registry, location)
            except (LabError, OSError):  # `catch_up` tries again, and tells the operator
                logging.getLogger(__name__).exception("The second copy's records are behind")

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
        remove_file(self.path / TURNED_AWAY)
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
        names = (self.path / f"{stem(participant)}{n}" for n in itertools.count(1))
        return next(name for name in names if not name.exists())

    def consent_path(self, participant: str, session_id: str) -> Path:
        """Where a session's signed consent form is kept, apart from the research data."""
        return self.path / SIGNED_CONSENT / f"participant-{slug(participant)}_{session_id}.pdf"

    def sessions(self, left_out: list[LabError] | None = None) -> list[SessionEntry]:
        """Finished sessions, oldest first and each once, not yet held to their checksums.

        `left_out` is given a `LeftOut` for each that is unreadable, unsaved or withdrawn. Without
        it, an unreadable one raises.
        """
        registry, twins = self.registry(with_second_copy=True), dict[str, list[Holding]]()
        for holding in holdings(self.path):
            info = holding.info
            problem = _barred(holding.folder, info, registry) if info else holding.problem
            if problem:
                _leave_out(problem, left_out)
            elif info:
                twins.setdefault(info.session_id, []).append(holding)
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
            kept += [FACE_FEATURES] * entry.info.consent.video
            needed = [SESSION_FILE, *(name for name in (*kept, LOG_FILE) if name in videos)]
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
            # Not `note`: a session is under way, and must not wait for the second copy's disk.
            add_acts(self.path, [Act(action="noted refusal of video", participants=(participant,))])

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
                "Restore it, in the Study menu or with `toadstool restore SECOND_COPY STUDY`.",
            )
        if not is_writable(self.path):
            raise LabError(
                f"{self.path} is read-only.", "Ask for the right to change it, or work on a copy."
            )

    def _kept_registries(self, registry: Registry) -> list[Registry]:
        copies = [self.path] if (self.path / KEEPER_FILE).exists() else []
        return list(filter(None, map(kept_registry, copies or self.second_places(registry).own)))

    def _registry_anew(self, damaged: bool) -> Registry:
        """The second copy's, or else what the sessions and the history still tell."""
        infos = [holding.info for holding in holdings(self.path) if holding.info]
        studies = Counter(info.study_id for info in infos if info.study_id)
        registry = Registry(study_id=max(studies, key=studies.__getitem__, default=new_id()))
        if kept := self._kept_registries(registry):
            for other in kept[1:]:
                kept[0].absorb_own(other)
            return kept[0]
        if damaged:
            raise LabError(
                f"{self.path / REGISTRY_FILE} is damaged.",
                "Connect the second copy, or put the file back from a backup.",
            )
        for act in read_history(self.path):
            if act.action in ("withdrawn", "video withdrawn"):
                label, part = act.participants[0], act.action == "video withdrawn"
                gone = Withdrawal(participant=label, unix=act.unix, video_only=part)
                registry.withdrawals.append(gone)
                registry.withdrawn += [label] * (not part)
        return registry

    def _stored_infos(self) -> dict[str, Stored]:
        return {held.folder.name: dict(held.info) for held in holdings(self.path) if held.info}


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
    folder = folder if is_link(folder) else folder.resolve()
    study = study_around(folder)
    registry, info = (
        study.registry(with_second_copy=True) if study else Registry(),
        read_info(folder),
    )
    if problem := _barred(folder, info, registry):
        raise problem
    sound_file(folder, SESSION_FILE)
    return replace(list_sessions({folder: info}, registry)[0], listed_alone=True)


def note_about(folder: Path, action: Deed, how: str) -> None:
    """Add a reviewer's change of a session to the history of the study that it lies in, if any."""
    if study := study_around(folder):
        whose = (find_session(folder).info.participant,)
        study.note(Act(action=action, participants=whose, details=f"{folder.name}, {how}"))


def video_may_leave(entry: SessionEntry) -> bool:
    """`video_allowed`, for which a session that was listed alone needs the later ones read."""
    if entry.video_allowed and entry.listed_alone and (study := study_around(entry.folder)):
        twins = (
            twin for twin in study.sessions([]) if twin.info.session_id == entry.info.session_id
        )
        return all(twin.video_allowed for twin in twins)
    return entry.video_allowed


def _barred(folder: Path, info: SessionInfo, registry: Registry) -> LeftOut | None:
    withdrawal, name, label = registry.withdrawal_of(info), folder.name, info.participant
    if not info.consent.data:
        return LeftOut(f"{name} has no consent.", "Withdraw the participant.", "withdrawn", folder)
    if withdrawal and withdrawal.covers(info):
        cause = f"{name} is of participant {withdrawal.participant}, who has withdrawn."
        return LeftOut(cause, f"Remove it {_MENDING}`.", "withdrawn", folder)
    if withdrawal:
        cause = f"{name} is older than the withdrawal of participant {label}."
        remedy = "If it is theirs, delete it. If not, keep it under another ID"
    elif registry.is_namesake(info):
        cause = f"{name} was recorded elsewhere, and someone here has the ID {label} too."
        remedy = "Say whose it is"
    else:
        return None
    remedy += f" {_MENDING} --keep SESSION --participant ID`."
    return LeftOut(cause, remedy, "doubtful", folder)


def _leave_out(problem: LeftOut, left_out: list[LabError] | None) -> None:
    if left_out is not None:
        left_out.append(problem)
    elif problem.trouble == "damaged":
        raise problem
