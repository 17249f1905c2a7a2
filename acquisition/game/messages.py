"""What the application and the game's process tell each other. Times are on the host clock."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.stages import GameRules
from protocol.study import ParticipantText

type Player = Literal["human", "simulated"] | bytes
type GameState = Literal[
    "starting", "idle", "practice", "loading", "playing", "paused", "finished", "dead"
]

KEYBOARD = "Keyboard"


class Setup(NamedTuple):
    """The first message to a new process."""

    rules: GameRules
    text: ParticipantText
    display: int | None
    player: Player


class Plan(NamedTuple):
    """One request to play. `number` tells it from an earlier one that was the same."""

    journal: Path
    origin: float
    seconds: float
    number: int


@dataclass(frozen=True)
class Orders:
    """All that the application wants at present, so only the latest need arrive."""

    mode: Literal["idle", "practice", "play", "stop", "close"] = "idle"
    plan: Plan | None = None
    paused: bool = False
    hidden: bool = False
    alarm: bool = False


class Notice(NamedTuple):
    """A key for the operator (`marker_key`, `pause_key`), or a game event, as it happens."""

    time: float
    name: str
    detail: str = ""


@dataclass(frozen=True)
class GameStatus:
    """How the game stands."""

    state: GameState = "starting"
    frames: int = 0
    stage: str = ""
    deaths: int = 0
    score: int = 0
    seconds_played: float = 0
    """Frames shown and skipped, in seconds. Pauses and breaks do not count."""
    controller: str = KEYBOARD
    controller_missing: bool = False
    """The joypad in use is unplugged, and play waits for a joypad or a game key."""
    buttons: int = 0
    buttons_seen: int = 0
    """Every button pressed during practice."""
    stored_at: float = 0
    """When frames last reached the journal; 0 before the first."""
    fault: str = ""
    """Trouble with the journal, a process that has hung, or why the process died."""
    picture: NDArray[np.uint8] | None = field(default=None, compare=False, repr=False)
    """The latest frame as 240 × 256 × RGB."""


class Report(NamedTuple):
    """The game's status, and the orders that it had read by then."""

    status: GameStatus
    orders: Orders
