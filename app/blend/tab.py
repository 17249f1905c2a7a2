"""The Go-Blend tab, and its form for one search or for a sweep over λ and seeds."""

from functools import partial

from PySide6.QtGui import QShowEvent

from acquisition.storage.study_folder import StudyFolder
from analysis.formatting import count
from analysis.learning.affect.saved_models import list_models
from analysis.learning.blend.planning import SEARCHES, sweep_settings
from analysis.learning.blend.settings import PAPER_SEEDS, PAPER_WEIGHTS, SEARCHED, BlendSettings
from app.blend.results_view import SearchResultsView
from app.job_strip import JobStrip
from app.training.lists_form import ListsForm
from app.training.run_form import ModelChoice, RunForm
from app.training.tab import RunsPage, TrainingTab
from app.widgets import button, label, tooltip
from protocol.games import MARIO

_SINGLE = ["game", "stage", "preset", "iterations", "explorers", "signal", "reward"]
_TICKS = ["follow_all", "include_simulated"]
_ABOUT_MODEL = "The agent's arousal h: that of the nearest human state, or an affect model's."
_NO_RUN = (
    "Press Search for a way through a stage. With a weight λ above 0, the search also tries to "
    "be as aroused as this study's players were, moment by moment."
)


class SearchForm(RunForm):
    """It wants a list of `BlendSettings`."""

    learner, verb, activity = SEARCHES, "Search", "Searching"

    def __init__(self, study: StudyFolder, control: JobStrip, *, demo: bool) -> None:
        form = ListsForm(BlendSettings, [*_SINGLE, *_TICKS], ["weight", "seed"])
        form.set_value("include_simulated", demo)
        paper = button("Paper's sweep", self._fill_in_sweep)
        paper.setToolTip("Fill in the paper's five weights and five seeds")
        super().__init__(study, control, form, label("New search", "heading"), beside=[paper])
        self.paper, self._game = paper, MARIO
        self.model = ModelChoice("Agent's arousal", "Nearest human")
        self.model.setToolTip(tooltip(_ABOUT_MODEL))
        form.insert_after(form.fields[_SINGLE[-1]], self.model.verdict)
        form.insert_after(form.fields[_SINGLE[-1]], self.model, "Agent's arousal")
        self._background.run(
            lambda: study.definition().game.name, self._name_game, self.summary.setText
        )
        self.check()

    def chosen(self) -> list[BlendSettings]:
        """What the form says. It raises `LabError`."""
        return sweep_settings(self.settings.axes() | {"affect_model": [self.model.currentData()]})

    def count_runs(self) -> tuple[int, str]:
        """As weights and seeds."""
        runs = self.chosen()
        seeds = count(len({run.seed for run in runs}), "seed")
        weights = len({run.weight for run in runs if run.preset != "random"})
        searches = f"{count(weights, 'weight')} and a random agent × " * bool(weights)
        return len(runs), f"{searches}{seeds}."

    def check(self) -> None:
        """Some settings are for Mario alone, and a model knows one game."""
        if (game := self.settings.values()["game"]) != self._game:
            self._game = game
            self._list_models()
        for name in ("stage", "explorers"):
            self.settings.fields[name].setEnabled(game == MARIO)
        super().check()

    def showEvent(self, event: QShowEvent) -> None:
        self._list_models()

    def _name_game(self, game: str) -> None:
        if game in SEARCHED:
            self.settings.set_value("game", game)

    def _list_models(self) -> None:
        listing = partial(list_models, self.study, self._game)
        self._background.run(listing, self.model.offer, self.summary.setText)

    def _fill_in_sweep(self) -> None:
        self.settings.lists["weight"].setText(", ".join(map(str, PAPER_WEIGHTS)))
        self.settings.lists["seed"].setText(f"0-{PAPER_SEEDS - 1}")


class BlendTab(TrainingTab):
    """Searches with Go-Blend."""

    needs_torch = False
    stopped = "Stopped. Resume starts a search over, and it goes the same way."

    def make_page(self, study: StudyFolder, *, demo: bool) -> RunsPage:
        """See `TrainingTab`."""
        form = SearchForm(study, self.control, demo=demo)
        return RunsPage(form, SearchResultsView(study), _NO_RUN)
