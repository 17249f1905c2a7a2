"""One page of forms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.study_editor.entries import Entries
from app.study_editor.form import Form
from app.study_editor.mistakes import Mistake
from app.study_editor.pages import Topic
from app.widgets import column, label
from protocol.section import Place
from protocol.study_draft import Values


class Sheet(QWidget):
    """Shows a `Topic` of a draft. It is given the whole draft's values and mistakes."""

    edited = Signal()

    def __init__(self, page: Topic, values: Values) -> None:
        super().__init__()
        self.page = page
        self._parts: dict[Place, Form | Entries] = {}
        if page.fields:
            self._parts[page.table,] = form = Form(page.fields)
            if page.listing:
                form.setFixedHeight(form.fontMetrics().height() + 22)
        if page.listing:
            place = (page.table, page.listed) if page.listed else (page.table,)
            self._parts[place] = Entries(page.listing)
        for part in self._parts.values():
            part.edited.connect(self.edited)
        heading = column(label(page.title, "heading"), label(page.summary, "muted"), spacing=2)
        self.setLayout(column(heading, *self._parts.values(), spacing=12))
        self.load(values)

    @property
    def last_control(self) -> QWidget:
        """The last that Tab reaches."""
        *_, part = self._parts.values()
        *_, control = (part.form if isinstance(part, Entries) else part).inputs.values()
        last: QWidget = control
        return last

    def load(self, values: Values) -> None:
        """Show a draft."""
        for (table, *listed), part in self._parts.items():
            own = values[str(table)]
            part.load(own[listed[0]] if listed else own)

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Show each mistake where it is."""
        shares = [share for each in mistakes for share in self._shares(each)]
        for part in self._parts.values():
            part.mark([mistake for owner, mistake in shares if owner is part])

    def trail(self, mistake: Mistake) -> list[str]:
        """The titles that lead to one of this page's mistakes."""
        shares = self._shares(mistake)
        return [self.page.title, *(title for part, own in shares for title in part.trail(own))]

    def point_at(self, mistake: Mistake) -> None:
        """Put the cursor on one of this page's mistakes."""
        for part, own in self._shares(mistake):
            part.point_at(own)

    def _shares(self, mistake: Mistake) -> Iterator[tuple[Form | Entries, Mistake]]:
        for place, part in self._parts.items():
            if mistake.place[: len(place)] == place:
                yield part, replace(mistake, place=mistake.place[len(place) :])
