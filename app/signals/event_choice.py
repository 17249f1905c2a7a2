"""Choosing the events whose responses are shown, in place of those that the study names."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QWidget

from app.controls import named
from app.widgets import label, row
from protocol.responses import ResponseSettings

_OWN = "The study's events"
_LONGEST_NAME = 200
_SETTLING_MS = 600
"""So that stepping through a window's seconds starts one analysis."""


class EventChoice(QWidget):
    """It emits `changed` when the user has changed `changes`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.changes: dict[str, object] = {}
        """To the study's `ResponseSettings`."""
        self.events = named(QComboBox(editable=True), "Event")
        self.events.setInsertPolicy(QComboBox.InsertPolicy.InsertAtBottom)
        self.events.setMinimumWidth(190)
        self.events.setToolTip("Choose an event, or type a marker's label and press Enter")
        self.isolated = QCheckBox("Isolated only")
        self.isolated.setToolTip(
            "Only events whose window holds no other event and no earlier response"
        )
        self.before = named(QDoubleSpinBox(minimum=1, maximum=60, suffix=" s"), "Seconds before")
        self.after = named(QDoubleSpinBox(minimum=1, maximum=120, suffix=" s"), "Seconds after")
        self._settling = QTimer(self, singleShot=True, interval=_SETTLING_MS)
        self._settling.timeout.connect(self.changed)
        for name, box in (("before", self.before), ("after", self.after)):
            box.setDecimals(1)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda seconds, name=name: self._change(name, seconds))
        self.isolated.clicked.connect(lambda on: self._change("isolated", on))
        self.events.activated.connect(self._choose)
        window = label("from"), self.before, label("before to"), self.after, label("after")
        self.setLayout(row(self.events, *window, self.isolated))
        self.reset()

    def reset(self) -> None:
        """Go back to the study's own settings."""
        self.changes = {}
        self.events.clear()
        self.events.addItem(_OWN)

    def show_used(self, settings: ResponseSettings, events: dict[str, str]) -> None:
        """Show the settings of an analysis, and offer these events' titles by their names."""
        for name, title in events.items():
            if self.events.findData(name) < 0 and self.events.findText(title) < 0:
                self.events.addItem(title, name)
        if not self._settling.isActive():
            self.isolated.setChecked(settings.isolated)
            for box, seconds in ((self.before, settings.before), (self.after, settings.after)):
                box.blockSignals(True)
                box.setValue(seconds)
                box.blockSignals(False)

    def _choose(self, number: int) -> None:
        name = self.events.itemData(number) or self.events.itemText(number).strip()
        self._change("events", name[:_LONGEST_NAME] if number and name else None)

    def _change(self, name: str, value: object) -> None:
        self.changes[name] = value
        self._settling.start()
