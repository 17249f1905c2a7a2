"""The thesis's reward formulas."""

import numpy as np

from acquisition.streams import Floats

PUBLISHED_AMPLITUDES = 0.1, 1.0
"""The range of the published pulse-amplitude labels."""


def game_reward(moved: int, clock_change: int, died: bool) -> int:
    """Re for one frame. A move of over 5 pixels is a pipe or a loop, and earns nothing."""
    reward = (moved if abs(moved) <= 5 else 0) + min(clock_change, 0) - 25 * died
    return max(-15, min(15, reward))


def frame_reward(calm: Floats) -> Floats:
    """One frame's part of Ri, from −2.5 when `calm` is 0 to 2.5 when it is 1."""
    return (calm - 0.5) * 5


def mix[T: np.ndarray](game: T, emotional: T, weight: float) -> T:
    """R = (1 − W)·Re + W·Ri."""
    return (1 - weight) * game + weight * emotional  # type: ignore[return-value]
