"""What the search asks of a game."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from acquisition.streams import Bytes


class Observation(NamedTuple):
    """The game after an action, or after as many frames of a person's play."""

    cell: Hashable
    """The coarse state, without the time."""
    standing: float
    """Rb if play ended just here, from 0 to 1."""
    features: tuple[float, ...]
    """The state as a point, scaled so that distance means difference."""
    spot: tuple[float, float]
    """Where to draw it."""
    steady: bool = True
    """Whether the player has full control, so that this is a good place to return to."""
    finished: bool = False
    lost: bool = False
    """Whether the end can no longer be reached."""


class Console(Protocol):
    """One running copy of a game, at first on its first frame. One thread uses it at a time."""

    def save(self) -> Any:
        """A snapshot for any console of the same game. It must not outlive that game."""

    def load(self, snapshot: Any) -> None:
        """Return to a snapshot."""

    def spell(self, action: int) -> bytes:
        """The button byte for each frame of one of the game's actions, from where it stands."""

    def press(self, buttons: bytes) -> int:
        """Play these frames, or as many as come before the attempt ends; return how many."""

    def look(self) -> Observation:
        """Where it stands. Call it once after each action."""

    def ram(self) -> bytes:
        """The game's state, as a session stores it."""

    def picture(self) -> Bytes:
        """The screen as 240 × 256 × RGB."""


class SearchedGame(Protocol):
    """The same buttons must always give the same attempt."""

    actions: dict[int, float]
    """Each action's button byte, and how much the default search favours it."""
    action_frames: int
    """An action's length, which is also that of a time window."""
    length: int
    """The actions of an attempt; if `timed` is false, of a long one."""
    timed: bool
    """Whether the clock ends an attempt. If not, Rb is the furthest that it ever got."""
    stride: float
    """The gain in Rb that counts as one step forward."""
    parallel: bool
    """Whether threads make it faster."""
    scenery: Bytes | None
    """A picture of as much of the stage as its consoles have seen, if it has a map."""

    def console(self) -> Console:
        """Another copy."""

    def watch(self, ram: Iterable[Bytes]) -> Iterator[Observation]:
        """A stored attempt, from its RAM after each action's worth of frames."""
