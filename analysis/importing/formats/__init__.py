"""The formats that can be imported. Each is one module, with its `find` listed here."""

from collections.abc import Callable
from pathlib import Path

from analysis.importing.formats import (
    beat_intervals,
    e4,
    embraceplus,
    emotibit,
    face_tables,
    toadstool,
    xdf,
)
from analysis.importing.recording import FoundRecording

FORMATS: dict[str, Callable[[list[Path]], list[FoundRecording]]] = {
    "a Toadstool folder or session file": toadstool.find,
    "an EmotiBit's card": emotibit.find,
    "an E4 Connect export": e4.find,
    "EmbracePlus Avro files": embraceplus.find,
    "an XDF file": xdf.find,
    "facial features from OpenFace or py-feat": face_tables.find,
    "a text file of beat intervals": beat_intervals.find,
}


def find_recordings(files: list[Path]) -> list[FoundRecording]:
    """Offer the files to each format in turn."""
    found: list[FoundRecording] = []
    for find in FORMATS.values():
        found += find(files)
        taken = {file for recording in found for file in recording.files}
        files = [file for file in files if file not in taken]
    return found
