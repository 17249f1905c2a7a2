"""Decoding a video's frames into an array file or PNG images, on every core."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from acquisition.streams import Floats, Ints
from analysis.cores import all_cores
from analysis.frame_rows import BLACK
from analysis.video_reader import Picture, VideoReader
from protocol.progress import Progress

_MOST_THREADS = 8
_ROWS_PER_TASK = 1800
_WRITE_BUFFER = 4 << 20
_CACHED_BYTES = 32 << 20
"""After this many, Linux is told to write the array out and reuse its cache. Otherwise a large
array fills all memory, which is several times slower and pushes other programs' files out."""
_DISK_BLOCK = 4096
_FLAT_COLOUR_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_DEFAULT),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
)
"""Game screens repeat their tiles: this is quicker than OpenCV's default, and a third the size."""

type _Store = Callable[[int, Iterator[Picture]], None]
"""Stores consecutive pictures from the given row on."""


@dataclass(frozen=True)
class Pictures:
    """The pictures that one video gives to an export or a network."""

    name: str
    """`game` or `face`."""
    video: Path
    times: Floats
    """The time of each frame in the video."""
    frames: Ints
    """For each row, a frame of the video or `BLACK`."""
    width: int
    height: int
    """Each is the video's own if it is 0."""
    colour: bool = False
    as_png: bool = False

    def shape(self) -> tuple[int, ...]:
        """Of one picture: height, width and, in colour, 3."""
        with VideoReader(self.video, self.times) as reader:
            return self._shape(reader)

    def disk_bytes(self) -> int:
        """The room that they need; for PNG, an estimate from a few of them with a margin."""
        if not self.as_png:
            return len(self.frames) * math.prod(self.shape())
        sample = self.frames[:: math.ceil(len(self.frames) / 16)]
        mean = np.mean([len(self._png(picture)) for picture in self._read(sample)])
        return len(self.frames) * (int(1.25 * mean) + _DISK_BLOCK)

    def write(self, folder: Path, progress: Progress, text: str) -> None:
        """Write NAME.npy or NAME/ROW.png into `folder`."""
        store = self._png_store(folder) if self.as_png else self._array_store(folder)
        rows = len(self.frames)
        threads = min(all_cores(), _MOST_THREADS)
        step = min(_ROWS_PER_TASK, math.ceil(rows / threads))
        done, stop = np.zeros(rows, bool), threading.Event()

        def watched(first: int) -> Iterator[Picture]:
            for row, picture in enumerate(self._read(self.frames[first : first + step]), first):
                if stop.is_set():
                    return
                yield picture
                done[row] = True

        # Decoding, scaling, compressing and writing all release the GIL.
        pool = ThreadPoolExecutor(threads, "frames")
        try:
            pending = {pool.submit(store, first, watched(first)) for first in range(0, rows, step)}
            while pending:
                progress(np.count_nonzero(done) / rows, text)
                finished, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for task in finished:
                    task.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _array_store(self, folder: Path) -> _Store:
        path, shape = folder / f"{self.name}.npy", self.shape()
        with path.open("wb") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (len(self.frames), *shape)}
            np.lib.format.write_array_header_1_0(file, header)
            start, size = file.tell(), math.prod(shape)

        def store(first: int, pictures: Iterator[Picture]) -> None:
            with path.open("r+b", _WRITE_BUFFER) as file:
                file.seek(start + first * size)
                for written, picture in enumerate(pictures, 1):
                    file.write(picture.data)
                    if sys.platform == "linux" and written * size % _CACHED_BYTES < size:
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

        return store

    def _png_store(self, folder: Path) -> _Store:
        images = folder / self.name
        images.mkdir()

        def store(first: int, pictures: Iterator[Picture]) -> None:
            for row, picture in enumerate(pictures, first):
                (images / f"{row:07}.png").write_bytes(self._png(picture))

        return store

    def _shape(self, reader: VideoReader) -> tuple[int, ...]:
        width, height = reader.size
        size = self.height or height, self.width or width
        return (*size, 3) if self.colour else size

    def _read(self, frames: Ints) -> Iterator[Picture]:
        with VideoReader(self.video, self.times) as reader:
            shape = self._shape(reader)
            previous, picture = None, np.zeros(shape, np.uint8)
            for frame in frames.tolist():
                if frame == BLACK:
                    picture = np.zeros(shape, np.uint8)
                elif frame != previous:
                    picture = _fitted(reader.picture(frame), shape)
                previous = frame
                yield picture

    def _png(self, picture: Picture) -> memoryview:
        stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
        return cv2.imencode(".png", stored, _FLAT_COLOUR_PNG if self.name == "game" else ())[1].data


def _fitted(rgb: Picture, shape: tuple[int, ...]) -> Picture:
    picture = rgb if len(shape) == 3 else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if picture.shape != shape:
        # Averaging areas prevents aliasing, but is slow and needless near the original size.
        shrunk = max(rgb.shape[0] / shape[0], rgb.shape[1] / shape[1]) > 1.5
        method = cv2.INTER_AREA if shrunk else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (shape[1], shape[0]), interpolation=method)
    return np.asarray(picture, np.uint8)
