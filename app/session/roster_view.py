"""Who is enrolled, their visits, and how far the study has come."""

import time

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QTableWidget, QWidget

from acquisition.recording.roster import Roster, RosterRow
from analysis.formatting import date
from app.controls import named
from app.training.table import TextTable
from app.widgets import button, column, label, row


class RosterView(QWidget):
    """The orders stay hidden until they are asked for, since a participant may be looking."""

    picked = Signal(str)
    """A participant's ID."""

    def __init__(self) -> None:
        super().__init__()
        self._roster: Roster | None = None
        self.summary = label(role="muted", wrap=True)
        self.progress = named(QProgressBar(textVisible=False), "Progress to the target")
        self.progress.setFixedHeight(8)
        self.table = TextTable("Participants", widest=600)
        self.table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        for signal in (self.table.cellClicked, self.table.cellActivated):
            signal.connect(lambda at, _: self.picked.emit(self.table.cells[at][0]))
        self.orders = button("Show the orders", self._fill)
        self.orders.setCheckable(True)
        heading = row(label("Participants", "heading"), None, self.orders)
        self.setLayout(column(heading, self.summary, self.progress, self.table))
        for part in (self.progress, self.orders):
            part.hide()

    def display(self, roster: Roster) -> None:
        """Show the roster as it stands."""
        self._roster, target = roster, roster.target
        wanted = f" of {target}" * bool(target)
        self.summary.setText(f"{roster.complete}{wanted} complete, {roster.counted} enrolled.")
        self.progress.setVisible(bool(target))
        self.progress.setRange(0, target or 1)
        self.progress.setValue(min(roster.complete, target))
        self.orders.setVisible(any(person.order for person in roster.rows))
        self.orders.setChecked(False)
        self._fill()

    def _fill(self) -> None:
        assert self._roster
        headings = ("ID", "Done", "Next", "Order")[: 3 + self.orders.isChecked()]
        rows = [_cells(person, self._roster)[: len(headings)] for person in self._roster.rows]
        stretched = not self.orders.isChecked()  # stretching would cut orders short
        self.table.horizontalHeader().setStretchLastSection(stretched)
        self.table.show_cells(headings, rows)


def _cells(person: RosterRow, roster: Roster) -> tuple[str, ...]:
    if person.simulated != roster.simulated:
        following = "Simulated" if person.simulated else "Real"
    elif not person.counts:
        following = "Excluded"
    elif person.next_visit is None:
        following = "Complete"
    elif person.due_unix and person.due_unix > time.time():
        following = f"Visit {person.next_visit} from {date(person.due_unix)[:10]}"
    else:
        following = f"Visit {person.next_visit} is due"
    done = ", ".join(map(str, person.visits_done)) or "–"
    return person.participant, done, following, " → ".join(person.order)
