"""The Recordings tab: the list of sessions, or one of them opened."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from app.job_strip import JobStrip
from app.jobs import Background, in_turn
from app.recordings.annotate import AnnotateView
from app.recordings.browser import Browser
from app.recordings.review import ReviewView
from app.recordings.work import WRITER, OpenedSession, open_session
from app.widgets import EmptyState, column, discard, show_message

_NO_STUDY = "No study is open", "Create or open a study, and its sessions are listed here."
_RECORDING = (
    "A session is being recorded",
    "Recordings stay hidden until it is saved, since the participant may see this screen. Heavy "
    "work waits too, so that it cannot disturb the game.",
)


class RecordingsTab(QWidget):
    """Without a study, or during a recording, it shows nothing of any participant."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.browser: Browser | None = None
        self.view: ReviewView | AnnotateView | None = None
        self.activity = JobStrip(thread=WRITER)
        self.notice = EmptyState(*_NO_STUDY)
        self._study: StudyFolder | None = None
        self._demo = self._recording = False
        self._opener = Background(self)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.notice)
        layout = column(self._pages, self.activity, spacing=10)
        layout.setContentsMargins(12, 10, 12, 12)
        self.setLayout(layout)

    @property
    def busy(self) -> bool:
        """Whether an import, export, report, verification or withdrawal is under way."""
        return self.activity.busy

    def set_study(self, study: StudyFolder | None, *, demo: bool) -> None:
        """Show this study. Work on another goes on to its end."""
        self._study, self._demo = study, demo
        self.activity.clear()
        self._rebuild()

    def set_recording(self, active: bool) -> None:
        """While `active`, show nothing and start nothing; a job under way is cancelled."""
        if active != self._recording:
            self._recording = active
            if active:
                self.activity.stop()
            self._rebuild()

    def _rebuild(self) -> None:
        self._close_view()
        discard(self._pages, self.browser)
        self.browser = None
        self.notice.say(*(_RECORDING if self._recording else _NO_STUDY))
        if self._study and not self._recording:
            self.browser = Browser(self._study, self.activity, demo=self._demo)
            self.browser.review_wanted.connect(self._review)
            self.browser.annotation_wanted.connect(self._annotate)
            self._pages.addWidget(self.browser)
            self._pages.setCurrentWidget(self.browser)

    def _review(self, entry: SessionEntry) -> None:
        asked_by = self.browser

        def show(opened: OpenedSession) -> None:
            if self.browser is asked_by:  # the view builds its rows in turns that come first
                in_turn(self, partial(reveal, ReviewView(opened)))

        def reveal(view: ReviewView) -> None:
            if self.browser is asked_by:
                self._open_view(view)
            else:
                view.deleteLater()

        if not self._opener.busy:
            failed = partial(show_message, self, "The session cannot be opened")
            self._opener.run(partial(open_session, entry), show, failed)

    def _annotate(self, entry: SessionEntry, rater: str, dimension: str) -> None:
        view = AnnotateView(entry.folder, rater, for_participant=False, dimension=dimension)
        self._open_view(view)

    def _open_view(self, view: ReviewView | AnnotateView) -> None:
        self._close_view()
        self.activity.set_shown(progress=True, outcome=False)
        self.view = view
        view.finished.connect(self._close_view)
        self._pages.addWidget(view)
        self._pages.setCurrentWidget(view)
        view.setFocus()

    def _close_view(self) -> None:
        view, self.view = self.view, None
        discard(self._pages, view)
        self.activity.set_shown(progress=not self._recording, outcome=not self._recording)
        if view is not None and self.browser:
            self._pages.setCurrentWidget(self.browser)
            self.browser.setFocus()
