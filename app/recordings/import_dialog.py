"""What to import, what its streams are, and who wore each device."""

from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QHeaderView, QLineEdit, QListWidget, QWidget

from acquisition.devices.declared import unit_in, units_of
from acquisition.storage.study_folder import MAX_ID_LENGTH, SessionEntry, StudyFolder
from acquisition.streams import KINDS
from analysis.formatting import date
from analysis.import_choices import ImportChoices, StreamChoice, StreamTaken, Survey
from app.controls import named
from app.jobs import Job
from app.places import choose_files, choose_folder
from app.recordings.dialogs import FieldsDialog
from app.recordings.work import survey_sources
from app.training.table import TextTable
from app.widgets import button, label, literal, row

_SOURCES = (
    "A Toadstool dataset or a part of one; E4, EmbracePlus or EmotiBit files; XDF from "
    "LabRecorder; or a list of beat intervals. Any of them may be zipped."
)
_HEADINGS = ("Stream", "Device", "Declared", "Taken for", "Unit", "Worn by")
_KIND, _UNIT, _WEARER = 3, 4, 5
_MOST_ROWS = 100


class StreamTable(TextTable):
    """What each stream is taken for, to be changed; and who wore it, if that is in doubt."""

    def __init__(self) -> None:
        super().__init__("Streams", widest=230)
        self.setSelectionMode(TextTable.SelectionMode.NoSelection)
        self.verticalHeader().setDefaultSectionSize(QComboBox().sizeHint().height() + 8)
        self.streams: dict[str, StreamChoice | None] = {}
        self.wearers: dict[str, QLineEdit] = {}

    def show_survey(self, found: Survey) -> None:
        """Forget what was chosen before."""
        self.streams, self.wearers, taken = {}, {}, found.streams[:_MOST_ROWS]
        self.show_cells(_HEADINGS, [])
        self.show_cells(
            _HEADINGS, [(stream.title, stream.device, stream.shape) for stream in taken]
        )
        self.setColumnHidden(_WEARER, not found.wearers)
        for number, stream in enumerate(taken):
            kind = named(QComboBox(), f"What {stream.title} is")
            unit = named(QComboBox(), f"The unit of {stream.title}")
            for name, title in KINDS.items():
                kind.addItem(title or "Other, not analysed", name)
            self.setCellWidget(number, _KIND, kind)
            self.setCellWidget(number, _UNIT, unit)
            _show_choice(kind, unit, stream, None)
            for box in (kind, unit):
                box.activated.connect(partial(self._choose, taken, number, box is unit))
            if stream.device in found.wearers and stream.device not in self.wearers:
                wearer = QLineEdit(maxLength=MAX_ID_LENGTH, placeholderText="Their ID")
                self.wearers[stream.device] = named(wearer, f"Who wore {stream.device}")
                self.setCellWidget(number, _WEARER, wearer)
        for column, width in ((_KIND, 220), (_UNIT, 120), (_WEARER, 130)):
            self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
            self.setColumnWidth(column, width)

    def boxes(self, number: int) -> tuple[QComboBox, QComboBox]:
        """A row's kind and unit."""
        kind, unit = (self.cellWidget(number, column) for column in (_KIND, _UNIT))
        assert isinstance(kind, QComboBox) and isinstance(unit, QComboBox)
        return kind, unit

    def _choose(self, taken: list[StreamTaken], number: int, of_unit: bool, *_: object) -> None:
        kind, unit = self.boxes(number)
        choice = StreamChoice(kind=kind.currentData(), unit=unit.currentData() if of_unit else "")
        self.streams[taken[number].title] = choice
        for other, stream in enumerate(taken):
            if stream.title == taken[number].title:
                _show_choice(*self.boxes(other), stream, choice)


def _show_choice(
    kind: QComboBox, unit: QComboBox, stream: StreamTaken, choice: StreamChoice | None
) -> None:
    shown = choice or StreamChoice(kind=stream.kind)
    kind.setCurrentIndex(kind.findData(shown.kind))
    own = unit_in(stream.unit, shown.kind) or stream.unit
    unit.clear()
    for name in dict.fromkeys([own, *units_of(shown.kind)]):
        unit.addItem(name or "Not given", name)
    unit.setCurrentIndex(unit.findData(shown.unit or own))
    unit.setEnabled(unit.count() > 1)


class ImportDialog(FieldsDialog):
    """It looks into the sources in a worker, and then shows their streams."""

    def __init__(
        self,
        parent: QWidget,
        study: StudyFolder,
        sources: list[Path],
        selected: SessionEntry | None,
    ) -> None:
        super().__init__(parent, "Import recordings", "Import")
        self._study, self.looking = study, False
        self._job: Job | None = None
        self._list = named(QListWidget(), "What to import")
        self._list.setFixedHeight(64)
        self._list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.participant = _field(
            "Participant ID", "Optional: leave empty to let the import choose"
        )
        self.start = _field("Began at", "Optional: 2025-01-31 13:45:00")
        self.interval = _field("Name an interval", "Optional: its name")
        self.bounds = [named(QComboBox(), f"The marker that {x} it") for x in ("starts", "ends")]
        self.table, self._status = StreamTable(), label("", "small", wrap=True)
        self.attach = QCheckBox("Attach to a session (select one in the table first)")
        if selected:
            info = selected.info
            session = f"participant {info.participant}, {date(info.start_unix)}"
            self.attach.setText(literal(f"Attach to the session of {session}"))
        self.attach.setEnabled(selected is not None)
        self.attach.toggled.connect(self._update)
        self.start.textChanged.connect(self._update)
        for box in self.bounds:
            box.setFixedWidth(190)
        self._start_label = label("Began at")
        self._interval_row = [label("Name an interval"), self.interval, label("from the marker")]
        self._interval_row += [self.bounds[0], label("to"), self.bounds[1]]
        self.fill(
            label(_SOURCES, "muted", wrap=True),
            row(
                button("Choose files…", lambda: choose_files(self, "Import", self._take)),
                button("Choose a folder…", self._ask_for_folder),
                None,
            ),
            self._list,
            self._status,
            self.table,
            row(*self._interval_row),
            row(label("Participant ID"), self.participant, self._start_label, self.start),
            self.attach,
            label("Attach a wristband's own recording, or facial features of the video.", "small"),
        )
        self.finished.connect(self._stop_looking)
        self._take(sources)

    def choices(self) -> ImportChoices:
        """What the user has said of the streams."""
        wearers = {device: field.text().strip() for device, field in self.table.wearers.items()}
        choices = ImportChoices(streams=self.table.streams, wearers=wearers)
        if name := self.interval.text().strip():
            choices.intervals[name] = self.bounds[0].currentText(), self.bounds[1].currentText()
        if text := self.start.text().strip():
            choices.start_unix = datetime.fromisoformat(text).timestamp()
        return choices

    def _ask_for_folder(self) -> None:
        choose_folder(self, "Import", lambda folder: self._take([folder]))

    def _take(self, sources: list[Path]) -> None:
        self._stop_looking()
        self.sources = sources
        self._list.clear()
        self._list.addItems([str(source) for source in sources] or ["Nothing chosen yet"])
        self._list.setEnabled(bool(sources))
        self._show(Survey([], {}, [], {}))
        if sources:
            # The job outlives a dialog that is closed, until its process has tidied up.
            look = partial(survey_sources, sources, self._study)
            self._job = job = Job("Looking into the files", look, self.parentWidget() or self)
            job.succeeded.connect(self._show)
            job.failed.connect(self._fail)
            for ending in (job.succeeded, job.failed, job.cancelled):
                ending.connect(job.deleteLater)
            job.start()
            self.looking = True
            self._status.setText("Looking into the files…")
            self._update()
            self.go.setFocus()  # or Enter would open the chooser again

    def _stop_looking(self, *_: object) -> None:
        if self._job and self.looking:
            self._job.succeeded.disconnect(self._show)
            self._job.failed.disconnect(self._fail)
            self._job.cancel()
        self.looking = False

    def _fail(self, problem: str) -> None:
        self._show(Survey([], {}, [], {}))
        self._status.setText(problem)

    def _show(self, found: Survey) -> None:
        self.looking = False
        self.table.show_survey(found)
        for number, box in enumerate(self.bounds):
            box.clear()
            box.addItems(found.markers)
            box.setCurrentIndex(min(number, box.count() - 1))
        for widget in (self.table, self._start_label, self.start):
            widget.setVisible(bool(found.streams))
        for control in self._interval_row:
            control.setVisible(bool(found.markers))
        for field in (self.start, self.interval, *[self.participant] * bool(found.wearers)):
            field.clear()
        for wearer in self.table.wearers.values():
            wearer.textChanged.connect(self._update)
        told = ["The study remembers what you change here."] * bool(found.streams)
        if found.wearers:
            asked = "Different people may have worn these devices: give each one’s ID."
            told.insert(0, f"{asked} A device without one is left out.")
        if found.intervals:
            told.append(f"It names these intervals: {', '.join(found.intervals)}.")
        self._status.setText(" ".join(told))
        if found.streams:
            self.resize(1000, min(420 + 40 * len(found.streams), 660))
            middle = self.screen().availableGeometry().center()
            self.move(middle - self.rect().center())  # or its buttons may leave a small screen
        self._update()

    def _update(self, *_: object) -> None:
        """An XDF file may hold several people, so it is not imported unseen."""
        unseen = self.looking and any(path.suffix.lower() == ".xdf" for path in self.sources)
        self.participant.setDisabled(self.attach.isChecked() or bool(self.table.wearers))
        try:
            wearers = self.choices().wearers
            complete = not wearers or any(wearers.values())
        except (ValueError, OSError, OverflowError):  # a time that is not whole yet
            complete = False
        self.go.setEnabled(bool(self.sources) and complete and not unseen)


def _field(name: str, hint: str) -> QLineEdit:
    return named(QLineEdit(maxLength=MAX_ID_LENGTH, placeholderText=hint), name)
