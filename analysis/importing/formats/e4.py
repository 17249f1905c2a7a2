"""E4 Connect exports: one recording per folder."""

from functools import partial
from pathlib import Path

from acquisition.readers.e4_export import e4_part, read_e4_files
from analysis.importing.recording import FoundRecording, Recording, button_presses
from protocol.progress import Progress
from protocol.study import StudyDefinition


def find(files: list[Path]) -> list[FoundRecording]:
    """Every folder that holds one of the E4's signals."""
    folders: dict[Path, list[Path]] = {}
    for file in filter(e4_part, files):
        folders.setdefault(file.parent, []).append(file)
    return [
        FoundRecording(folder.name, parts, partial(read, parts))
        for folder, parts in folders.items()
        if set(map(e4_part, parts)) != {"tags"}
    ]


def read(files: list[Path], study: StudyDefinition, progress: Progress) -> Recording:
    """The recording in these CSV files, named after their folder."""
    export = read_e4_files(files, progress)
    events = button_presses(export.tags)
    name = files[0].parent.name
    return Recording(name, export.start_unix, export.streams, events, export.notices)
