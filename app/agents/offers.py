"""The study's affect models, as the tab offers them. Listing them needs no PyTorch."""

from dataclasses import dataclass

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
