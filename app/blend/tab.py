"""The Go-Blend tab: a form for a search or a sweep, the runs so far, and what they found."""

from functools import partial

from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend import words
from analysis.learning.blend.runs import SEARCHES, search_study
from analysis.learning.blend.settings import BlendSettings
from app.blend.new_search import NewSearch
from app.blend.results_view import SearchResultsView
from app.job_strip import JobStrip
from app.training.page import RunsPage
from app.training.sweep_list import SweepList
from app.training.tab import TrainingTab

_NO_RUN = (
    "Press Search for a way through a stage. With a weight λ above 0, the search also tries to "
    "be as aroused as this study's players were, moment by moment."
)


class BlendPage(RunsPage):
    """One study's searches."""

    def __init__(self, study: StudyFolder, control: JobStrip, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self.form = NewSearch(study, control, demo=demo)
        self.form.wanted.connect(self._search)
        columns, scheduler = words.RUN_COLUMNS, self.form.scheduler
        self.runs = SweepList(study, SEARCHES, control, columns, words.run_row, scheduler)
        self.view = SearchResultsView()
        self.runs.ticked.connect(self.view.follow)
        self.lay_out(self.form, self.runs, _NO_RUN, self.view)

    def _search(self, wanted: list[BlendSettings]) -> None:
        name, scheduler = self.form.name.text().strip(), self.form.scheduler.text().strip()
        self._control.start(
            "Searching", partial(search_study, self._study, wanted, name=name, scheduler=scheduler)
        )

    def show_selected(self) -> None:
        """The selected runs' results."""
        if selected := self.runs.selected():
            self.view.show_runs(selected[::-1])
        self.details.setCurrentIndex(bool(selected))


class BlendTab(TrainingTab):
    """Its `page` is a `BlendPage`."""

    needs_torch = False

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(BlendPage, parent)
        self.control.stopped_text = (
            "Stopped. Resume starts a search over, and it goes the same way."
        )
