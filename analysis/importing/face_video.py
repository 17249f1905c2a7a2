"""Turning an imported constant-rate video into `face.mkv`."""

from collections.abc import Callable, Iterator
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


def convert_video(video: FaceVideo, target: Path, progress: Progress) -> tuple[Floats, list[str]]:
    """Write `target`; return each frame's seconds since the video's start, and notices."""
    name = video.path.name
    seconds: list[float] = []
    try:
        with av.open(video.path, "r", format="avi") as source:
            stream = source.streams.video[0]
            rate, promised = float(stream.average_rate or 0), stream.frames
            if not 1 <= rate <= _MAX_RATE:
                raise LabError(f"{name} claims {rate:g} frames a second.", "Use the original file.")

            def note(at: float) -> float:
                seconds.append(at)
                if len(seconds) % 100 == 1:
                    progress(min(1, len(seconds) / max(1, promised)), f"Converting {name}")
                return at

            if stream.codec_context.name == "mpeg4" and not stream.codec_context.has_b_frames:
                _copy(source, target, note)
            else:
                write_video(target, ((note(at), packet) for at, packet in _encoded(source, rate)))
    except (av.FFmpegError, IndexError) as error:
        if isinstance(error, OSError):
            raise
        raise LabError(
            f"{name} is not a readable AVI video.", "Copy it again, or import without it."
        ) from error
    if not seconds:
        raise LabError(f"{name} holds no frames.", "Copy it again, or import without it.")
    length = seconds[-1] + 1 / rate
    notices = []
    if video.stop is not None and abs(video.stop - video.start - length) > 1:
        notices.append(
            f"{name} lasts {length:,.1f} s at {rate:g} frames a second, but was recorded "
            f"for {video.stop - video.start:,.1f} s, so its frame times are doubtful."
        )
    return np.array(seconds), notices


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


def _encoded(source: InputContainer, rate: float) -> Iterator[tuple[float, VideoPacket]]:
    """Any other codec is encoded anew, so that its frames are stored in the order shown."""
    picture = source.streams.video[0].codec_context
    encoder = Encoder.for_face(picture.width // 2 * 2, picture.height // 2 * 2, round(rate))
    for index, frame in enumerate(source.decode(video=0)):
        yield index / rate, encoder.encode(np.asarray(frame.to_ndarray(format="bgr24")))
