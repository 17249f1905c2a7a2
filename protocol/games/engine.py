"""What every game's engine does. Live play, import and verification all step through one."""

import pkgutil
import random
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from protocol.games.base import GameRules, Scorecard

WIDTH, HEIGHT = 256, 240
RAM_BYTES = 2048


@dataclass(frozen=True, slots=True)
class Step:
    """What one frame brought."""

    frame: int
    """Its index, counted from 0."""
    ram: bytes
    """The game's state in `RAM_BYTES`, right after the step and before any reset."""
    screen: NDArray[np.uint8]
    """The picture as 240 × 256 × RGB. The next step may overwrite it."""
    events: list[tuple[str, str]]
    """Game events on this frame, as (name, detail)."""
    attempt_over: bool


class SimulatedPlayer:
    """A seeded stand-in for a participant. This one presses nothing in play."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._planned: deque[int] = deque()

    def practise(self) -> int:
        """The buttons for one frame of the controls test: each in turn."""
        if not self._planned:
            self._planned += [held for bit in range(8) for held in [1 << bit] * 18 + [0] * 8]
        return self._planned.popleft()

    def play(self, ram: bytes) -> int:
        """The buttons for the frame after the one that left this RAM."""
        if not self._planned:
            self._planned += self._plan(ram)
        return self._planned.popleft()

    def _plan(self, ram: bytes) -> list[int]:
        """The buttons for the next few frames."""
        return [0]


class Engine(ABC):
    """Plays stage after stage, one button byte per frame.

    Every attempt starts from the same state, so a `scorecard` taken between two attempts continues
    a game exactly. With `preload`, a stage change must cost no frame.
    """

    player: ClassVar[type[SimulatedPlayer]] = SimulatedPlayer

    def __init__(
        self, rules: GameRules, scorecard: Scorecard | None = None, *, preload: bool = False
    ) -> None:
        self.rules = rules
        self.scorecard = scorecard.model_copy(deep=True) if scorecard else rules.start()

    @property
    def stage(self) -> str:
        """The stage that the next step plays."""
        return self.scorecard.stage(self.rules)

    @abstractmethod
    def step(self, action: int) -> Step:
        """Run one frame, and count it in `scorecard`. The step after an attempt starts the next."""

    def close(self) -> None:  # noqa: B027 (most engines hold nothing)
        """Free what it holds."""

    @staticmethod
    def sprites(ram: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(frames, 6, 2): x and y in pixels of the player, then of five dangers; NaN if absent."""
        return np.full((len(ram), 6, 2), np.nan, np.float32)

    @staticmethod
    def own_state(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """What these rows of RAM say of the player, as named columns."""
        return {}

    @classmethod
    def state(cls, ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """`own_state`, and how far from the player the nearest danger is, in pixels."""
        places = cls.sprites(ram)
        apart = places[:, 1:] - places[:, :1]
        distance = np.hypot(apart[..., 0], apart[..., 1])
        nearest = np.arange(len(ram)), np.nan_to_num(distance, nan=np.inf).argmin(axis=1)
        right, down = apart[nearest].T
        enemy = {"nearest_enemy": distance[nearest], "enemy_dx": right, "enemy_dy": -down}
        return cls.own_state(ram) | enemy

    @staticmethod
    def cues(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """What a player may feel while it lasts, by title, each from 0 to about 1.

        None may tell how long the session has lasted, as a stage's number would.
        """
        return {}

    @staticmethod
    def tallies(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """By the title of an event, a number that rises when it happens."""
        return {}


def engine_of(rules: GameRules) -> type[Engine]:
    """Load the engine of the game that `rules` names."""
    engine: type[Engine] = pkgutil.resolve_name(rules.about.engine)
    return engine
