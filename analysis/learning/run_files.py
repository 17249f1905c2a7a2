"""The files in which a run keeps its figures: metrics over time, and arrays."""

import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from acquisition.storage.files import read_bytes, whole_file
from protocol.errors import LabError

METRICS = "metrics.jsonl"
DEVICE = "device.txt"
_CACHED_FILES = 1000
"""Twice the largest sweep."""

type Columns = dict[str, np.ndarray]


def damaged(path: Path) -> LabError:
    """The failure for one of a run's files that cannot be read."""
    return LabError(f"{path} is damaged.", "Restore it, or delete the run and repeat it.")


@dataclass(frozen=True)
class Metrics:
    """One JSON object per line. The trainer alone appends, and any process may follow it."""

    path: Path

    def append(self, **row: float | str | None) -> None:
        """Add a row."""
        with self.path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")

    def mark(self) -> int:
        """The file's end. Keep it in a checkpoint."""
        return self.path.stat().st_size if self.path.exists() else 0

    def rewind(self, mark: int) -> None:
        """Drop the rows after `mark`, whose work a resumed run does again."""
        if self.mark() > mark:
            os.truncate(self.path, mark)

    def columns(self, *numbers: str, texts: tuple[str, ...] = ()) -> Columns:
        """Of every whole row so far, with NaN for null. An unchanged file is not read again."""
        size = self.mark()
        return _read_columns(self.path, size, size and self.path.stat().st_mtime_ns, numbers, texts)


def prepare_reading() -> None:
    """Have Arrow import all that reading metrics needs, which is too slow for a window's thread."""
    _read_columns(Path(), 0, 0, ("number",), ("text",))


@lru_cache(_CACHED_FILES)
def _read_columns(
    path: Path, size: int, changed: int, numbers: tuple[str, ...], texts: tuple[str, ...]
) -> Columns:
    import pyarrow.json

    lines = path.read_bytes().rpartition(b"\n")[0] if size else b""  # the last may be half written
    schema = pyarrow.schema(dict.fromkeys(numbers, "float64") | dict.fromkeys(texts, "string"))
    options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
    table = schema.empty_table()
    try:
        if lines:
            table = pyarrow.json.read_json(io.BytesIO(lines), None, options)
    except pyarrow.ArrowInvalid:
        raise damaged(path) from None
    return {name: table[name].to_numpy() for name in schema.names}


def rounded(value: float) -> float | None:
    """A figure for CSV or JSON."""
    return round(float(value), 6) if np.isfinite(value) else None


def save_arrays(path: Path, record: Any) -> None:
    """Replace a file with the arrays that are a dataclass's fields."""
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **vars(record))


def load_arrays[T](path: Path, kind: Callable[..., T]) -> T | None:
    """The reverse of `save_arrays`; None if there is no such file."""
    try:
        with np.load(io.BytesIO(read_bytes(path))) as saved:
            return kind(**saved)
    except FileNotFoundError:
        return None
    except (BadZipFile, EOFError, TypeError, ValueError):
        raise damaged(path) from None
