"""The participant's screen: one page at a time, and a discreet corner for the operator."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QWidget

from app.session.participant.joypad import JoypadSteering
from app.session.participant.page import Page
from app.theme import apply_background
from app.widgets import StatusDot, button, clear, column, row
from protocol.forms import right_to_left
from protocol.study import StudyDefinition


class ParticipantScreen(QWidget):
    """Holds nothing but the current page, so a signature is gone once its form is done."""

    operator_asked = Signal()
    close_asked = Signal()

    def __init__(self, study: StudyDefinition) -> None:
        super().__init__()
        self.setWindowTitle(study.study.title)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        if right_to_left(study.consent.information):
            self.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        apply_background(self, study.screen.background, dark=study.screen.dark)
        self.page: QWidget | None = None
        self.joypad = JoypadSteering(self)
        self.joypad.pressed.connect(self._steer)
        self.alarm = StatusDot("warn")
        self.alarm.hide()
        self.operator = button("Operator (F8)", self.operator_asked.emit, "quiet")
        self.operator.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._holder = column()
        layout = column(self._holder, row(None, self.alarm, self.operator), spacing=0)
        layout.setStretch(0, 1)
        layout.setContentsMargins(16, 28, 16, 8)
        self.setLayout(layout)

    def display(self, page: QWidget) -> None:
        """Replace the page."""
        clear(self._holder)
        self.page = page
        self._holder.addWidget(page)

    def _steer(self, button: int, held: bool) -> None:
        if isinstance(self.page, Page) and self.page.isVisible():
            self.page.steer(button, held=held)

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous():
            event.ignore()
            self.close_asked.emit()
