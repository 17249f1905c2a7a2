"""The NES controller's buttons, as the bits of an action byte."""

from collections.abc import Collection

A, B, SELECT, START, UP, DOWN, LEFT, RIGHT = (1 << bit for bit in range(8))

NAMES = {
    UP: "Up",
    DOWN: "Down",
    LEFT: "Left",
    RIGHT: "Right",
    A: "A",
    B: "B",
    SELECT: "Select",
    START: "Start",
}

LIVE = 0xFF & ~(SELECT | START)
"""The buttons that reach the game in live play: Start would pause the NES itself."""


def mask(names: Collection[str]) -> int:
    """The byte in which the buttons with these names are held."""
    return sum(button for button, name in NAMES.items() if name in names)
