"""What the participant's pages share: a readable column, and moving through it by key or joypad."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QFrame, QLabel, QLineEdit, QWidget

from acquisition.game.buttons import DOWN, LEFT, RIGHT, UP, A
from app.session.participant.answers import BlankSlider, Eraser, ScalePoint, TypedAnswer
from app.widgets import (
    Item,
    StepButton,
    card,
    centred,
    column,
    label,
    restyle,
    row,
    scrolling,
    set_role,
)
from protocol.markup import as_html
from protocol.phases import Phase
from protocol.study import ParticipantText

FORM_WIDTH, TEXT_WIDTH = 1040, 720
_SHORT = 160
"""A message of fewer characters, in one paragraph, stands large in the middle of the screen."""
_KEYS: dict[int, int] = {
    Qt.Key.Key_Up: UP,
    Qt.Key.Key_Down: DOWN,
    Qt.Key.Key_Left: LEFT,
    Qt.Key.Key_Right: RIGHT,
    Qt.Key.Key_Space: A,
    Qt.Key.Key_Return: A,
    Qt.Key.Key_Enter: A,
}


def prose(text: str) -> QLabel:
    """A text with its headings, bold words and lists."""
    made = label(as_html(text), wrap=True)
    made.setTextFormat(Qt.TextFormat.RichText)
    if not text.strip():
        made.hide()
    return made


def message(text: str) -> QWidget:
    """A page with nothing but a text."""
    text = text.strip()
    if len(text) >= _SHORT or "\n" in text or "**" in text or text.startswith("# "):
        return scrolling(centred(column(None, prose(text), None), TEXT_WIDTH))
    shown = label(text, "display", wrap=True)
    shown.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return scrolling(centred(column(shown), FORM_WIDTH))


def asked(text: str, *answer: Item, beside: Sequence[QWidget] = ()) -> QFrame:
    """A question in a frame, above what answers it."""
    heading = row(label(text, "strong", wrap=True), *beside)
    heading.setStretch(0, 1)
    return card(column(heading, *answer, spacing=6), margin=10)


class Page(QWidget):
    """A column that scrolls, above a button that is always in view.

    `lines` are its controls as they stand on the screen. Up and down move between the lines, left
    and right along one, and A, Space or Enter chooses and goes on.
    """

    def __init__(
        self,
        text: ParticipantText,
        parts: Sequence[Item],
        lines: Sequence[Sequence[QWidget]] = (),
        width: int = FORM_WIDTH,
    ) -> None:
        super().__init__()
        self.next = StepButton(text.next, self.submit)
        self.complaint = label(role="error", wrap=True)
        self._text, self._lines = text, [*lines, [self.next]]
        self._pointed: QWidget | None = None
        self._marked: dict[QFrame, str] = {}
        """The parts that are marked as wrong, with their usual roles."""
        self._area = scrolling(centred(column(*parts, None, spacing=8), width))
        footer = row(self.complaint, self.next)
        footer.setStretch(0, 1)
        self.setLayout(column(self._area, centred(footer, width), spacing=8))
        for watched in (self._area, *(control for line in self._lines for control in line)):
            watched.installEventFilter(self)

    def showEvent(self, event: QShowEvent) -> None:
        (self._pointed or self._area).setFocus()

    def faults(self) -> dict[QFrame, str]:
        """The parts that keep the page from being handed in, each with its complaint."""
        return {}

    def hand_in(self) -> None:
        """Pass the answers on."""
        raise NotImplementedError

    def submit(self) -> None:
        """Hand the page in, or mark what is wrong with it and go to the first such part."""
        if not (faults := self.faults()):
            self.hand_in()
            return
        for part in faults:
            self._marked.setdefault(part, part.property("role"))
            set_role(part, "fail")
        self.unmark()
        first = next(iter(faults))
        self._enter(next(line for line in self._lines if first.isAncestorOf(line[0])))

    def unmark(self) -> None:
        """Take the mark off each part that has been put right."""
        faults = self.faults() if self._marked else {}
        for part in set(self._marked) - set(faults):
            set_role(part, self._marked.pop(part))
        self.complaint.setText(next((faults[part] for part in faults if part in self._marked), ""))

    def steer(self, button: int, *, held: bool = False) -> None:
        """Act on a joypad's button, or on the key that stands for it."""
        control = self._pointed
        lines = [line for line in self._lines if line[0].isEnabled()]
        at = next((at for at, line in enumerate(lines) if control in line), -1)
        if button in (UP, DOWN):
            self._go(lines, at, 1 if button == DOWN else -1)
        elif held and button == A:
            return
        elif control is None or at < 0:
            self._go(lines, -1, 1)
        elif button == A:
            self._choose(control, lines, at)
        else:
            way = 1 if (button == RIGHT) != self.isRightToLeft() else -1
            if isinstance(control, BlankSlider | TypedAnswer):
                control.nudge(way, held=held)
            elif 0 <= (place := lines[at].index(control) + way) < len(lines[at]):
                self._point(lines[at][place])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn and watched is not self._area:
            assert isinstance(watched, QWidget)
            self._highlight(watched)
        elif event.type() == QEvent.Type.KeyPress:
            assert isinstance(event, QKeyEvent)
            button = _KEYS.get(event.key())
            typing = isinstance(watched, QLineEdit) and (
                button in (LEFT, RIGHT) or event.key() == Qt.Key.Key_Space
            )
            if button and not typing:
                self.steer(button, held=event.isAutoRepeat())
                return True
        return False

    def _choose(self, control: QWidget, lines: list[Sequence[QWidget]], at: int) -> None:
        if isinstance(control, QAbstractButton):
            control.click()
        elif isinstance(control, BlankSlider):
            control.nudge(0)
        if control is not self.next and not isinstance(control, QCheckBox):
            group = control.parentWidget() if isinstance(control, QAbstractButton) else control
            later = (line for line in lines[at + 1 :] if line[0].isEnabled())
            asking = (line for line in later if not isinstance(line[0], Eraser))
            self._enter(next(line for line in asking if line[0].parentWidget() is not group))

    def _go(self, lines: list[Sequence[QWidget]], at: int, way: int) -> None:
        """Text that lies between two lines is scrolled through, never jumped over."""
        bar, view = self._area.verticalScrollBar(), self._area.viewport()
        line = lines[max(0, min(at + way, len(lines) - 1))]
        if line[0] is self.next or at + way < 0:
            far = bar.value() != (bar.maximum() if way > 0 else 0)
        else:
            y = line[0].mapTo(view, line[0].rect().center()).y()
            far = y > 1.4 * view.height() if way > 0 else y < -0.4 * view.height()
        if far:
            bar.setValue(bar.value() + way * view.height() // 4)
        elif at + way >= 0:
            self._enter(line)

    def _enter(self, line: Sequence[QWidget]) -> None:
        chosen = (c for c in line if isinstance(c, QAbstractButton) and c.isChecked())
        self._point(next(chosen, line[len(line) // 2 if isinstance(line[0], ScalePoint) else 0]))

    def _point(self, control: QWidget) -> None:
        self._highlight(control)
        control.setFocus()
        frame = control.parentWidget()
        while frame and not isinstance(frame, QFrame):
            frame = frame.parentWidget()
        if frame and control is not self.next:  # its question, or as much of it as fits
            self._area.ensureWidgetVisible(frame, 0, 20)
            self._area.ensureWidgetVisible(control, 0, 20)

    def _highlight(self, control: QWidget) -> None:
        if self._pointed:
            restyle(self._pointed, "pointed", False)
        self._pointed = control
        restyle(control, "pointed", True)


class ReadingPage(Page):
    """A text, and the button with which the participant says that they have read it."""

    read = Signal()

    def __init__(self, text: ParticipantText, phase: Phase) -> None:
        parts = [prose(phase.participant)]
        if phase.rules.controls_test:  # to which the button leads
            parts.insert(0, label(phase.title, "title", wrap=True))
            parts.append(label(text.controls_test, "strong", wrap=True))
        super().__init__(text, parts, width=TEXT_WIDTH)

    def hand_in(self) -> None:
        self.read.emit()
