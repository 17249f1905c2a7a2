"""What the application and the game's process tell each other. Times are on the host clock."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.storage.session import ScreenLayout
from protocol.stages import GameRules
from protocol.study import ParticipantText, ScreenSettings

type Player = Literal["human", "simulated"] | bytes
type GameState = Literal[
    "starting", "idle", "practice", "loading", "countdown", "playing", "paused", "finished", "dead"
]

KEYBOARD = "Keyboard"
FREEZE_SECONDS = 0.25
"""A longer wait between two frames is a freeze, which does not count as play."""
LONG_FREEZE_SECONDS = 3.0
"""After a longer freeze, play waits for the operator."""


class Setup(NamedTuple):
    """The first message to a new process."""

    rules: GameRules
    text: ParticipantText
    display: int | None
    player: Player


class PlayPlan(NamedTuple):
    """Play, from the frame where `journal` ends, until `seconds` in all are played."""

    journal: Path
    origin: float
    """The host time of the session clock's 0."""
    seconds: float
    refuge: Path | None = None
    """Where the journal moves if its own disk refuses the last frames."""
    rules: GameRules | None = None
    """In place of the `Setup`'s."""
    countdown: int = 0
    """Seconds that are counted down before the journal's first frame."""


@dataclass(frozen=True)
class Orders:
    """All that the application wants at present, so only the latest need arrive."""

    activity: PlayPlan | Literal["idle", "practice", "close"] = "idle"
    """`practice` is the controls test, of which nothing is stored."""
    paused: bool = False
    hidden: bool = False
    """Takes the window away, unless play is running."""
    alarm: bool = False
    """Shows a small wordless sign that calls the operator."""
    known_freeze: float = 0
    """The end of the last `Freeze` that was heard of. After a later, long one, play waits."""
    focus: float = 0
    """Each new value has the window take the keyboard, if that is what is played with."""
    screen: ScreenSettings = field(default_factory=ScreenSettings)

    @property
    def plan(self) -> PlayPlan | None:
        """What is to be played, if anything."""
        return self.activity if isinstance(self.activity, PlayPlan) else None


class Notice(NamedTuple):
    """A key for the operator (`marker_key`, `pause_key`), a `countdown` or a game event."""

    time: float
    name: str
    detail: str = ""


class Freeze(NamedTuple):
    """A stretch in which a process did not run."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        """Its length."""
        return self.end - self.start


@dataclass(frozen=True)
class GameStatus:
    """How the game stands. The figures are those of the latest block of play."""

    state: GameState = "starting"
    at: float = 0
    """When the process said so."""
    journal: Path | None = None
    """That of the block's `PlayPlan`."""
    countdown_end: float = 0
    frames: int = 0
    stage: str = ""
    deaths: int = 0
    score: int = 0
    seconds_played: float = 0
    """Frames shown and skipped, in seconds. Pauses, freezes and breaks do not count."""
    controller: str = KEYBOARD
    controller_missing: bool = False
    """The joypad in use is unplugged, and play waits for a joypad or a game key."""
    keyboard_lost: bool = False
    """The keyboard is in use, and play waits until the game's window has it again."""
    screen: ScreenLayout | None = None
    buttons: int = 0
    buttons_seen: int = 0
    """Every button pressed during practice."""
    stored_at: float = 0
    """When frames last reached the journal; 0 before the first."""
    unwritten: bool = False
    """Play is over, and no disk has taken its last frames. `fault` says why."""
    fault: str = ""
    """Trouble with the journal, a process that has hung, or why the process died."""
    picture: NDArray[np.uint8] | None = field(default=None, compare=False, repr=False)
    """The latest frame as 240 × 256 × RGB."""


class Report(NamedTuple):
    """The game's status, and the orders that it had read by then."""

    status: GameStatus
    orders: Orders
