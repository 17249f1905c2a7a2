"""What an affect run leaves behind. Reading it needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from acquisition.streams import Floats, Ints
from analysis.learning.affect.scores import Score, Tested
from analysis.learning.metrics import load_arrays
from analysis.learning.runs import Run

_PREDICTIONS = "predictions.npz"


class AffectResults(BaseModel):
    """`RunInfo.results` of an affect run."""

    overall: Score | None = None
    participants: dict[str, Score] = {}
    notices: list[str] = []
    """What weakens the results."""
    games: dict[str, str] = {}
    """The game that each participant played; Mario for any that it lacks."""


@dataclass
class Predictions:
    """One row per usable second of one session. It is kept in that session's folder."""

    time: Floats
    """Seconds on the session clock."""
    first_frame: Ints
    true: Floats
    predicted: Floats
    """By the fold that held this second out; NaN until then. So is `zeror`."""
    zeror: Floats
    fold: Ints
    """-1 until it has been tested."""

    def save(self, run: Run, session: Path) -> None:
        """Store it, unless the session has been withdrawn."""
        run.keep(session, _PREDICTIONS, self)


def tested_folds(visits: Sequence[Predictions]) -> list[Tested]:
    """One participant's folds, each of which may span visits."""
    columns = [(visit.true, visit.predicted, visit.zeror, visit.fold) for visit in visits]
    true, predicted, zeror, fold = map(np.concatenate, zip(*columns, strict=True))
    masks = (fold == number for number in np.unique(fold[fold >= 0]))
    return [Tested(true[rows], predicted[rows], zeror[rows]) for rows in masks]


def load_predictions(run: Run, session: Path) -> Predictions | None:
    """None before the run has begun, and after a withdrawal."""
    return load_arrays(run.derived(session) / _PREDICTIONS, Predictions)
