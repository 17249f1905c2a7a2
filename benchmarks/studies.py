"""Studies of a given size, made from a real one without changing it."""

import itertools
import os
import shutil
from pathlib import Path

import h5py

from acquisition.storage.checksums import seal, sealed_sums
from acquisition.storage.session import DERIVED, SESSION_FILE, new_id
from acquisition.storage.study_folder import STUDY_FILE, SessionEntry, StudyFolder
from analysis.self_alignment.keeping import FOUND_FILE


def _copy(source: str, target: str) -> None:
    """Videos and frame caches are never changed in place, so a hard link does for them."""
    (os.link if source.endswith((".mkv", ".npy")) else shutil.copy2)(source, target)


def with_signals(source: Path) -> list[SessionEntry]:
    """The sessions that have both play and wristband data."""
    sessions = StudyFolder(source).sessions()
    found = [e for e in sessions if e.info.frames and e.info.quality.get("complete")]
    if not found:
        raise SystemExit(f"{source} has no session with play and wristband data.")
    return found


def copied(source: Path, target: Path) -> Path:
    """The whole study, with its caches and runs. Both must be on one file system."""
    return shutil.copytree(source, target, copy_function=_copy)


def filled(source: Path, target: Path, sessions: int) -> Path:
    """Add copies of real sessions, each under a new ID and without caches, up to `sessions`."""
    study = StudyFolder.open_or_create(target, (source / STUDY_FILE).read_text(encoding="utf-8"))
    numbers = range(1001, 1001 + sessions - len(study.sessions()))
    for number, real in zip(numbers, itertools.cycle(with_signals(source))):
        folder, caches = study.new_session_path(str(number)), shutil.ignore_patterns(DERIVED)
        shutil.copytree(real.folder, folder, copy_function=_copy, ignore=caches)
        info = real.info.model_copy(
            update={"participant": str(number), "session_id": new_id(), "enrolment_id": new_id()}
        )
        with h5py.File(folder / SESSION_FILE, "r+") as file:
            file.attrs.update(participant=info.participant, info=info.model_dump_json())
        seal(folder, SESSION_FILE)
        if (found := folder / FOUND_FILE).exists():  # as an import would have left it
            sums = (sealed_sums(place)[SESSION_FILE][-1] for place in (real.folder, folder))
            found.write_text(found.read_text("utf-8").replace(*sums), "utf-8")
    with study.editing_registry():  # a real study has one, which saves reading every session twice
        return target


def as_installed(scratch: Path) -> dict[str, str]:
    """An environment with settings of its own, in which Python keeps its bytecode as usual."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return environment | {"TOADSTOOL_HOME": str(scratch / "home")}
