"""`alignment.json`: written when a session is first read, and changed by a reviewer.

It lies beside `session.h5`, as marks do. Callers follow a change with `storage.backup.back_up`.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from acquisition.machine import home
from acquisition.storage.checksums import sealed_sums, sound_file
from acquisition.storage.files import write_text
from acquisition.storage.session import SESSION_FILE, SessionInfo
from analysis.self_alignment.corrections import GAME, MOST_DRIFT_PPM, MOST_OFFSET, Alignment, Shift
from protocol.errors import LabError
from protocol.stages import FRAME_RATE

ALIGNMENT_FILE = "alignment.json"
_METHOD = 1
"""Raise this whenever the search would give other numbers."""
_FEWEST_FRAMES = 20 * FRAME_RATE


def known_alignment(folder: Path, info: SessionInfo) -> Alignment | None:
    """A session's alignment, if no search is needed for it."""
    kept, basis = _kept(folder), _basis(folder)
    if kept is None and info.frames < _FEWEST_FRAMES:
        return Alignment()
    if kept and kept.basis == basis:
        return kept
    with suppress(OSError, ValueError):
        return _with_choices(Alignment.model_validate_json(_elsewhere(basis).read_bytes()), kept)
    return None


def alignment_of(folder: Path, info: SessionInfo) -> Alignment:
    """A session's alignment. It is searched for once, and kept by this account if need be."""
    if known := known_alignment(folder, info):
        return known
    found = _search(folder, info)
    try:
        _save(folder, found)
    except OSError:  # a study that is read-only
        with suppress(OSError):
            _elsewhere(found.basis).parent.mkdir(exist_ok=True)
            write_text(_elsewhere(found.basis), found.model_dump_json())
    return found


def with_clocks(folder: Path, info: SessionInfo) -> Alignment:
    """The same, with its clocks listed even if there is too little play for a search."""
    alignment = alignment_of(folder, info)
    return alignment if alignment.basis else _search(folder, info)


def choices(folder: Path) -> str:
    """Changes whenever a reviewer changes a session's alignment, and not when it is found."""
    try:
        chosen = _with_choices(Alignment(), _kept(folder))
    except LabError as error:
        return str(error)
    return chosen.model_dump_json()


def undo(folder: Path, info: SessionInfo) -> None:
    """Go back to the devices' own times, and to the even spreading of lost frames."""
    alignment = with_clocks(folder, info)
    alignment.by_hand, alignment.undone = {}, [*alignment.clocks, GAME]
    _save(folder, alignment)


def use_found(folder: Path, info: SessionInfo) -> None:
    """Drop what a reviewer has undone or set."""
    alignment = with_clocks(folder, info)
    alignment.by_hand, alignment.undone = {}, []
    _save(folder, alignment)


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
    alignment.by_hand[name] = Shift(offset=offset, drift_ppm=drift_ppm)
    _save(folder, alignment)


def _search(folder: Path, info: SessionInfo) -> Alignment:
    from analysis.self_alignment.search import search_session

    basis, found = _basis(folder), search_session(sound_file(folder, SESSION_FILE), info)
    return _with_choices(found.model_copy(update={"basis": basis}), _kept(folder))


def _with_choices(found: Alignment, kept: Alignment | None) -> Alignment:
    """A reviewer's choices outlast a new search."""
    found.by_hand, found.undone = (kept.by_hand, kept.undone) if kept else ({}, [])
    return found


def _basis(folder: Path) -> str:
    return f"method {_METHOD}, {sealed_sums(folder).get(SESSION_FILE, [''])[-1]}"


def _elsewhere(basis: str) -> Path:
    return home() / "alignments" / hashlib.sha256(basis.encode()).hexdigest()[:32]


def _kept(folder: Path) -> Alignment | None:
    path = folder / ALIGNMENT_FILE
    try:
        return Alignment.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except ValueError:
        remedy = "Restore it from a backup, or delete it to have the alignment found anew."
        raise LabError(f"{path} is damaged.", remedy) from None


def _save(folder: Path, alignment: Alignment) -> None:
    write_text(folder / ALIGNMENT_FILE, alignment.model_dump_json(indent=2))
