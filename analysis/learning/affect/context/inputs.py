"""What the model reads of a step of play. People's sessions and agents' episodes both pass here."""

from typing import Any, NamedTuple

import numpy as np

from acquisition.game.buttons import NAMES
from acquisition.streams import Bytes, Floats, Ints
from protocol.games.base import GameRules
from protocol.games.engine import RAM_BYTES, engine_of
from protocol.stages import FRAME_RATE

PICTURE_SIZE = 84
_STATUS_ROWS = 12
"""The top of the game's picture shows the score and the stage, which would tell the time."""
_PARTS = [f"{row} {column}" for row in ("top", "mid", "low") for column in ("left", "mid", "right")]


class PlaySteps(NamedTuple):
    """A row for each step: of one player after another, or of several players at once."""

    ram: Bytes
    """After the step."""
    buttons: Bytes
    """Held on its last frame."""
    frames: int
    """How long a step lasts."""
    pictures: Bytes | None = None
    """The whole screen, grey and shrunk by area to the predictor's `size`, unless that is 0."""


class GameInputs:
    """A game's inputs: first levels, which last, and then events, which happen."""

    def __init__(self, game: str) -> None:
        rules = GameRules(name=game)
        self._engine = engine_of(rules)
        self._buttons = {bit: name for bit, name in NAMES.items() if name in rules.about.controls}
        levels, tallies = self._named(np.zeros((1, RAM_BYTES), np.uint8), np.zeros(1, np.uint8))
        self.titles, self.events = [*levels, *tallies], list(tallies)

    def read(self, ram: Bytes, buttons: Bytes) -> tuple[Floats, Floats]:
        """Each step's levels, and the tallies whose rises are its events."""
        levels, tallies = self._named(ram, buttons)
        return np.array([*levels.values()], float).T, np.array([*tallies.values()], float).T

    def _named(self, ram: Bytes, buttons: Bytes) -> tuple[dict[str, Floats], dict[str, Floats]]:
        places = self._engine.sprites(ram)
        apart = abs(places[:, 1:] - places[:, :1]).max(axis=2)
        nearest = np.fmin.reduce(apart, axis=1, initial=np.inf)
        held: dict[str, Any] = {name: (buttons & bit) > 0 for bit, name in self._buttons.items()}
        levels: dict[str, Any] = {f"{name} held": down for name, down in held.items()} | {
            "Dangers about": (apart < 256).mean(axis=1),
            "Danger near": (1 - nearest / 128).clip(min=0),
            "Danger close": (1 - nearest / 64).clip(min=0),
        }
        presses = {f"{name} pressed": down for name, down in held.items()}
        return levels | self._engine.cues(ram), presses | self._engine.tallies(ram)


def amounts(levels: Floats, tallies: Floats, before: Floats, frames: int | Ints) -> Floats:
    """Seconds at each level, then 1 for each event. A tally `before` an attempt is infinite."""
    return np.c_[levels * frames / FRAME_RATE, tallies > before]


def picture_titles(video: str) -> list[str]:
    """Of `picture_levels` of the "game" or the "face"."""
    return [f"{video.title()} {what}, {part}" for what in ("light", "detail") for part in _PARTS]


def picture_levels(pictures: Bytes, video: str) -> Floats:
    """How light, and how full of edges, each ninth of each picture is."""
    shown = pictures[:, _STATUS_ROWS * (video == "game") :].astype(np.float32) / 255
    both = np.stack([shown, 4 * abs(shown - np.roll(shown, 1, axis=2))], axis=1)
    ninths = both.reshape(len(shown), 2, 3, -1, 3, PICTURE_SIZE // 3).mean(axis=(3, 5))
    return ninths.reshape(len(shown), -1).astype(float)
