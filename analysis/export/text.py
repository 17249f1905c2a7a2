"""Writing text files in which people's words stay words and numbers keep every digit."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from acquisition.streams import Floats


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_rows(path: Path, rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    """Write a UTF-8 table. Strings go through `as_text`, and None is an empty cell."""
    with path.open("w", encoding="utf-8", newline="") as file:
        # The csv module quotes a carriage return whatever the line ending is.
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    """Write a UTF-8 JSON file."""
    write_lines(path, [json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)])


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines that end alike on every system."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def number_lines(values: Floats, separator: str, decimals: int = 0) -> Iterable[str]:
    """One line per row that reads back as the very same numbers.

    They have `decimals` places if that loses nothing, and otherwise as many as each needs.
    """
    table = values[:, None] if values.ndim == 1 else values
    enough = np.array_equal(np.round(table, decimals), table, equal_nan=True)
    pattern = separator.join([f"%.{decimals}f" if enough else "%r"] * table.shape[1])
    for first in range(0, len(table), 10_000):
        yield from (pattern % tuple(row) for row in table[first : first + 10_000].tolist())
