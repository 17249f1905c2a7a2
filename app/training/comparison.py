"""Runs side by side."""

from collections.abc import Sequence

from analysis.learning.runs import RunEntry, differing_settings
from app.training.table import TextTable


class Comparison(TextTable):
    """A column per run: its results, then the settings on which the runs differ."""

    def __init__(self) -> None:
        super().__init__("Comparison")

    def compare(
        self, entries: Sequence[RunEntry], headings: Sequence[str], results: Sequence[Sequence[str]]
    ) -> None:
        """`results` holds each run's cells for `headings`."""
        rows = list(zip(headings, *results, strict=True))
        for name, values in differing_settings([info for _, info in entries]).items():
            rows.append((name.replace("_", " ").capitalize(), *map(_text, values)))
        self.show_cells(["", *(run.name for run, _ in entries)], rows)


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
