"""A run's figures over time: one JSON object per line, appended by the trainer alone."""

import json
import os
from pathlib import Path
from typing import Any

METRICS = "metrics.jsonl"

type Row = dict[str, Any]


class Metrics:
    """Writes the file, or follows it while another process does."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[Row] = []
        self._last_line, self._offset = b"", 0

    def append(self, **row: float | str | None) -> None:
        """Add a row."""
        with self._path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")

    def mark(self) -> int:
        """The file's end. Keep it in a checkpoint."""
        return self._path.stat().st_size if self._path.exists() else 0

    def rewind(self, mark: int) -> None:
        """Drop the rows after `mark`, whose work a resumed run does again."""
        if self.mark() > mark:
            os.truncate(self._path, mark)

    def rows(self) -> list[Row]:
        """Every whole row so far. A second call reads only what is new."""
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:  # rewound
                self._rows, self._last_line, self._offset = [], b"", file.seek(0)
            for line in file:
                if line.endswith(b"\n"):
                    self._rows.append(json.loads(line))
                    self._last_line, self._offset = line, self._offset + len(line)
        return list(self._rows)
