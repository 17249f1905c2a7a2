"""A list of phases or questions, beside the form for the one that is picked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from app.controls import keyed, named
from app.study_editor.form import Field, Form
from app.study_editor.mistakes import Mistake
from app.widgets import EmptyState, button, column, row
from protocol.study_draft import Values

_LIST_STYLE = """
QListView { border-radius: 6px; padding: 4px; background: palette(base); }
QListView::item { padding: 6px 4px; }
"""


@dataclass(frozen=True)
class Listing:
    """How a list of tables is shown."""

    noun: str
    fields: Sequence[Field]
    describe: Callable[[Values], str]
    add: Callable[[list[Values], int], int]
    """Inserts a new entry as near to this position as it may stand, and says where."""


def plain_list(name: str) -> QListWidget:
    """A list with roomy rows that cuts long texts short."""
    made = named(QListWidget(), name)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setStyleSheet(_LIST_STYLE)
    return made


class Entries(QWidget):
    """Edits, adds, removes and reorders the entries of the list that it shows."""

    edited = Signal()

    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self._listing, noun = listing, listing.noun
        self._entries: list[Values] = []
        self._mistakes: Sequence[Mistake] = ()
        self.list = plain_list(f"{noun.title()}s")
        self.list.currentRowChanged.connect(self._show_entry)
        add = keyed("Add", "Ctrl+N", f"Add a {noun}", self._add)
        self._remove = named(button("Remove", self._remove_entry, "danger"), f"Remove this {noun}")
        self._up = keyed("Up", "Alt+Up", f"Move this {noun} up", partial(self._move, -1))
        self._down = keyed("Down", "Alt+Down", f"Move this {noun} down", partial(self._move, 1))
        self.form = Form(listing.fields, drops=True)
        self.form.edited.connect(self._note_edit)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.form)
        self._pages.addWidget(EmptyState(f"No {noun}s", f"Press Add to write the first {noun}."))
        buttons = row(add, self._up, self._down, self._remove, spacing=6)
        layout = row(column(self.list, buttons), self._pages, spacing=16)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def load(self, entries: list[Values]) -> None:
        """Show these entries."""
        self._entries = entries
        self._fill(0)

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Show the picked entry's mistakes in its form."""
        self._mistakes = mistakes
        picked = [each for each in mistakes if each.place[:1] == (self.list.currentRow(),)]
        self.form.mark([replace(each, place=each.place[1:]) for each in picked])

    def trail(self, mistake: Mistake) -> list[str]:
        """The titles that lead to a mistake."""
        if not mistake.place:
            return []
        entry = f"{self._listing.noun.title()} {int(mistake.place[0]) + 1}"
        return [entry, *self.form.trail(replace(mistake, place=mistake.place[1:]))]

    def point_at(self, mistake: Mistake) -> None:
        """Put the cursor on a mistake."""
        self.list.setFocus()
        if mistake.place:
            self.list.setCurrentRow(int(mistake.place[0]))
            self.form.point_at(replace(mistake, place=mistake.place[1:]))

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
            self.form.load(self._entries[at])
            self.mark(self._mistakes)
        for each, usable in ((self._remove, picked), (self._up, at > 0), (self._down, at < last)):
            each.setEnabled(usable)

    def _note_edit(self) -> None:
        self.list.currentItem().setText(self._text(self.list.currentRow()))
        self.edited.emit()

    def _add(self) -> None:
        self._fill(self._listing.add(self._entries, self.list.currentRow() + 1))
        first = next(iter(self.form.inputs.values()))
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
