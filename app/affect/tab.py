"""The Affect tab: a form for a new run, the runs so far, and the selected one's results."""

from functools import partial

from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect import words
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.training import resume_affect, train_affect
from app.affect.comparing import ComparingView
from app.affect.new_run import NewRun
from app.affect.run_view import RunView
from app.job_strip import JobStrip
from app.training.page import RunsPage
from app.training.run_list import RunList
from app.training.tab import TrainingTab

_NO_RUN = (
    "Choose participants and a model, then press Train. Each result stands beside ZeroR, which "
    "only predicts the mean, with a verdict on whether the model learned anything."
)


class AffectPage(RunsPage):
    """One study's affect runs."""

    def __init__(self, study: StudyFolder, control: JobStrip, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self.form = NewRun(study, control, demo=demo)
        self.form.wanted.connect(self._train)
        self.runs = RunList(study, KIND, control, words.RUN_COLUMNS, words.run_row, resume_affect)
        self.view, self.comparing = RunView(study), ComparingView()
        self.runs.ticked.connect(self.view.follow)
        self.lay_out(self.form, self.runs, _NO_RUN, self.view, self.comparing)

    def _train(self, settings: AffectSettings) -> None:
        self._control.start("Training", partial(train_affect, self._study, settings))

    def show_selected(self) -> None:
        """One run, or several side by side."""
        selected = self.runs.selected()
        if len(selected) == 1:
            self.view.show_run(*selected[0])
        elif selected:
            self.comparing.show_runs(selected)
        self.details.setCurrentIndex(min(len(selected), 2))


class AffectTab(TrainingTab):
    """Its `page` is an `AffectPage`."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(AffectPage, parent)
