"""One control for each kind of value in a study file. What is typed is never rounded or cut."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
)

from protocol.typed_numbers import readings


class Input(Protocol):
    """What a form asks of a control's widget."""

    def load(self, value: Any) -> None:
        """Show a value; None for a key that is left out."""

    def read(self) -> Any:
        """The value shown, right or wrong."""

    def on_edit(self, action: Callable[[], object]) -> None:
        """Call `action` whenever the value changes."""


class Line(QLineEdit):
    """A short text."""

    def load(self, value: Any) -> None:
        self.setText("" if value is None else str(value))
        self.setCursorPosition(0)

    def read(self) -> Any:
        return self.text()

    def on_edit(self, action: Callable[[], object]) -> None:
        self.textChanged.connect(lambda _: action())


class Number(Line):
    """A number. Anything else is passed on as text, for the study's checks to name."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(140)

    def load(self, value: Any) -> None:
        whole = isinstance(value, float) and value.is_integer()
        unclear = isinstance(value, float) and len(readings(str(value))) > 1
        super().load(int(value) if whole else f"{value}0" if unclear else value)

    def read(self) -> Any:
        return _number(self.text())


class Numbers(Line):
    """A list of numbers, between spaces or commas."""

    def load(self, value: Any) -> None:
        super().load(", ".join(map(str, value or ())))

    def read(self) -> Any:
        return [_number(word) for word in self.text().replace(",", " ").split()]


def _number(text: str) -> int | float | str:
    match readings(text):
        case [number] if math.isfinite(number):
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
        case [_, _]:
            return text.replace(".", ",")  # the study's checks would take "1.000" for 1
    return text


class Paragraphs(QPlainTextEdit):
    """A text of several lines. Tab moves on to the next control."""

    def __init__(self, lines: int = 3) -> None:
        super().__init__()
        self.setTabChangesFocus(True)
        if lines:
            self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 24)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.InsertLineSeparator):
            self.insertPlainText("\n")  # Shift+Enter would insert U+2028
        else:
            super().keyPressEvent(event)

    def load(self, value: Any) -> None:
        self.setPlainText(value or "")

    def read(self) -> Any:
        return self.document().toRawText().replace("\u2029", "\n")  # keeps no-break spaces

    def on_edit(self, action: Callable[[], object]) -> None:
        self.textChanged.connect(action)


class Lines(Paragraphs):
    """A list, with one item on each line."""

    def load(self, value: Any) -> None:
        super().load("\n".join(value or ()))

    def read(self) -> Any:
        return [line.strip() for line in super().read().splitlines() if line.strip()]


class Words(Paragraphs):
    """A list of words, between spaces or commas."""

    def load(self, value: Any) -> None:
        super().load(", ".join(value or ()))

    def read(self) -> Any:
        return super().read().replace(",", " ").split()


class Tick(QCheckBox):
    """Yes or no."""

    def load(self, value: Any) -> None:
        self.setChecked(bool(value))

    def read(self) -> Any:
        return self.isChecked()

    def on_edit(self, action: Callable[[], object]) -> None:
        self.toggled.connect(lambda _: action())


class Pick(QComboBox):
    """One of a few values, each shown in words."""

    def __init__(self, words: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.offer(words or {})
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def offer(self, words: Mapping[str, str]) -> None:
        """Replace the values to pick from."""
        self.clear()
        for value, text in words.items():
            self.addItem(text, value)

    def load(self, value: Any) -> None:
        self.setCurrentIndex(self.findData(value or ""))

    def read(self) -> Any:
        return self.currentData()

    def on_edit(self, action: Callable[[], object]) -> None:
        self.currentIndexChanged.connect(lambda _: action())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page must not change the study


class Ticks(QListWidget):
    """Any of a few values, each shown in words. Space ticks the one that the cursor is on."""

    def __init__(self) -> None:
        super().__init__()
        self._words: Mapping[str, str] = {}
        self._offered: list[str] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 16)

    def offer(self, words: Mapping[str, str]) -> None:
        """Replace the values to tick, from the next `load` on."""
        self._words = words

    def load(self, value: Any) -> None:
        self.clear()
        self._offered = list(dict.fromkeys([*self._words, *(value or ())]))
        for key in self._offered:
            item, state = QListWidgetItem(self._words.get(key, key)), Qt.CheckState
            item.setCheckState(state.Checked if key in (value or ()) else state.Unchecked)
            self.addItem(item)

    def read(self) -> Any:
        ticked = Qt.CheckState.Checked
        return [key for at, key in enumerate(self._offered) if self.item(at).checkState() == ticked]

    def on_edit(self, action: Callable[[], object]) -> None:
        self.itemChanged.connect(lambda _: action())
