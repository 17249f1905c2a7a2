"""Exact, quick access to any frame of a session's game or face video."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats
from protocol.errors import LabError

type Picture = NDArray[np.uint8]

_DECODE_AHEAD = 30
"""Up to this many frames ahead, decoding on is quicker than seeking to a keyframe."""


class VideoReader:
    """Reads `game.mkv` or `face.mkv`. Use one reader per thread.

    Matroska does not number its frames, and counting them means reading the whole file. So the
    reader takes `times`, the video's `/game/time` or `/video/time`, and knows each frame by its
    timestamp. Frame k of the file is row k of `times`.
    """

    def __init__(self, path: Path, times: Floats) -> None:
        self._path = path
        rows = np.arange(len(times))
        milliseconds = np.rint((times - times[:1]) * 1000).astype(np.int64)
        # As `write_video` stamps them: each frame at least 1 ms after the one before.
        self._ticks = np.maximum.accumulate(milliseconds - rows) + rows
        try:
            self._container = av.open(path, format="matroska")
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        self._stream = self._container.streams.video[0]
        self._stream.codec_context.thread_count = 1
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._following: Iterator[av.VideoFrame] = iter(())
        self._last: tuple[int, av.VideoFrame] | None = None

    def __len__(self) -> int:
        return len(self._ticks)

    def __iter__(self) -> Iterator[Picture]:
        return map(self.picture, range(len(self)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self._stream.codec_context.width, self._stream.codec_context.height

    def picture(self, index: int) -> Picture:
        """Frame `index`, counted from 0, as a new height × width × RGB array."""
        frame = self._reformatter.reformat(self.frame(index), format="rgb24", threads=1)
        return np.array(frame.to_ndarray(), np.uint8, order="C")

    def frame(self, index: int) -> av.VideoFrame:
        """Frame `index` in the video's own pixel format."""
        if not 0 <= index < len(self):
            raise IndexError(f"{self._path.name} has no frame {index}")
        last, self._last = self._last, None  # after a failure, the next call seeks afresh
        try:
            if last is None or not 0 <= index - last[0] <= _DECODE_AHEAD:
                last = self._seek(index)
            position, frame = last
            while position < index:
                position, frame = position + 1, next(self._following)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        except StopIteration:
            raise self._unreadable(f"it ends before frame {index}") from None
        if frame.pts is None or abs(frame.pts - int(self._ticks[index])) > 1:
            raise self._unreadable(f"frame {index} is not at the time that the session gives it")
        self._last = index, frame
        return frame

    def close(self) -> None:
        """Release the file."""
        self._following, self._last = iter(()), None
        self._container.close()

    def _seek(self, index: int) -> tuple[int, av.VideoFrame]:
        """Go to the last keyframe at or before `index`; return its index and the keyframe."""
        self._container.seek(int(self._ticks[index]), stream=self._stream)
        self._following = self._container.decode(self._stream)
        keyframe = next(self._following)
        return int(np.abs(self._ticks[: index + 1] - (keyframe.pts or 0)).argmin()), keyframe

    def _unreadable(self, reason: str | None) -> LabError:
        return LabError(
            f"{self._path} cannot be read: {reason}.",
            "Run `toadstool verify` on the session, and restore it from a backup if need be.",
        )
