"""Results kept in a file until what they were made from changes. It can be deleted at any time."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from acquisition.storage.files import whole_file

_METHOD = 4
"""Raise this whenever the measures or the tests would give other numbers."""
_JSON = ConfigDict(ser_json_inf_nan="constants", ser_json_bytes="base64", val_json_bytes="base64")


def recalled[T](path: Path, key: str, kind: type[T]) -> T | None:
    """What `keep` stored under this key, if it is there."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if file.readline() == _heading(key):
            found: list[T] = _adapter(kind).validate_json(file.read())
            return found[0]
    return None


def keep(path: Path, key: str, result: object) -> None:
    """Store a dataclass, where that is possible."""
    with suppress(OSError):  # a study that is read-only, or a session withdrawn meanwhile
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as temporary:
            temporary.write_bytes(_heading(key) + _adapter(type(result)).dump_json([result]))


def _heading(key: str) -> bytes:
    return f"{_METHOD} {hashlib.sha256(key.encode()).hexdigest()}\n".encode()


def _list_of(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=_JSON)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(_list_of)
