"""Encoding pictures to H.264 packets, and packets to a Matroska file with their true times.

Each picture gives exactly one packet at once, so a packet can go into the journal with its frame.
"""

import io
import itertools
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import av
import numpy as np
from numpy.typing import NDArray

from acquisition.storage.files import whole_file

_MILLISECOND = Fraction(1, 1000)  # Matroska's tick; the exact times are in session.h5


class VideoPacket(NamedTuple):
    """One encoded picture."""

    data: bytes
    keyframe: bool

    def pack(self) -> bytes:
        """The form in which the journal keeps it."""
        return bytes([self.keyframe]) + self.data

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """The reverse of `pack`."""
        return cls(packed[1:], bool(packed[0]))


class Encoder:
    """Turns pictures into packets on the calling thread. The first packet is a keyframe."""

    def __init__(
        self,
        codec: str,
        size: tuple[int, int],
        rate: int,
        formats: tuple[str, str],
        options: dict[str, str],
    ) -> None:
        context = av.CodecContext.create(codec, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height = size
        self._input_format, context.pix_fmt = formats
        context.time_base, context.framerate = Fraction(1, rate), Fraction(rate)
        context.gop_size = rate  # a keyframe every second keeps seeking quick
        context.thread_count = 1
        context.options = {"tune": "zerolatency", **options}
        context.open()
        self._context = context
        self._count = itertools.count()
        self._reformatter = av.video.reformatter.VideoReformatter()

    @classmethod
    def for_game(cls) -> Self:
        """A lossless encoder for the emulator's RGB screen."""
        options = {"preset": "ultrafast", "qp": "0"}
        return cls("libx264rgb", (256, 240), 60, ("rgb24", "rgb24"), options)

    @classmethod
    def for_face(cls, width: int, height: int, rate: int) -> Self:
        """An encoder for the camera's BGR pictures, which it fits into this size."""
        options = {"preset": "superfast", "crf": "21", "maxrate": "4M", "bufsize": "4M"}
        return cls("libx264", (width, height), rate, ("bgr24", "yuv420p"), options)

    def encode(self, picture: NDArray[np.uint8]) -> VideoPacket:
        """Encode the next picture."""
        context = self._context
        picture = _with_bars(picture, context.width / context.height)
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), self._input_format)
        frame = self._reformatter.reformat(
            frame, context.width, context.height, context.pix_fmt, threads=1
        )
        frame.pts = next(self._count)
        (packet,) = context.encode(frame)
        return VideoPacket(bytes(packet), packet.is_keyframe)


def _with_bars(picture: NDArray[np.uint8], aspect: float) -> NDArray[np.uint8]:
    """The picture between black bars that give it this shape, so that scaling squashes nothing."""
    height, width, _ = picture.shape
    above = max(0, round((width / aspect - height) / 2))
    beside = max(0, round((height * aspect - width) / 2))
    return np.pad(picture, ((above,), (beside,), (0,))) if above or beside else picture


def write_video(path: Path, packets: Iterable[tuple[float, VideoPacket]]) -> int:
    """Write (seconds, packet) pairs to `path`, whole or not at all, and return their number.

    The file's own clock starts at its first frame. No packets give no file.
    """
    remaining = iter(packets)
    first = next(remaining, None)
    if first is None:
        return 0
    count, tick = 0, -1
    with (
        whole_file(path) as temporary,
        av.open(io.BytesIO(first[1].data), "r", format="h264") as template,
        av.open(temporary, "w", format="matroska") as output,
    ):
        stream = output.add_stream_from_template(template.streams.video[0], opaque=True)
        stream.time_base = _MILLISECOND
        for seconds, (data, keyframe) in itertools.chain([first], remaining):
            packet = av.Packet(data)
            tick = max(tick + 1, round((seconds - first[0]) * 1000))
            packet.stream, packet.time_base = stream, _MILLISECOND
            packet.pts = packet.dts = tick
            packet.is_keyframe = keyframe
            output.mux_one(packet)
            count += 1
    return count
