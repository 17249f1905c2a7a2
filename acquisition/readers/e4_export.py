"""Reading the CSV files that E4 Connect exports, and those that our Toadstool export writes."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.devices.signals import E4, variant
from acquisition.readers.archives import unpacked_files
from acquisition.readers.csv_file import CsvFile, unix_time
from acquisition.storage.files import scratch_folder
from acquisition.streams import ClockFit, Floats, Stream, StreamSpec
from protocol.errors import LabError
from protocol.progress import Progress, silent

_SOURCE = "Empatica E4, from an E4 Connect export"
_SPECS = {
    name: variant(E4[name], source=_SOURCE, packet_interval=0)
    for name in ("bvp", "eda", "acc", "temp", "hr", "ibi")
}
_SPECS["hr"] = variant(_SPECS["hr"], nominal_rate=1)
_SPECS["eda_uncalibrated"] = variant(
    _SPECS["eda"], unit="uncalibrated", calibrated=False, empatica=False
)
_FILE_NAME = re.compile(
    r"(?:.*?[ _-])??(eda_uncalibrated|bvp|eda|acc|temp|hr|ibi|tags)(?:[ _-].*)?"
)
_TIME_FORMS = "(UNIX seconds in full, or UTC as 2024-01-31 13:45:00)"
_MAX_RATE = 10_000
_DISPENSABLE = ("hr", "ibi", "tags")
"""An export is of use without these, so a flaw in one costs only that file."""
_MOST_APART = 120

type _Rows = Iterator[tuple[int, list[str]]]


@dataclass
class E4Export:
    """One recording. Times are seconds since `start_unix`, by the wristband's clock."""

    start_unix: float
    streams: dict[str, Stream]
    tags: Floats
    """When its button was pressed."""
    notices: list[str]


def e4_part(path: Path) -> str | None:
    """Which file of an export this is by its name: `bvp` for BVP.csv, `tags` for tags_S01.csv."""
    match = _FILE_NAME.fullmatch(path.stem.lower())
    return match[1] if match and path.suffix.lower() == ".csv" else None


def read_e4_export(path: Path) -> E4Export:
    """Read the one export in a folder or zip archive, at any depth."""
    with scratch_folder() as scratch:
        files = list(filter(e4_part, unpacked_files(path, scratch)))
        if len(folders := {file.parent for file in files}) != 1:
            raise LabError(
                f"{path} holds {len(folders) or 'no'} E4 exports.",
                "Name the folder or zip archive with one recording's BVP.csv, EDA.csv and so on.",
            )
        return read_e4_files(files)


def read_e4_files(files: list[Path], progress: Progress = silent) -> E4Export:
    """Read the CSV files of one export. Any of them may be absent."""
    parts = _by_part(files)
    notices: list[str] = []
    tags = np.empty(0)
    about = files[0].with_name("info.txt")
    ours = about.is_file() and b"Toadstool Lab" in about.read_bytes()
    read: list[tuple[float, Stream]] = []
    for done, (part, file) in enumerate(parts.items()):
        progress(done / len(parts), f"Reading {file.name}")
        try:
            if part == "tags":
                tags = _read_tags(file, notices)
                continue
            spec = _SPECS[part]
            found = _read_beats(file) if part == "ibi" else _read_signal(file, spec, any_rate=ours)
        except LabError as error:
            if part not in _DISPENSABLE or parts.keys() <= {*_DISPENSABLE}:
                raise
            notices.append(f"{file.name} was left out. {error.cause}")
            continue
        apart = abs(found[0] - read[0][0]) if found and read and not ours else 0
        if part in _DISPENSABLE and apart > _MOST_APART:
            notices.append(f"{file.name} starts {apart:,.0f} s from the signals, and was left out.")
        elif found and len(found[1].time):
            read.append(found)
        else:
            notices.append(f"{file.name} holds no samples.")
    if not read:
        raise LabError(
            f"The E4 export in {files[0].parent.name} holds no samples.", "Export it again."
        )
    start = min(begins for begins, _ in read)
    for begins, stream in read:
        stream.time += begins - start
    streams = {stream.spec.name: stream for _, stream in read}
    return E4Export(start, streams, tags - start, notices + _oddities(streams))


def _by_part(files: list[Path]) -> dict[str, Path]:
    parts: dict[str, Path] = {}
    for part in (*_SPECS, "tags"):
        named = [file for file in files if e4_part(file) == part]
        named = [file for file in named if file.stem.lower() == part] or named
        if len(named) > 1:
            raise LabError(
                f"{named[0].name} and {named[1].name} in {named[0].parent.name} are both "
                f"{part.upper()} files.",
                "Give each recording a folder of its own.",
            )
        if named:
            parts[part] = named[0]
    return parts


def _read_start(table: CsvFile, rows: _Rows) -> float | None:
    """The UNIX time in the first row, past any headings; None if the file is empty."""
    for line, cells in rows:
        if (start := unix_time(cells[0])) is not None:
            return start
        if not _is_heading(cells):
            raise table.mistake(
                line,
                f"expected the header row with the start time {_TIME_FORMS}, "
                f"found “{table.quote(cells)}”",
            )
    return None


def _read_signal(path: Path, spec: StreamSpec, *, any_rate: bool) -> tuple[float, Stream] | None:
    width = len(spec.channels) or 1
    table = CsvFile(path, one_column=width == 1)
    rows = table.rows()
    if (start := _read_start(table, rows)) is None or (header := next(rows, None)) is None:
        return None
    line, cells = header
    (rate,) = table.numbers(line, cells[:1], 1)
    if rate != spec.nominal_rate and not (any_rate and 0 < rate <= _MAX_RATE):
        raise table.mistake(
            line,
            f"expected the header row with the rate, {spec.nominal_rate:g} Hz, "
            f"found “{table.quote(cells)}”",
        )
    samples, lines = array("d"), array("i")
    for line, cells in rows:
        samples.extend(table.numbers(line, cells, width))
        lines.append(line)
    spacing = np.diff(lines)
    if len(spacing) and spacing.max() > spacing.min():  # double spacing throughout is harmless
        raise table.mistake(
            lines[spacing.argmax()] + 1, "the row is empty, so later samples have no certain time"
        )
    values = np.frombuffer(samples).reshape((-1, width) if width > 1 else -1)
    spec = variant(spec, nominal_rate=rate)
    fit = ClockFit(origin="imported", method="imported", fitted_rate=rate)
    return start, Stream(spec, np.arange(len(values)) / rate, values, fit)


def _read_beats(path: Path) -> tuple[float, Stream] | None:
    table = CsvFile(path)
    rows = table.rows()
    if (start := _read_start(table, rows)) is None:
        return None
    beats = np.array([table.numbers(*row, 2) for row in rows]).reshape(-1, 2)
    beats = beats[~np.isnan(beats[:, 0])]
    time, interval = beats[np.argsort(beats[:, 0], kind="stable")].T
    return start, Stream(
        _SPECS["ibi"], time, interval, ClockFit(origin="imported", method="imported")
    )


def _read_tags(path: Path, notices: list[str]) -> Floats:
    table = CsvFile(path, one_column=True)
    tags = []
    for line, cells in table.rows():
        if (tag := unix_time(cells[0])) is not None:
            tags.append(tag)
        elif not tags and _is_heading(cells):
            notices.append(f"“{table.quote(cells)}” in {path.name} is no time, and was skipped.")
        else:
            raise table.mistake(
                line, f"expected a time {_TIME_FORMS}, found “{table.quote(cells)}”"
            )
    return np.sort(tags)


def _is_heading(cells: list[str]) -> bool:
    return not re.match(r"\s*[-+−.]?\d", cells[0])


def _oddities(streams: dict[str, Stream]) -> list[str]:
    notices = []
    if absent := [name.upper() for name in ("bvp", "eda", "acc", "temp") if name not in streams]:
        notices.append(f"The wristband recording has no {', '.join(absent)}.")
    ends = {name.upper(): s.time[-1] for name, s in streams.items() if s.spec.nominal_rate}
    if ends and max(ends.values()) - min(ends.values()) > 60:
        lengths = ", ".join(f"{name} {end:,.0f} s" for name, end in ends.items())
        notices.append(f"The wristband's signals differ in length: {lengths}.")
    if ends and "ibi" in streams and streams["ibi"].time[-1] > max(ends.values()) + 60:
        notices.append("Beats are listed past the end of the wristband's signals; all are kept.")
    return notices
