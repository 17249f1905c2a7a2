"""One page of the editor."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.study_editor.fields import Scope
from app.study_editor.mistakes import Mistake
from app.study_editor.topics import Topic
from app.widgets import column, label, scrolling
from protocol.study_draft import Draft


class Sheet(QWidget):
    """Shows a `Topic` of a draft. It is given the whole draft's mistakes."""

    def __init__(self, topic: Topic, draft: Draft) -> None:
        super().__init__()
        self._topic, self.part = topic, topic.build()
        self._outcome = label(wrap=True)
        heading = column(label(topic.title, "heading"), label(topic.summary, "muted"), spacing=2)
        layout = column(heading, self.part, spacing=12)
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
        if describe := self._topic.outcome:
            paragraphs = ["It has a mistake."] if mistakes else describe(self._draft.study())
            self._outcome.setText("\n\n".join(paragraphs))

    def trail(self, mistake: Mistake) -> list[str]:
        """The titles that lead to one of this page's mistakes."""
        return [self._topic.title, *self.part.trail(mistake.place[len(self._topic.table) :])]

    def point_at(self, mistake: Mistake) -> None:
        """Put the cursor on one of this page's mistakes."""
        self.part.point_at(mistake.place[len(self._topic.table) :])
