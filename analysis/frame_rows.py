"""Which game and face frame each row of a frames export, or each sample, shows."""

from typing import NamedTuple

import numpy as np

from acquisition.streams import Floats, Ints
from protocol.stages import FRAME_RATE

BLACK = -1
"""Stands for the frame in a row whose picture is black."""
FACE_REACH = 0.2
"""A face frame further than this many seconds from a row's time does not show that moment."""


class Rows(NamedTuple):
    """One entry per row in each array."""

    time: Floats
    """Seconds on the session clock: when the row's game frame was shown, or would have been."""
    game: Ints
    face: Ints


def choose_rows(game_time: Floats, face_time: Floats, rate: float, *, pad: bool) -> Rows:
    """`rate` rows for every 60 game frames. With `pad`, time without frames gets rows too."""
    if not len(game_time):
        return Rows(game_time, np.empty(0, np.int64), np.empty(0, np.int64))
    slots = _slots(game_time) if pad else np.arange(len(game_time))
    count = int(slots[-1] * rate / FRAME_RATE) + 2
    wanted = np.rint(np.arange(count) * FRAME_RATE / rate).astype(np.int64)
    wanted = wanted[wanted <= slots[-1]]
    frames = slots.searchsorted(wanted)
    time = np.interp(wanted, slots, game_time)
    return Rows(time, np.where(slots[frames] == wanted, frames, BLACK), _nearest(face_time, time))


def _slots(game_time: Floats) -> Ints:
    """Each frame's own place on a 60 Hz grid. A frame shown late keeps the place it was due."""
    frames = np.arange(len(game_time))
    lost = np.rint((game_time - game_time[0]) * FRAME_RATE).astype(np.int64) - frames
    lost = np.minimum.accumulate(lost[::-1])[::-1]
    slots: Ints = frames + np.maximum(lost, 0)
    return slots


def _nearest(face_time: Floats, time: Floats) -> Ints:
    if not len(face_time):
        return np.full(len(time), BLACK)
    nearest = ((face_time[:-1] + face_time[1:]) / 2).searchsorted(time)
    return np.where(np.abs(face_time[nearest] - time) <= FACE_REACH, nearest, BLACK)
