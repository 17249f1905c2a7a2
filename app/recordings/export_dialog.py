"""Choosing an export's format, options and place. The fields are built from `ExportOptions`."""

import itertools
import os
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from acquisition.storage.study_folder import StudyFolder
from analysis.export import TypedText, typed_texts
from analysis.export.formats import FORMATS
from analysis.export.options import ExportOptions
from analysis.text_files import unused_path
from app.controls import named
from app.jobs import Background
from app.places import choose_folder
from app.recordings.dialogs import FieldsDialog
from app.settings_form import SettingsForm
from app.widgets import button, card, column, label, row


class ExportDialog(FieldsDialog):
    """It starts on a format that holds one of `games`.

    In the demo, whose sessions are all simulated, it asks whether to include those.
    """

    def __init__(self, parent: QWidget, study_path: Path, games: set[str], *, demo: bool) -> None:
        super().__init__(parent, "Export the included sessions", "Export")
        self._study_path, self._demo = study_path, demo
        self._place = Path.home() if demo else study_path.parent
        self.format = named(QComboBox(), "Format")
        for name, export_format in FORMATS.items():
            self.format.addItem(export_format.title, name)
        fits = [known.only_game in (None, *games) for known in FORMATS.values()]
        self.format.setCurrentIndex(fits.index(True))
        self._about = label("", "muted")
        self.out = named(QLineEdit(placeholderText="A new or empty folder"), "New folder")
        own = [name for name in ExportOptions.model_fields if name.partition("_")[0] in FORMATS]
        self._form = SettingsForm(ExportOptions, [*own, "labels", "include_free_text"])
        self.fields, rows = self._form.fields, self._form.rows
        for rate in self._form.findChildren(QDoubleSpinBox):
            rate.setDecimals(2)
        rows.insertRow(0, "Format", self.format)
        rows.insertRow(1, "", self._about)
        browse = button("Choose…", lambda: choose_folder(self, "Export into", self._move))
        rows.insertRow(rows.rowCount() - 1, "New folder", row(self.out, browse))
        self._answers = QButtonGroup(self)
        self.texts = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Text to share")
        self.texts.setFixedHeight(130)
        self._background = Background(self)
        self._texts_wanted: ExportOptions | None = None
        self._texts_shown = False
        self.fill(self._form, self.texts, self._simulated_question())
        *settings, free_text = self.fields.values()
        order = [self.format, *settings, self.out, browse, free_text, self.texts]
        for before, after in itertools.pairwise(order):
            self.setTabOrder(before, after)
        self._form.changed.connect(self._read_texts)
        self.simulated.toggled.connect(self._read_texts)
        self.format.currentIndexChanged.connect(self._show_format)
        self.out.textChanged.connect(self._check)
        self._show_format()

    def _simulated_question(self) -> QWidget:
        self.simulated: QCheckBox | QRadioButton
        if not self._demo:
            self.simulated = QCheckBox("Include simulated sessions, marked as such")
            return self.simulated
        self.simulated, no = QRadioButton("Yes, marked as simulated"), QRadioButton("No")
        self._answers.addButton(self.simulated)
        self._answers.addButton(no)
        self._answers.buttonToggled.connect(self._check)
        question = label("Sessions recorded in the demo are simulated. Include them?", "strong")
        return card(column(question, row(self.simulated, no, None, spacing=20)), "info")

    def options(self) -> ExportOptions:
        """What has been chosen."""
        chosen = self._form.values() | {
            "format": self.format.currentData(),
            "include_simulated": self.simulated.isChecked(),
        }
        return ExportOptions.model_validate(chosen)

    def destination(self) -> Path:
        """The folder to make. A bare name lies beside the proposed one."""
        return self._place / os.path.expanduser(self.out.text().strip())  # noqa: PTH111 (never raises)

    def _show_format(self) -> None:
        chosen = self.format.currentData()
        self._about.setText(FORMATS[chosen].summary)
        for name, field in self.fields.items():
            self._form.rows.setRowVisible(field, name.partition("_")[0] in (chosen, "include"))
        self._form.rows.setRowVisible(self.fields["labels"], FORMATS[chosen].holds_measures)
        if not self.out.isModified():
            self._move(self._place)
        self._form.rows.activate()
        self._read_texts()

    def _read_texts(self) -> None:
        """Show the notes and free text that are asked for. Until then, nothing is exported."""
        chosen = self.options().model_dump(include={"format", "include_simulated"})
        asked = self.options().include_free_text
        if (wanted := ExportOptions(**chosen) if asked else None) != self._texts_wanted:
            self._texts_wanted, self._texts_shown = wanted, False
            self.texts.setPlainText("Reading the sessions…")
            if wanted:
                show, study = partial(self._show_texts, wanted), self._study_path
                self._background.run(lambda: typed_texts(StudyFolder(study), wanted), show, show)
        self.texts.setVisible(asked)
        self.adjustSize()
        self._check()

    def _show_texts(self, options: ExportOptions, found: list[TypedText] | str) -> None:
        """`found` is text if it says why nothing could be read."""
        if options != self._texts_wanted:
            return
        if isinstance(found, list):
            self._texts_shown = True
            lines = ["Read this before you share it:", *map(str, found)]
            found = "\n".join(lines) if found else "There are no notes and no free text."
        self.texts.setPlainText(found)
        self._check()

    def _move(self, place: Path) -> None:
        self._place = place
        stem = f"{self._study_path.name}-{self.format.currentData()}"
        self.out.setText(str(unused_path(self._place, stem)))

    def _check(self) -> None:
        unanswered = self._demo and self._answers.checkedButton() is None
        unread = self._texts_wanted and not self._texts_shown
        self.go.setEnabled(bool(self.out.text().strip()) and not (unanswered or unread))
