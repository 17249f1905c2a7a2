"""The NES controller's buttons, as the bits of an action byte."""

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
