"""Which session a folder holds and whose a signed form is, whatever they are called now."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from acquisition.storage.checksums import damage, digest, sealed_sums
from acquisition.storage.files import PARTIAL
from acquisition.storage.history import Act
from acquisition.storage.holdings import UNFINISHED_MARKER, search
from acquisition.storage.registry import (
    Enrolment,
    KnownSession,
    PlayPrint,
    Registry,
    Withdrawal,
    origin_of,
)
from acquisition.storage.session import SESSION_FILE, SessionInfo
from acquisition.storage.session_reader import read_game, read_info
from acquisition.storage.study_folder import SIGNED_CONSENT, stem
from protocol.errors import LabError


@dataclass(frozen=True)
class Identified:
    """A session's folder. Its checksum tells what it holds even if the file is damaged."""

    folder: Path
    session_id: str
    """Empty if nothing tells."""
    info: SessionInfo | None = None
    """Read only if the checksum is a new one."""

    def falls_under(self, withdrawal: Withdrawal) -> bool:
        """Whether that withdrawal is surely of it."""
        covered = self.info and withdrawal.covers(self.info)
        return bool(covered) or self.session_id in withdrawal.sessions

    def is_withdrawn(self, registry: Registry) -> bool:
        """Whether all of it is surely withdrawn."""
        return any(self.falls_under(kept) for kept in registry.withdrawals if not kept.video_only)


def identify(folders: Iterable[Path], registry: Registry) -> list[Identified]:
    """What these folders hold. Those that are not saved yet are passed over."""
    books = [registry.sessions, *(withdrawal.sessions for withdrawal in registry.withdrawals)]
    ids = {sha: key for book in books for key, known in book.items() for sha in known.checksums}
    found = []
    for folder in folders:
        checksums = checksums_of(folder)
        if session_id := next((ids[sha] for sha in checksums if sha in ids), ""):
            found.append(Identified(folder, session_id))
        elif checksums or not (folder / UNFINISHED_MARKER).exists():
            try:
                info = read_info(folder)
                found.append(Identified(folder, info.session_id, info))
            except LabError:
                found.append(Identified(folder, ""))
    return found


def sessions_under(root: Path, registry: Registry) -> list[Identified]:
    """Every saved session under `root`."""
    return identify(search(root)[0], registry)


def checksums_of(folder: Path) -> list[str]:
    """Those noted for its `session.h5`. A damaged file's own is no sign: empty ones agree."""
    return sealed_sums(folder).get(SESSION_FILE, [])


def describe(folder: Path, info: SessionInfo, enrolment_id: str) -> KnownSession:
    """What tells this session from now on."""
    known = KnownSession(enrolment_id=enrolment_id, sources=info.sources, origin=origin_of(info))
    known.checksums, known.start_unix = checksums_of(folder), info.start_unix
    with suppress(LabError):
        actions = read_game(folder).action.tobytes()
        known.play = PlayPrint.of(actions, info.start_unix, info.start_unix + info.duration)
    return known


def learn(registry: Registry, found: Iterable[Identified]) -> list[tuple[Path, SessionInfo]]:
    """Enter the sound ones among these sessions in the registry. Return those that were new."""
    new = []
    read = [(held.folder, held.info) for held in found if held.info]
    for folder, info in sorted(read, key=lambda pair: pair[1].start_unix):
        if damage(folder, [SESSION_FILE]):
            continue
        known = describe(folder, info, registry.enrolment_of(info))
        for withdrawal in registry.withdrawals:
            if withdrawal.covers(info) or any(map(known.repeats, withdrawal.sessions.values())):
                _enter(withdrawal.sessions, info.session_id, known)
        if registry.withdrawal_of(info) or registry.is_namesake(info):
            continue
        if not known.enrolment_id:
            known.enrolment_id = registry.enrol(info.participant).id
        elif all(kept.id != known.enrolment_id for kept in registry.enrolments):
            person = Enrolment(participant=info.participant, unix=info.start_unix, order=info.order)
            registry.enrolments.append(person.model_copy(update={"id": known.enrolment_id}))
        new += [(folder, info)] * (info.session_id not in registry.sessions)
        _enter(registry.sessions, info.session_id, known)
    return new


def arrival(folder: Path, info: SessionInfo, *, now: bool) -> Act:
    """How the history tells of a session that has been saved, just `now` or at some other time."""
    details = f"{folder.name}, visit {info.visit}" + ", simulated" * info.simulated
    act = Act(action="imported", participants=(info.participant,), details=details)
    found = {
        "who": "unknown",
        "computer": "unknown",
        "unix": (folder / SESSION_FILE).stat().st_mtime,
    }
    changes = {} if now else found
    if info.outcome != "imported":
        who = " / ".join(filter(None, (info.operator, act.who * now))) or "unknown"
        changes |= {"action": "recorded", "unix": info.start_unix, "who": who}
    return act.model_copy(update=changes)


def documents(root: Path) -> list[Path]:
    """The PDF files under `root`, outside any other study."""
    others = search(root)[1]
    return sorted(
        path
        for path in root.rglob("*.pdf", case_sensitive=False)
        if PARTIAL not in str(path.relative_to(root))
        and path.is_file()
        and not any(map(path.is_relative_to, others))
    )


def is_named_for(name: str, participant: str) -> bool:
    """Whether a folder, or a form of Toadstool Lab 1, has the name that this ID would give it."""
    return bool(re.match(re.escape(stem(participant)) + r"[0-9]+(?![0-9]|.*_session-)", name))


def learn_forms(registry: Registry, study: Path) -> None:
    """Note whose the signed forms are, so that one is still known after it has been renamed."""
    people = {person.id: person for person in registry.enrolments}
    seen = registry.known_forms()
    for form in documents(study / SIGNED_CONSENT):
        if (sha := digest(form)) in seen:
            continue
        known = registry.sessions.get(form.stem.rpartition("_")[2])
        owners = [people[known.enrolment_id]] if known and known.enrolment_id in people else []
        owners += [kept for kept in people.values() if is_named_for(form.stem, kept.participant)]
        if len({owner.participant for owner in owners}) == 1:
            owners[0].forms.append(sha)


def _enter(book: dict[str, KnownSession], session_id: str, known: KnownSession) -> None:
    kept = book.setdefault(session_id, known)
    kept.checksums = list(dict.fromkeys(kept.checksums + known.checksums))
    kept.sources = list(dict.fromkeys(kept.sources + known.sources))
