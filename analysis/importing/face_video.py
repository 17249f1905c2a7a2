"""Turning imported constant-rate videos into `face.mkv`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from acquisition.storage.files import whole_file
from acquisition.storage.video import Encoder, VideoPacket, write_video
from acquisition.streams import Floats
from analysis.importing.recording import FaceVideo
from protocol.errors import LabError
from protocol.progress import Progress

_MILLISECOND = Fraction(1, 1000)
_MAX_RATE = 240


def convert_videos(
    videos: list[FaceVideo], target: Path, progress: Progress
) -> tuple[Floats, list[str]]:
    """Write `target`; return each frame's seconds since the first video's start, and notices."""
    seconds: list[float] = []
    notices: list[str] = []

    @contextmanager
    def reading(video: FaceVideo) -> Iterator[tuple[InputContainer, Callable[[float], float]]]:
        """The video, and a function that notes a frame by its seconds into it."""
        name, earlier, offset = video.path.name, len(seconds), video.start - videos[0].start
        with _opened(video.path) as source:
            rate, promised = _rate(source), source.streams.video[0].frames
            if not 1 <= rate <= _MAX_RATE:
                raise LabError(f"{name} claims {rate:g} frames a second.", "Use the original file.")

            def note(at: float) -> float:
                seconds.append(offset + at)
                if (done := len(seconds) - earlier) % 100 == 1:
                    share = videos.index(video) + min(1, done / max(1, promised))
                    progress(share / len(videos), f"Converting {name}")
                return seconds[-1]

            yield source, note
        if len(seconds) == earlier:
            raise LabError(f"{name} holds no frames.", "Copy it again, or import without it.")
        length = seconds[-1] - offset + 1 / rate
        if video.stop is not None and abs(video.stop - video.start - length) > 1:
            notices.append(
                f"{name} lasts {length:,.1f} s at {rate:g} frames a second, but was recorded "
                f"for {video.stop - video.start:,.1f} s, so its frame times are doubtful."
            )

    def encoded() -> Iterator[tuple[float, VideoPacket]]:
        for video in videos:
            with reading(video) as (source, note):
                yield from ((note(at), packet) for at, packet in _encoded(source))

    with _opened(videos[0].path) as first:
        codec = first.streams.video[0].codec_context
        can_copy = len(videos) == 1 and codec.name == "mpeg4" and not codec.has_b_frames
    if can_copy:
        with reading(videos[0]) as (source, note):
            _copy(source, target, note)
    else:
        write_video(target, encoded())
    return np.array(seconds), notices


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        with av.open(path, "r", format="avi") as source:
            yield source
    except (av.FFmpegError, IndexError) as error:
        if isinstance(error, OSError):
            raise
        raise LabError(
            f"{path.name} is not a readable AVI video.", "Copy it again, or import without it."
        ) from error


def _rate(source: InputContainer) -> float:
    return float(source.streams.video[0].average_rate or 0)


def _copy(source: InputContainer, target: Path, note: Callable[[float], float]) -> None:
    """Keep the dataset's XVID pictures bit for bit; only their container changes."""
    with whole_file(target) as temporary, av.open(temporary, "w", format="matroska") as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        stream.time_base = _MILLISECOND
        first = None
        for packet in source.demux(video=0):
            if packet.size and packet.dts is not None and not packet.is_corrupt:
                at = note(float(packet.dts * packet.time_base))
                first = at if first is None else first
                packet.stream, packet.time_base = stream, _MILLISECOND
                packet.pts = packet.dts = round((at - first) * 1000)
                packet.duration = 0
                output.mux_one(packet)


def _encoded(source: InputContainer) -> Iterator[tuple[float, VideoPacket]]:
    """Any other codec is encoded anew, so that its frames are stored in the order shown."""
    picture, rate = source.streams.video[0].codec_context, _rate(source)
    encoder = Encoder.for_face(picture.width // 2 * 2, picture.height // 2 * 2, round(rate))
    for index, frame in enumerate(source.decode(video=0)):
        yield index / rate, encoder.encode(np.asarray(frame.to_ndarray(format="bgr24")))
