"""Lets a joypad work the participant's pages."""

from PySide6.QtCore import QObject, QTimer, Signal

from acquisition.clock import now
from acquisition.game.buttons import DOWN, LEFT, RIGHT, UP, A
from acquisition.game.joypad_reader import JoypadReader
from acquisition.game.mapping import buttons_of

_FIRST_REPEAT, _REPEAT = 0.4, 0.08
"""Seconds until a held direction steps again."""


class JoypadSteering(QObject):
    """Reports presses of A and of the d-pad while it is switched on."""

    pressed = Signal(int, bool)
    """The button, and whether this is a repeat because it is held."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.reader = JoypadReader()
        self.destroyed.connect(self.reader.close)
        self._held, self._repeat_at = 0, 0.0
        self._timer = QTimer(self, interval=15)
        self._timer.timeout.connect(self._poll)

    def switch(self, on: bool) -> None:
        """Start or stop reading."""
        if on and not self._timer.isActive():
            self.reader.changes()
            self.reader.start()
            self._timer.start()
        elif not on:
            self._held = 0
            self._timer.stop()
            self.reader.close()

    def _poll(self) -> None:
        for state in self.reader.changes():
            before, self._held = self._held, buttons_of(state.active, state.mapping)
            self._repeat_at = now() + _FIRST_REPEAT
            self._report(self._held & ~before, held=False)
        if now() > self._repeat_at:
            self._repeat_at = now() + _REPEAT
            self._report(self._held & ~A, held=True)

    def _report(self, buttons: int, *, held: bool) -> None:
        for button in (UP, DOWN, LEFT, RIGHT, A):
            if buttons & button:
                self.pressed.emit(button, held)
