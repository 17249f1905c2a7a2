"""An HDF5 file that reaches the disk by plain writes, because HDF5 crashes on a full disk."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

_SLICE_BYTES = 1 << 20


def row_slices(values: NDArray[Any]) -> Iterator[slice]:
    """An array's rows, about a megabyte at a time."""
    rows = max(1, _SLICE_BYTES // max(1, values[:1].nbytes))
    return (slice(first, first + rows) for first in range(0, len(values), rows))


def fits_float32(values: NDArray[Any]) -> bool:
    """Whether half the bytes hold these numbers exactly, as they do an amplifier's."""
    if values.dtype == np.float32:
        return True
    with np.errstate(over="ignore"):
        return bool(((values.astype(np.float32) == values) | np.isnan(values)).all())


class FileImage(io.RawIOBase):
    """Keeps in memory what h5py writes. For a large array it only keeps a place."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, bytes]] = []
        self._reserved: list[tuple[int, NDArray[Any], DTypeLike]] = []
        self._position = self._size = 0

    def reserve(self, group: h5py.Group, name: str, values: NDArray[Any], dtype: DTypeLike) -> None:
        """Make an uncompressed dataset, into which `save_arrays` puts `values`."""
        placed = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        placed.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        dataset = group.create_dataset(name, values.shape, dtype, dcpl=placed, fill_time="never")
        self._reserved.append((dataset.id.get_offset(), values, dtype))

    def save_arrays(self, path: Path) -> None:
        """Begin the file with the large arrays, and sync them. h5py may go on meanwhile."""
        with path.open("wb") as file:
            for start, values, dtype in self._reserved:
                file.seek(start)
                for rows in row_slices(values):
                    file.write(np.ascontiguousarray(values[rows], dtype).data)
            file.flush()
            os.fsync(file.fileno())

    def save_rest(self, path: Path) -> None:
        """Complete the file, once h5py has closed it."""
        with path.open("r+b") as file:
            for position, piece in self._pieces:
                file.seek(position)
                file.write(piece)
            file.truncate(self._size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        return self._size

    def write(self, data: Any) -> int:
        self._pieces.append((self._position, piece := bytes(data)))
        self._size = max(self._size, self.seek(len(piece), io.SEEK_CUR))
        return len(piece)

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self._position
        view[:], end = bytes(len(view)), self.seek(len(view), io.SEEK_CUR)
        for at, piece in self._pieces:
            if (first := max(at, start)) < (last := min(at + len(piece), end)):
                view[first - start : last - start] = piece[first - at : last - at]
        return len(view)
