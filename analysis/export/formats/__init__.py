"""The export formats. To add one, write a `Writer` in this package and list it here."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from protocol.games import MARIO
from protocol.progress import Progress

if TYPE_CHECKING:
    from analysis.export.options import ExportOptions
    from analysis.export.selection import ExportedSession

type Writer = Callable[[list["ExportedSession"], Path, "ExportOptions", Progress], list[str]]
"""Writes the sessions into an empty folder, and returns notices for the user."""


class Format(NamedTuple):
    """An export format."""

    writer: str
    """Its `Writer`, as "module:function" within this package; loaded when used."""
    title: str
    summary: str
    id_pattern: str = r"(?i)(?!.*-(visit|block)\d)(?a:[a-z0-9][a-z0-9-]*)"
    """The participant IDs that it can hold. Folders add the visit and the block to them."""
    holds_faces: bool = False
    """Only then is its writer given any face video."""
    only_game: str | None = None
    holds_measures: bool = True
    notes_file: str = "notes.csv"
    """Where it keeps what people typed, if that is asked for."""


FORMATS: dict[str, Format] = {
    "toadstool": Format(
        "toadstool:write_toadstool",
        "Toadstool",
        "The dataset's folder: presses, sensor files, face video, forms. For Mario only.",
        holds_faces=True,
        only_game=MARIO,
        holds_measures=False,
    ),
    "bids": Format(
        "bids:write_bids",
        "BIDS",
        "A BIDS dataset of signals, events and derived measures.",
        r"[A-Za-z0-9]+",
        notes_file="sourcedata/notes.csv",
    ),
    "table": Format(
        "table:write_table",
        "Aligned table",
        "Signals, measures, presses and events in one table, at one rate.",
        r"\w.*",
    ),
    "frames": Format(
        "frames:write_frames",
        "Frames",
        "Game and face pictures with their labels, for machine learning.",
        holds_faces=True,
    ),
}
