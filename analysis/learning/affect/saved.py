"""What an affect run leaves behind. Reading it needs no PyTorch."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from acquisition.storage.files import whole_file
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Floats, Ints
from analysis.learning.affect.scores import VERDICTS, Score, Tested
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.runs import Run, RunInfo, RunSource, list_runs
from protocol.games import MARIO

_PREDICTIONS = "predictions.npz"


class AffectResults(BaseModel):
    """`RunInfo.results` of an affect run."""

    overall: Score | None = None
    participants: dict[str, Score] = {}
    notices: list[str] = []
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
        folder = run.derived(session)
        for each in (folder.parents[1], folder.parent, folder):
            each.mkdir(exist_ok=True)
        with whole_file(folder / _PREDICTIONS) as temporary:
            np.savez(temporary, **vars(self))

    def tested(self) -> list[Tested]:
        """Its folds."""
        folds = (self.fold == each for each in np.unique(self.fold[self.fold >= 0]))
        return [Tested(self.true[rows], self.predicted[rows], self.zeror[rows]) for rows in folds]


def load_predictions(run: Run, session: Path) -> Predictions | None:
    """None before the run has begun, and after a withdrawal."""
    if not (path := run.derived(session) / _PREDICTIONS).exists():
        return None
    with np.load(path) as stored:
        return Predictions(*(stored[each.name] for each in fields(Predictions)))


def model_file(run: Run, group: int) -> Path:
    """The weights for the run's `group`-th source, or for all of them. It counts from 0."""
    return run.folder / f"model-{group + 1}.safetensors"


@dataclass(frozen=True)
class SavedModel:
    """A trained network that `load_predictor` can be asked for."""

    file: Path
    title: str
    sources: list[RunSource]
    game: str


def list_models(study: StudyFolder) -> list[SavedModel]:
    """The networks of every finished affect run, newest run first."""
    return [
        model
        for run, info in list_runs(study, KIND)
        if info.state == "finished"
        for model in models_of(run, info)
    ]


def models_of(run: Run, info: RunInfo) -> list[SavedModel]:
    """The networks that one run has saved."""
    settings, results = AffectSettings(**info.settings), AffectResults(**info.results)
    pooled, models = settings.pooling == "all", []
    for number, sources in enumerate([info.sources] if pooled else [[e] for e in info.sources]):
        who = sources[0].participant
        score = results.overall if pooled else results.participants.get(who)
        parts = [f"{run.name}: {'all' if pooled else f'participant {who}'}", settings.model]
        game = results.games.get(who, MARIO)
        parts += [game] * (game != MARIO)
        parts += ["simulated"] * any(each.simulated for each in sources)
        parts += [VERDICTS[score.verdict].lower()] if score else []
        models.append(SavedModel(model_file(run, number), ", ".join(parts), sources, game))
    return [each for each in models if each.file.exists()]
