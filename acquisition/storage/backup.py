"""Verified copies of finished sessions in the study's second location."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from acquisition.storage.checksums import SEALED, digest, sealed_sums
from acquisition.storage.files import remove_folder, sweep, whole_file
from acquisition.storage.permissions import make_private_folder
from acquisition.storage.registry import Removal
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.session_reader import read_info
from acquisition.storage.study_folder import StudyFolder
from protocol.errors import LabError


def back_up(study: StudyFolder, session: Path) -> None:
    """Bring a session's copy up to date, if the study names a second location."""
    if location := _location(study):
        settle_removals(study)
        _update_copy(session, location / session.name)


def catch_up(study: StudyFolder) -> None:
    """Make the copies and removals that failed earlier. One that fails holds up no other."""
    settle_removals(study)
    if (location := _location(study)) is None:
        return
    failures: list[Exception] = []
    for listed in study.sessions([]):
        try:
            _update_copy(listed.folder, location / listed.folder.name)
        except (LabError, OSError) as error:
            failures.append(error)
    if failures:
        raise failures[0]


def copies_of(study: StudyFolder, participant: str) -> set[Path]:
    """A participant's copies within reach, also of sessions since deleted or renamed by hand."""
    found = set()
    for location in study.registry().backups:
        for file in Path(location).glob(f"*/{SESSION_FILE}"):
            with suppress(LabError):
                if read_info(file).participant == participant:
                    found.add(file.parent)
    return found


def settle_removals(study: StudyFolder) -> list[Removal]:
    """Remove withdrawn sessions from each second location; return those not within reach."""
    if not study.registry().removals:
        return []
    with suppress(LabError, OSError):
        _location(study)
    with study.editing_registry() as registry:
        for removal in list(registry.removals):
            location = Path(removal.location)
            if location.is_dir():
                if removal.file:
                    (location / removal.session / removal.file).unlink(missing_ok=True)
                    sweep(location / removal.session)
                else:
                    remove_folder(location / removal.session)
                    sweep(location)
                registry.removals.remove(removal)
        return registry.removals


def _location(study: StudyFolder) -> Path | None:
    """The study's own folder in the second location, which is made at its first use only."""
    if not (named := study.definition().study.backup_folder):
        return None
    place = (study.path / os.path.expanduser(named)).resolve()  # noqa: PTH111 (never raises)
    if place.is_relative_to(study.path):
        raise LabError(
            "study.backup_folder lies inside the study.", "Name a folder on another disk."
        )
    with study.editing_registry() as registry:  # several studies may share one place
        location = place / f"toadstool-study-{registry.study_id}"
        if str(location) not in registry.backups:
            make_private_folder(location)
            registry.backups.append(str(location))
            # It may be an earlier location under a new path, such as another drive letter.
            registry.removals += [
                each.model_copy(update={"location": str(location)}) for each in registry.removals
            ]
    if not location.is_dir():  # a new folder here would pass for the disk that is unplugged
        raise LabError(
            f"{location} cannot be reached.",
            "Connect its disk. If that is gone for good, name another backup_folder.",
        )
    return location


def _update_copy(session: Path, copy: Path) -> None:
    if not (session / SESSION_FILE).exists():
        return
    if _holds_another(copy, session):
        raise LabError(
            f"{copy} holds another session of that name, and is not overwritten.",
            "Move it away. If this study is a copy of another, give it its own backup_folder.",
        )
    copy.mkdir(exist_ok=True)
    sums = sealed_sums(session)
    names = [path.name for path in session.glob("[!.]*") if path.is_file()]
    for name in sorted(names, key=lambda name: name == SESSION_FILE):  # that one goes last
        if not _unchanged(session / name, copy / name):
            _copy(session / name, copy / name, sums.get(name, [None])[-1])
    for kept in copy.iterdir():  # a deleted annotation goes; a recording lost by accident stays
        if kept.is_file() and kept.name not in SEALED and not (session / kept.name).exists():
            kept.unlink()


def _holds_another(copy: Path, session: Path) -> bool:
    with suppress(LabError):  # a copy that is absent or damaged is made anew
        theirs, ours = read_info(copy), read_info(session)
        return (theirs.participant, theirs.start_unix) != (ours.participant, ours.start_unix)
    return False


def _copy(source: Path, target: Path, sealed: str | None) -> None:
    checksum, status = digest(source), source.stat()
    if sealed not in (None, checksum):
        raise LabError(
            f"{source} has changed since it was saved, so it is not copied.",
            f"Restore it from {target.parent} or a backup.",
        )
    with whole_file(target) as temporary:
        shutil.copyfile(source, temporary)
        os.utime(temporary, (status.st_atime, status.st_mtime))
        if digest(temporary) != checksum:
            raise LabError(f"The copy {target} differs from its source.", "Check that disk.")


def _unchanged(source: Path, copy: Path) -> bool:
    if not copy.exists():
        return False
    ours, theirs = source.stat(), copy.stat()
    if ours.st_size < 1 << 20:
        return source.read_bytes() == copy.read_bytes()
    same_time = abs(ours.st_mtime - theirs.st_mtime) <= 2  # FAT's tick
    return same_time and ours.st_size == theirs.st_size
