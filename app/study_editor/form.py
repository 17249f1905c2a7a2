"""A form for one table of the study file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractButton, QFormLayout, QWidget

from app.controls import named
from app.study_editor.inputs import Input, Line
from app.study_editor.mistakes import Mistake
from app.widgets import column, label, scrolling, set_role
from protocol.study_draft import Values


@dataclass(frozen=True)
class Field:
    """How one key is shown."""

    key: str
    title: str
    make: Callable[[], Input] = Line
    hint: str = ""
    applies: Callable[[Values], bool] = lambda values: True
    """Whether it means anything, given the table's other values."""


class Form(QWidget):
    """Writes each edit straight into the values that it shows.

    With `drops`, a key that an edit has made meaningless is left out of the file. Without, it is
    only hidden.
    """

    edited = Signal()

    def __init__(self, fields: Sequence[Field], *, drops: bool = False) -> None:
        super().__init__()
        self.fields = {field.key: field for field in fields}
        self.inputs: dict[str, Any] = {}
        self._notes = {field.key: label(wrap=True) for field in fields}
        self._drops = drops
        self._values: Values | None = None
        self._rows = QFormLayout(horizontalSpacing=16, verticalSpacing=10)
        self._rows.setContentsMargins(0, 0, 8, 0)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._rows.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        for field in fields:
            self._add(field)
        self._area = scrolling(column(self._rows, None))
        self.setLayout(column(self._area))
        self.mark([])

    def load(self, values: Values) -> None:
        """Show these values."""
        self._values = None
        for key, control in self.inputs.items():
            control.load(values.get(key))
        self._values = values
        self._show_what_applies(values)

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Put each mistake under its control, in place of the hint."""
        wrong = {each.place[0]: each.message for each in reversed(mistakes) if each.place}
        for at, (key, note) in enumerate(self._notes.items()):
            note.setText(wrong.get(key) or self.fields[key].hint)
            note.setVisible(bool(note.text()))
            set_role(note, "error" if key in wrong else "small")
            self.inputs[key].setAccessibleDescription(note.text())
            if key in wrong:
                self._rows.setRowVisible(at, True)

    def trail(self, mistake: Mistake) -> list[str]:
        """The titles that lead to a mistake."""
        return [field.title for key, field in self.fields.items() if mistake.place[:1] == (key,)]

    def point_at(self, mistake: Mistake) -> None:
        """Put the cursor on a mistake."""
        for key, control in self.inputs.items():
            if mistake.place[:1] == (key,):
                control.setFocus()
                self._area.ensureWidgetVisible(control.parentWidget())

    def _add(self, field: Field) -> None:
        control: Any = field.make()
        self.inputs[field.key] = named(control, field.title)
        control.on_edit(partial(self._take, field.key))
        title = label()
        title.setMinimumWidth(150)
        if isinstance(control, QAbstractButton):
            control.setText(field.title)
        else:
            title.setText(field.title)
            title.setContentsMargins(0, 6, 0, 0)
            title.setAlignment(Qt.AlignmentFlag.AlignTop)
        cell = QWidget()
        cell.setLayout(column(control, self._notes[field.key], spacing=3))
        self._rows.addRow(title, cell)

    def _take(self, key: str) -> None:
        if (values := self._values) is None:
            return
        applied = {each: field.applies(values) for each, field in self.fields.items()}
        values[key] = self.inputs[key].read()
        for each, field in self.fields.items():
            if self._drops and field.applies(values) != applied[each]:
                values[each] = None if applied[each] else self.inputs[each].read()
        self._show_what_applies(values)
        self.edited.emit()

    def _show_what_applies(self, values: Values) -> None:
        for at, field in enumerate(self.fields.values()):
            self._rows.setRowVisible(at, field.applies(values))
