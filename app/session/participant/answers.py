"""The controls with which a question is answered. None has an answer at first."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QButtonGroup,
    QCheckBox,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QSizePolicy,
    QWidget,
)

from app.session.participant.toadstools import draw_toadstool
from app.theme import colours
from app.widgets import column, literal, row
from protocol.errors import LabError
from protocol.forms import MAX_TEXT, PICTORIAL, PICTURES, Answer, Question

_CHOICE_CHARACTERS = 70
"""Choices with more characters than this between them go one below the other."""
_HANDLE = 12


class Choices(QWidget):
    """Buttons of which one or, with check boxes, any can be chosen."""

    edited = Signal()

    def __init__(self, buttons: Sequence[QAbstractButton]) -> None:
        super().__init__()
        self.buttons = list(buttons)
        self._group = QButtonGroup(self, exclusive=not isinstance(buttons[0], QCheckBox))
        for option in buttons:
            self._group.addButton(option)
        self._group.buttonToggled.connect(self.edited)
        self.lines: list[list[QWidget]] = [list(buttons)]
        """The buttons as they stand on the screen."""
        if isinstance(buttons[0], ScalePoint):
            self.setLayout(row(*buttons, spacing=0))
        elif sum(len(option.text()) + 5 for option in buttons) <= _CHOICE_CHARACTERS:
            self.setLayout(row(*buttons, None, spacing=28))
        else:
            self.setLayout(column(*buttons))
            self.lines = [[option] for option in buttons]

    @classmethod
    def worded(cls, choices: Sequence[str], *, several: bool = False) -> "Choices":
        """A button for each of these texts."""
        kind = QCheckBox if several else QRadioButton
        return cls([kind(literal(textwrap.fill(text, _CHOICE_CHARACTERS))) for text in choices])

    @property
    def codes(self) -> list[int]:
        """What is chosen, counted from 1."""
        return [code for code, option in enumerate(self.buttons, 1) if option.isChecked()]

    def clear(self) -> None:
        """Take the answer back."""
        exclusive = self._group.exclusive()
        self._group.setExclusive(False)
        for option in self.buttons:
            option.setChecked(False)
        self._group.setExclusive(exclusive)


class ScalePoint(QRadioButton):
    """One cell of a scale: a ring, with a toadstool above it if the scale has pictures."""

    def __init__(self, name: str, kind: str = "", level: float = 0) -> None:
        super().__init__()
        self._kind, self._level = kind, level
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(40, 130 if self._kind else 36)

    def hitButton(self, position: QPoint) -> bool:
        return self.rect().contains(position)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, ring = colours(self), QPointF(self.width() / 2, self.height() - 18)
        with QPainter(self) as painter:
            _begin(painter, self)
            painter.setPen(QPen(QColor(theme.accent if self.isChecked() else theme.unknown), 2))
            painter.drawEllipse(ring, 10, 10)
            if self.isChecked():
                painter.setPen(QPen(QColor(theme.accent), 13, c=Qt.PenCapStyle.RoundCap))
                painter.drawPoint(ring)
            if self._kind:
                size = min(self.width() - 4, 96)
                painter.translate(ring.x() - size / 2, 100 - size)
                painter.scale(size / 100, size / 100)
                painter.setPen(QPen(QColor(theme.text), 2.4, c=Qt.PenCapStyle.RoundCap))
                draw_toadstool(painter, self._kind, self._level)


class BlankSlider(QAbstractSlider):
    """A line without a handle until it is touched, so that no position is suggested."""

    edited = Signal()

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question, self.touched = question, False
        self.lines: list[list[QWidget]] = [[self]]
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setRange(0, round((question.maximum - question.minimum) / question.step))
        self.setPageStep(max(1, self.maximum() // 10))
        self.setValue(self.maximum() // 2)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(240, 34)
        self.actionTriggered.connect(lambda: self._touch())

    @property
    def number(self) -> float | None:
        """The answer."""
        number = round(self._question.minimum + self.value() * self._question.step, 9)
        return min(number, self._question.maximum) if self.touched else None

    def nudge(self, way: int, *, held: bool = False) -> None:
        """Move by a step, or faster while a key is held. The first move starts from the middle."""
        self.setValue(self.value() + way * (max(1, self.maximum() // 50) if held else 1))
        self._touch()

    def clear(self) -> None:
        """Take the answer back."""
        self.setValue(self.maximum() // 2)
        self._touch(touched=False)

    def _touch(self, *, touched: bool = True) -> None:
        self.touched = touched
        self.update()
        self.edited.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page must not answer

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _HANDLE) / (self.width() - 2 * _HANDLE)
        self.setValue(round(self._mirrored(share) * self.maximum()))
        self._touch()

    def _mirrored(self, share: float) -> float:
        return 1 - share if self.isRightToLeft() else share

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, y, right = colours(self), self.height() // 2, self.width() - _HANDLE
        with QPainter(self) as painter:
            _begin(painter, self)
            painter.setPen(QPen(QColor(theme.unknown), 3))
            painter.drawLine(_HANDLE, y, right, y)
            for x in (_HANDLE, right):
                painter.drawLine(x, y - 7, x, y + 7)
            if self.touched:
                share = self._mirrored(self.value() / self.maximum())
                painter.setPen(QPen(QColor(theme.accent), 20, c=Qt.PenCapStyle.RoundCap))
                painter.drawPoint(QPointF(_HANDLE + share * (right - _HANDLE), y))


def _begin(painter: QPainter, control: QWidget) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if control.property("pointed"):
        tint = QPen(QColor(colours(control).accent_tint))
        painter.setPen(tint)
        painter.setBrush(tint.color())
        painter.drawRoundedRect(QRectF(control.rect()), 6, 6)
        painter.setBrush(Qt.BrushStyle.NoBrush)


class TypedAnswer(QLineEdit):
    """A text or a number. A joypad can count a number up and down."""

    edited = Signal()

    def __init__(self, question: Question) -> None:
        super().__init__(maxLength=MAX_TEXT)
        self._question = question
        self.lines: list[list[QWidget]] = [[self]]
        self.textChanged.connect(self.edited)
        if question.kind == "number":
            self.setInputMethodHints(Qt.InputMethodHint.ImhFormattedNumbersOnly)
            self.setMaximumWidth(220)

    def nudge(self, way: int, *, held: bool = False) -> None:
        """Count by one. An empty field starts from 0, or from the limit nearest to it."""
        if self._question.kind == "number":
            (low, high), number = self._question.limits, 0.0
            with suppress(LabError, TypeError):
                number = float(self._question.read(self.text())) + way  # type: ignore[arg-type]
            self.setText(f"{max(low, min(round(number), high)):.10g}")


type AnswerControl = Choices | BlankSlider | TypedAnswer


class Eraser(QPushButton):
    """Takes back an optional answer. It can be pressed only while there is one."""

    def __init__(self, text: str, question: Question, control: AnswerControl) -> None:
        super().__init__(literal(text))
        self.setEnabled(False)
        self.setProperty("role", "quiet")
        self.setAccessibleDescription(question.text)
        self.clicked.connect(control.clear)
        self._entry = partial(entry_of, question, control)
        control.edited.connect(self._follow)

    def _follow(self) -> None:
        self.setEnabled(self._entry() not in (None, ""))


def control_for(question: Question, *, in_matrix: bool) -> AnswerControl:
    """The control that suits a question."""
    if in_matrix:
        return Choices([ScalePoint(choice) for choice in question.choices])
    if question.kind in PICTORIAL:
        levels = range(PICTURES)
        return Choices([ScalePoint(f"{at + 1}", question.kind, at / levels[-1]) for at in levels])
    if question.kind in ("number", "text"):
        return TypedAnswer(question)
    if question.kind == "slider":
        return BlankSlider(question)
    return Choices.worded(question.choices, several=question.kind == "multiple")


def entry_of(question: Question, control: AnswerControl) -> Answer:
    """What has been entered, as `Question.read` takes it."""
    if isinstance(control, TypedAnswer):
        return control.text()
    if isinstance(control, BlankSlider):
        return control.number
    if not (codes := control.codes):
        return None
    if question.kind == "multiple":
        return ";".join(map(str, codes))
    return question.choices[codes[0] - 1] if question.kind == "choice" else codes[0]
