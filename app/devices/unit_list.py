"""The units that a scan found."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from acquisition.devices.choices import Unit
from app.jobs import Background
from app.widgets import button, column, label, row, set_role, tooltip


class UnitList(QWidget):
    """A heading, a Scan button and a list with one tick, whose unit stays when out of reach."""

    changed = Signal()
    """The operator ticked or unticked a unit."""

    def __init__(self, title: str, empty: str, *controls: QWidget) -> None:
        super().__init__()
        self.unit: Unit | None = None
        self._units: list[Unit] = []
        self._empty = empty
        self._scanner = Background(self)
        self._search: Callable[[], list[Unit]] = list
        self.scan_button = button("Scan", lambda: self.scan(self._search))
        self.scan_button.setAccessibleName(f"Scan: {title}")
        self.list = QListWidget()
        self.list.setAccessibleName(title)
        self.list.setMinimumHeight(56)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemChanged.connect(self._tick)
        self.list.itemPressed.connect(self._press)
        self.list.itemClicked.connect(self._click)
        self._pressed_as = Qt.CheckState.Unchecked
        self.note = label(role="muted", wrap=True)
        heading = row(label(title, "heading"), None, self.scan_button)
        self.setLayout(column(heading, *controls, self.list, self.note, spacing=6))

    def scan(self, search: Callable[[], list[Unit]]) -> None:
        """List what `search` finds. It runs off the window's thread."""
        self._search = search
        self._show([], "Scanning…")

        def found(units: list[Unit], note: str, role: str = "muted") -> None:
            if search is self._search:  # or else the operator has moved on
                self._show(units, note, role)

        self._scanner.run(
            lambda: search() if search is self._search else [],
            lambda units: found(units, "" if units else self._empty),
            lambda message: found([], message, "error"),
        )

    def _show(self, units: list[Unit], note: str, role: str = "muted") -> None:
        self._units = [self.unit, *units] if self.unit and self.unit not in units else units
        self.list.clear()
        for unit in self._units:
            item = QListWidgetItem(unit.label)
            item.setToolTip(tooltip(unit.label))
            item.setCheckState(self._state(unit))
            self.list.addItem(item)
        self.note.setText(note)
        self.note.setVisible(bool(note))
        set_role(self.note, role)

    def _state(self, unit: Unit) -> Qt.CheckState:
        return Qt.CheckState.Checked if unit == self.unit else Qt.CheckState.Unchecked

    def _press(self, item: QListWidgetItem) -> None:
        self._pressed_as = item.checkState()

    def _click(self, item: QListWidgetItem) -> None:
        """A click on a unit's name ticks it too: a highlighted row looks chosen."""
        if self._pressed_as == Qt.CheckState.Unchecked:
            item.setCheckState(Qt.CheckState.Checked)

    def _tick(self, item: QListWidgetItem) -> None:
        unit = self._units[self.list.row(item)]
        if item.checkState() == self._state(unit):
            return
        self.unit = None if unit == self.unit else unit
        for number, listed in enumerate(self._units):
            self.list.item(number).setCheckState(self._state(listed))
        self.changed.emit()
