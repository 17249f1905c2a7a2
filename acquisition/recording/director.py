"""The one place that says what the game's process is to do."""

import math

from acquisition.clock import now
from acquisition.game.buttons import mask
from acquisition.game.messages import Freeze, Notice, Orders, PlayPlan
from acquisition.recording.equipment import Equipment
from acquisition.recording.pauses import Pauses
from acquisition.recording.view import Alarm, Pause
from protocol.study import StudyDefinition

_LINGER = 2.0  # seconds for which the controls test stays up once every button has been tried


class GameDirector:
    """Works the game's orders out afresh from the session's state, and restarts a dead game."""

    def __init__(self, equipment: Equipment, pauses: Pauses, study: StudyDefinition) -> None:
        self._equipment, self._pauses, self._screen = equipment, pauses, study.screen
        self._buttons = mask(study.game.about.controls)
        self._test_until = -math.inf
        self._known_freeze = self._focus = 0.0

    @property
    def testing(self) -> bool:
        """Whether the controls test is up."""
        return now() < self._test_until

    def test_controls(self, on: bool) -> None:
        """Put the controls test up, or take it away."""
        self._test_until = math.inf if on else -math.inf

    def focus(self) -> None:
        """Have the game's window take the keyboard back."""
        self._focus = now()

    def follow(self, *, in_play: bool) -> list[Notice]:
        """Act on how the game stands, and return its keys and events since the last call."""
        game, notices = self._equipment.game, []
        for notice in game.notices():
            if isinstance(notice, Freeze):
                self._pauses.take_freeze(notice, in_play=in_play)
                self._known_freeze = notice.end
            else:
                notices.append(notice)
        status = game.status
        if status.state == "practice" and status.buttons_seen & self._buttons == self._buttons:
            self._test_until = min(self._test_until, now() + _LINGER)
        elif status.state == "dead":
            self.test_controls(False)
            if in_play:
                self._pauses.hold(Pause.AFTER_BREAK)
            if game.restart():
                message = f"The game stopped and was restarted. {status.fault}".strip()
                remedy = "Resume when the participant is ready: play goes on where it stopped."
                self._equipment.alarms.flash(Alarm("Game", message, remedy))
        return notices

    def direct(self, plan: PlayPlan | None) -> None:
        """Give the orders. There is no `plan` outside play."""
        equipment, pauses = self._equipment, self._pauses
        # The game waits for a joypad or the keyboard by itself, so that it goes on at the next key.
        paused = bool(pauses.held) or pauses.reason is Pause.FOR_CAMERA
        if plan is None:
            equipment.recorder.filming = False
        elif not paused:
            equipment.start_filming()
        orders = Orders(
            plan or ("practice" if self.testing else "idle"),
            paused=paused,
            hidden=bool(plan and pauses.held) and equipment.shares_screen,
            alarm=any(not alarm.expected for alarm in equipment.alarms.current.values()),
            known_freeze=self._known_freeze,
            focus=self._focus,
            screen=self._screen,
        )
        equipment.game.order(orders)
