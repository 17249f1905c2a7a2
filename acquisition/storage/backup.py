"""Verified copies of finished sessions in the study's second location."""

import shutil
from pathlib import Path

from acquisition.storage.checksums import SEALED, digest
from acquisition.storage.files import remove_folder, sweep, whole_file
from acquisition.storage.permissions import make_private_folder
from acquisition.storage.registry import Removal
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.study_folder import StudyFolder
from protocol.errors import LabError


def back_up(study: StudyFolder, session: Path) -> None:
    """Bring a session's copy up to date, if the study names a second location."""
    if (location := _location(study)) is None:
        return
    with study.editing_registry() as registry:
        if str(location) not in registry.backups:
            registry.backups.append(str(location))
    make_private_folder(location)
    settle_removals(study)
    copy = location / session.name
    copy.mkdir(exist_ok=True)
    names = [path.name for path in session.glob("[!.]*") if path.is_file()]
    for name in sorted(names, key=lambda name: name == SESSION_FILE):  # that one goes last
        source, target = session / name, copy / name
        if target.exists() and _unchanged(source, target):
            continue
        with whole_file(target) as temporary:
            shutil.copy2(source, temporary)
            if digest(temporary) != digest(source):
                raise LabError(f"The copy of {name} in {copy} differs.", "Check that disk.")
    for kept in copy.iterdir():  # a deleted annotation goes; a recording lost by accident stays
        if kept.is_file() and kept.name not in SEALED and not (session / kept.name).exists():
            kept.unlink()


def catch_up(study: StudyFolder) -> None:
    """Make the copies and removals that failed earlier."""
    settle_removals(study)
    if _location(study):
        for listed in study.sessions([]):
            back_up(study, listed.folder)


def settle_removals(study: StudyFolder) -> list[Removal]:
    """Remove withdrawn sessions from each second location; return those not within reach."""
    if not study.registry().removals:
        return []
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
    if not (named := study.definition().study.backup_folder):
        return None
    place = (study.path / Path(named).expanduser()).resolve()
    if place.is_relative_to(study.path):
        raise LabError(
            "study.backup_folder lies inside the study.", "Name a folder on another disk."
        )
    with study.editing_registry() as registry:  # several studies may share one place
        return place / f"toadstool-study-{registry.study_id}"


def _unchanged(source: Path, copy: Path) -> bool:
    ours, theirs = source.stat(), copy.stat()
    if ours.st_size < 1 << 20:
        return source.read_bytes() == copy.read_bytes()
    return (
        ours.st_size == theirs.st_size and abs(ours.st_mtime - theirs.st_mtime) <= 2
    )  # FAT's tick
