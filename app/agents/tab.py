"""The Agents tab, and its form for one agent or for a sweep of many."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox

from acquisition.storage.study_folder import StudyFolder
from analysis.formatting import count
from analysis.learning.affect.saved_models import SavedModel, list_models
from analysis.learning.agents.planning import AGENTS, Experiment
from analysis.learning.agents.settings import EMOTIONAL, AgentSettings
from analysis.learning.extra import can_train
from app.agents.results_view import AgentResultsView
from app.controls import named
from app.job_strip import JobStrip
from app.places import choose_file
from app.training.lists_form import ListsForm
from app.training.run_form import RunForm, TickList
from app.training.tab import RunsPage, TrainingTab
from app.widgets import button, label, tooltip
from protocol.games import MARIO

_LISTS = ["weight", "decay", "switch_off", "learning_rate", "buffer", "image_size", "seed"]
_TICK = "Emotion from these affect models"
_NO_MODELS = "For emotion, first train an affect model."
_ABOUT_CONTROLS = (
    "Add runs without emotion, and runs with a constant emotional reward of the same mean. Only "
    "these can show that the emotion mattered."
)
_NO_RUN = (
    "Press Train for an agent that learns a stage from the game's reward. Tick affect models to "
    "mix in their emotion, and give several values or seeds to compare them in a sweep."
)


class AgentForm(RunForm):
    """It wants an `Experiment`, or the path of a sweep file."""

    learner = AGENTS

    def __init__(self, study: StudyFolder, control: JobStrip) -> None:
        form = ListsForm(AgentSettings, ["stage", "preset", "episodes", "steps"], _LISTS)
        from_file = button("From a file…", self._ask_for_file)
        super().__init__(study, control, form, label("New agents", "heading"), beside=[from_file])
        self.from_file, self._offered, self._able = from_file, list[SavedModel](), can_train()
        self.models = named(TickList(), "Affect models")
        self.models.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.models.setFixedHeight(6 * self.fontMetrics().height() + 14)
        self.models.setWordWrap(True)
        self.models.itemChanged.connect(self.check)
        self._about_models = label()
        self.controls = QCheckBox("Add controls: no emotion, and constant")
        self.controls.setChecked(True)
        self.controls.setToolTip(tooltip(_ABOUT_CONTROLS))
        self.controls.toggled.connect(self.check)
        form.insert_after(form.fields["steps"], self.models)
        form.insert_after(form.fields["steps"], self._about_models)
        form.insert_after(form.lists["switch_off"], self.controls)
        self._show_models()

    def chosen(self) -> Experiment:
        """What the form says. It raises `LabError`."""
        axes = self.settings.axes() | {"affect_model": self.models.keys() or [""]}
        return Experiment(axes, self.controls.isChecked())

    def count_runs(self) -> tuple[int, str]:
        """As conditions and seeds."""
        runs = self.chosen().settings()
        seeds = len({run.seed for run in runs})
        return len(runs), f"{count(len(runs) // seeds, 'condition')} × {count(seeds, 'seed')}."

    def check(self) -> None:
        """The emotional settings need a ticked model."""
        emotional = bool(self.models.keys())
        for name in self.settings.lists.keys() & EMOTIONAL:
            self.settings.lists[name].setEnabled(emotional)
        self.controls.setEnabled(emotional)
        self.settings.word_zero("episodes", "No limit" if self.settings.values()["steps"] else "")
        super().check()
        self.go.setEnabled(self.go.isEnabled() and self._able)
        self.from_file.setEnabled(self._able and not self.control.busy)

    def showEvent(self, event: QShowEvent) -> None:
        listing = partial(list_models, self.study, MARIO)
        self._background.run(listing, self._offer, self.summary.setText)

    def _show_models(self) -> None:
        self.models.setVisible(bool(self._offered))
        self._about_models.setText(_TICK if self._offered else _NO_MODELS)
        self.check()

    def _offer(self, models: list[SavedModel]) -> None:
        if models != self._offered:
            self._offered, ticked = models, self.models.keys()
            self.models.clear()
            for model in models:
                verdict = "Needs faces" if model.needs_faces else model.verdict
                text, file = f"{model.title}\n{verdict}", str(model.file)
                why = f"{model.title}\nIt needs face frames, and an agent has no face."
                self.models.add(file, text, why * model.needs_faces, ticked=file in ticked)
            self._show_models()

    def _ask_for_file(self) -> None:
        choose_file(self, "Train a sweep file", "Sweep files (*.toml)", self.start)


class AgentsTab(TrainingTab):
    """Trains agents."""

    def make_page(self, study: StudyFolder, *, demo: bool) -> RunsPage:
        """See `TrainingTab`."""
        return RunsPage(AgentForm(study, self.control), AgentResultsView(study), _NO_RUN)
