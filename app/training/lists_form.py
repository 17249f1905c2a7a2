"""A form in which a number can have several values, for a sweep."""

import re
from typing import Any, cast

from pydantic import BaseModel
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from analysis.learning.sweeps.grid import check_size
from app.controls import named
from app.settings_form import SettingsForm
from app.widgets import tooltip
from protocol.errors import LabError


def read_numbers(text: str, title: str, *, whole: bool) -> list[float]:
    """Such as "0.25, 0.5", or for whole numbers "0-4, 10". "0,5" and "10,000" are refused."""
    if re.search(r"\d,\d", text) and "." not in text:
        raise LabError(
            f"{title}: “{text:.30}” could be one number or several.",
            "Put a space after a comma between values, and write numbers as 0.5 or 10000.",
        )
    numbers: list[float] = []
    for word in re.findall(r"[^\s,;]+", text):
        try:
            if whole and (span := re.fullmatch(r"(\d+)[-–](\d+)", word)):
                first, last = sorted(map(int, span.groups()))
                check_size(last - first + 1)
                numbers += range(first, last + 1)
            else:
                numbers.append(int(word) if whole else float(word))
        except ValueError:
            cause = f"{title}: “{word:.30}” is not a {'whole ' * whole}number."
            raise LabError(cause, "Correct it.") from None
    return numbers


class ListsForm(SettingsForm):
    """The fields `names` take one value each. Under them, the numbers `lists` take several."""

    def __init__(self, model: type[BaseModel], names: list[str], lists: list[str]) -> None:
        super().__init__(model, names)
        self.lists: dict[str, QLineEdit] = {}
        self.setStyleSheet("ListsForm > QLineEdit { padding: 3px 6px; }")  # as high as the rest
        for name in lists:
            schema = self._schemas[name]
            empty = schema.get("zero") or f"{schema['default']:g}"
            self.lists[name] = field = named(QLineEdit(placeholderText=empty), schema["title"])
            example = "1, 2, 3 or 1-3" if schema["type"] == "integer" else "0.1, 0.2"
            field.setToolTip(tooltip(f"{schema['description']} For several, write {example}."))
            field.setMaxLength(1000)
            field.textChanged.connect(self.changed)
            self.rows.addRow(schema["title"], field)

    def insert_after(self, before: QWidget, widget: QWidget, title: str = "") -> None:
        """Add a row under that of `before`, and next to it in the Tab key's order."""
        place = cast(tuple[int, object], self.rows.getWidgetPosition(before))[0] + 1
        if title:
            self.rows.insertRow(place, title, widget)
        else:
            self.rows.insertRow(place, widget)
        self.setTabOrder(before, widget)

    def word_zero(self, name: str, text: str) -> None:
        """Say what a single number's 0 stands for now; without `text`, what its field says."""
        field = self.fields[name]
        assert isinstance(field, QSpinBox)
        field.setSpecialValueText(text or self._schemas[name]["zero"])

    def axes(self) -> dict[str, list[Any]]:
        """The values for `grid`, without lists that are empty or disabled. It raises `LabError`."""
        axes = {name: [value] for name, value in self.values().items()}
        for name, field in self.lists.items():
            title, whole = self._schemas[name]["title"], self._schemas[name]["type"] == "integer"
            if field.isEnabled() and (numbers := read_numbers(field.text(), title, whole=whole)):
                axes[name] = numbers
        return axes
