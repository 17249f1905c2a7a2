"""Keys and names for controls."""

from collections.abc import Callable

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QWidget

from app.widgets import button


def named[T: QWidget](widget: T, name: str) -> T:
    """Give a widget the name that a screen reader says."""
    widget.setAccessibleName(name)
    return widget


def bind(widget: QWidget, key: str, action: Callable[[], object]) -> None:
    """Let a key do something while `widget` is on screen and enabled."""
    QShortcut(QKeySequence(key), widget).activated.connect(action)


def keyed(text: str, key: str, tip: str, action: Callable[[], object]) -> QPushButton:
    """A button that a key presses too."""
    made = named(button(text, action), tip)
    made.setToolTip(f"{tip} ({key})")
    bind(made, key, action)
    return made
