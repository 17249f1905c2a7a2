"""What a run keeps of its search. None of it belongs to one participant."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from acquisition.storage.files import whole_file
from acquisition.streams import Floats
from analysis.learning.blend.game import Bytes
from protocol.errors import LabError

FOUND = "search.npz"


class SearchResults(BaseModel):
    """The best trajectory's figures, and what it took to find it."""

    behaviour: float
    arousal: float | None
    """None without human traces, or if they cover none of its windows."""
    blend: float
    cleared: bool
    """Whether it reaches the flag, or the end of Endless's two minutes."""
    seconds: float
    """Its length in game time."""
    iterations: int
    frames: int
    """Played by the whole search."""
    cells: int


@dataclass(frozen=True)
class SearchOutcome:
    """The best trajectory and the archive. It is renewed each second while the search runs."""

    buttons: Bytes
    """One per frame."""
    seconds: Floats
    """This and the next four have a row per action; times are from the attempt's start."""
    path: Floats
    behaviour: Floats
    arousal: Floats
    """Ra so far, or NaN."""
    blend: Floats
    spots: Floats
    """This and the next have a row per cell."""
    visits: Floats
    scenery: Bytes
    """The stage as RGB, black where it has not been seen. Empty if the game has no map."""


def save_arrays(path: Path, record: object) -> None:
    """Replace a file with the arrays that are a dataclass's fields."""
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **vars(record))


def load_arrays[T](path: Path, kind: Callable[..., T]) -> T | None:
    """The reverse of `save_arrays`; None if there is no such file."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as saved:
            return kind(**saved)
    except FileNotFoundError:
        return None
    except (BadZipFile, EOFError, TypeError, ValueError):
        raise damaged(path) from None


def damaged(path: Path) -> LabError:
    """The failure for one of a run's files that cannot be read."""
    return LabError(f"{path} is damaged.", "Restore it, or delete the run and repeat it.")


def save_found(folder: Path, found: SearchOutcome) -> None:
    """Replace the run's file."""
    save_arrays(folder / FOUND, found)


def load_found(folder: Path) -> SearchOutcome | None:
    """None before the search has begun."""
    return load_arrays(folder / FOUND, SearchOutcome)
