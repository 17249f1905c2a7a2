"""Beat intervals as text: one to a line, after their times, or in a column with a heading."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.devices.declared import Declaration, in_seconds, kind_named
from acquisition.devices.lsl.discovery import Advert
from acquisition.readers.csv_file import EARLIEST_UNIX, CsvFile
from acquisition.streams import Floats
from analysis.importing.recording import UNDATED, FoundRecording, Recording, SourceStream
from analysis.importing.stamps import without_jumps
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_SUFFIXES = (".txt", ".csv", ".tsv", ".dat", ".rr", ".ibi")
_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:,\d{3})*\.\d*|\d*[.,]?\d+)(?:e[-+]?\d+)?\s*", re.IGNORECASE)
_MISSING = ("", "na", "n/a", "nan", "-", "null", "none")
_DATED = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)[ _T](\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)")
_CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_DAY = re.compile(r"\d+([-./]) ?\d+\1 ?\d+|\d+\W+[a-z]{3,}\W+\d+|[a-z]{3,}\W+\d+\W+\d{4}", re.I)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d[-+\d:.,Z]*")
_ZONE = re.compile(r"([-+]\d\d:?\d\d)$|(?:Z|UTC|GMT)$")
_DAY_ORDERS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HEAD_ROWS = 50
_FEWEST = 5

type _Row = tuple[int, list[str]]


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per file."""
    chosen = filter(holds_beats, files)
    return [FoundRecording(f.name, [f], partial(_read, f), declares=True) for f in chosen]


def holds_beats(path: Path) -> bool:
    """Whether a file begins like a list of beat intervals."""
    with suppress(LabError):
        return path.suffix.lower() in _SUFFIXES and _find_columns(path) is not None
    return False


class _Columns(NamedTuple):
    table: CsvFile
    first_line: int
    beats: int
    times: list[int]

    def cell(self, row: _Row, column: int) -> str:
        return "".join(row[1][column : column + 1]).strip()

    def stamp(self, row: _Row) -> str:
        """The date may have a column of its own."""
        cells = [self.cell(row, column) for column in self.times]
        days = [cell for cell in cells if _DAY.fullmatch(cell)]
        time = next((cell for cell in cells if cell not in days), "")
        return f"{days[0]} {time}" if days and _CLOCK.match(time) else time or cells[0]

    def seconds(self, rows: list[_Row]) -> Floats:
        """The interval in each row; NaN if it has none."""
        cells = ((row[0], self.cell(row, self.beats)) for row in rows)
        given = [
            np.nan if cell.lower() in _MISSING else self.table.numbers(line, [cell], 1)[0]
            for line, cell in cells
        ]
        return in_seconds(np.array(given))


def _rows(table: CsvFile) -> Iterator[_Row]:
    """Numbers may also be parted by spaces."""
    for line, cells in table.rows():
        grouped = re.fullmatch(r"\d\s\d{3}", cells[0])  # one number or two: let it be refused
        words = cells if grouped else cells[0].split()
        yield line, words if len(cells) == 1 and all(map(_NUMBER.fullmatch, words)) else cells


def _find_columns(path: Path) -> _Columns | None:
    """A comma may part decimals or columns; the reading that gives beats is taken."""
    for one_column in (True, False):
        table = CsvFile(path, one_column=one_column)
        head = list(islice(_rows(table), _HEAD_ROWS))
        if columns := _by_heading(table, head) or _by_shape(table, head):
            rows = [row for row in head if row[0] >= columns.first_line]
            numbers = [row for row in rows if _NUMBER.fullmatch(columns.cell(row, columns.beats))]
            seconds = columns.seconds(numbers)
            possible = ((seconds > 0.25) & (seconds < 2.5)).sum()
            if possible >= max(_FEWEST, 0.8 * (seconds > 0).sum()):
                return columns
    return None


def _by_heading(table: CsvFile, head: list[_Row]) -> _Columns | None:
    """Titles may stand above the heading, so the last row that names beats counts."""
    for line, cells in reversed(head):
        named = [n for n, cell in enumerate(cells) if kind_named(cell) == "ibi"]
        timed = [n for n, cell in enumerate(cells) if re.search("time|date", cell, re.IGNORECASE)]
        below = (row for at, row in head if at > line and any(map(_NUMBER.fullmatch, row)))
        if named and (len(cells) > 1 or len(next(below, "")) == 1):
            return _Columns(table, line + 1, named[0], timed)
    return None


def _by_shape(table: CsvFile, head: list[_Row]) -> _Columns | None:
    """One column of numbers, or times and intervals, unless it is called something else."""
    numbers = [(line, cells) for line, cells in head if all(map(_NUMBER.fullmatch, cells))]
    if not numbers or (width := len(numbers[0][1])) > 2:
        return None
    titles = [cells[-1] for line, cells in head if line < numbers[0][0]]
    said = {kind_named(text) for text in (*titles[-1:], table.path.stem)}
    if "ibi" not in said and said - {None}:
        return None
    return _Columns(table, numbers[0][0], width - 1, [0] * (width == 2))


def _read(path: Path, study: StudyDefinition, progress: Progress) -> Recording:
    progress(0, f"Reading {path.name}")
    if (columns := _find_columns(path)) is None:
        raise LabError(f"{path.name} changed while it was read.", "Import it again.")
    rows = [row for row in _rows(columns.table) if row[0] >= columns.first_line]
    while not re.search(r"\d", rows[-1][1][0]) and rows[-1][1][0].strip():  # such as a total
        rows.pop()
    seconds = columns.seconds(rows)
    # A beat whose interval is missing still took its time.
    raw = np.cumsum(np.where(seconds > 0, seconds, np.nanmedian(seconds)))[seconds > 0]
    rows, seconds = list(compress(rows, seconds > 0)), seconds[seconds > 0]
    recording = Recording(path.stem, 0)
    cells = list(map(columns.stamp, rows)) if columns.times else []
    if cells:
        if (stamps := _stamps(cells, seconds)) is None:
            recording.notices.append(
                f"Times such as “{cells[0][:40]}” are unclear, so the beats follow each other."
            )
        elif stamps[0] > EARLIEST_UNIX:
            recording.start_unix = float(stamps[0] - seconds[0])
            raw = stamps - recording.start_unix
        else:
            raw = stamps - stamps[0] + seconds[0]
    if not recording.start_unix and (dated := _DATED.search(path.stem)):
        with suppress(ValueError):
            moment = datetime.strptime("".join(dated.groups()), "%Y%m%d%H%M%S")
            recording.start_unix = moment.timestamp()
    if not recording.start_unix:
        recording.notices.append(UNDATED)
        if len(_readings(cells)) > 1:
            recording.ambiguous_date = cells[0][:40]
    recording.raw.append(
        SourceStream(
            Advert("Beat intervals", "IBI", 1, 0, "", "", "", 0),
            Declaration("Beat intervals", "IBI", ("1",), ("s",)),
            "Beat intervals from a text file",
            *(raw, without_jumps(raw, 0, np.inf)[0], seconds[:, None]),
        )
    )
    return recording


def _stamps(cells: list[str], intervals: Floats) -> Floats | None:
    """Seconds, from numbers, times of day, or dates, which are local unless they say."""
    try:
        if _NUMBER.fullmatch(cells[0]):
            stamps = np.array([float(cell.replace(",", ".")) for cell in cells])
            per_second = max(np.ptp(stamps) / intervals.sum(), 1)  # they may be in ms, µs or ns
            stamps /= 1000 ** np.floor(np.log10(per_second) / 3 + 0.1)
            counted = np.array_equal(stamps - stamps[0], np.arange(len(stamps))) and stamps[0] <= 1
            stamps = np.cumsum(intervals) if counted else stamps
        elif _ISO.fullmatch(cells[0]):
            stamps = np.array([datetime.fromisoformat(cell).timestamp() for cell in cells])
        elif len(readings := _readings(cells)) == 1:
            stamps = np.array([_unix(readings[0][_day(cell)], cell) for cell in cells])
        else:  # the order of day and month is not guessed
            stamps = np.unwrap(list(map(_clock, cells)), period=43200)
    except (ValueError, IndexError):
        return None
    fine = len(np.unique(stamps)) > intervals.sum() / 5
    return stamps if fine and np.ptp(stamps) > 0.8 * intervals[1:].sum() else None


def _readings(cells: list[str]) -> list[dict[str, datetime]]:
    """The days in these cells, in each order of day, month and year that suits them all."""
    days, readings = set(map(_day, cells)), []
    for order in (*_DAY_ORDERS, *map(str.lower, _DAY_ORDERS)):
        with suppress(ValueError):
            reading = {day: datetime.strptime(day, order) for day in days}
            readings += [reading] * (reading not in readings)
    return readings


def _day(cell: str) -> str:
    return re.sub(r"\W+", " ", day[0]) if (day := _DAY.search(cell)) else ""


def _unix(day: datetime, cell: str) -> float:
    if zone := _ZONE.search(_DAY.sub("", cell)):
        day = day.replace(tzinfo=datetime.strptime(zone[1] or "Z", "%z").tzinfo)
    return (day + timedelta(seconds=_clock(cell))).timestamp()


def _clock(cell: str) -> float:
    """Seconds since midnight."""
    hours, minutes, seconds = map(float, _CLOCK.findall(cell.replace(",", "."))[-1])
    if half := re.search(r"([ap])\.?m\b", cell.lower()):
        hours = hours % 12 + 12 * (half[1] == "p")
    return 3600 * hours + 60 * minutes + seconds
