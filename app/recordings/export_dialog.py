"""Choosing an export's format, options and place. The fields are built from `ExportOptions`."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QRadioButton,
    QSpinBox,
    QWidget,
)

from analysis.export import FORMATS
from analysis.export.options import ExportOptions
from app.controls import named
from app.recordings.dialogs import Question, choose
from app.widgets import button, card, column, label, row, tooltip

_FORMATS = {
    "toadstool": ("Toadstool", "The dataset's folder: presses, sensor files, face video, forms."),
    "bids": ("BIDS", "A BIDS dataset of signals and events."),
    "table": ("Aligned table", "Signals, presses and events in one table, at one rate."),
    "frames": ("Frames", "Game and face pictures with their labels, for machine learning."),
}


class ExportDialog(Question):
    """In the demo, whose sessions are all simulated, it asks whether to include those."""

    def __init__(self, parent: QWidget, study_path: Path, *, demo: bool) -> None:
        super().__init__(parent, "Export the sessions that count", "Export")
        self._study_path, self._demo = study_path, demo
        self._place = Path.home() if demo else study_path.parent
        self.format = named(QComboBox(), "Format")
        for name in FORMATS:
            self.format.addItem(_FORMATS.get(name, (name,))[0], name)
        self._about = label("", "muted")
        self.out = named(QLineEdit(placeholderText="A new or empty folder"), "New folder")
        self._form = QFormLayout(verticalSpacing=8, horizontalSpacing=12)
        self._form.addRow("Format", self.format)
        self._form.addRow("", self._about)
        self.fields: dict[str, QWidget] = {}
        self._readers: dict[str, Callable[[], object]] = {}
        for name, schema in ExportOptions.model_json_schema()["properties"].items():
            if name.partition("_")[0] in FORMATS:
                self.fields[name], self._readers[name] = _field(schema)
                self.fields[name].setToolTip(tooltip(schema["description"]))
                self._form.addRow(
                    "" if schema["type"] == "boolean" else schema["title"], self.fields[name]
                )
        browse = button("Choose…", lambda: choose(self, "Export into", self._move, folder=True))
        self._form.addRow("New folder", row(self.out, browse))
        self._answers = QButtonGroup(self)
        self.fill(self._form, self._simulated_question())
        self.format.currentIndexChanged.connect(self._show_format)
        self.out.textChanged.connect(self._check)
        self._show_format()

    def _simulated_question(self) -> QWidget:
        self.simulated: QCheckBox | QRadioButton
        if not self._demo:
            self.simulated = QCheckBox("Include simulated sessions, marked as such")
            return self.simulated
        self.simulated, no = QRadioButton("Yes, marked as simulated"), QRadioButton("No")
        self._answers.addButton(self.simulated)
        self._answers.addButton(no)
        self._answers.buttonToggled.connect(self._check)
        question = label("Sessions recorded in the demo are simulated. Include them?", "strong")
        return card(column(question, row(self.simulated, no, None, spacing=20)), "info")

    def options(self) -> ExportOptions:
        """What has been chosen."""
        chosen = {name: read() for name, read in self._readers.items()}
        chosen |= {
            "format": self.format.currentData(),
            "include_simulated": self.simulated.isChecked(),
        }
        return ExportOptions.model_validate(chosen)

    def destination(self) -> Path:
        """The folder to make. A bare name lies beside the proposed one."""
        return self._place / os.path.expanduser(self.out.text().strip())  # noqa: PTH111 (never raises)

    def _show_format(self) -> None:
        chosen = self.format.currentData()
        self._about.setText(_FORMATS.get(chosen, ("",))[-1])
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name.startswith(f"{chosen}_"))
        if not self.out.isModified():
            self._move([self._place])
        self.adjustSize()

    def _move(self, places: list[Path]) -> None:
        (self._place,) = places
        stem = f"{self._study_path.name}-{self.format.currentData()}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        self.out.setText(
            str(next(self._place / n for n in names if not (self._place / n).exists()))
        )

    def _check(self) -> None:
        named = bool(self.out.text().strip())
        self.go.setEnabled(named and not (self._demo and self._answers.checkedButton() is None))


def _field(schema: dict[str, Any]) -> tuple[QWidget, Callable[[], object]]:
    """An editor for an option with this JSON schema, and what reads it."""
    title, default = schema["title"], schema["default"]
    if "enum" in schema:
        choices = named(QComboBox(), title)
        choices.addItems(schema["enum"])
        choices.setCurrentText(default)
        return choices, choices.currentText
    if schema["type"] == "boolean":
        box = QCheckBox(title)
        box.setChecked(default)
        return box, box.isChecked
    number = QSpinBox() if schema["type"] == "integer" else QDoubleSpinBox()
    number.setAccessibleName(title)
    number.setRange(schema["minimum"], schema["maximum"])
    number.setValue(default)
    if schema["minimum"] == 0:
        number.setSpecialValueText("As recorded")
    return number, number.value
