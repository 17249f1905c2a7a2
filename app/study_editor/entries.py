"""A list of tables, such as phases or questions, beside the fields of the one that is picked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QSizePolicy, QStackedWidget, QWidget

from app.controls import keyed, named
from app.study_editor.fields import Field, FieldRows, Scope
from app.study_editor.mistakes import Mistake
from app.widgets import EmptyState, button, column, row
from protocol.section import Place, Section
from protocol.study_draft import Values

_LIST_STYLE = """
QListView { border-radius: 6px; padding: 4px; background: palette(base); }
QListView::item { padding: 6px 4px; }
"""


@dataclass(frozen=True)
class EntryList:
    """How a list of tables is shown."""

    key: str
    noun: str
    model: type[Section]
    fields: Sequence[Field]
    describe: Callable[[Values], str]
    new: Callable[[list[Values], int], Values]
    """Makes an entry, given the others and the place of the picked one (-1 if there is none)."""
    room: Callable[[list[Values], int], int] = lambda entries, at: at
    """The nearest place to this one where a new entry may stand."""


def plain_list(name: str) -> QListWidget:
    """A list with roomy rows that cuts long texts short."""
    made = named(QListWidget(), name)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setStyleSheet(_LIST_STYLE)
    return made


class Entries(QWidget):
    """Edits, adds, removes and reorders the entries of the list that it shows."""

    edited = Signal()

    def __init__(self, listing: EntryList) -> None:
        super().__init__()
        self._listing, noun = listing, listing.noun
        self._scope = Scope({})
        self._mistakes: Sequence[Mistake] = ()
        self.list = plain_list(f"{noun.capitalize()}s")
        self.list.currentRowChanged.connect(self._show_entry)
        add = keyed("Add", "Ctrl+N", f"Add a {noun}", self._add)
        self._remove = named(button("Remove", self._remove_entry, "danger"), f"Remove this {noun}")
        self._up = keyed("Up", "Alt+Up", f"Move this {noun} up", partial(self._move, -1))
        self._down = keyed("Down", "Alt+Down", f"Move this {noun} down", partial(self._move, 1))
        self.rows = FieldRows(listing.fields, listing.model)
        self.rows.edited.connect(self._note_edit)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.rows)
        self._pages.addWidget(EmptyState(f"No {noun}s", f"Press Add to write the first {noun}."))
        buttons = row(add, self._up, self._down, self._remove, spacing=6)
        self.list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        layout = row(column(self.list, buttons), self._pages, spacing=16)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def place(self) -> Place:
        """Where the picked entry is in the draft."""
        return (*self._scope.place, self._listing.key, self.list.currentRow())

    def load(self, scope: Scope) -> None:
        """Show the list in this table, with the same entry picked if it is the same table."""
        picked = self.list.currentRow() if scope.place == self._scope.place else 0
        self._scope = scope
        self._fill(max(picked, 0))

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Show the picked entry's mistakes in its fields."""
        self._mistakes = mistakes
        self.rows.mark(mistakes)

    def trail(self, place: Place) -> list[str]:
        """The titles that lead to a place, counted from the table that holds the list."""
        if len(place) < 2:
            return []
        entry = f"{self._listing.noun.capitalize()} {int(place[1]) + 1}"
        return [entry, *self.rows.trail(place[2:])]

    def point_at(self, place: Place) -> None:
        """Put the cursor on a place, counted from the table that holds the list."""
        self.list.setFocus()
        if len(place) > 1:
            self.list.setCurrentRow(int(place[1]))
            self.rows.point_at(place[2:])

    @property
    def _entries(self) -> list[Values]:
        return self._scope.table.get(self._listing.key) or []

    def _fill(self, picked: int) -> None:
        self.list.clear()
        self.list.addItems([self._text(at) for at in range(len(self._entries))])
        self.list.setCurrentRow(min(picked, len(self._entries) - 1))
        self._show_entry()

    def _text(self, at: int) -> str:
        return f"{at + 1}.  {' '.join(self._listing.describe(self._entries[at]).split())[:200]}"

    def _show_entry(self) -> None:
        at, last = self.list.currentRow(), len(self._entries) - 1
        picked = 0 <= at <= last
        self._pages.setCurrentIndex(0 if picked else 1)
        if picked:
            self.rows.load(self._scope.inner(self._listing.key, at))
            self.mark(self._mistakes)
        self._remove.setEnabled(picked)
        self._up.setEnabled(at > 0)
        self._down.setEnabled(at < last)

    def _note_edit(self) -> None:
        self.list.currentItem().setText(self._text(self.list.currentRow()))
        self.edited.emit()

    def _add(self) -> None:
        listing, picked = self._listing, self.list.currentRow()
        entries = self._scope.table.setdefault(listing.key, [])
        entries.insert(at := listing.room(entries, picked + 1), listing.new(entries, picked))
        self._fill(at)
        first = next(iter(self.rows.inputs.values()))
        first.setFocus()
        first.selectAll()
        self.edited.emit()

    def _remove_entry(self) -> None:
        del self._entries[at := self.list.currentRow()]
        self._fill(at)
        self.list.setFocus()
        self.edited.emit()

    def _move(self, by: int) -> None:
        at, focused = self.list.currentRow(), self.focusWidget()
        if 0 <= at + by < len(self._entries) and at >= 0:
            self._entries.insert(at + by, self._entries.pop(at))
            self._fill(at + by)
            (focused if focused and focused.isEnabled() else self.list).setFocus()
            self.edited.emit()
