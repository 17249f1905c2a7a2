"""The frame of a tab that trains."""

from collections.abc import Callable

from PySide6.QtWidgets import QStackedWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.extra import can_train, how_to_install
from app.job_strip import JobStrip
from app.widgets import Banner, EmptyState, column, discard

type PageMaker = Callable[[StudyFolder, JobStrip, bool], QWidget]
"""Called with the study, the tab's control, and whether it is the demo."""

_NO_STUDY = "No study is open", "Create or open a study to train in it."
_STOPPED = "Stopped. Resume goes on from where a run stopped."
_RECORDING = (
    "A session is being recorded",
    "Training waits until it is saved, so that it cannot disturb the game. A run that was under "
    "way has been stopped, and can be resumed afterwards.",
)


class TrainingTab(QWidget):
    """Holds a page for the open study. During a recording it shows nothing of any participant."""

    needs_torch = True

    def __init__(self, make_page: PageMaker, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.page: QWidget | None = None
        self.control = JobStrip(stopped=_STOPPED)
        self.notice = EmptyState(*_NO_STUDY)
        self.install = Banner("warn")
        self._make_page = make_page
        self._study: StudyFolder | None = None
        self._demo = self._recording = False
        self._pages = QStackedWidget()
        self._pages.addWidget(self.notice)
        self._strip = QWidget()
        self._strip.setLayout(column(self.control))
        self.control.setContentsMargins(0, 0, 0, 8)  # without it, the spacing makes up the margin
        layout = column(self.install, self._pages, self._strip)
        layout.setStretch(1, 1)
        layout.setContentsMargins(12, 10, 12, 4)
        self.setLayout(layout)
        missing = f"Training networks needs PyTorch, which is not installed. {how_to_install()}"
        self.install.say(missing if self.needs_torch and not can_train() else "")

    @property
    def busy(self) -> bool:
        """Whether it is training."""
        return self.control.busy

    def set_study(self, study: StudyFolder | None, *, demo: bool) -> None:
        """Show this study."""
        self._study, self._demo = study, demo
        self.control.clear()
        self._rebuild()

    def set_recording(self, active: bool) -> None:
        """While `active`, show nothing and start nothing; a run under way is stopped."""
        if active != self._recording:
            self._recording = active
            if active:
                self.control.stop()
            self._rebuild()

    def _rebuild(self) -> None:
        for control in self.page.findChildren(JobStrip) if self.page else ():
            control.stop()
        discard(self._pages, self.page)
        self.page = None
        self.notice.say(*(_RECORDING if self._recording else _NO_STUDY))
        self._strip.setVisible(not self._recording)
        if self._study and not self._recording:
            self.page = self._make_page(self._study, self.control, self._demo)
            self._pages.addWidget(self.page)
            self._pages.setCurrentWidget(self.page)
