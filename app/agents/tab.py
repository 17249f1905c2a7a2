"""The Agents tab: a form for a sweep, the runs so far, and the selected ones' results."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import words
from analysis.learning.agents.experiment import Experiment
from analysis.learning.agents.runs import AGENTS, train_agents
from app.agents.new_sweep import NewSweep
from app.agents.results_view import AgentResultsView
from app.job_strip import JobStrip
from app.jobs import Background
from app.training.offers import Offer, list_offers
from app.training.page import RunsPage
from app.training.sweep_list import SweepList
from app.training.tab import TrainingTab

_NO_RUN = (
    "Press Train for an agent that learns a stage from the game's reward. Tick affect models to "
    "mix in their emotion, and give several values or seeds to compare them in a sweep."
)


class AgentsPage(RunsPage):
    """One study's agents."""

    def __init__(self, study: StudyFolder, control: JobStrip, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self._background = Background(self)
        self.form = NewSweep(control)
        self.form.wanted.connect(self._train)
        columns, scheduler = words.RUN_COLUMNS, self.form.scheduler
        self.runs = SweepList(study, AGENTS, control, columns, words.run_row, scheduler)
        self.view = AgentResultsView(study)
        self.runs.ticked.connect(self.view.follow)
        self.lay_out(self.form, self.runs, _NO_RUN, self.view)

    def showEvent(self, event: QShowEvent) -> None:
        listing = partial(list_offers, self._study)
        self._background.run(listing, self._offer, self.form.summary.setText)

    def _offer(self, offers: list[Offer]) -> None:
        self.form.offer(offers)
        self.view.watch.model.offer(offers)

    def _train(self, wanted: Experiment | Path) -> None:
        scheduler = self.form.scheduler.text().strip()
        self._control.start(
            "Training", partial(train_agents, self._study, wanted, scheduler=scheduler)
        )

    def show_selected(self) -> None:
        """The selected runs' results."""
        if selected := self.runs.selected():
            self.view.show_runs(selected)
        self.details.setCurrentIndex(bool(selected))


class AgentsTab(TrainingTab):
    """Its `page` is an `AgentsPage`."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(AgentsPage, parent)
