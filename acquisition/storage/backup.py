"""Keeping a study's second copies: of its sessions and records, and of its signed forms."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from acquisition.storage.checksums import damage
from acquisition.storage.copying import added_files, copy_forms, copy_session, free_name
from acquisition.storage.files import remove_file, sweep
from acquisition.storage.history import Act
from acquisition.storage.holdings import damaged, search
from acquisition.storage.identities import (
    Identified,
    arrival,
    identify,
    learn,
    learn_forms,
    sessions_under,
)
from acquisition.storage.permissions import make_private_folder
from acquisition.storage.registry import Registry
from acquisition.storage.removal import RemovalAccount, purge
from acquisition.storage.second_places import DATA, FORMS, KINDS, claim, kind_of, send_records
from acquisition.storage.study_folder import COPY_LOCK, SIGNED_CONSENT, StudyFolder
from protocol.errors import LabError, explain
from protocol.progress import Progress, shares, silent


def back_up(study: StudyFolder, session: Path) -> None:
    """Enter a session that was just saved or changed in the registry, and update its copy."""
    with study.editing_registry() as registry:
        new = learn(registry, identify([session], registry))
        learn_forms(registry, study.path)
    study.note(*(arrival(folder, info, now=True) for folder, info in new))
    _send(study, [session], silent, just_changed=True)


def catch_up(study: StudyFolder, progress: Progress = silent) -> RemovalAccount:
    """Make the removals and copies that are due. One that fails holds up no other."""
    take_stock(study)
    account = purge(study)
    if account.removed:
        study.note(Act(action="removed", details="withdrawn earlier: " + summary(account)))
    _send(study, search(study.path)[0], progress)
    if account.failed:
        raise LabError("Withdrawn data could not be removed:", " ".join(account.failed))
    return account


def take_stock(study: StudyFolder) -> Registry:
    """Enter in the registry all that the study and its own second copies hold."""
    known = study.registry(with_second_copy=True)
    roots = study.path, *study.second_places(known).own
    found = [held for root in roots for held in sessions_under(root, known)]  # slow, so unlocked
    with study.editing_registry() as registry:
        registry.absorb_own(known)
        new = learn(registry, found)
        learn_forms(registry, study.path)
    study.note(*(arrival(folder, info, now=False) for folder, info in new))
    return registry


def summary(account: RemovalAccount) -> str:
    """An account as the history keeps it."""
    return "; ".join(line.removesuffix(".") for line in account.lines())


def _send(
    study: StudyFolder, folders: Sequence[Path], progress: Progress, *, just_changed: bool = False
) -> None:
    failures: list[Exception] = []
    places = dict(zip(KINDS, study.named_places(), strict=True))
    for kind in (FORMS, DATA):  # so that the copy of the registry names the forms' folder
        try:
            if not (place := places[kind]):
                continue
            location, registry = _location(study, kind, place)
            send_records(study.path, registry, location)
            if kind == DATA:
                failures += _send_sessions(study, folders, location, progress, just_changed)
            else:
                with FileLock(study.path / COPY_LOCK):
                    copy_forms(study.path / SIGNED_CONSENT, location, study.registry())
        except (LabError, OSError) as error:
            failures.append(error)
    if len(failures) > 1:
        raise LabError("\n".join(map(explain, failures)), "All else has been copied.")
    if failures:
        raise failures[0]


def _send_sessions(
    study: StudyFolder, folders: Sequence[Path], location: Path, progress: Progress, changed: bool
) -> list[Exception]:
    registry, failures = study.registry(), list[Exception]()
    copies = {held.session_id: held.folder for held in sessions_under(location, registry)}
    for held, own in shares(identify(folders, registry), progress):
        own(0, f"Copying {held.folder.name}")
        try:
            if held.session_id in registry.sessions:
                copy = copies.get(held.session_id) or free_name(location / held.folder.name)
                copies[held.session_id] = copy
                with FileLock(study.path / COPY_LOCK):  # so that no copy follows a withdrawal
                    _send_session(held, copy, registry, changed)
            if held.folder.exists() and (problems := damage(held.folder)):
                failures.append(damaged(held.folder, study.path, problems))
        except (LabError, OSError) as error:
            failures.append(error)
    return failures


def _send_session(held: Identified, copy: Path, registry: Registry, just_changed: bool) -> None:
    if not held.folder.exists():
        return
    sweep(copy)
    copy_session(held.folder, copy, registry, held.session_id, leads=True)
    for file in added_files(copy) if just_changed else ():
        if not (held.folder / file.name).exists():  # an annotation that has been deleted
            remove_file(file)


def _location(study: StudyFolder, kind: str, place: Path) -> tuple[Path, Registry]:
    """The study's own folder in a second place, which is made at its first use only."""
    if place.is_relative_to(study.path):
        raise LabError(f"The second place {place} is inside the study.", "Name another disk.")
    with study.editing_registry() as registry:
        places = study.second_places(registry)
        own = [path for path in places.own if (path.parent, kind_of(path)) == (place, kind)]
        gone = [path for path in places.away if (path.parent, kind_of(path)) == (place, kind)]
        if gone:  # a new folder here would pass for the disk that is unplugged
            raise LabError(
                f"{gone[0]} cannot be reached.",
                "Connect its disk. If that is gone for good, name another folder for it.",
            )
        if not own:  # several studies may share one place
            own = [free_name(place / f"{kind}{registry.study_id}")]
            make_private_folder(own[0])
        known = {*map(str, (*places.own, *places.others, *places.away))}
        present = (name for name in registry.backups if name in known)
        registry.backups = list(dict.fromkeys([*present, str(own[0])]))
        claim(own[0], registry)
    return own[0], registry
