"""Things that happen during a session."""

from typing import NamedTuple

GAME_EVENTS = ("new_stage", "flag_reached", "life_lost", "status_up", "status_down")
"""The events of the MediaEval lists."""

DEVIATIONS = (
    "skipped",
    "ended_early",
    "extended",
    "paused",
    "aborted",
    "override",
    "interrupted",
    "warp",
)
"""Events that depart from the protocol."""


class Event(NamedTuple):
    """One row of `/events`; docs/session-file.md lists the names."""

    time: float
    """Seconds on the session clock."""
    name: str
    detail: str = ""
    frame: int = -1
    """The game frame, counted from 0, or -1."""
