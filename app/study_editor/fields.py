"""The fields of one table of the study file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import getitem
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractButton, QFormLayout, QWidget

from app.controls import named
from app.study_editor.inputs import Input, Line
from app.study_editor.mistakes import Mistake
from app.widgets import column, label, scrolling, set_role
from protocol.section import Place, Section
from protocol.study_draft import Values


class Scope(NamedTuple):
    """A table of a draft, with the whole draft round it."""

    study: Values
    place: Place = ()

    @property
    def table(self) -> Values:
        """The table's values."""
        return reduce(getitem, self.place, self.study)  # type: ignore[arg-type]

    def inner(self, *place: int | str) -> "Scope":
        """A table within this one."""
        return Scope(self.study, self.place + place)

    @property
    def owner(self) -> Values:
        """The table that holds the list in which this one stands."""
        return Scope(self.study, self.place[:-2]).table


@dataclass(frozen=True)
class Field:
    """How one key is shown. A key such as "game.stages" is in a table within the table."""

    key: str
    title: str
    make: Callable[[], Input] = Line
    hint: str = ""
    applies: Callable[[Scope], bool] = lambda scope: True
    """Whether it means anything, given the other values."""
    options: Callable[[Scope], Mapping[str, str]] | None = None
    """What there is to choose from, if that depends on other values."""
    then: Callable[[Values], None] = lambda table: None
    """Brings the table's other values in line with an edit."""

    def holds(self, place: Place) -> bool:
        """Whether a place, counted from the table, is in this field."""
        parts = tuple(self.key.split("."))
        return place[: len(parts)] == parts


class FieldRows(QWidget):
    """Writes each edit straight into the values that it shows.

    With a `model`, the table has only the keys that say something: none that an edit has made
    meaningless, and no new one that states the model's default. Without, such keys are only hidden.
    """

    edited = Signal()

    def __init__(self, fields: Sequence[Field], model: type[Section] | None = None) -> None:
        super().__init__()
        self.fields = {field.key: field for field in fields}
        self.inputs: dict[str, Any] = {}
        self._notes = {field.key: label(wrap=True) for field in fields}
        self._sparse = model is not None
        self._defaults = {
            key: to_jsonable_python(field.default)
            for key, field in (model.model_fields if model else {}).items()
            if not field.is_required()
        }
        self._scope = Scope({})
        self._stated: set[str] = set()
        self._loading = False
        self._rows = QFormLayout(horizontalSpacing=16, verticalSpacing=10)
        self._rows.setContentsMargins(0, 0, 8, 0)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._rows.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        for field in fields:
            self._add(field)
        self._area = scrolling(column(self._rows, None))
        self.setLayout(column(self._area))
        self.mark([])

    def load(self, scope: Scope) -> None:
        """Show a table."""
        self._scope = scope
        self._stated = {key for key in self.fields if self._value(key) is not None}
        self._show(list(self.fields))

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Put each of this table's mistakes under its control, in place of the hint."""
        for at, (key, note) in enumerate(self._notes.items()):
            wrong = next((found.message for found in mistakes if self._is_in(key, found)), "")
            note.setText(wrong or self.fields[key].hint)
            note.setVisible(bool(note.text()))
            set_role(note, "error" if wrong else "small")
            self.inputs[key].setAccessibleDescription(note.text())
            if wrong:
                self._rows.setRowVisible(at, True)

    def trail(self, place: Place) -> list[str]:
        """The titles that lead to a place, counted from the table."""
        return [field.title for field in self.fields.values() if field.holds(place)]

    def point_at(self, place: Place) -> None:
        """Put the cursor on a place, counted from the table."""
        for key, control in self.inputs.items():
            if self.fields[key].holds(place):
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

    def _is_in(self, key: str, mistake: Mistake) -> bool:
        own, place = self._scope.place, mistake.place
        return place[: len(own)] == own and self.fields[key].holds(place[len(own) :])

    def _value(self, key: str) -> Any:
        within, _, name = key.rpartition(".")
        return (self._scope.table.get(within, {}) if within else self._scope.table).get(name)

    def _set(self, key: str, value: Any) -> None:
        within, _, name = key.rpartition(".")
        table = self._scope.table.setdefault(within, {}) if within else self._scope.table
        needless = key not in self._stated and value == self._defaults.get(key)
        left_empty = within and value in ("", [])
        table[name] = None if self._sparse and (needless or left_empty) else value

    def _take(self, key: str) -> None:
        if self._loading:
            return
        scope = self._scope
        applied = {other: field.applies(scope) for other, field in self.fields.items()}
        self._set(key, self.inputs[key].read())
        for other, field in self.fields.items():
            if self._sparse and field.applies(scope) != applied[other]:
                self._set(other, None if applied[other] else self.inputs[other].read())
        before = {other: self._value(other) for other in self.fields if other != key}
        self.fields[key].then(scope.table)
        changed = [other for other, value in before.items() if self._value(other) != value]
        offering = [k for k in before if self.fields[k].options and self.fields[k].applies(scope)]
        self._show(changed + offering)
        self.edited.emit()

    def _show(self, keys: Sequence[str]) -> None:
        self._loading = True
        for key in keys:
            if options := self.fields[key].options:
                self.inputs[key].offer(options(self._scope))
            value = self._value(key)
            self.inputs[key].load(self._defaults.get(key) if value is None else value)
        self._loading = False
        for at, field in enumerate(self.fields.values()):
            self._rows.setRowVisible(at, field.applies(self._scope))
