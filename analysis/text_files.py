"""Writing text files in which people's words stay words and numbers keep every digit."""

import csv
import itertools
import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from acquisition.streams import Floats
from protocol.errors import LabError

FORMULA = r"^\s*[=+@-]"
"""The start of what a spreadsheet takes for a formula."""


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def yes_or_no(flag: bool) -> str:
    """How tables that people read give a truth value."""
    return "yes" if flag else "no"


def slug(text: str) -> str:
    """Letters, digits and underscores only: safe as a column heading and in a file name."""
    return re.sub(r"\W+", "_", text).strip("_")[:40]


def unused(name: str, taken: Iterable[str], joint: str = "_") -> str:
    """`name`, numbered if it is among `taken` in any case."""
    folded = {other.casefold() for other in taken}
    names = itertools.chain([name], (f"{name}{joint}{number}" for number in itertools.count(2)))
    return next(free for free in names if free.casefold() not in folded)


def unused_path(folder: Path, name: str) -> Path:
    """`name` in `folder`, numbered if something there has that name."""
    return folder / unused(name, (path.name for path in folder.glob("*")), "-")


def new_or_empty(out: Path) -> Path:
    """The full path of `out`, which must be a new or empty folder."""
    out = out.expanduser().resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise LabError(
            f"{out} already exists, and an export never overwrites anything.",
            "Name a new or empty folder.",
        )
    return out


def write_rows(path: Path, rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    """Write a UTF-8 table. Strings go through `as_text`, and None is an empty cell."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    """Write a UTF-8 JSON file."""
    write_lines(path, [json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)])


def write_lines(path: Path, *parts: Iterable[str]) -> None:
    """Write UTF-8 lines that end alike on every system."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in itertools.chain(*parts))


def number_lines(values: Floats, separator: str, decimals: int = 0) -> Iterable[str]:
    """One line per row that reads back as the very same numbers.

    They have `decimals` places if that loses nothing, and otherwise as many as each needs.
    """
    table = values[:, None] if values.ndim == 1 else values
    blocks = [table[first : first + 10_000] for first in range(0, len(table), 10_000)]
    with np.errstate(over="ignore"):
        enough = all(np.array_equal(np.round(b, decimals), b, equal_nan=True) for b in blocks)
    pattern = separator.join([f"%.{decimals}f" if enough else "%r"] * table.shape[1])
    for block in blocks:
        yield from (pattern % tuple(row) for row in block.tolist())
