"""The game as the application sees it: a process of its own that takes orders and reports."""

import threading
from collections import deque
from dataclasses import replace
from multiprocessing.process import BaseProcess

from acquisition.clock import now
from acquisition.game import PYGAME_ENVIRONMENT
from acquisition.game.messages import Freeze, GameStatus, Notice, Orders, Player, Report, Setup
from acquisition.processes.pipe import Failure, ProcessPipe, spawn
from acquisition.storage.journal import Unwritten
from protocol.stages import GameRules
from protocol.study import ParticipantText

CLOSE_SECONDS = 30.0
"""How long `close` waits for a process that does not answer before it kills it."""
_RETRY_SECONDS = 2.0
_MAX_RESTARTS = 3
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
        self._child: tuple[BaseProcess, ProcessPipe] | None = None
        self._orders = Orders()
        self._report = Report(GameStatus(), self._orders)
        self._failure = ""
        self._silence, self._looked = 0.0, now()
        self._notices: deque[Notice | Freeze] = deque()
        self._restarts_left, self._frames_at_restart = _MAX_RESTARTS, 0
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
            if gone and (self._failure or obeyed.activity != "close"):
                return replace(status, state="dead", fault=self._failure or self._cause_of_death())
            # Silence is counted in short steps, so that a freeze of this process adds little.
            self._silence += min(now() - self._looked, 0.25)
            self._looked = now()
            if status.state == "playing" and self._silence > _SILENT_SECONDS:
                hung = orders.plan and self._silence > HUNG_SECONDS
                if self._child and hung and not self._failure:
                    self._notices.append(Freeze(status.at, now()))
                    self._failure = "The game stopped responding, and was ended."
                    self._child[0].kill()
                return replace(status, fault="The game is not responding.")
            unread = orders.plan and obeyed.plan != orders.plan
            of_another_block = orders.plan and status.journal != orders.plan.journal
            if of_another_block or (unread and status.state not in ("playing", "paused")):
                return replace(status, state="loading")
            return status

    def notices(self) -> list[Notice | Freeze]:
        """The keys pressed, the game events and the freezes since the last call."""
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
            _, pipe = self._child = spawn("acquisition.game.loop", PYGAME_ENVIRONMENT)
            pipe.listen(self._receive)
            pipe.post(self._setup)
            pipe.offer(self._orders)

    def restart(self) -> bool:
        """Start a dead process anew, idle. False if it keeps dying without getting anywhere."""
        with self._lock:
            frames = self._report.status.frames
            if frames > self._frames_at_restart:
                self.try_again()
            if not self._restarts_left:
                return False
            self._restarts_left, self._frames_at_restart = self._restarts_left - 1, frames
            self.start()
            return True

    def try_again(self) -> None:
        """Allow further restarts."""
        self._restarts_left = _MAX_RESTARTS

    def order(self, orders: Orders) -> None:
        """Say all that is wanted from now on."""
        with self._lock:
            if orders != self._orders and self._orders.activity != "close":
                self._orders = orders
                if self._child:
                    self._child[1].offer(orders)

    def close(self) -> None:
        """Wait until the journal is closed and the process gone.

        If the disks refuse the last frames, raise `Unwritten`: the process keeps them, and this
        may be repeated.
        """
        if not self._child:
            return
        process, pipe = self._child
        self.order(Orders("close"))
        began = now()
        while not pipe.ended.wait(0.1):
            status, obeyed = self._report
            if now() - max(began, status.at) > CLOSE_SECONDS:
                break
            if obeyed.activity == "close" and status.unwritten and now() - began > _RETRY_SECONDS:
                raise Unwritten(status.fault, "Keep the application open until then.")
        with self._lock:
            process.kill()
            process.join()
        pipe.ended.wait()

    def _receive(self, message: object) -> None:
        match message:
            case Report():
                self._report, self._silence = message, 0.0
            case Notice() | Freeze():
                self._notices.append(message)
            case Failure():
                self._failure = str(message)

    def _cause_of_death(self) -> str:
        assert self._child
        self._child[0].join(0.1)  # its pipe closes a moment before its exit code is known
        code = self._child[0].exitcode
        how = "" if code is None else f" (signal {-code})" if code < 0 else f" (exit code {code})"
        return f"The game's process ended unexpectedly{how}."
