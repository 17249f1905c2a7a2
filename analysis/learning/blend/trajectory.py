"""A way through a game from its first frame, and the rewards that it has earned."""

from typing import NamedTuple

import numpy as np

from acquisition.streams import Floats

X, Y, STANDING, BEHAVIOUR, FELT, MATCHED, JUDGED = range(7)
"""The columns of a trajectory's rows: the moment's spot and standing; Rb; h; and the sum and the
number of the windows' arousal rewards so far."""


class Trajectory(NamedTuple):
    """The default one has not begun."""

    buttons: bytes = b""
    """One byte per frame."""
    rows: Floats = np.empty((0, 7))
    """One per action."""
    finished: bool = False

    @property
    def last(self) -> Floats:
        """Its last row, or zeros."""
        return self.rows[-1] if len(self.rows) else np.zeros(7)


def arousal_reward(rows: Floats) -> Floats:
    """Ra at each row: the mean over the windows so far that people have data for, or 0."""
    return rows[..., MATCHED] / np.maximum(rows[..., JUDGED], 1)


def blend(weight: float, arousal: Floats, behaviour: Floats) -> Floats:
    """Rλ."""
    return weight * arousal + (1 - weight) * behaviour
