"""The frame and the layout of a tab that trains."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QSplitter, QStackedWidget, QTabWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.figures.saving import FigureOrigin
from analysis.learning.extra import can_train, how_to_install
from analysis.learning.runs import SIMULATED, RunEntry, note_results
from app.job_strip import JobStrip
from app.jobs import Background, in_turn
from app.training.run_form import RunForm
from app.training.run_list import RunList
from app.widgets import Banner, EmptyState, Item, column, discard, row, set_role


class PageOrReason(QStackedWidget):
    """A page for a row of tabs, or the reason why it is empty."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__()
        page, self._empty = QWidget(), EmptyState("", "")
        layout.setContentsMargins(0, 8, 0, 0)
        page.setLayout(layout)
        self._empty.title.hide()
        self.addWidget(page)
        self.addWidget(self._empty)

    def say(self, text: str) -> None:
        """Show this reason, or the page if there is none."""
        self._empty.text.setText(text)
        self.setCurrentIndex(bool(text))


class RunsView(QWidget):
    """What a learner shows of the selected runs, under a line that sums them up."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__()
        self.study = study
        self.entries: Sequence[RunEntry] = ()
        self.headline = Banner("info")
        self.headline.hide()
        self.tabs = QTabWidget()
        self._background = Background(self)
        self._rows = column(self.headline, self.tabs, spacing=2)
        self.setLayout(self._rows)

    def show_runs(self, entries: Sequence[RunEntry]) -> None:
        """Show these as they are now, and keep them in `entries`. The newest is first."""
        raise NotImplementedError

    def follow(self) -> None:
        """Add what the running ones have done since the last call."""
        raise NotImplementedError

    def figure_origin(self) -> FigureOrigin:
        """See `ShowsRecordings`."""
        simulated = any(info.simulated for _, info in self.entries)
        return FigureOrigin(partial(note_results, entries=self.entries), simulated)

    def _add_page(self, title: str, *items: Item) -> PageOrReason:
        self.tabs.addTab(page := PageOrReason(column(*items)), title)
        return page

    def _say(self, text: str, *, failed: bool = False, doubtful: bool = False) -> None:
        simulated = any(info.simulated for _, info in self.entries)
        self.headline.say((f"{SIMULATED} " * simulated + text).strip())
        set_role(self.headline, "fail" if failed else "warn" if simulated or doubtful else "info")


class RunsPage(QWidget):
    """A form on the left; on the right, the runs over what the selected ones show."""

    def __init__(self, form: RunForm, view: RunsView, hint: str) -> None:
        """`hint` stands in the view's place while no run is selected."""
        super().__init__()
        self.form, self.view, self.runs = form, view, RunList(form)
        self.details = QStackedWidget()
        self.details.addWidget(EmptyState("No run is selected", hint))
        in_turn(self, self._add_view)  # each move to a new parent styles all its widgets again
        form.setFixedWidth(form.usual_width * form.fontMetrics().height() // 16)
        right = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        right.addWidget(self.runs)
        right.addWidget(self.details)
        right.setStretchFactor(1, 1)
        right.setSizes([170, 500])
        layout = row(form, right, spacing=14)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.runs.changed.connect(self._show_selected)
        self.runs.ticked.connect(view.follow)

    def _add_view(self) -> None:
        if self.details.indexOf(self.view) < 0:
            self.details.addWidget(self.view)

    def _show_selected(self) -> None:
        if selected := self.runs.selected():
            self._add_view()
            self.view.show_runs(selected)
        self.details.setCurrentIndex(bool(selected))


_NO_STUDY = "No study is open", "Create or open a study to train in it."
_RECORDING = (
    "A session is being recorded",
    "Training waits until it is saved, so that it cannot disturb the game. A run that was under "
    "way has been stopped, and can be resumed afterwards.",
)


class TrainingTab(QWidget):
    """Holds a page for the open study. During a recording it shows nothing of any participant."""

    needs_torch = True
    stopped = "Stopped. Resume goes on from where a run stopped."

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.page: RunsPage | None = None
        self.control = JobStrip(stopped=self.stopped)
        self.notice = EmptyState(*_NO_STUDY)
        self.install = Banner("warn")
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

    def make_page(self, study: StudyFolder, *, demo: bool) -> RunsPage:
        """The learner's own form and view."""
        raise NotImplementedError

    def _rebuild(self) -> None:
        for control in self.page.findChildren(JobStrip) if self.page else ():
            control.stop()
        discard(self._pages, self.page)
        self.page = None
        self.notice.say(*(_RECORDING if self._recording else _NO_STUDY))
        self._strip.setVisible(not self._recording)
        if self._study and not self._recording:
            self.page = self.make_page(self._study, demo=self._demo)
            self._pages.addWidget(self.page)
            self._pages.setCurrentWidget(self.page)
