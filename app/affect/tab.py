"""The Affect tab, and its form for a new run."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.selection import obstacle
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.training import AFFECT
from analysis.learning.extra import can_train
from analysis.session import Session
from analysis.study import Study
from app.affect.results_view import AffectResultsView
from app.controls import named
from app.job_strip import JobStrip
from app.training.lists_form import ListsForm
from app.training.run_form import RunForm, TickList
from app.training.tab import RunsPage, TrainingTab
from app.widgets import button, label, row

_NO_RUN = (
    "Choose participants and a model, then press Train. Each result stands beside ZeroR, which "
    "only predicts the mean, and a ridge regression, with a verdict on what the model learned."
)


class AffectForm(RunForm):
    """With no one unticked, the run leaves out whoever lacks the data, instead of failing."""

    learner, usual_width = AFFECT, 384

    def __init__(self, study: StudyFolder, control: JobStrip, *, demo: bool) -> None:
        names = [name for name in AffectSettings.model_fields if name != "participants"]
        settings = ListsForm(AffectSettings, names, [])
        settings.set_value("include_simulated", demo)
        people = named(TickList(), "Participants")
        everyone = button("All", partial(self._tick_all, True), "quiet")
        no_one = button("None", partial(self._tick_all, False), "quiet")
        heading = row(label("Participants", "heading"), None, everyone, no_one, spacing=0)
        super().__init__(study, control, settings, heading, above=people)
        self.people, self._unticked = people, set[str]()
        self._visits: dict[str, list[Session]] = {}
        people.setMinimumHeight(60)
        people.setWordWrap(True)
        people.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        people.itemChanged.connect(self._note_ticks)
        settings.changed.connect(self._list_people)
        self.check()

    def chosen(self) -> AffectSettings:
        """What the form says."""
        ticked = self.people.keys() if self._unticked else ()
        return AffectSettings(participants=tuple(ticked), **self.settings.values())

    def count_runs(self) -> tuple[int, str]:
        """One, if the choice can work."""
        settings, ticked, problem = self.chosen(), self.people.keys(), ""
        if not self._visits:
            problem = "Record or import a session first."
        elif not ticked:
            problem = "Tick at least one participant."
        elif settings.pooling == "all" and len(ticked) < 2:
            problem = "One model for all needs at least two participants."
        elif settings.needs_torch and not can_train():
            problem = "Without PyTorch, only ZeroR can run."
        return int(not problem), problem

    def showEvent(self, event: QShowEvent) -> None:
        listing = partial(Study(self.study, include_simulated=True).included, [])
        self._background.run(listing, self._found, self.summary.setText)

    def _found(self, sessions: list[Session]) -> None:
        self._visits = {}
        for session in sessions:
            self._visits.setdefault(session.info.participant, []).append(session)
        self._list_people()

    def _list_people(self) -> None:
        settings = self.chosen()
        self.people.clear()
        for who, visits in self._visits.items():
            problems = [obstacle(session, settings) for session in visits]
            if problem := problems[0] if all(problems) else None:
                text = problem.cause.removesuffix(".")
            else:
                text = f"Participant {who}" + f", {len(visits)} visits" * (len(visits) > 1)
                text += " (simulated)" * any(session.info.simulated for session in visits)
            self.people.add(who, text, str(problem or ""), ticked=who not in self._unticked)
        self.check()

    def _note_ticks(self) -> None:
        self._unticked -= set(self.people.keys())
        self._unticked |= set(self.people.keys(Qt.CheckState.Unchecked))
        self.check()

    def _tick_all(self, ticked: bool) -> None:
        self._unticked = set() if ticked else set(self._visits)
        self._list_people()


class AffectTab(TrainingTab):
    """Trains affect models."""

    def make_page(self, study: StudyFolder, *, demo: bool) -> RunsPage:
        """See `TrainingTab`."""
        form = AffectForm(study, self.control, demo=demo)
        return RunsPage(form, AffectResultsView(study), _NO_RUN)
