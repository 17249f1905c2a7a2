"""Where the participant's screen and the game go."""

from enum import Enum

from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

from protocol.errors import LabError


class Arrangement(Enum):
    """How operator and participant share the computer, by its name and what it means."""

    TWO_DISPLAYS = (
        "Two displays",
        "You keep this one. Forms and the game fill the other.",
    )
    ONE_LAPTOP = (
        "One laptop",
        "You take turns. F8 brings your controls back; during play, F10 does.",
    )
    PREVIEW = (
        "All in this window",
        "Fill in the forms here, and watch the simulated player.",
    )

    def screen(self, window: QWidget) -> QScreen | None:
        """The participant's display, given the operator's window; None for the preview."""
        if self is Arrangement.PREVIEW:
            return None
        if self is Arrangement.ONE_LAPTOP:
            return window.screen()
        for screen in QGuiApplication.screens():
            if screen is not window.screen():
                return screen
        raise LabError("There is no second display.", "Connect one, or choose “One laptop”.")


def usual_arrangement(*, simulated: bool) -> Arrangement:
    """The arrangement that suits the displays connected now."""
    if len(QGuiApplication.screens()) > 1:
        return Arrangement.TWO_DISPLAYS
    return Arrangement.PREVIEW if simulated else Arrangement.ONE_LAPTOP
