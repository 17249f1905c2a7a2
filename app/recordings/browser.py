"""A study's sessions, and everything that the operator can do with them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.words import count
from app.controls import bind, named
from app.job_strip import JobStrip
from app.jobs import Background
from app.outcome import Outcome
from app.places import open_outside
from app.recordings import work
from app.recordings.details import Details
from app.recordings.dialogs import ImportDialog, ask_text
from app.recordings.export_dialog import ExportDialog
from app.recordings.table import Entry, SessionTable
from app.widgets import EmptyState, button, column, confirm, label, row

_NO_SESSIONS = (
    "Record one in the Session tab, or drop files or a folder here to import them: a Toadstool "
    "dataset, an E4 Connect export, EmbracePlus Avro files or XDF."
)


class Browser(QWidget):
    """Serves one study. Reviewing and annotating are left to whoever takes its signals."""

    review_wanted = Signal(Path)
    annotation_wanted = Signal(Path, str)

    def __init__(self, study: StudyFolder, activity: JobStrip, *, demo: bool) -> None:
        super().__init__()
        self._study, self._activity, self._demo = study, activity, demo
        self._lister = Background(self)
        self.table, self.details = SessionTable(), Details()
        self.empty = EmptyState("", "")
        self.importer = button("Import…", lambda: self._ask_import([]))
        self.reporter = button("Report", self._report)
        self.exporter = button("Export…", self._ask_export)
        self.summary = label("", "muted")
        self.filter = named(
            QLineEdit(placeholderText="Filter (Ctrl+F)", clearButtonEnabled=True), "Filter"
        )
        self.filter.setFixedWidth(self.details.width())
        listing = QWidget()
        listing.setLayout(row(self.table, self.details, spacing=12))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty)
        self._pages.addWidget(listing)
        tools = row(self.importer, self.reporter, self.exporter, self.summary, None, self.filter)
        self.setLayout(column(tools, self._pages, spacing=10))
        self.setAcceptDrops(True)
        self.setFocusProxy(self.table)

        details = self.details
        for trigger, action in (
            (self.table.activated, self._review),
            (details.review.clicked, self._review),
            (details.annotate.clicked, self._ask_rater),
            (details.include.clicked, self._include),
            (details.allow_video.clicked, self._ask_video),
        ):
            trigger.connect(partial(self._with_session, action))
        details.withdraw_all.triggered.connect(lambda: self._ask_withdrawal(video_only=False))
        details.withdraw_video.triggered.connect(lambda: self._ask_withdrawal(video_only=True))
        details.verify.clicked.connect(self._verify)
        details.folder.clicked.connect(self._open_folder)
        self.filter.textChanged.connect(self.table.set_filter)
        self.table.changed.connect(self._update)
        activity.started.connect(self._update)
        activity.ended.connect(self._work_ended)
        bind(self, "Ctrl+F", self.filter.setFocus)
        bind(self, "F5", self.refresh)
        self._show_nothing("Reading the study…", "")
        self.refresh()

    @property
    def loading(self) -> bool:
        """Whether the list is being read."""
        return self._lister.busy

    def refresh(self) -> None:
        """Read the list again."""
        failed = partial(self._show_nothing, "The sessions cannot be listed")
        self._lister.run(partial(work.list_sessions, self._study), self._show, failed)

    def _show(self, entries: list[Entry]) -> None:
        if not entries:
            self._show_nothing("No sessions yet", _NO_SESSIONS)
            return
        self.table.show_entries(entries)
        self._pages.setCurrentIndex(1)
        if (focused := self.window().focusWidget()) is None or focused.isAncestorOf(self):
            self.table.setFocus()

    def _show_nothing(self, title: str, text: str) -> None:
        self.table.show_entries([])
        self.empty.title.setText(title)
        self.empty.text.setText(text)
        self._pages.setCurrentWidget(self.empty)

    def _update(self) -> None:
        entries, working = self.table.entries, self._activity.busy
        listed = [each for each in entries if isinstance(each, SessionEntry)]
        people = count(sum(each.included for each in listed), "participant")
        summary = f"{count(len(listed), 'session')}, {people}"
        if unreadable := len(entries) - len(listed):
            summary += f", {unreadable} unreadable"
        self.summary.setText(f"  {summary}" if entries else "")
        self.details.show_entry(self.table.selected(), entries, working=working)
        self.importer.setEnabled(not working)
        self._pages.setEnabled(not self._activity.changing)
        self.filter.setVisible(bool(entries))
        for each in (self.reporter, self.exporter):
            each.setEnabled(bool(listed) and not working)

    def _work_ended(self, outcome: Outcome) -> None:
        self._update()
        self.refresh()
        if outcome.made and outcome.made.suffix == ".html" and self.isVisible():
            open_outside(self, outcome.made)

    def _with_session(self, action: Callable[[SessionEntry], None], *_: object) -> None:
        if isinstance(selected := self.table.selected(), SessionEntry):
            action(selected)

    def _review(self, session: SessionEntry) -> None:
        self.review_wanted.emit(session.folder)

    def _ask_rater(self, session: SessionEntry) -> None:
        heading = f"Annotate the arousal of participant {session.info.participant}"
        begin = partial(self.annotation_wanted.emit, session.folder)
        ask_text(self, heading, "The rater's name or code", "Begin", begin, required=True)

    def _include(self, session: SessionEntry) -> None:
        self._activity.start_change(
            "Choosing the session", partial(work.include, self._study, session)
        )

    def _ask_video(self, session: SessionEntry) -> None:
        allow = partial(work.allow_video, self._study, session)
        confirm(
            self,
            f"May the face video of participant {session.info.participant} be exported?",
            "Consent for this session was obtained elsewhere. Allow it only if that consent "
            "covers sharing the video.",
            "Allow export",
            partial(self._activity.start_change, "Allowing the video", allow),
        )

    def _ask_withdrawal(self, *, video_only: bool) -> None:
        who = work.owner(self.table.selected())
        own = sum(work.owner(each) == who for each in self.table.entries)
        what = "the face video of " if video_only else ""
        withdraw = partial(work.withdraw_participant, self._study, who, video_only)
        confirm(
            self,
            f"Withdraw {what}participant {who}?",
            f"This deletes {what}their {count(own, 'session')} for good, here and in the study's "
            "second location, along with the study's reports. You then get a list of the exports "
            "and models that had included it.",
            "Delete the video" if video_only else "Delete everything",
            partial(self._activity.start_change, "Withdrawing", withdraw),
        )

    def _verify(self) -> None:
        if selected := self.table.selected():
            verify = partial(work.verify, selected.folder)
            self._activity.start("Verifying", verify)

    def _open_folder(self) -> None:
        if selected := self.table.selected():
            open_outside(self, selected.folder)

    def _report(self) -> None:
        self._activity.start("Writing the report", partial(work.report, self._study))

    def _ask_export(self) -> None:
        dialog = ExportDialog(self, self._study.path, self.table.games, demo=self._demo)

        def begin() -> None:
            export = partial(work.export, self._study, dialog.destination(), dialog.options())
            self._activity.start("Exporting", export)

        dialog.accepted.connect(begin)
        dialog.open()

    def _ask_import(self, sources: list[Path]) -> None:
        selected = self.table.selected()
        session = selected if isinstance(selected, SessionEntry) else None
        dialog = ImportDialog(self, sources, session)

        def begin() -> None:
            attach = session.folder if session and dialog.attach.isChecked() else None
            who = None if attach else dialog.participant.text().strip() or None
            bring = partial(work.import_sources, dialog.sources, self._study, who, attach)
            self._activity.start("Importing", bring)

        dialog.accepted.connect(begin)
        dialog.open()

    def showEvent(self, event: QShowEvent) -> None:
        if not self.loading:
            self.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if urls and all(url.isLocalFile() for url in urls) and not self._activity.busy:
            event.setDropAction(Qt.DropAction.CopyAction)  # never a move: the source stays put
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self._ask_import([Path(url.toLocalFile()) for url in event.mimeData().urls()])
