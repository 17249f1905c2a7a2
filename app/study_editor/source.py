"""The study file as text: for its comments, and for mistakes that no form can show."""

import re

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontDatabase, QTextCursor
from PySide6.QtWidgets import QWidget

from app.controls import named
from app.study_editor.inputs import Paragraphs
from app.widgets import Banner, button, column, label, row
from protocol.errors import LabError
from protocol.study_file import default_text, parse_study

TITLE = "File text"


class FileText(QWidget):
    """Checks the text as it is typed."""

    edited = Signal()
    elsewhere_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._given = ""
        self.text = named(Paragraphs(0), "The text of study.toml")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        self.text.setFont(font)
        self.text.on_edit(self._check)
        self.mistake = Banner("fail")
        self.mistake.hide()
        summary = label("All of study.toml, with your changes and its comments.", "muted")
        actions = row(
            button("Start again from the defaults", self._reset),
            button("Open the file in another program", self.elsewhere_asked.emit),
            None,
        )
        heading = column(label(TITLE, "heading"), summary, spacing=2)
        self.setLayout(column(heading, self.mistake, self.text, actions, spacing=12))

    @property
    def touched(self) -> bool:
        """Whether the text differs from the one that was loaded."""
        return bool(self.text.read() != self._given)

    @property
    def wrong(self) -> bool:
        """Whether the text is no valid study."""
        return not self.mistake.isHidden()

    def load(self, text: str) -> None:
        """Show a text."""
        self._given = text
        self.text.load(text)

    def point_at_mistake(self) -> None:
        """Put the cursor in the text, on the faulty line if TOML names one."""
        self.text.setFocus()
        if line := re.search(r"\(at line (\d+), column", self.mistake.text.text()):
            block = self.text.document().findBlockByNumber(int(line[1]) - 1)
            cursor = QTextCursor(block)
            cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
            self.text.setTextCursor(cursor)

    def _check(self) -> None:
        try:
            parse_study(self.text.read())
        except LabError as error:
            self.mistake.say("\n".join(error.cause.splitlines()[:5]))
        else:
            self.mistake.say("")
        self.edited.emit()

    def _reset(self) -> None:
        self.text.selectAll()
        self.text.insertPlainText(default_text())  # which Ctrl+Z takes back
        self.text.moveCursor(QTextCursor.MoveOperation.Start)
        self.text.setFocus()
