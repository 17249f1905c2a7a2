"""The form for one search, or for a sweep over λ and seeds."""

from functools import partial

from PySide6.QtGui import QShowEvent

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend.runs import sweep_settings
from analysis.learning.blend.settings import PAPER_SEEDS, PAPER_WEIGHTS, SEARCHED, BlendSettings
from analysis.words import count
from app.job_strip import JobStrip
from app.jobs import Background
from app.training.lists_form import ListsForm
from app.training.offers import ModelChoice, list_offers
from app.training.sweep_form import SweepForm
from app.widgets import button, tooltip
from protocol.games import MARIO

_SINGLE = ["game", "stage", "preset", "iterations", "explorers", "signal", "reward"]
_ABOUT_MODEL = "The agent's arousal h: that of the nearest human state, or an affect model's."


class NewSearch(SweepForm):
    """It wants a list of `BlendSettings`."""

    def __init__(self, study: StudyFolder, control: JobStrip, *, demo: bool) -> None:
        form = ListsForm(BlendSettings, [*_SINGLE, "include_simulated"], ["weight", "seed"])
        form.set_value("include_simulated", demo)
        paper = button("Paper's sweep", self._fill_in_sweep)
        paper.setToolTip("Fill in the paper's five weights and five seeds")
        super().__init__("New search", "Search", form, paper, control)
        self.paper, self._study, self._game = paper, study, MARIO
        self._background = Background(self)
        self.model = ModelChoice("Agent's arousal", "Nearest human state")
        self.model.setToolTip(tooltip(_ABOUT_MODEL))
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
        seeds = count(len({each.seed for each in runs}), "seed")
        weights = len({each.weight for each in runs if each.preset != "random"})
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
        listing = partial(list_offers, self._study, self._game)
        self._background.run(listing, self.model.offer, self.summary.setText)

    def _fill_in_sweep(self) -> None:
        self.settings.lists["weight"].setText(", ".join(map(str, PAPER_WEIGHTS)))
        self.settings.lists["seed"].setText(f"0-{PAPER_SEEDS - 1}")
