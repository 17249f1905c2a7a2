"""One stage of Mario as the thesis's agent meets it."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import cv2
import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv

from acquisition.game.buttons import LEFT, RIGHT, A, B
from acquisition.game.console import Unrewarded, make_stage
from analysis.learning.affect.frames import Bytes
from analysis.learning.agents.rewards import game_reward

ACTIONS = 0, RIGHT, RIGHT | A, RIGHT | B, RIGHT | A | B, A, LEFT
"""The button bytes of gym-super-mario-bros's SIMPLE_MOVEMENT."""
REPEAT = 4
"""Frames to a step."""


class Environment(Protocol):
    """What an agent can learn to play. The same actions must always give the same episode."""

    def restart(self) -> None:
        """Begin an episode."""

    def act(self, action: int) -> tuple[float, bool, bool]:
        """Take one of `ACTIONS`; return the reward, and whether the episode is over and won."""

    def grey(self, size: int) -> Bytes:
        """The picture, shrunk to `size` × `size`."""


@cache
def _original(stage: str) -> SuperMarioBrosEnv:
    """It is never closed: a snapshot goes on reading the ROM of the emulator that it came from."""
    return make_stage(stage, Unrewarded)


class MarioStage(Unrewarded):
    """An `Environment`. `on_frame` is given every frame as RGB."""

    def __init__(self, stage: str, on_frame: Callable[[Bytes], None] | None = None) -> None:
        self._name, self._on_frame = stage, on_frame
        super().__init__(target=tuple(map(int, stage.split("-"))))

    def restart(self) -> None:
        """Begin an episode."""
        self.reset()

    def act(self, action: int) -> tuple[float, bool, bool]:
        """Hold the buttons for `REPEAT` frames, or until the episode ends."""
        total = 0.0
        for _ in range(REPEAT):
            _, reward, over, _, info = self.step(ACTIONS[action])
            total += reward
            if self._on_frame:
                self._on_frame(self.observation("rgb_array_contiguous"))
            if over:
                break
        return total, over, info["flag_get"]

    def grey(self, size: int) -> Bytes:
        """The whole screen, shrunk by area as the affect models' frames are."""
        small = cv2.resize(
            self.observation("grayscale"), (size, size), interpolation=cv2.INTER_AREA
        )
        return np.asarray(small, np.uint8)

    def _skip_start_screen(self) -> None:
        self.load_state(_original(self._name).dump_state())

    def _did_reset(self) -> None:
        self._before = self._x_position, self._time

    def _get_reward(self) -> int:
        (x, clock), self._before = self._before, (self._x_position, self._time)
        died = self._is_dying or self._is_dead
        return game_reward(self._before[0] - x, self._before[1] - clock, died)
