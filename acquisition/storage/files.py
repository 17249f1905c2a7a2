"""Files and folders that appear whole or not at all."""

import errno
import logging
import os
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"
"""The prefix of anything still being written, or being removed."""
_WAITS = (0.02,) * 100 if os.name == "nt" else ()  # often, to slip in between a poller's reads


def patiently[R](change: Callable[..., R], *paths: Path) -> R:
    """Call `change`, waiting up to 2 s while Windows refuses because a file is open elsewhere."""
    for seconds in _WAITS:
        try:
            return change(*paths)
        except PermissionError:
            time.sleep(seconds)
    return change(*paths)


def temporary_beside(path: Path) -> Path:
    """A name for `path` while it is being written or removed."""
    return path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and journals its renames itself
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shares sync only files
                raise
        finally:
            os.close(handle)


def move(source: Path, target: Path) -> Path:
    """Rename a file or a folder on one disk. A file replaces the one at `target`."""
    try:
        return patiently(lambda: source.replace(target))
    except OSError as error:
        if source.name.startswith(PARTIAL):  # a name that users have never seen
            error.filename = str(target)
        raise


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary name that replaces `path`, synced to disk, if the block succeeds."""
    temporary = temporary_beside(path)
    try:
        yield temporary
        with patiently(lambda: temporary.open("r+b")) as file:
            os.fsync(file.fileno())
        move(temporary, path)
        _sync_folder(path.parent)
    finally:
        remove_file(temporary)


@contextmanager
def whole_folder(path: Path, temporary: Path | None = None) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` (absent or empty) if the block succeeds."""
    with scratch_folder(temporary or temporary_beside(path)) as new:
        yield new
        if path.exists():
            patiently(Path.rmdir, path)
        move(new, path)
        _sync_folder(path.parent)


@contextmanager
def scratch_folder(path: Path | None = None, mode: int = 0o777) -> Iterator[Path]:
    """Yield a new folder, by default a private one, and remove it afterwards if that can be."""
    if path:
        path.mkdir(mode, parents=True)
    folder = path or Path(tempfile.mkdtemp())
    try:
        yield folder
    finally:
        try:
            remove_leftover(folder)
        except OSError:
            logging.getLogger(__name__).exception("A temporary folder could not be removed")


def read_bytes(path: Path) -> bytes:
    """Read a file that another process may be replacing, during which Windows refuses readers."""
    return patiently(Path.read_bytes, path)


def write_text(path: Path, text: str) -> None:
    """Replace a text file in one step."""
    with whole_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def remove_file(path: Path) -> None:
    """Remove a file if it is there, also one that Windows marks as read-only."""
    if path.is_file():
        if os.name == "nt":
            path.chmod(stat.S_IWRITE)
        patiently(lambda: path.unlink(missing_ok=True))


def remove_folder(path: Path) -> None:
    """Remove a folder so that a crash never leaves half of it under its own name."""
    if path.exists():
        remove_leftover(move(path, temporary_beside(path)))


def is_link(path: Path) -> bool:
    """Whether it only points elsewhere, as a symbolic link and a junction on Windows do."""
    return path.is_symlink() or path.is_junction()


def remove_leftover(path: Path) -> None:
    """Remove a file or a folder whose name already marks it as unfinished."""
    if is_link(path):
        return patiently(Path.unlink, path)
    if not path.is_dir():
        return remove_file(path)
    for folder, _, names in path.walk():
        for name in names:
            remove_file(folder / name)
    return patiently(shutil.rmtree, path)


def sweep(folder: Path) -> None:
    """Remove what a crash left half-written in `folder`. Nothing may be writing there."""
    for leftover in folder.glob(f"{PARTIAL}*"):
        remove_leftover(leftover)


def is_writable(folder: Path) -> bool:
    """Whether a file can be made in `folder`. Only trying tells, on Windows and on shares."""
    probe = temporary_beside(folder / "probe")
    try:
        probe.touch()
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return False
        raise
    remove_file(probe)
    return True
