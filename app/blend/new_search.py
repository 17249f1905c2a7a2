"""The form for one search, or for a sweep over λ and seeds."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend.runs import sweep_settings
from analysis.learning.blend.settings import PAPER_SEEDS, PAPER_WEIGHTS, SEARCHED, BlendSettings
from analysis.learning.sweeps.grid import LONGEST_NAME
from analysis.words import count
from app.agents.offers import Offer, list_offers
from app.controls import named
from app.jobs import Background
from app.training.control import RunControl
from app.training.lists_form import ListsForm
from app.training.sweep_list import scheduler_field
from app.widgets import (
    button,
    card,
    column,
    label,
    primary_button,
    row,
    scrolling,
    set_role,
    tooltip,
)
from protocol.errors import LabError
from protocol.games import MARIO

_SINGLE = ["game", "stage", "preset", "iterations", "explorers", "signal", "reward"]
_ABOUT_MODEL = "The agent's arousal h: that of the nearest human state, or an affect model's."


class NewSearch(QWidget):
    """A line over Search counts the runs, or says why there can be none."""

    wanted = Signal(object)
    """With a list of `BlendSettings`."""

    def __init__(self, study: StudyFolder, control: RunControl, *, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self._background = Background(self)
        self.settings = form = ListsForm(
            BlendSettings, [*_SINGLE, "include_simulated"], ["weight", "seed"]
        )
        form.set_value("include_simulated", demo)
        self.model = named(QComboBox(), "Agent's arousal")
        self.model.setToolTip(tooltip(_ABOUT_MODEL))
        self.name = named(QLineEdit(placeholderText="sweep-N", maxLength=LONGEST_NAME), "Name")
        self.scheduler = scheduler_field()
        form.rows.insertRow(len(_SINGLE), "Agent's arousal", self.model)
        form.setTabOrder(form.fields[_SINGLE[-1]], self.model)
        form.rows.addRow("Sweep's name", self.name)
        form.rows.addRow("Scheduler", self.scheduler)
        form.rows.setVerticalSpacing(4)
        for choices in form.findChildren(QComboBox):
            choices.setMinimumWidth(80)  # a long choice must not widen the form
        self.summary = label("", "small", wrap=True)
        self.search = primary_button("Search", lambda: self.wanted.emit(self.chosen()))
        self.paper = button("Paper's sweep", self._fill_in_sweep)
        self.paper.setToolTip("Fill in the paper's five weights and five seeds")
        fields = scrolling(column(form, None))
        fields.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        actions = row(self.search, self.paper)
        actions.setStretch(0, 1)
        heading = label("New search", "heading")
        self.setLayout(column(card(column(heading, fields, self.summary, actions, spacing=6))))
        self._game = MARIO
        self._offer([])
        form.changed.connect(self._check)
        control.changed.connect(self._check)
        self._background.run(
            lambda: study.definition().game.name, self._name_game, self.summary.setText
        )
        self._check()

    def chosen(self) -> list[BlendSettings]:
        """What the form says. It raises `LabError`."""
        return sweep_settings(self.settings.axes() | {"affect_model": [self.model.currentData()]})

    def showEvent(self, event: QShowEvent) -> None:
        self._list_models()

    def _name_game(self, game: str) -> None:
        if game in SEARCHED:
            self.settings.set_value("game", game)

    def _list_models(self) -> None:
        listing = partial(list_offers, self._study, self._game)
        self._background.run(listing, self._offer, self.summary.setText)

    def _offer(self, offers: list[Offer]) -> None:
        kept = self.model.currentData()
        self.model.clear()
        self.model.addItem("Nearest human state", "")
        for each in offers:
            if not each.needs_faces:
                self.model.addItem(each.title, each.file)
        self.model.setCurrentIndex(max(0, self.model.findData(kept)))

    def _fill_in_sweep(self) -> None:
        self.settings.lists["weight"].setText(", ".join(map(str, PAPER_WEIGHTS)))
        self.settings.lists["seed"].setText(f"0-{PAPER_SEEDS - 1}")

    def _check(self) -> None:
        if (game := self.settings.values()["game"]) != self._game:
            self._game = game
            self._list_models()
        for name in ("stage", "explorers"):
            self.settings.fields[name].setEnabled(game == MARIO)
        try:
            runs = self.chosen()
        except LabError as error:
            runs, text = [], str(error)
        else:
            weights = len({each.weight for each in runs if each.preset != "random"})
            text = count(len({each.seed for each in runs}), "seed") + "."
            if weights:
                text = f"{count(weights, 'weight')} and a random agent × {text}"
            if len(runs) == 1:
                text = "One run. Several weights or seeds make a sweep."
        self.summary.setText(text)
        set_role(self.summary, "small" if runs else "error")
        self.search.setText(f"Search {len(runs)} times" if len(runs) > 1 else "Search")
        self.search.setEnabled(bool(runs) and not self._control.busy)
