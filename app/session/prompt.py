"""A question to the operator that sits in the page, so that keys, alarms and plots keep working."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from app.widgets import button, column, label, literal, row, set_role
from protocol.forms import MAX_TEXT


class Prompt(QFrame):
    """Asks one thing at a time, with a line for a reason or a note."""

    def __init__(self) -> None:
        super().__init__()
        self.question = label(role="strong", wrap=True)
        self.detail = label(wrap=True)
        self.entry = QLineEdit(maxLength=MAX_TEXT)
        self.entry.textChanged.connect(self._check)
        self.yes = button("", self._accept)
        self.no = button("Cancel", self._withdraw)
        self._required = False
        self._on_yes: Callable[[str], object] = str
        self.entry.returnPressed.connect(lambda: self.yes.click() if self._required else None)
        answers = row(self.entry, None, self.yes, self.no)
        answers.setStretch(0, 1000)
        layout = column(self.question, self.detail, answers, spacing=4)
        layout.setContentsMargins(12, 8, 12, 8)
        self.setLayout(layout)
        self.hide()

    def ask(
        self,
        question: str,
        detail: str,
        action: str,
        on_yes: Callable[[str], object],
        *,
        entry: str = "",
        required: bool = False,
    ) -> None:
        """`entry` names the line to type in, if any. Enter accepts only a `required` one."""
        self._on_yes, self._required = on_yes, required
        set_role(self, "warn" if detail else "info")
        set_role(self.yes, "danger" if detail else "primary")
        self.question.setText(question)
        self.detail.setText(detail)
        self.detail.setVisible(bool(detail))
        self.yes.setText(literal(action))
        self.entry.clear()
        self.entry.setPlaceholderText(entry)
        self.entry.setAccessibleName(entry)
        self.entry.setVisible(bool(entry))
        self._check()
        self.show()
        (self.entry if entry else self.no).setFocus()

    def _check(self) -> None:
        self.yes.setEnabled(not self._required or bool(self.entry.text().strip()))

    def _withdraw(self) -> None:
        if parent := self.parentWidget():
            parent.setFocus()  # or a second Enter would press whichever button comes next
        self.hide()

    def _accept(self) -> None:
        self._withdraw()
        self._on_yes(self.entry.text().strip())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._withdraw()
        else:
            super().keyPressEvent(event)
