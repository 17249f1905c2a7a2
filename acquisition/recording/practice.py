"""The controls test, in which the participant tries each button before play."""

import math

from acquisition.clock import now
from acquisition.game.process import GameProcess

_LINGER = 2.0  # seconds for which it stays up once every button has been tried


class Practice:
    """Puts the test up, and takes it away when all the `wanted` buttons have been seen."""

    def __init__(self, game: GameProcess, wanted: int) -> None:
        self.on = False
        self._game, self._wanted = game, wanted
        self._until = math.inf

    def switch(self, on: bool) -> None:
        """Put it up, or take it away."""
        if on != self.on:
            (self._game.practice if on else self._game.hide)()
            self.on, self._until = on, math.inf

    def tick(self) -> None:
        """Let time pass."""
        status = self._game.status
        if status.state == "practice" and status.buttons_seen & self._wanted == self._wanted:
            self._until = min(self._until, now() + _LINGER)
        if now() > self._until:
            self.switch(False)
