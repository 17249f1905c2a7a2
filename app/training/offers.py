"""The study's affect models, as the tabs offer them. Listing them needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtWidgets import QComboBox

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved import list_models
from analysis.learning.runs import Run
from protocol.games import MARIO


@dataclass(frozen=True)
class Offer:
    """One that needs faces is known to be unfit. The rest are checked when they are loaded."""

    file: str
    title: str
    needs_faces: bool


def list_offers(study: StudyFolder, game: str = MARIO) -> list[Offer]:
    """Those that know the game, newest run first."""
    return [
        Offer(str(each.file), each.title, Run(each.file.parent).info().settings["inputs"] != "game")
        for each in list_models(study)
        if each.game == game
    ]


class ModelChoice(QComboBox):
    """Its data is a model's file, or nothing for the first choice, `otherwise`."""

    def __init__(self, name: str, otherwise: str, lead: str = "") -> None:
        """`lead` stands before each model's title."""
        super().__init__()
        self._otherwise, self._lead = otherwise, lead
        self.setAccessibleName(name)
        self.setMinimumWidth(80)  # a long title must not widen the window
        self.offer([])

    def offer(self, offers: Sequence[Offer]) -> None:
        """List those that an agent can use, keeping the choice."""
        kept = self.currentData()
        self.clear()
        self.addItem(self._otherwise, "")
        for each in offers:
            if not each.needs_faces:
                self.addItem(self._lead + each.title, each.file)
        self.setCurrentIndex(max(0, self.findData(kept)))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
