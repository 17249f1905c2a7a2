"""A study's sessions, and everything that the operator can do with them."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QHideEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.annotations import AROUSAL
from analysis.formatting import count
from app.controls import bind, named
from app.custody.tools import CustodyTools
from app.custody.work import withdraw_participant
from app.job_strip import JobStrip
from app.jobs import Background
from app.outcome import Outcome
from app.places import open_outside
from app.recordings import work
from app.recordings.details import SessionDetails
from app.recordings.dialogs import ask_exclusion, ask_note, ask_rater, ask_wearer
from app.recordings.export_dialog import ExportDialog
from app.recordings.import_dialog import ImportDialog
from app.recordings.quality_filler import QualityFiller
from app.recordings.table import SessionTable
from app.widgets import EmptyState, button, column, confirm, label, row
from protocol.study import StudyDefinition

_NO_SESSIONS = (
    "Record one in the Session tab, or drop files or a folder here to import them: a Toadstool "
    "dataset, E4, EmbracePlus or EmotiBit files, XDF, or beat intervals."
)


class Browser(QWidget):
    """Serves one study. Reviewing and annotating are left to whoever takes its signals."""

    review_wanted = Signal(SessionEntry)
    annotation_wanted = Signal(SessionEntry, str, str)
    """With the rater and the dimension."""

    def __init__(self, study: StudyFolder, activity: JobStrip, *, demo: bool) -> None:
        super().__init__()
        self._study, self._activity, self._demo = study, activity, demo
        self._lister, self._filler = Background(self), QualityFiller(self)
        self._dimension = AROUSAL
        self.table, self.details = SessionTable(), SessionDetails()
        self.empty = EmptyState("", "")
        self.importer = button("Import…", lambda: self._ask_import([]))
        self.reporter = button("Report", self._report)
        self.exporter = button("Export…", self._ask_export)
        self.custody = CustodyTools(study, activity)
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
        actions = self.importer, self.reporter, self.exporter, self.custody
        tools = row(*actions, self.summary, None, self.filter)
        self.setLayout(column(tools, self.custody.banners, self._pages, spacing=10))
        self.setAcceptDrops(True)
        self.setFocusProxy(self.table)

        details = self.details
        for trigger, action in (
            (self.table.activated, self.review_wanted.emit),
            (details.review.clicked, self.review_wanted.emit),
            (details.annotate.clicked, self._ask_rater),
            (details.include.clicked, self._include),
            (details.exclude.clicked, self._ask_exclusion),
            (details.note.clicked, self._ask_note),
            (details.wearer.clicked, self._ask_wearer),
            (details.allow_video.clicked, self._ask_video),
        ):
            trigger.connect(partial(self._with_session, action))
        details.withdraw_all.triggered.connect(lambda: self._ask_withdrawal(video_only=False))
        details.withdraw_video.triggered.connect(lambda: self._ask_withdrawal(video_only=True))
        details.verify.clicked.connect(self._verify)
        details.realigned.connect(self.refresh)
        details.folder.clicked.connect(self._open_folder)
        self.filter.textChanged.connect(self.table.set_filter)
        self.table.changed.connect(self._update)
        self._filler.rated.connect(self.table.show_quality)
        activity.started.connect(self._filler.stop)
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
        self._lister.run(self._study.definition, self._note_dimension, lambda _: None)

    def _note_dimension(self, definition: StudyDefinition) -> None:
        self._dimension = definition.annotation.dimension

    def _fill_qualities(self) -> None:
        listing = self.table.listing
        if self.isVisible() and not self._activity.busy:
            self._filler.fill(
                session for session in listing.sessions if session.folder not in listing.qualities
            )

    def _show(self, listing: work.Listing) -> None:
        if not listing.entries:
            self._show_nothing("No sessions yet", _NO_SESSIONS)
            return
        self.table.show_listing(listing)
        self._fill_qualities()
        self._pages.setCurrentIndex(1)
        if (focused := self.window().focusWidget()) is None or focused.isAncestorOf(self):
            self.table.setFocus()

    def _show_nothing(self, title: str, text: str) -> None:
        self.table.show_listing(work.Listing([], {}, {}, {}, {}))
        self.empty.title.setText(title)
        self.empty.text.setText(text)
        self._pages.setCurrentWidget(self.empty)

    def _update(self) -> None:
        listing, working = self.table.listing, self._activity.busy
        entries, listed = listing.entries, listing.sessions
        people = len({session.info.participant for session in listed})
        summary = f"{count(len(listed), 'session')} of {count(people, 'participant')}"
        if excluded := sum(not session.included for session in listed):
            summary += f", {excluded} excluded"
        troubles = Counter(problem.trouble for problem in listing.problems.values())
        summary += "".join(f", {number} {trouble}" for trouble, number in troubles.items())
        self.summary.setText(f"  {summary}" if entries else "")
        self.details.show_entry(self.table.selected(), listing, working=working)
        self.custody.display(listed, listing.problems.values())
        self.importer.setEnabled(not working)
        self._pages.setEnabled(not self._activity.changing)
        self.filter.setVisible(bool(entries))
        for action in (self.reporter, self.exporter):
            action.setEnabled(bool(listed) and not working)

    def _work_ended(self, outcome: Outcome | None) -> None:
        self._update()
        self.refresh()
        if outcome and outcome.made and outcome.made.suffix == ".html" and self.isVisible():
            open_outside(self, outcome.made)

    def _with_session(self, action: Callable[[SessionEntry], None], *_: object) -> None:
        if isinstance(selected := self.table.selected(), SessionEntry):
            action(selected)

    def _ask_rater(self, session: SessionEntry) -> None:
        begin = partial(self.annotation_wanted.emit, session)
        ask_rater(self, session.info.participant, self._dimension, begin)

    def _change(self, title: str, change: Callable[..., Outcome], *arguments: object) -> None:
        self._activity.start_change(title, partial(change, self._study, *arguments))

    def _include(self, session: SessionEntry) -> None:
        self._change("Including the session", work.include, session)

    def _ask_exclusion(self, session: SessionEntry) -> None:
        exclude = partial(self._change, "Excluding the session", work.exclude, session)
        ask_exclusion(self, session.info.participant, exclude)

    def _ask_note(self, session: SessionEntry) -> None:
        save = partial(self._change, "Saving the note", work.note, session)
        ask_note(self, session.info.participant, save)

    def _ask_wearer(self, session: SessionEntry) -> None:
        save = partial(self._change, "Saving the answer", work.wearer, session)
        ask_wearer(self, self.details.questions[session.folder], save)

    def _ask_video(self, session: SessionEntry) -> None:
        confirm(
            self,
            f"May the face video of participant {session.info.participant} be exported?",
            "Consent for this session was obtained elsewhere. Allow it only if that consent "
            "covers sharing the video.",
            "Allow export",
            partial(self._change, "Allowing the video", work.allow_video, session),
        )

    def _ask_withdrawal(self, *, video_only: bool) -> None:
        who = work.owner(self.table.selected())
        own = sum(work.owner(entry) == who for entry in self.table.listing.entries)
        what = "the face video of " if video_only else ""
        withdraw = partial(withdraw_participant, self._study, who, video_only)
        confirm(
            self,
            f"Withdraw {what}participant {who}?",
            f"This deletes {what}their {count(own, 'session')} for good, here and in the study's "
            "second copy, along with the study's reports. You then get a list of what was removed, "
            "what remains, and the exports and models that had included it.",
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
        dialog = ImportDialog(self, self._study, sources, session)

        def begin() -> None:
            attach = session.folder if session and dialog.attach.isChecked() else None
            who = None if attach else dialog.participant.text().strip() or None
            told = who, attach, dialog.choices()
            bring = partial(work.import_sources, dialog.sources, self._study, *told)
            self._activity.start("Importing", bring)

        dialog.accepted.connect(begin)
        dialog.open()

    def showEvent(self, event: QShowEvent) -> None:
        if not self.loading:
            self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._filler.stop()

    def event(self, event: QEvent) -> bool:
        # What a dialog asks for may delete a session, which Windows refuses while it is being read.
        if event.type() == QEvent.Type.WindowBlocked:
            self._filler.stop()
        elif event.type() == QEvent.Type.WindowUnblocked:
            self._fill_qualities()
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if urls and all(url.isLocalFile() for url in urls) and not self._activity.busy:
            event.setDropAction(Qt.DropAction.CopyAction)  # never a move: the source stays put
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self._ask_import([Path(url.toLocalFile()) for url in event.mimeData().urls()])
