"""A session's checksums, in the format of `sha256sum`, and copies that are held to them.

A file is read once per change: this account remembers its digest, outside the study.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from acquisition.machine import home
from acquisition.storage.files import move, remove_file, whole_file, write_text
from acquisition.storage.session import (
    FACE_FEATURES,
    FACE_VIDEO,
    GAME_VIDEO,
    LOG_FILE,
    SESSION_FILE,
)
from protocol.errors import LabError

CHECKSUM_FILE = "checksums.sha256"
VIDEOS = (GAME_VIDEO, FACE_VIDEO)
SEALED = (SESSION_FILE, *VIDEOS, LOG_FILE, FACE_FEATURES)
REPAIR = (
    "Repair it from the second copy, in the Recordings tab or with "
    "`toadstool repair STUDY`, or put it back from a backup."
)
_LINE = re.compile(r"([0-9a-f]{64}) [ *](\S+)")
_TICK_NS = 20_000_000
"""A file that has just been changed may change again and keep its times."""

type Sums = dict[str, list[str]]
"""By file name. A file has two while it is being replaced, of which the last is the newer."""


def settled_state(path: Path) -> str:
    """What changes whenever a file does; empty while the file is too new for that."""
    status = path.stat()
    settled = abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _TICK_NS
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} " * settled


def digest(path: Path, *, afresh: bool = False) -> str:
    """A file's SHA-256, as remembered if the file has not changed since it was last read."""
    state = settled_state(path)
    note = home() / "digests" / hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:32]
    with suppress(OSError):
        noted = note.read_text("ascii", errors="replace")
        if state and not afresh and noted[:-64] == state:
            return noted[-64:]
    found = _read_digest(path)
    if state:
        with suppress(OSError):  # it is then read again
            note.parent.mkdir(exist_ok=True)
            note.write_text(state + found, "ascii")
    return found


def seal(folder: Path, *changed: str) -> None:
    """Note the checksums of files just written; if some are named, renew only theirs."""
    earlier = sealed_sums(folder) if changed else {}
    sums = {name: kept for name, kept in earlier.items() if name not in changed}
    for name in changed or SEALED:
        if (folder / name).exists():
            sums[name] = [digest(folder / name, afresh=True)]
    write_sums(folder, sums)


def replace_sealed(folder: Path, files: Sequence[Path]) -> None:
    """Move new versions of its files into a session, which passes its checksums throughout."""
    sums, new = sealed_sums(folder), {file.name: [_read_digest(file)] for file in files}
    write_sums(folder, sums | {name: sums[name] + new[name] for name in new.keys() & sums.keys()})
    for file in sorted(files, key=lambda file: file.name == SESSION_FILE):
        move(file, folder / file.name)
        write_sums(folder, sealed_sums(folder) | {file.name: new[file.name]})


def unseal(folder: Path, name: str) -> None:
    """Remove one file and its checksum. The others' checksums stay as they are."""
    if name in (sums := sealed_sums(folder)):
        write_sums(folder, {other: kept for other, kept in sums.items() if other != name})
    remove_file(folder / name)


def damage(folder: Path, names: Sequence[str] = SEALED, *, afresh: bool = False) -> list[str]:
    """How these files differ from their checksums, in words; empty if all is well."""
    sums = sealed_sums(folder)
    if SESSION_FILE not in sums:
        return [f"{CHECKSUM_FILE} is missing or damaged."]
    found = missing_files(folder, names)
    for name in names:
        try:
            if (folder / name).exists() and (
                digest(folder / name, afresh=afresh) not in sums.get(name, ())
            ):
                found.append(f"{name} has changed since the session was saved.")
        except OSError as error:
            found.append(f"{name} cannot be read: {error.strerror}.")
    return found


def missing_files(folder: Path, names: Sequence[str] = SEALED) -> list[str]:
    """Those of these files that were saved and are gone, in words."""
    saved = sealed_sums(folder)
    gone = (name for name in names if name in saved and not (folder / name).exists())
    return [f"{name} is missing." for name in gone]


def sound_file(folder: Path, name: str) -> Path:
    """The path of a session's file, or `LabError` if it is missing or fails its checksum."""
    if not (folder / name).exists():
        raise LabError(f"{folder.name}: {name} is missing.", REPAIR)
    if problems := damage(folder, [name]):
        raise LabError(f"{folder.name}: {problems[0]}", REPAIR)
    return folder / name


def sealed_sums(folder: Path) -> Sums:
    """The noted checksums."""
    sums: Sums = {}
    with suppress(FileNotFoundError):
        text = (folder / CHECKSUM_FILE).read_text("ascii", errors="replace")
        for checksum, name in _LINE.findall(text):
            sums.setdefault(name, []).append(checksum)
    return sums


def write_sums(folder: Path, sums: Sums) -> None:
    """Replace the noted checksums."""
    lines = (f"{checksum}  {name}\n" for name in sorted(sums) for checksum in sums[name])
    write_text(folder / CHECKSUM_FILE, "".join(lines))


def copy_file(source: Path, target: Path, sealed: Sequence[str] | None = None) -> None:
    """Replace `target` with a copy that reads back as `sealed` says, or else as the source does."""
    with whole_file(target) as temporary:
        shutil.copyfile(source, temporary)
        status = source.stat()
        os.utime(temporary, (status.st_atime, status.st_mtime))
        copied = _read_digest(temporary)
        if sealed is None or copied not in sealed:
            if copied != digest(source, afresh=True):
                raise LabError(f"The copy {target} differs from its source.", "Check that disk.")
            if sealed is not None:
                raise LabError(
                    f"{source} has changed since it was saved, so it is not copied.", REPAIR
                )


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
