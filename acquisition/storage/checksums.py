"""A session's checksums, in the format of `sha256sum`."""

import hashlib
from pathlib import Path

from acquisition.storage.files import write_text
from acquisition.storage.session import FACE_VIDEO, GAME_VIDEO, LOG_FILE, SESSION_FILE

CHECKSUM_FILE = "checksums.sha256"
SEALED = (SESSION_FILE, GAME_VIDEO, FACE_VIDEO, LOG_FILE)


def digest(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, *changed: str) -> None:
    """Note the checksums of a session's files; if some are named, renew only theirs."""
    earlier = sealed_sums(folder) if changed else {}
    kept = {name: sum_ for name, sum_ in earlier.items() if name not in changed}
    for name in changed or SEALED:
        if (folder / name).exists():
            kept[name] = digest(folder / name)
    write_text(folder / CHECKSUM_FILE, "".join(f"{sum_}  {name}\n" for name, sum_ in kept.items()))


def damage(folder: Path) -> list[str]:
    """What differs from the checksums, in words; empty if all is well."""
    listed = sealed_sums(folder)
    if not listed:
        return [f"{CHECKSUM_FILE} is missing or empty."]
    found = []
    for name in SEALED:
        if not (folder / name).exists():
            found += [f"{name} is missing."] if name in listed else []
        elif digest(folder / name) != listed.get(name):
            found.append(f"{name} has changed since the session was saved.")
    return found


def sealed_sums(folder: Path) -> dict[str, str]:
    """The noted checksum of each file, by name."""
    path = folder / CHECKSUM_FILE
    lines = path.read_text("ascii", errors="replace").splitlines() if path.exists() else []
    return {line[66:]: line[:64] for line in lines if line.strip()}
