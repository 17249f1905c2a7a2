"""The face video as the dataset has it: XVID, 640 × 480, a constant 30 frames a second."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np

from acquisition.streams import Floats, Stream, StreamSpec
from analysis.export.resampling import RegularSamples, pick
from analysis.video_reader import VideoReader
from protocol.progress import Progress

RATE = 30
_WIDTH, _HEIGHT = 640, 480
_LONGEST_WAIT = 0.25
"""Seconds between two pictures beyond which the camera has a gap."""
_BATCH = 15


def plan_video(times: Floats, play: tuple[float, float] | None) -> RegularSamples:
    """Which recorded picture each frame of the AVI shows. It covers all of play."""
    start, stop = float(times[0]), float(times[-1])
    if play:
        start, stop = min(start, play[0]), max(stop, play[1] - 1 / RATE)
    waits = np.flatnonzero(np.diff(times) > _LONGEST_WAIT)
    spec = StreamSpec(name="face", unit="", nominal_rate=RATE, source="")
    camera = Stream(spec, times, times, gaps=np.c_[times[waits], times[waits + 1]])
    index, held = pick(camera, start + np.arange(round((stop - start) * RATE) + 1) / RATE)
    return RegularSamples(start, RATE, index.astype(float), held)


def write_avi(path: Path, face: Path, times: Floats, shown: Floats, progress: Progress) -> None:
    """Encode the `shown` pictures of `face`, whose frames were taken at `times`."""
    with (
        VideoReader(face, times) as reader,
        av.open(path, "w", format="avi") as output,
        ThreadPoolExecutor(1, "avi-decoder") as decoder,
    ):
        stream = output.add_stream("mpeg4", RATE, {"qmin": "3", "qmax": "3"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = _WIDTH, _HEIGHT, "yuv420p"
        codec.codec_tag, codec.gop_size, codec.thread_count = "XVID", RATE, 1
        pictures = _fitted(reader, shown.astype(int).tolist())

        def batch() -> list[av.VideoFrame]:
            return list(itertools.islice(pictures, _BATCH))

        written, coming = 0, decoder.submit(batch)
        while frames := coming.result():
            coming = decoder.submit(batch)
            progress(written / len(shown), f"Writing {path.name}")
            for frame in frames:
                frame.pts, frame.time_base = written, Fraction(1, RATE)
                frame.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(frame))
                written += 1
        output.mux(stream.encode(None))


def _fitted(reader: VideoReader, indices: list[int]) -> Iterator[av.VideoFrame]:
    """These frames at the AVI's size; another shape keeps its proportions between black bars."""
    first = reader.frame(0)
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=first.time_base
        ),
        graph.add("scale", f"{_WIDTH}:{_HEIGHT}:force_original_aspect_ratio=decrease"),
        graph.add("pad", f"{_WIDTH}:{_HEIGHT}:-1:-1"),
        graph.add("format", "yuv420p"),
        graph.add("buffersink"),
    ).configure()
    for index in indices:
        graph.vpush(reader.frame(index))
        yield graph.vpull()
