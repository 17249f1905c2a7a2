"""Choosing a saved policy, and watching it play."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.formatting import count
from analysis.learning.affect.saved_models import list_models
from analysis.learning.agents.results import Policy, list_policies
from analysis.learning.agents.watching import watch_policy
from analysis.learning.runs import Run
from app.controls import named
from app.jobs import Background
from app.training.playback import Playback
from app.training.run_form import ModelChoice
from app.widgets import column, primary_button, row
from protocol.games import MARIO


class WatchView(QWidget):
    """A clip stays until the next one is asked for; its title says whose it is."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__()
        self._study, self._runs, self._policies = study, list[Run](), list[Policy]()
        self._background = Background(self)
        self.run = named(QComboBox(), "Run")
        own = "Arousal by the run's own model, if it has one"
        self.model = ModelChoice("Affect model", own, "Arousal by ")
        self.policy = named(QComboBox(placeholderText="No policy is saved yet"), "Policy")
        for box, letters in ((self.run, 9), (self.policy, 26), (self.model, 20)):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.setMinimumContentsLength(letters)
        self.run.activated.connect(self.list_policies)
        self.watch = primary_button("Watch", self._load)
        self.playback = Playback("Choose a policy, then press Watch.")
        self.playback.control.changed.connect(self._enable)
        choices = row(self.run, self.policy, self.model, self.watch)
        choices.setStretch(2, 1)
        self.setLayout(column(choices, self.model.verdict, self.playback))
        self._enable()

    def showEvent(self, event: QShowEvent) -> None:
        listing = partial(list_models, self._study, MARIO)
        self._background.run(listing, self.model.offer, self.playback.control.say)

    def show_runs(self, runs: list[Run]) -> None:
        """Offer these runs' policies."""
        if runs != self._runs:
            self._runs, chosen = runs, self.run.currentText()
            self.run.clear()
            self.run.addItems([run.name for run in runs])
            self.run.setCurrentIndex(max(0, self.run.findText(chosen)))
        self.list_policies()

    def list_policies(self) -> None:
        """Look for the chosen run's again."""
        listing = partial(list_policies, self._runs[self.run.currentIndex()].folder)
        self._background.run(listing, self._show_policies, self.playback.control.say)

    def _show_policies(self, policies: list[Policy]) -> None:
        if policies != self._policies:
            earlier = self._policies[:-1][self.policy.currentIndex() :][:1]
            self._policies = policies
            self.policy.clear()
            self.policy.addItems(
                [
                    f"After {count(policy.episodes, 'episode')}, {policy.steps:,} steps"
                    for policy in policies
                ]
            )
            kept = [k for k, policy in enumerate(policies) if policy in earlier]
            self.policy.setCurrentIndex(kept[0] if kept else len(policies) - 1)
            self._enable()

    def _enable(self) -> None:
        self.watch.setEnabled(bool(self._policies) and not self.playback.control.busy)

    def _load(self) -> None:
        policy = self._policies[self.policy.currentIndex()]
        work = partial(watch_policy, self._study, policy, self.model.currentData())
        self.playback.load(work, f"{self.run.currentText()}-{policy.steps}-steps")
