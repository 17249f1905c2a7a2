"""Keeps a keyboard player's keys away from the operator's controls."""

import math

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from acquisition.clock import now

_AFTER_PLAY_SECONDS = 1.0
"""A player is still pressing keys when play ends, and they must answer no form."""
_GAME_KEYS = (
    *(Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right),
    *(Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter),
)
"""Those that would also work a control."""


class GameKeyGuard(QObject):
    """While someone plays by keyboard, a click leaves the keyboard with the game.

    Game keys that reach the operator's window or `screen` all the same are dropped, except in a
    line of text. In a pause, Tab shows that the operator is at the keys, and gives them back.
    """

    def __init__(self, parent: QWidget, screen: QWidget) -> None:
        super().__init__(parent)
        self._operator, self._screen = parent.window(), screen
        self._until = -math.inf
        self._paused = self._operator_has_keys = False

    def follow(self, *, playing: bool, paused: bool = False) -> None:
        """Say whether someone is playing by keyboard."""
        self._paused = paused
        self._operator_has_keys &= paused
        if playing:
            self._until = math.inf
            for window in (self._operator, self._screen):
                if handle := window.windowHandle():
                    handle.installEventFilter(self)
        else:
            self._until = min(self._until, now() + _AFTER_PLAY_SECONDS)

    def refuse_focus(self, refuse: bool) -> None:
        """Say whether a click in the operator's window is to leave the keyboard where it is."""
        flag = Qt.WindowType.WindowDoesNotAcceptFocus
        if (handle := self._operator.windowHandle()) and refuse != bool(handle.flags() & flag):
            handle.setFlag(flag, refuse)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or self._operator_has_keys or now() > self._until:
            return False
        if event.isAutoRepeat():  # it may have been held as play ended
            self._until = max(self._until, now() + 0.2)
        self._operator_has_keys = self._paused and event.key() == Qt.Key.Key_Tab
        return event.key() in _GAME_KEYS and not isinstance(QApplication.focusWidget(), QLineEdit)
