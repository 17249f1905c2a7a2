"""Setting up a joypad by pressing each of its buttons in turn."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QDialog, QSizePolicy, QWidget

from acquisition.game.buttons import DOWN, LEFT, LIVE, NAMES, RIGHT, SELECT, START, UP, A, B
from acquisition.game.joypad_reader import JoypadReader, JoypadState
from acquisition.game.mapping import Mapping, MappingSteps, buttons_of, remember_mapping
from app.theme import colours
from app.widgets import button, column, label, primary_button, row, show_error

_BODY = QRectF(0, 0, 500, 200)
_SHAPES = {
    UP: QRectF(80, 34, 44, 44),
    DOWN: QRectF(80, 122, 44, 44),
    LEFT: QRectF(36, 78, 44, 44),
    RIGHT: QRectF(124, 78, 44, 44),
    SELECT: QRectF(186, 118, 68, 28),
    START: QRectF(262, 118, 68, 28),
    B: QRectF(346, 96, 58, 58),
    A: QRectF(416, 96, 58, 58),
}
_ARROW_ANGLES = {RIGHT: 0, DOWN: 90, LEFT: 180, UP: 270}


class PadPicture(QWidget):
    """A NES controller on which one button is asked for and others are held."""

    def __init__(self) -> None:
        super().__init__()
        self.wanted = self.held = 0
        self.setAccessibleName("Picture of the controller")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(520, 215)

    def light(self, wanted: int, held: int) -> None:
        """Mark these buttons."""
        if (wanted, held) != (self.wanted, self.held):
            self.wanted, self.held = wanted, held
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            scale = 0.98 * min(self.width() / _BODY.width(), self.height() / _BODY.height())
            painter.translate(QRectF(self.rect()).center() - _BODY.center() * scale)
            painter.scale(scale, scale)
            painter.setPen(QPen(QColor(theme.border), 2))
            painter.setBrush(QColor(theme.card))
            painter.drawRoundedRect(_BODY, 20, 20)
            for bit, shape in _SHAPES.items():
                marked = theme.good if bit & self.held else theme.accent
                lit = bit & (self.held | self.wanted)
                ink = QColor(theme.on_accent if lit else theme.text)
                radius = 6 if bit in _ARROW_ANGLES else shape.height() / 2
                painter.setPen(QPen(QColor(marked if lit else theme.border), 2))
                painter.setBrush(QColor(marked if lit else theme.hover))
                painter.drawRoundedRect(shape, radius, radius)
                painter.setPen(ink)
                if bit in _ARROW_ANGLES:
                    painter.save()
                    painter.translate(shape.center())
                    painter.rotate(_ARROW_ANGLES[bit])
                    painter.setBrush(ink)
                    painter.drawPolygon([QPointF(7, 0), QPointF(-5, 7), QPointF(-5, -7)])
                    painter.restore()
                else:
                    painter.drawText(shape, Qt.AlignmentFlag.AlignCenter, NAMES[bit])


class JoypadDialog(QDialog):
    """Shows what a joypad's buttons do now, and learns and remembers a new mapping."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Joypad")
        self._joypad = JoypadState()
        self._steps: MappingSteps | None = None
        self.heading = label("", "title", wrap=True)
        self.advice = label("", "muted", wrap=True)
        self.advice.setMinimumHeight(2 * self.advice.fontMetrics().lineSpacing())
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.picture = PadPicture()
        self.begin = button("Set up buttons", self._begin)
        self.skip = button("Skip this button", self._skip)
        self.save = primary_button("Save", self._save)
        self._leave = button("Close", self.reject)
        actions = row(self.begin, self.skip, None, self._leave, self.save)
        layout = column(self.heading, self.advice, self.picture, actions, spacing=12)
        layout.setContentsMargins(20, 20, 20, 20)
        self.setLayout(layout)

        self.reader = JoypadReader()
        self.reader.start()
        self.destroyed.connect(self.reader.close)
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._refresh)
        self._timer.start()
        self._refresh()

    def done(self, result: int) -> None:
        self._timer.stop()
        self.reader.close()
        super().done(result)

    def _begin(self) -> None:
        self._steps = MappingSteps(resting=self._joypad.active)
        self._refresh()

    def _skip(self) -> None:
        if self._steps:
            self._steps.skip()
        self._refresh()

    def _save(self) -> None:
        assert self._steps
        try:
            remember_mapping(self._joypad.model, self._steps.mapping)
        except OSError as error:
            show_error(self, error)
        else:
            self.accept()

    def _refresh(self) -> None:
        for state in self.reader.changes():
            if state.model != self._joypad.model:
                self._steps = None
            self._joypad = state
            if self._steps:
                self._steps.follow(state.active)
        steps = self._steps
        wanted = steps.wanted if steps else 0
        mapping: Mapping = steps.mapping if steps else self._joypad.mapping
        self.picture.light(wanted, buttons_of(self._joypad.active, mapping))
        heading, advice = self._words()
        self.heading.setText(heading)
        self.advice.setText(advice)
        self.begin.setText("Start again" if steps else "Set up buttons")
        self.begin.setEnabled(bool(self._joypad.model))
        self.skip.setVisible(bool(wanted & ~LIVE))
        self._leave.setText("Cancel" if steps else "Close")
        ready = bool(steps and not wanted)
        if ready != self.save.isEnabled():
            self.save.setEnabled(ready)
            (self.save if ready else self.begin).setFocus()

    def _words(self) -> tuple[str, str]:
        steps, name = self._steps, self._joypad.name
        if self.reader.fault:
            return "Joypads cannot be read", self.reader.fault
        if not self.reader.state:
            return "Looking for a joypad…", ""
        if not self._joypad.model:
            keys = "the arrow keys, X for A and Z for B"
            return "No joypad found", f"Plug one in by USB. The keyboard works too: {keys}."
        if not steps:
            return name, "Try button button. If the wrong one lights up, choose Set up buttons."
        if not steps.wanted:
            return "All buttons are set", f"Try them, then save. This computer remembers {name}."
        advice = f"Press it on {name}, then let go."
        if steps.refused:
            advice = f"That one is already {NAMES.get(steps.refused, 'taken')}. Press another."
        return f"Press {NAMES[steps.wanted]}", advice
