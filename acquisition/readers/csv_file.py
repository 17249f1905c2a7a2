"""Reading CSV files as devices write them and as spreadsheets save them again."""

import csv
import itertools
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from protocol.errors import LabError

MAX_BYTES = 10**9
EARLIEST_UNIX, LATEST_UNIX = 1e8, 1e10
_HEAD_LINES = 1000
_THOUSANDS = re.compile(r"\D*\d{1,3},\d{3}\s*")
_TO_THE_SECOND = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")


def unix_time(text: str) -> float | None:
    """UNIX seconds from a number or an ISO date, which is UTC unless it says otherwise."""
    text = text.strip()
    try:
        if _TO_THE_SECOND.match(text):
            moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        else:
            mantissa, exponent, _ = text.lower().partition("e")
            if exponent and sum(map(str.isdigit, mantissa)) < 10:  # 1.64E+09 has lost its seconds
                return None
            seconds = float(text.replace(",", "."))
    except ValueError:
        return None
    return seconds if EARLIEST_UNIX < seconds < LATEST_UNIX else None


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from reading a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell.strip())


class CsvFile:
    """A UTF-8 table separated by commas, semicolons or tabs, with decimal points or commas."""

    def __init__(self, path: Path, *, one_column: bool = False) -> None:
        self.path = path
        if path.stat().st_size > MAX_BYTES:
            raise LabError(f"{path.name} is larger than {MAX_BYTES // 10**9} GB.", "Split it.")
        head = list(itertools.islice(self._lines(), _HEAD_LINES))
        self._decimal_comma = not any(re.fullmatch(r"[^a-zA-Z]*\d\.\d[^a-zA-Z]*", x) for x in head)
        candidates = ";\t" if one_column and self._decimal_comma else ";\t,"
        self._delimiter = max(candidates, key=lambda mark: sum(mark in line for line in head))
        self._padding = ",;\t \r\n" if one_column else ""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line number and without trailing empty cells."""
        lines = (line.rstrip(self._padding) for line in self._lines())
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells and not cells[0].startswith("sep="):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise self.mistake(reader.line_num, str(error)) from None

    def numbers(self, line: int, cells: list[str], count: int) -> list[float]:
        """The `count` numbers that a row must hold. NaN stands for a sample that is missing."""
        try:
            found = list(map(self._number, cells))
        except ValueError:
            found = []
        if len(found) != count or any(map(math.isinf, found)):
            wanted = "one number" if count == 1 else f"{count} numbers"
            raise self.mistake(line, f"expected {wanted}, found “{self.quote(cells)}”")
        return found

    def quote(self, cells: list[str]) -> str:
        """The beginning of a row, for a message."""
        return self._delimiter.join(cells)[:60]

    def mistake(self, line: int, what: str) -> LabError:
        """The error for a line of this file."""
        return LabError(
            f"{self.path.name} in {self.path.parent.name}, line {line}: {what}.",
            "Use the file as it was first saved, or correct that line.",
        )

    def _number(self, cell: str) -> float:
        if "," in cell and (self._decimal_comma or not _THOUSANDS.fullmatch(cell)):
            cell = cell.replace(",", ".")
        return float(cell.replace("−", "-"))  # the minus sign of Nordic spreadsheets

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                yield from file
        except UnicodeDecodeError:
            raise LabError(
                f"{self.path.name} is not UTF-8 text.", "Save it again as “CSV UTF-8”."
            ) from None
