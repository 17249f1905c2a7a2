"""The units that a scan found."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from acquisition.devices.choices import Unit
from app.jobs import Background
from app.widgets import button, column, label, row, set_role, tooltip


class UnitList(QWidget):
    """A heading, a Scan button and a list of ticks. Ticked units stay listed when out of reach."""

    changed = Signal()
    """The operator ticked or unticked a unit."""

    def __init__(self, title: str, empty: str, most: int, *controls: QWidget) -> None:
        """At `most` 1, a new tick replaces the old."""
        super().__init__()
        self.ticked: list[Unit] = []
        self._units: list[Unit] = []
        self._empty, self._most = empty, most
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
        self._column = column(heading, *controls, self.list, self.note, spacing=6)
        self.setLayout(self._column)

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
        self._units = [*(unit for unit in self.ticked if unit not in units), *units]
        self.list.clear()
        for unit in self._units:
            item = QListWidgetItem(unit.label)
            item.setToolTip(tooltip(unit.label))
            item.setCheckState(self._state(unit))
            self.list.addItem(item)
        self._say(note, role)

    def _say(self, note: str, role: str) -> None:
        self.note.setText(note)
        self.note.setVisible(bool(note))
        set_role(self.note, role)

    def _state(self, unit: Unit) -> Qt.CheckState:
        return Qt.CheckState.Checked if unit in self.ticked else Qt.CheckState.Unchecked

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
        if unit in self.ticked:
            self.ticked.remove(unit)
        elif self._most == 1:
            self.ticked = [unit]
        elif len(self.ticked) < self._most:
            self.ticked.append(unit)
        else:
            self._say(f"At most {self._most} can be recorded. Untick another first.", "error")
        for number, listed in enumerate(self._units):
            self.list.item(number).setCheckState(self._state(listed))
        self.changed.emit()
