"""E4 Connect exports: one recording per folder."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from acquisition.readers.csv_file import CsvFile, unix_time
from acquisition.readers.e4_export import e4_part, read_e4_files
from acquisition.streams import Floats, Stream
from analysis.importing.formats.beat_intervals import holds_beats
from analysis.importing.recording import FoundRecording, Recording, button_presses
from protocol.progress import Progress
from protocol.study import StudyDefinition

_STRAY = 600
"""Seconds outside the signals beyond which a tag would only stretch the session."""
_OPENING = 64


def find(files: list[Path]) -> list[FoundRecording]:
    """Every folder that holds one of the E4's signals."""
    folders: dict[Path, list[Path]] = {}
    for file in filter(e4_part, files):
        folders.setdefault(file.parent, []).append(file)
    return [
        FoundRecording(folder.name, parts, partial(_read_once, parts))
        for folder, parts in folders.items()
        if set(map(e4_part, parts)) != {"tags"} and not _only_beats(parts)
    ]


def read(files: list[Path], study: StudyDefinition, progress: Progress) -> Recording:
    """The recording in these CSV files, named after their folder."""
    export = read_e4_files(files, progress)
    events = button_presses(export.tags)
    name = files[0].parent.name
    return Recording(name, export.start_unix, export.streams, events, export.notices)


def _only_beats(files: list[Path]) -> bool:
    """People also call a plain list of intervals IBI.csv. The E4's begins with its start time."""
    kinds = {e4_part(file): file for file in files}
    if not {"ibi"} <= kinds.keys() <= {"ibi", "hr", "tags"} or not holds_beats(kinds["ibi"]):
        return False
    rows = (cells for _, cells in islice(CsvFile(kinds["ibi"]).rows(), 10))
    return sum(unix_time(cells[0]) is not None for cells in rows) != 1


def _read_once(files: list[Path], study: StudyDefinition, progress: Progress) -> Recording:
    """Without the second half, if that only repeats the first, and without far-off tags."""
    recording = read(files, study, progress)
    recording.origins = [recording.fingerprints()["signals"]]
    streams = recording.streams
    halves = {name: half for name in streams if (half := _repeated_from(streams[name]))}
    if any(_is_unique(streams[name].values[:half]) for name, half in halves.items()):
        for name, half in halves.items():
            whole = streams[name]
            streams[name] = replace(whole, time=whole.time[:half], values=whole.values[:half])
        recording.notices.append(
            f"The export holds {', '.join(map(str.upper, halves))} twice; the copy was left out."
        )
    first, last = (moment - recording.start_unix for moment in recording.span())
    near = [tag for tag in recording.events if first - _STRAY < tag.time < last + _STRAY]
    if len(near) < len(recording.events):
        recording.events = near
        recording.notices.append("Tags that lie far outside the signals were left out.")
    return recording


def _repeated_from(stream: Stream) -> int:
    """The length of a first half that the second repeats, with or without its header; or 0."""
    values = stream.values
    for header in (0, 2):
        half = (len(values) - header) // 2
        if half > 0 and np.array_equal(values[:half], values[half + header :], equal_nan=True):
            return half
    return 0


def _is_unique(values: Floats) -> bool:
    """Whether it is no signal that repeats all along, as a still or a made-up one does."""
    column = values.reshape(len(values), -1)[:, 0]
    starts = np.arange(1, max(len(column) - _OPENING, 1))
    for offset, value in enumerate(column[:_OPENING]):
        starts = starts[column[starts + offset] == value]
    return len(column) > 2 * _OPENING and not len(starts)
