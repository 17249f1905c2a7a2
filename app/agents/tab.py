"""The Agents tab: a form for a sweep, the runs so far, and the selected ones' results."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import words
from analysis.learning.agents.experiment import Experiment
from analysis.learning.agents.runs import AGENTS, train_agents
from app.agents.new_sweep import NewSweep
from app.agents.offers import Offer, list_offers
from app.agents.results_view import ResultsView
from app.jobs import Background
from app.training.control import RunControl
from app.training.page import form_beside_runs
from app.training.sweep_list import SweepList
from app.training.tab import TrainingTab
from app.widgets import EmptyState

_NO_RUN = (
    "No run is selected",
    "Press Train for an agent that learns a stage from the game's reward. Tick affect models to "
    "mix in their emotion, and give several values or seeds to compare them in a sweep.",
)


class AgentsPage(QWidget):
    """One study's agents."""

    def __init__(self, study: StudyFolder, control: RunControl, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self._background = Background(self)
        self.form = NewSweep(control)
        self.form.wanted.connect(self._train)
        columns, scheduler = words.RUN_COLUMNS, self.form.scheduler
        self.runs = SweepList(study, AGENTS, control, columns, words.run_row, scheduler)
        self.view, self.details = ResultsView(study), QStackedWidget()
        self.details.addWidget(EmptyState(*_NO_RUN))
        self.details.addWidget(self.view)
        self.runs.changed.connect(self._show_selected)
        self.runs.ticked.connect(self.view.follow)
        self.setLayout(form_beside_runs(self.form, self.runs, self.details))

    def showEvent(self, event: QShowEvent) -> None:
        listing = partial(list_offers, self._study)
        self._background.run(listing, self._offer, self.form.summary.setText)

    def _offer(self, offers: list[Offer]) -> None:
        self.form.offer(offers)
        self.view.watch.offer(offers)

    def _train(self, wanted: Experiment | Path) -> None:
        scheduler = self.form.scheduler.text().strip()
        self._control.start(partial(train_agents, self._study, wanted, scheduler=scheduler))

    def _show_selected(self) -> None:
        if selected := self.runs.selected():
            self.view.show_runs(selected)
        self.details.setCurrentIndex(bool(selected))


class AgentsTab(TrainingTab):
    """Its `page` is an `AgentsPage`."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(AgentsPage, parent)
