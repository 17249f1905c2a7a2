"""Keeps the game process doing what the session needs, through pauses and crashes."""

from collections.abc import Callable
from pathlib import Path

from acquisition.clock import now
from acquisition.game.process import GameProcess

_MAX_RESTARTS = 3
_RESTART_INTERVAL = 1.0


class PlayControl:
    """Is told what should be happening, and sends the game process what that takes."""

    def __init__(
        self, game: GameProcess, journal: Path, origin: float, *, shares_screen: bool
    ) -> None:
        self.game = game
        self.shares_screen = shares_screen
        self._journal, self._origin = journal, origin
        self._seconds: float | None = None
        self._paused = self._hidden = self._alarm = False
        self._restarts = 0
        self._restarted_at = -_RESTART_INTERVAL
        self._frames_at_restart = 0

    @property
    def given_up(self) -> bool:
        """Whether the game keeps dying without getting anywhere."""
        return self._restarts >= _MAX_RESTARTS and self.game.status.state == "dead"

    def try_again(self) -> None:
        """Allow further restarts."""
        self._restarts = 0

    def revive(self) -> None:
        """Restart the game process if it has died."""
        status = self.game.status
        if status.frames > self._frames_at_restart:
            self._restarts = 0
        if status.state != "dead" or self.given_up:
            return
        if now() - self._restarted_at > _RESTART_INTERVAL:
            self._restarts += 1
            self._restarted_at, self._frames_at_restart = now(), status.frames
            self._seconds, self._paused, self._hidden, self._alarm = None, False, False, False
            self.game.start()

    def play(
        self, seconds: float, *, paused: bool, by_operator: bool, on_start: Callable[[], None]
    ) -> None:
        """Have play run, or stand paused, towards a whole length of `seconds`."""
        if self.game.status.state in ("starting", "dead") or (paused and self._seconds is None):
            return
        if seconds != self._seconds:
            if self._seconds is None:
                on_start()
            self.game.play(self._journal, self._origin, seconds)
            self._seconds = seconds
        if paused != self._paused:
            (self.game.pause if paused else self.game.resume)()
            self._paused, self._hidden = paused, False
        if by_operator and self.shares_screen and not self._hidden:
            self.game.hide()
            self._hidden = True

    def show_alarm(self, on: bool) -> None:
        """Show or clear the sign over the game."""
        if on != self._alarm:
            self.game.show_alarm(on)
            self._alarm = on

    def stop(self) -> None:
        """End play, and take the window away."""
        self.game.stop()
        self.game.hide()
