"""Remembers which annotations were deleted from a session, so that no copy brings them back."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat, TypeAdapter

from acquisition.storage.files import write_text

DELETIONS_FILE = "deleted.json"


class _Deletion(BaseModel):
    """The latest of each `key` holds, so a merge of two studies only has to join their lists."""

    made_unix: FiniteFloat
    key: str
    deleted: bool
    """False once the same has been added again."""


_DELETIONS = TypeAdapter(list[_Deletion])


def key_of(file: Path, row: Any = None) -> str:
    """Stands for a file of annotations, or for one of its rows, without keeping what was typed."""
    alike = json.loads(json.dumps([file.name, row]), parse_int=float)
    return hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()[:32]


def deleted_in(folder: Path) -> set[str]:
    """The keys of all that is deleted from a session."""
    latest = {entry.key: entry.deleted for entry in _stored(folder)}
    return {key for key, deleted in latest.items() if deleted}


def note_change(folder: Path, before: set[str], after: set[str]) -> None:
    """Note that the annotations with the keys `before` give way to those `after`."""
    changes = dict.fromkeys(before - after, True) | dict.fromkeys(after & deleted_in(folder), False)
    if changes:
        entries = _stored(folder)  # another computer's clock may have been ahead
        unix = max([time.time(), *(entry.made_unix + 1e-3 for entry in entries)])
        entries += [_Deletion(made_unix=unix, key=key, deleted=changes[key]) for key in changes]
        write_text(folder / DELETIONS_FILE, _DELETIONS.dump_json(entries, indent=2).decode())


def _stored(folder: Path) -> list[_Deletion]:
    """A damaged file, which a repair names, deletes nothing."""
    try:
        entries = _DELETIONS.validate_python(json.loads((folder / DELETIONS_FILE).read_bytes()))
    except (FileNotFoundError, ValueError):
        return []
    return sorted(entries, key=lambda entry: entry.made_unix)
