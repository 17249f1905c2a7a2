"""What the jolts gave, kept when a session is first read, and what reviewers chose instead.

Both lie beside `session.h5`, as marks do. Callers follow a choice with `storage.backup.back_up`.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, TypeAdapter

from acquisition.machine import home
from acquisition.storage.checksums import sealed_sums, sound_file
from acquisition.storage.files import write_text
from acquisition.storage.session import SESSION_FILE, SessionInfo
from acquisition.storage.study_folder import note_about
from analysis.self_alignment.corrections import GAME, MOST_DRIFT_PPM, MOST_OFFSET, Alignment, Shift
from protocol.errors import LabError
from protocol.stages import FRAME_RATE

FOUND_FILE, CHOICES_FILE = "alignment.json", "alignment-choices.json"
_METHOD = 2
"""Raise this whenever the search would give other numbers."""
_FEWEST_FRAMES = 20 * FRAME_RATE


class _Choice(BaseModel):
    """The latest holds, so a merge of two studies only has to join their lists."""

    made_unix: FiniteFloat = 0
    by_hand: dict[str, Shift] = {}
    undone: list[str] = []


_CHOICES = TypeAdapter(list[_Choice])


def known_alignment(folder: Path, info: SessionInfo) -> Alignment | None:
    """A session's alignment, if no search is needed for it."""
    if info.frames < _FEWEST_FRAMES and not _choices(folder):
        return Alignment()
    basis = _basis(folder)
    for place in _places(folder, basis):
        with suppress(OSError, ValueError):
            if (found := Alignment.model_validate_json(place.read_bytes())).basis == basis:
                return _as_chosen(found, folder)
    return None


def alignment_of(folder: Path, info: SessionInfo) -> Alignment:
    """A session's alignment, which is searched for only once."""
    if known := known_alignment(folder, info):
        return known
    found = _search(folder, info)
    for place in _places(folder, found.basis):
        with suppress(OSError):
            write_text(place, found.model_dump_json(indent=2, exclude={"by_hand", "undone"}))
            break
    return found


def with_clocks(folder: Path, info: SessionInfo) -> Alignment:
    """The same, with its clocks listed even if there is too little play for a search."""
    alignment = alignment_of(folder, info)
    return alignment if alignment.basis else _search(folder, info)


def choices(folder: Path) -> str:
    """Changes whenever a reviewer changes a session's alignment, and not when it is found."""
    try:
        return repr(_choices(folder)[-1:])
    except LabError as error:
        return str(error)


def undo(folder: Path, info: SessionInfo) -> None:
    """Go back to the devices' own times, and to the even spreading of lost frames."""
    _choose(
        folder, _Choice(undone=[*with_clocks(folder, info).clocks, GAME]), "all corrections undone"
    )


def use_found(folder: Path) -> None:
    """Drop what a reviewer has undone or set."""
    _choose(folder, _Choice(), "as the jolts give")


def set_by_hand(
    folder: Path, info: SessionInfo, offset: float, drift_ppm: float = 0, clock: str | None = None
) -> None:
    """Say what is added to a clock's own times; by default, to the main wristband's."""
    alignment = with_clocks(folder, info)
    if not alignment.clocks:
        raise LabError(f"{folder.name} has no signals to move.", "Attach a recording first.")
    if (name := clock or next(iter(alignment.clocks))) not in alignment.clocks:
        known = ", ".join(alignment.clocks)
        raise LabError(f"{folder.name} has no clock called “{name}”.", f"Choose one of: {known}.")
    if not (abs(offset) <= MOST_OFFSET and abs(drift_ppm) <= MOST_DRIFT_PPM):
        raise LabError(
            "That correction is larger than any clock needs.",
            f"Give at most {MOST_OFFSET:,} s and {MOST_DRIFT_PPM:,} ppm, either way.",
        )
    by_hand = alignment.by_hand | {name: Shift(offset=offset, drift_ppm=drift_ppm)}
    how = f"by hand, {offset:+.3f} s and {drift_ppm:+g} ppm for {name}"
    _choose(folder, _Choice(by_hand=by_hand, undone=alignment.undone), how)


def _search(folder: Path, info: SessionInfo) -> Alignment:
    from analysis.self_alignment.search import search_session

    basis, found = _basis(folder), search_session(sound_file(folder, SESSION_FILE), info)
    return _as_chosen(found.model_copy(update={"basis": basis}), folder)


def _basis(folder: Path) -> str:
    return f"method {_METHOD}, {sealed_sums(folder).get(SESSION_FILE, [''])[-1]}"


def _places(folder: Path, basis: str) -> Iterator[Path]:
    """The second is for a study that is read-only."""
    yield folder / FOUND_FILE
    with suppress(OSError):
        yield home() / f"alignment-{hashlib.sha256(basis.encode()).hexdigest()[:32]}.json"


def _as_chosen(found: Alignment, folder: Path) -> Alignment:
    *_, latest = _Choice(), *_choices(folder)
    return found.model_copy(update={"by_hand": latest.by_hand, "undone": latest.undone})


def _choices(folder: Path) -> list[_Choice]:
    path = folder / CHOICES_FILE
    try:
        made = _CHOICES.validate_python(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return []
    except ValueError:
        raise LabError(f"{path} is damaged.", "Restore it from a backup, or delete it.") from None
    return sorted(made, key=lambda choice: choice.made_unix)


def _choose(folder: Path, choice: _Choice, how: str) -> None:
    earlier = _choices(folder)  # another computer's clock may have been ahead
    choice.made_unix = max([time.time(), *(made.made_unix + 1e-3 for made in earlier)])
    write_text(folder / CHOICES_FILE, _CHOICES.dump_json([*earlier, choice], indent=2).decode())
    note_about(folder, "realigned", how)
