"""The main loop of the game's process."""

import math
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from acquisition.clock import now
from acquisition.game.buttons import LIVE
from acquisition.game.controls import PlayerInput
from acquisition.game.messages import (
    FREEZE_SECONDS,
    KEYBOARD,
    LONG_FREEZE_SECONDS,
    Freeze,
    GameState,
    GameStatus,
    Notice,
    Orders,
    PlayPlan,
    Report,
    Setup,
)
from acquisition.game.pacing import PERIOD, Pacer, favour_this_process
from acquisition.game.play import Play
from acquisition.game.window import GameWindow
from acquisition.processes.pipe import ProcessPipe
from acquisition.storage.journal import Unwritten
from protocol.games.engine import engine_of

_REPORT_INTERVAL = 0.1
_RETRY_INTERVAL = 1.0
_FOCUS_SECONDS = 1.0  # which a window that has asked for the keyboard is given to get it
_RUN_UP = 4 * PERIOD  # before a countdown ends, the pacer takes over


def main(pipe: ProcessPipe) -> None:
    """Serve the application until it says to close, or is gone."""
    inbox: SimpleQueue[object] = SimpleQueue()
    pipe.listen(inbox.put)
    signal.signal(signal.SIGTERM, lambda *_: pipe.ended.set())
    while not pipe.ended.is_set():
        with suppress(Empty):
            setup = inbox.get(timeout=0.1)
            break
    else:
        return
    assert isinstance(setup, Setup)
    if setup.display is None:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    favour_this_process()
    GameLoop(setup, pipe, inbox).run()


class GameLoop:
    """Each turn reads the latest orders, then plays one frame or passes a frame's time."""

    def __init__(self, setup: Setup, pipe: ProcessPipe, inbox: SimpleQueue[object]) -> None:
        self._setup, self._pipe, self._inbox = setup, pipe, inbox
        self._script = setup.player if isinstance(setup.player, bytes) else None
        engine = engine_of(setup.rules)  # loaded now, so that play starts at once
        self._stand_in = engine.player() if setup.player == "simulated" else None
        self._controls = PlayerInput(pipe.post)
        self._window: GameWindow | None = None
        self._orders = Orders()
        self._status = GameStatus()
        self._state: GameState = "idle"
        self._report_due = 0.0
        self._play: Play | None = None
        self._loading: Iterator[None] = iter(())
        self._ending = False
        self._played: PlayPlan | None = None
        self._closer = ThreadPoolExecutor(1, "closing")
        self._closing: Future[None] | None = None
        self._unwritten, self._retry_due = "", 0.0
        self._pacer = Pacer()
        self._shown = math.inf
        self._long_freeze = 0.0
        self._countdown_end = 0.0
        self._focus_order: float | None = None
        self._keyboard_away, self._keyboard_due, self._reopen_due = False, 0.0, math.inf
        self._buttons = self._buttons_seen = 0

    def run(self) -> None:
        """Whatever ends the loop, the frames played so far are written."""
        try:
            while not self._pipe.ended.is_set():
                self._turn()
                if self._orders.activity == "close" and not self._play:
                    self._report()
                    break
        finally:
            if self._play:
                self._closer.submit(self._play.close).result()

    def _turn(self) -> None:
        before = self._orders, self._state
        while not self._inbox.empty():
            orders = self._inbox.get()
            assert isinstance(orders, Orders)
            self._orders = orders
        self._follow_plan()
        self._follow_keyboard()
        self._enter(self._next_state())
        self._arrange_window()
        if (self._orders, self._state) != before or now() >= self._report_due:
            self._report()
        if self._state == "playing":
            self._play_frame()
        else:
            self._stand_by()

    def _follow_plan(self) -> None:
        plan = self._orders.plan
        if (play := self._play) and not self._ending:
            if plan and plan[:2] == play.plan[:2]:
                play.plan = plan
            self._ending = plan != play.plan or (play.loaded and play.over)
        if play and self._ending and self._closed(play):
            self._status = play.describe(self._status)
            self._played = play.plan if play.loaded and play.over else None
            self._play, self._ending = None, False
        if plan and not self._play and plan != self._played:
            self._play = Play(self._setup.rules, plan, self._script)
            self._loading = self._play.load()
            self._status, self._focus_order = GameStatus(journal=plan.journal), None
            self._controls.load_mappings()

    def _follow_keyboard(self) -> None:
        orders, window, setup = self._orders, self._window, self._setup
        in_use = setup.player == "human" and self._controls.name == KEYBOARD
        if in_use and window and orders.focus != self._focus_order:
            window.take_keyboard()
            self._reopen_due = now() + _FOCUS_SECONDS / 2
        self._focus_order = orders.focus
        elsewhere = setup.display is not None and not (window and window.has_keyboard)
        self._keyboard_away = in_use and elsewhere
        if not self._keyboard_away:
            self._keyboard_due, self._reopen_due = 0, math.inf
        elif orders.paused or not (window and orders.plan):
            self._keyboard_due = now() + _FOCUS_SECONDS
        if window and now() > self._reopen_due:  # a new window gets what an old one is refused
            window.close()
            self._window, self._reopen_due = None, math.inf

    @property
    def _keyboard_lost(self) -> bool:
        return self._keyboard_away and now() > self._keyboard_due

    def _closed(self, play: Play) -> bool:
        """Close it on another thread, because moving a journal takes long; retry if that fails."""
        if self._closing is None:
            if now() > self._retry_due:
                self._closing, self._unwritten = self._closer.submit(play.close), ""
            return False
        if not self._closing.done():
            return False
        closing, self._closing = self._closing, None
        try:
            closing.result()
        except Unwritten as error:
            self._unwritten, self._retry_due = str(error), now() + _RETRY_INTERVAL
        return not self._unwritten

    def _next_state(self) -> GameState:
        orders, play = self._orders, self._play
        if orders.activity == "idle" or orders.activity == "practice":
            return orders.activity
        if not play or self._ending:
            return "loading" if play and orders.plan not in (None, play.plan) else "finished"
        if not play.loaded:
            return "loading"
        ordered = orders.paused or orders.known_freeze < self._long_freeze
        if not play.has_room() or ordered or self._controller_missing or self._keyboard_lost:
            return "paused"
        if self._keyboard_away:
            return "paused" if self._state == "paused" else "loading"
        counted = self._state == "countdown" and now() > self._countdown_end - _RUN_UP
        begun = counted or play.game.scorecard.frames
        return "playing" if begun or not play.plan.countdown else "countdown"

    @property
    def _controller_missing(self) -> bool:
        in_hand = self._controls.taken_over if self._stand_in else self._script is None
        return self._controls.missing and in_hand

    def _enter(self, state: GameState) -> None:
        if state == self._state:
            return
        start = self._countdown_end if self._state == "countdown" else 0
        self._state, self._buttons = state, 0
        if state == "practice":
            self._controls.load_mappings()
            self._buttons_seen = 0
        elif state == "countdown":
            assert self._play
            begun, seconds = now(), self._play.plan.countdown
            self._countdown_end = begun + seconds
            self._pipe.post(Notice(begun, "countdown", f"{seconds} s"))
        elif state == "playing":
            self._pacer, self._shown = Pacer(start), math.inf

    def _arrange_window(self) -> None:
        orders, (rules, text, display, _) = self._orders, self._setup
        asked = orders.activity not in ("idle", "close") and not orders.hidden
        if display is not None and (asked or self._state == "playing"):
            self._window = self._window or GameWindow(display, text, orders.screen, rules.about)
            self._window.alarm = orders.alarm
        elif self._window:
            self._window.close()
            self._window = None

    def _play_frame(self) -> None:
        play, window, stand_in = self._play, self._window, self._stand_in
        assert play
        simulated = stand_in.play(play.last.ram) if stand_in and play.last else 0
        self._pacer.wait_to_begin()
        action = self._controls.read(simulated) & LIVE
        if self._script is not None:
            action = self._script[play.game.scorecard.frames]
        step = play.step(action)
        if window:
            window.draw_game(step.screen)
        self._pacer.wait_to_show()
        if window:
            window.show()
        shown = now()
        skipped = self._pacer.shown(shown)
        if (wait := Freeze(self._shown, shown)).seconds > FREEZE_SECONDS:
            skipped = 0
            self._pipe.post(wait)
            if wait.seconds > LONG_FREEZE_SECONDS:
                self._long_freeze = shown
        play.store(shown, action, skipped)
        self._buttons, self._shown = action, shown
        for name, detail in step.events:
            self._pipe.post(Notice(shown, name, detail))
        self._controls.poll()

    def _stand_by(self) -> None:
        until = now() + PERIOD
        if self._state == "practice":
            self._buttons = self._controls.read(self._stand_in.practise() if self._stand_in else 0)
            self._buttons_seen |= self._buttons
        else:
            self._controls.poll()
            self._controls.forget_taps()
        if self._window:
            left = max(math.ceil(self._countdown_end - now()), 1) * (self._state == "countdown")
            self._window.show_still(
                self._state, self._status.picture, self._buttons, self._buttons_seen, left
            )
        if self._state == "loading" and self._play and not self._play.loaded:
            for _ in self._loading:
                if now() > until + 2 * PERIOD:
                    break
        else:
            time.sleep(max(0, until - now()))

    def _report(self) -> None:
        self._report_due = now() + _REPORT_INTERVAL - PERIOD / 2
        status = self._play.describe(self._status) if self._play else self._status
        self._status = replace(
            status,
            state=self._state,
            at=now(),
            controller=self._controls.name,
            controller_missing=self._controller_missing,
            keyboard_lost=self._keyboard_lost,
            countdown_end=self._countdown_end,
            screen=self._window.layout if self._window else status.screen,
            buttons=self._buttons,
            buttons_seen=self._buttons_seen,
            unwritten=bool(self._unwritten),
            fault=self._unwritten or (status.fault if self._play else ""),
        )
        self._pipe.offer(Report(self._status, self._orders))
