"""A stretch of play with arousal curves beside it: kept small in memory, and saved as video."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import whole_file
from acquisition.storage.video import Encoder, VideoPacket
from acquisition.streams import Floats
from analysis.learning.runs import RunEntry, note_results
from analysis.video_reader import Picture
from protocol.errors import LabError
from protocol.progress import Progress, silent
from protocol.stages import FRAME_RATE

_GAME, _PANEL, _HEIGHT, _DPI = 512, 512, 480, 100
_PLOT = 0.1, 0.19, 0.86, 0.55
"""Left, bottom, width and height, as shares of the panel."""


@dataclass
class Clip:
    """Frames at 60 a second. It can be passed to another process."""

    title: str
    packets: list[VideoPacket]
    captions: list[str]
    """A few words for each frame, in ASCII."""
    curves: dict[str, Floats] = field(default_factory=dict)
    """Arousal from 0 to 1 at each frame; NaN breaks a line."""
    origin: RunEntry | None = None
    """The run whose sources the curves come from, so that a withdrawal can list the video."""

    @property
    def seconds(self) -> Floats:
        """When each frame comes, from the clip's start."""
        return np.arange(len(self.packets)) / FRAME_RATE


def record_clip(title: str, frames: Iterable[tuple[Picture, str]]) -> Clip:
    """Take each 240 × 256 RGB picture with its caption. The curves are added afterwards."""
    refuse_while_recording("Playback")
    clip, encoder = Clip(title, [], []), Encoder.for_game()
    for picture, caption in frames:
        clip.packets.append(encoder.encode(picture))
        clip.captions.append(caption)
    return clip


class ClipReader:
    """Gives a clip's frames in any order; the next one is quickest."""

    def __init__(self, clip: Clip) -> None:
        self._packets, self._next = clip.packets, 0
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1

    def picture(self, number: int) -> Picture:
        """That frame as RGB."""
        first = next(
            k for k in range(number, -1, -1) if k == self._next or self._packets[k].keyframe
        )
        for packet in self._packets[first : number + 1]:
            (frame,) = self._decoder.decode(av.Packet(packet.data))
        self._next = number + 1
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)


def save_video(clip: Clip, path: Path, progress: Progress = silent) -> Path:
    """Write an MP4 file, whole or not at all: the game, and a line moving over the curves."""
    if path.suffix.lower() != ".mp4" or not path.parent.is_dir():
        raise LabError(
            f"A video cannot be saved as {path}.", "Name an .mp4 file in a folder that exists."
        )
    reader, panel, count = ClipReader(clip), _panel(clip), len(clip.packets)
    left, bottom, width, height = _PLOT
    plot_rows = slice(round((1 - bottom - height) * _HEIGHT), round((1 - bottom) * _HEIGHT))
    with whole_file(path) as temporary, av.open(temporary, "w", format="mp4") as output:
        stream = output.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "crf": "18"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = (
            _GAME + _PANEL,
            _HEIGHT,
            "yuv420p",
        )
        for number, caption in enumerate(clip.captions):
            progress(number / count, "Saving the video")
            side, x = panel.copy(), round((left + width * number / max(1, count - 1)) * _PANEL)
            side[plot_rows, x : x + 2] = 60
            place = round(left * _PANEL), _HEIGHT - 16
            cv2.putText(
                side, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30,) * 3, 1, cv2.LINE_AA
            )
            game = cv2.resize(
                reader.picture(number), (_GAME, _HEIGHT), interpolation=cv2.INTER_NEAREST
            )
            whole = np.hstack([game, side]).astype(np.uint8, copy=False)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(whole, format="rgb24")))
        output.mux(stream.encode())
        if clip.origin:
            note_results(path, [clip.origin])
    return path


def _panel(clip: Clip) -> Picture:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from analysis.figures.drawing import COLOURS, figure_style, shortened

    with figure_style():
        figure = Figure((_PANEL / _DPI, _HEIGHT / _DPI), _DPI)
        canvas, axes = FigureCanvasAgg(figure), figure.add_axes(_PLOT)
        figure.text(0.03, 0.97, shortened(clip.title, 200), va="top", weight="bold", wrap=True)
        axes.set(xlim=(0, clip.seconds[-1] or 1), ylim=(-0.02, 1.02), xlabel="Seconds")
        for (name, values), colour in zip(clip.curves.items(), COLOURS.values(), strict=False):
            axes.plot(clip.seconds, values, color=colour, linewidth=1.4, label=name)
        if clip.curves:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        else:
            axes.text(0.5, 0.5, "No arousal to show", ha="center", transform=axes.transAxes)
        canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()
