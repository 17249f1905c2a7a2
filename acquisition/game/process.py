"""The game as the application sees it: a process of its own that takes orders and reports."""

import threading
from collections import deque
from dataclasses import replace
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from acquisition.clock import now
from acquisition.game.link import Failure, Link, spawn
from acquisition.game.messages import GameStatus, Notice, Orders, Plan, Player, Report, Setup
from protocol.errors import LabError
from protocol.stages import GameRules
from protocol.study import ParticipantText

__all__ = ["GameProcess", "GameStatus", "Notice"]

CLOSE_SECONDS = 30.0
"""How long `close` waits for a process that does not answer before it kills it."""
_RETRY_SECONDS = 2.0
_SILENT_SECONDS = 3.0
HUNG_SECONDS = 10.0
"""How long a game may be silent in play before it is killed, so that it can be started anew."""


class GameProcess:
    """Commands never block (but `close`), and are safe to repeat and safe on a dead process.

    `display` is the index of a display, or None for no window. `player` may be a script: one
    button byte per frame.
    """

    def __init__(
        self,
        rules: GameRules,
        text: ParticipantText,
        *,
        display: int | None,
        player: Player = "human",
    ) -> None:
        self._setup = Setup(rules, text, display, player)
        self._child: tuple[BaseProcess, Link] | None = None
        self._orders = Orders()
        self._report = Report(GameStatus(), self._orders)
        self._failure = ""
        self._silence, self._looked = 0.0, now()
        self._notices: deque[Notice] = deque()
        self._lock = threading.RLock()

    @property
    def pid(self) -> int | None:
        """The operating system's number for the process, once started."""
        return self._child[0].pid if self._child else None

    @property
    def status(self) -> GameStatus:
        """The latest status; it is renewed ten times a second and at every change of state."""
        with self._lock:
            gone = self._child is not None and self._child[1].ended.is_set()
            (status, obeyed), orders = self._report, self._orders
            if gone and (self._failure or obeyed.mode != "close"):
                return replace(status, state="dead", fault=self._failure or self._cause_of_death())
            # Silence is counted in short steps, so that a freeze of this process adds little.
            self._silence += min(now() - self._looked, 0.25)
            self._looked = now()
            if status.state == "playing" and self._silence > _SILENT_SECONDS:
                if self._child and orders.mode == "play" and self._silence > HUNG_SECONDS:
                    self._failure = "The game stopped responding, and was ended."
                    self._child[0].kill()
                return replace(status, fault="The game is not responding.")
            unread = orders.mode == "play" and obeyed.plan != orders.plan
            if unread and status.state not in ("playing", "paused"):
                return replace(status, state="loading")
            return status

    def notices(self) -> list[Notice]:
        """The keys pressed and the game events since the last call."""
        with self._lock:
            return [self._notices.popleft() for _ in range(len(self._notices))]

    def start(self) -> None:
        """Start the process, without a window, or start it anew if it has died."""
        with self._lock:
            if self._child:
                if not self._child[1].ended.is_set():
                    return
                self._orders = Orders()
            status = replace(self._report.status, state="starting", fault="")
            self._report, self._failure = Report(status, Orders()), ""
            _, link = self._child = spawn("acquisition.game.loop")
            link.listen(self._receive)
            link.post(self._setup)
            link.offer(self._orders)

    def practice(self) -> None:
        """Show the controls test. Nothing is stored."""
        self._order(mode="practice", hidden=False)

    def hide(self) -> None:
        """Take the window away. While play is running it stays; if paused, until `resume`."""
        with self._lock:
            mode = self._orders.mode
            self._order(mode="idle" if mode == "practice" else mode, hidden=True)

    def play(self, journal: Path, origin: float, seconds: float) -> None:
        """Begin, or go on from the frame where `journal` ends, until `seconds` in all are played.

        `origin` is the host time of the session clock's 0.
        """
        with self._lock:
            last, going_on = self._orders.plan, self._orders.mode == "play"
            if going_on and last and last[:3] == (journal, origin, seconds):
                return
            plan = Plan(journal, origin, seconds, last.number + 1 if last else 0)
            self._order(mode="play", plan=plan, hidden=going_on and self._orders.hidden)

    def pause(self) -> None:
        """Hold play."""
        self._order(paused=True)

    def resume(self) -> None:
        """Go on after `pause`."""
        self._order(paused=False, hidden=False)

    def show_alarm(self, on: bool) -> None:
        """Show or remove a small wordless sign that calls the operator."""
        self._order(alarm=on)

    def stop(self) -> None:
        """End play, close the journal and the window; the state becomes `finished`."""
        self._order(mode="stop", paused=False)

    def close(self) -> None:
        """Wait until the journal is closed and the process gone.

        If the disk refuses the last frames, raise `LabError`: the process keeps them, and this
        may be repeated.
        """
        if not self._child:
            return
        process, link = self._child
        self._order(mode="close")
        began = now()
        while not link.ended.wait(0.1) and now() - began < CLOSE_SECONDS:
            status, obeyed = self._report
            if obeyed.mode == "close" and status.fault and now() - began > _RETRY_SECONDS:
                raise LabError(status.fault, "Keep the application open until then.")
        with self._lock:
            process.kill()
            process.join()
        link.ended.wait()

    def _order(self, **changes: Any) -> None:
        with self._lock:
            orders = replace(self._orders, **changes)
            if orders != self._orders and self._orders.mode != "close":
                self._orders = orders
                if self._child:
                    self._child[1].offer(orders)

    def _receive(self, message: object) -> None:
        match message:
            case Report():
                self._report, self._silence = message, 0.0
            case Notice():
                self._notices.append(message)
            case Failure():
                self._failure = str(message)

    def _cause_of_death(self) -> str:
        assert self._child
        self._child[0].join(0.1)  # its pipe closes a moment before its exit code is known
        code = self._child[0].exitcode
        how = "" if code is None else f" (signal {-code})" if code < 0 else f" (exit code {code})"
        return f"The game's process ended unexpectedly{how}."
