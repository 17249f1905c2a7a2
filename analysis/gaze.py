"""Where on the game's picture a participant looked."""

import re
from dataclasses import dataclass

import numpy as np

from acquisition.storage.session import ScreenLayout
from acquisition.streams import Floats, Stream, StreamSpec
from analysis.session import Session

_ELSEWHERE = re.compile(
    r"origin|3d|coordinate|direction|normal[0-9_]|norm_pos|head|cent|pupil|veloc"
)
"""Channels of the eye or head in space, or of a head-mounted camera's picture."""
_ACROSS = re.compile(r"x(?!.*x)|(?<=display_area_)0$")
_PIXELS = ("px", "pixel", "pixels")
_SHARES = ("normalized", "normalised", "norm", "fraction")
_UNSTATED = ("", "unknown", "a.u.")
_FILLED = ScreenLayout(width=1, height=1, game_left=0, game_top=0, game_width=1, game_height=1)
"""A simulated player needs no window. The game then stands for the whole screen."""


@dataclass(frozen=True)
class GazeTrack:
    """Points as shares of the game picture's width and height, from its top left."""

    time: Floats
    points: Floats

    def before(self, time: float, seconds: float) -> Floats:
        """The points of the `seconds` up to `time`."""
        return self.points[slice(*self.time.searchsorted([time - seconds, time], "right"))]


def gaze_on_game(session: Session) -> GazeTrack | None:
    """None unless the game's place on the screen is known, and a tracker gave screen positions."""
    unseen = _FILLED if session.info.simulated else None
    blocks = [block for block in session.info.blocks if (block.screen or unseen) and block.frames]
    stream = session.streams.best("gaze") if blocks else None
    if stream is None or (found := _on_screen(stream)) is None:
        return None
    (points, in_pixels), placed = found, np.full((len(stream.time), 2), np.nan)
    for block in blocks:
        screen = block.screen or unseen
        assert screen
        ends = session.game_track.time[[block.frames[0], block.frames[-1]]]
        rows = slice(*stream.time.searchsorted(ends))
        pixels = points[rows] * (1 if in_pixels else (screen.width, screen.height))
        corner, size = (screen.game_left, screen.game_top), (screen.game_width, screen.game_height)
        placed[rows] = (pixels - corner) / size
    known = np.isfinite(placed).all(axis=1)
    return GazeTrack(stream.time[known], placed[known])


def _on_screen(stream: Stream) -> tuple[Floats, bool] | None:
    """The mean of the eyes that were seen, and whether it is in pixels or else in shares."""
    if stream.is_text or not (pairs := _pairs(stream.spec)):
        return None
    eyes = stream.values[:, pairs]
    seen = np.isfinite(eyes).all(axis=2, keepdims=True)
    if not seen.any():
        return None
    with np.errstate(invalid="ignore"):
        points = np.where(seen, eyes, 0).sum(axis=1) / seen.sum(axis=1)
    unit = stream.spec.units[pairs[0][0]].casefold()
    return points, unit in _PIXELS or (unit in _UNSTATED and bool(np.nanmedian(points) > 2))


def _pairs(spec: StreamSpec) -> list[tuple[int, int]]:
    """The channels of x and y, for each eye."""
    names = [name.casefold() for name in spec.channels]
    pairs = [(0, 1)] if names in (["1", "2"], ["1", "2", "3"]) else []
    for at, name in enumerate(names):
        down = _ACROSS.sub(lambda found: "y" if found[0] == "x" else "1", name)
        if down != name and down in names and not _ELSEWHERE.search(name):
            pairs.append((at, names.index(down)))
    usable = _PIXELS + _SHARES + _UNSTATED
    return [pair for pair in pairs if spec.units[pair[0]].casefold() in usable]
