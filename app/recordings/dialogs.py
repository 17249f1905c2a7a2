"""The small questions that the Recordings tab asks. None of them blocks."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QListWidget, QWidget

from acquisition.storage.study_folder import MAX_ID_LENGTH, SessionEntry
from analysis.annotations import MAX_TEXT_LENGTH
from analysis.words import date
from app.controls import named
from app.places import choose_files, choose_folder
from app.widgets import Item, button, column, label, literal, primary_button, row


class FieldsDialog(QDialog):
    """A heading, some fields, Cancel and one action, which Enter presses."""

    def __init__(self, parent: QWidget, heading: str, action: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Toadstool Lab")
        self.setMinimumWidth(560)
        self._heading = heading
        self.go = primary_button(action, self.accept)

    def fill(self, *items: Item) -> None:
        """Lay the fields out."""
        buttons = row(None, button("Cancel", self.reject), self.go)
        heading = label(self._heading, "heading", wrap=True)
        layout = column(heading, *items, None, buttons, spacing=10)
        layout.setContentsMargins(20, 16, 20, 16)
        self.setLayout(layout)
        self.go.setDefault(True)


def ask_text(
    parent: QWidget,
    heading: str,
    name: str,
    action: str,
    on_answer: Callable[[str], object],
    *,
    required: bool = False,
) -> None:
    """Ask for one line of text."""
    question = FieldsDialog(parent, heading, action)
    field = named(QLineEdit(maxLength=MAX_TEXT_LENGTH), name)
    question.fill(label(name), field)
    if required:
        question.go.setEnabled(False)
        field.textChanged.connect(lambda text: question.go.setEnabled(bool(text.strip())))
    question.accepted.connect(lambda: on_answer(field.text().strip()))
    field.setFocus()
    question.open()


class ImportDialog(FieldsDialog):
    """What to import, for whom, and whether to attach it to the selected session."""

    def __init__(self, parent: QWidget, sources: list[Path], selected: SessionEntry | None) -> None:
        super().__init__(parent, "Import recordings", "Import")
        self._list = named(QListWidget(), "What to import")
        self._list.setFixedHeight(84)
        self._list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.participant = named(
            QLineEdit(
                maxLength=MAX_ID_LENGTH,
                placeholderText="Optional: leave empty to let the import choose",
            ),
            "Participant ID",
        )
        self.attach = QCheckBox("Attach to a session (select one in the table first)")
        if selected:
            info = selected.info
            session = f"participant {info.participant}, {date(info.start_unix)}"
            self.attach.setText(literal(f"Attach to the session of {session}"))
        self.attach.setEnabled(selected is not None)
        self.attach.toggled.connect(self.participant.setDisabled)
        kinds = (
            "A Toadstool dataset, participant folder or session file; an E4 Connect export, "
            "zipped or not; EmbracePlus Avro files; or XDF from LabRecorder."
        )
        self.fill(
            label(kinds, "muted", wrap=True),
            row(
                button("Choose files…", lambda: choose_files(self, "Import", self._take)),
                button("Choose a folder…", self._ask_for_folder),
                None,
            ),
            self._list,
            row(label("Participant ID"), self.participant),
            self.attach,
            label("Attach what a wristband stored in its own memory during a session.", "small"),
        )
        self._take(sources)

    def _ask_for_folder(self) -> None:
        choose_folder(self, "Import", lambda folder: self._take([folder]))

    def _take(self, sources: list[Path]) -> None:
        self.sources = sources
        self._list.clear()
        self._list.addItems([str(source) for source in sources] or ["Nothing chosen yet"])
        self._list.setEnabled(bool(sources))
        self.go.setEnabled(bool(sources))
        if sources:
            self.go.setFocus()  # or Enter would open the chooser again
