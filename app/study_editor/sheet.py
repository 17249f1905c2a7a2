"""One page of the editor."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.controls import keyed
from app.study_editor.fields import FieldRows, Scope
from app.study_editor.mistakes import Mistake
from app.study_editor.preview import PagePreview
from app.study_editor.topics import Topic
from app.widgets import column, label, row, scrolling, show_message
from protocol.study_draft import Draft

_PREVIEWED = (("phases",), ("forms",), ("consent", "title"), ("consent", "items"))


class Sheet(QWidget):
    """Shows a `Topic` of a draft. It is given the whole draft's mistakes."""

    def __init__(self, topic: Topic, draft: Draft) -> None:
        super().__init__()
        self._topic, self.part = topic, topic.build()
        self._sound = True
        self._outcome = label(wrap=True)
        heading = column(label(topic.title, "heading"), label(topic.summary, "muted"), spacing=2)
        self._preview = keyed("Preview", "Ctrl+P", "See it as the participant will", self._show)
        top = row(heading, None, self._preview)
        if not any(map(topic.holds, _PREVIEWED)):
            self._preview.hide()
        layout = column(top, self.part, spacing=12)
        if topic.outcome:
            layout.addWidget(label("As it stands", "strong"))
            layout.addWidget(scrolling(column(self._outcome, None)))
        self.setLayout(layout)
        self.load(draft)

    @property
    def last_control(self) -> QWidget:
        """The last that Tab reaches."""
        widget: QWidget | None = self
        last: QWidget = self
        while widget and self.isAncestorOf(widget):
            if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                last = widget
            widget = widget.nextInFocusChain()
        return last

    def load(self, draft: Draft) -> None:
        """Show a draft."""
        self._draft = draft
        self.part.load(Scope(draft.values, self._topic.table))

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Show each mistake where it is, or else what the study amounts to."""
        self.part.mark(mistakes)
        self._sound = not mistakes
        if describe := self._topic.outcome:
            paragraphs = ["It has a mistake."] if mistakes else describe(self._draft.study())
            self._outcome.setText("\n\n".join(paragraphs))

    def trail(self, mistake: Mistake) -> list[str]:
        """The titles that lead to one of this page's mistakes."""
        return [self._topic.title, *self.part.trail(mistake.place[len(self._topic.table) :])]

    def point_at(self, mistake: Mistake) -> None:
        """Put the cursor on one of this page's mistakes."""
        self.part.point_at(mistake.place[len(self._topic.table) :])

    def _show(self) -> None:
        if not self._sound:
            show_message(self, "The study has a mistake", "Correct it first: press Show me.")
            return
        place = self._topic.table if isinstance(self.part, FieldRows) else self.part.place
        PagePreview(self, self._draft.study(), place).open()
