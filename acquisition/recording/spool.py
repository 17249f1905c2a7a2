"""Gathering more numbers than should be in memory."""

import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from acquisition.storage.file_image import row_slices

IN_MEMORY = 32 << 20
"""The most bytes that are kept in memory."""


class Spool:
    """Many numbers go to a nameless file in `folder`, which vanishes even if the process dies."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._narrow = folder, True
        self._latest = bytearray()
        self._file: IO[bytes] | None = None

    def add(self, numbers: bytes, *, narrow: bool) -> None:
        """Append float64, or float32 if `narrow`."""
        if self._narrow and not narrow:
            earlier = self.values()
            self._narrow, self._latest, self._file = False, bytearray(), None
            for rows in row_slices(earlier):
                self.add(earlier[rows].astype("<f8").tobytes(), narrow=False)
        elif narrow and not self._narrow:
            numbers = np.frombuffer(numbers, "<f4").astype("<f8").tobytes()
        self._latest += numbers
        if len(self._latest) > (1 << 18 if self._file else IN_MEMORY):
            self._flush()

    def values(self) -> NDArray[Any]:
        """All of them, once. Only those that are mapped from the file may be float32."""
        dtype = "<f4" if self._narrow else "<f8"
        if not self._file:
            return np.frombuffer(self._latest, dtype).astype(float, copy=False)
        self._flush()
        with self._file:
            return np.asarray(np.memmap(self._file, dtype, "r"))

    def _flush(self) -> None:
        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        try:
            self._file.write(self._latest)
            self._file.flush()
        except OSError:
            self._file.close()
            raise
        self._latest.clear()
