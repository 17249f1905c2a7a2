"""Participants' data that a killed process left outside any study, removed at the next start."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from acquisition.machine import home
from acquisition.storage.files import PARTIAL, remove_file, remove_leftover

_log = logging.getLogger(__name__)


@contextmanager
def removed_if_killed(temporary: Path) -> Iterator[None]:
    """Note, for the length of a block, a file or folder that `temporary_beside` has named."""
    note = home() / "leftovers" / f"{temporary.name[: len(PARTIAL) + 8]}.path"
    note.parent.mkdir(exist_ok=True)
    with FileLock(note.with_suffix(".lock")):
        note.write_bytes(os.fsencode(temporary))
        try:
            yield
        finally:
            if not temporary.exists():
                remove_file(note)
    remove_file(note.with_suffix(".lock"))


def remove_leftovers() -> None:
    """Remove what this account's killed processes left. What is out of reach is tried next time."""
    for note in (home() / "leftovers").glob("*.path"):
        try:
            with FileLock(note.with_suffix(".lock"), timeout=0):
                temporary = Path(os.fsdecode(note.read_bytes()))
                if not temporary.parent.is_dir():
                    continue
                if temporary.name.startswith(PARTIAL):
                    remove_leftover(temporary)
                remove_file(note)
            remove_file(note.with_suffix(".lock"))
        except (Timeout, FileNotFoundError):  # it is still being written, or has just been finished
            continue
        except OSError:
            _log.exception("An unfinished export could not be removed")
