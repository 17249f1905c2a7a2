"""A form for the choices, numbers and switches of a pydantic model."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QSpinBox, QWidget

from app.widgets import tooltip

type Editor = QComboBox | QCheckBox | QSpinBox | QDoubleSpinBox


@cache
def _field_schemas(model: type[BaseModel]) -> dict[str, Any]:
    return dict(model.model_json_schema()["properties"])


class SettingsForm(QWidget):
    """Each named field needs a title, a description, a default and, if a number, `ge` and `le`.

    In `json_schema_extra`, `titles` words a field's choices and `zero` words its lowest number.
    """

    changed = Signal()

    def __init__(self, model: type[BaseModel], names: list[str]) -> None:
        super().__init__()
        self.fields: dict[str, Editor] = {}
        self.rows = QFormLayout(verticalSpacing=6, horizontalSpacing=10)
        self.rows.setContentsMargins(0, 0, 0, 0)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.setLayout(self.rows)
        self._schemas = _field_schemas(model)
        for name in names:
            schema = self._schemas[name]
            self.fields[name] = field = self._editor(schema)
            field.setAccessibleName(schema["title"])
            field.setToolTip(tooltip(schema["description"]))
            self.set_value(name, schema["default"])
            if isinstance(field, QCheckBox):
                self.rows.addRow(field)
            else:
                self.rows.addRow(schema["title"], field)

    def values(self) -> dict[str, Any]:
        """What has been chosen."""
        return {name: _value(field) for name, field in self.fields.items()}

    def set_value(self, name: str, value: Any) -> None:
        """Choose for the user."""
        match field := self.fields[name]:
            case QComboBox():
                field.setCurrentIndex(field.findData(value))
            case QCheckBox():
                field.setChecked(value)
            case _:
                field.setValue(value)

    def _editor(self, schema: dict[str, Any]) -> Editor:
        if "enum" in schema:
            choices = QComboBox()
            for value, title in zip(
                schema["enum"], schema.get("titles", schema["enum"]), strict=True
            ):
                choices.addItem(str(title), value)
            choices.currentIndexChanged.connect(self.changed)
            return choices
        if schema["type"] == "boolean":
            box = QCheckBox(schema["title"])
            box.toggled.connect(self.changed)
            return box
        number = QSpinBox() if schema["type"] == "integer" else QDoubleSpinBox(decimals=5)
        number.setRange(schema["minimum"], schema["maximum"])
        number.setSpecialValueText(schema.get("zero", ""))
        number.valueChanged.connect(self.changed)
        return number


def _value(field: Editor) -> Any:
    if isinstance(field, QComboBox):
        return field.currentData()
    return field.isChecked() if isinstance(field, QCheckBox) else field.value()
