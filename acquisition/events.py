"""Things that happen during a session."""

from typing import NamedTuple

MEDIAEVAL_EVENTS = ("new_stage", "flag_reached", "life_lost", "status_up", "status_down")
"""Those of Mario's events that the MediaEval lists hold."""

BREAKS = {"paused": "resumed", "frozen": "unfrozen", "interrupted": "recording_resumed"}
"""Events at which the protocol stands still, and those at which it goes on."""
FAULTS = ("fault", "clock_step", "video_dropped")
MARKERS = ("marker", "note", "wristband_button")
SAME_WEARER, OTHER_WEARER = "wearer_confirmed", "wearer_denied"
"""The events that answer a stream's `doubt`, which is their detail."""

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
