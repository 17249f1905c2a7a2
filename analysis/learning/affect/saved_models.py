"""The study's trained affect models, and choosing one for an agent or a search to feel with."""

import filecmp
import hashlib
from dataclasses import dataclass
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.results import VERDICTS, AffectResults
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run, RunInfo, list_runs
from analysis.learning.sources import RunSource, participants_of, who_withdrew
from protocol.errors import LabError
from protocol.games import MARIO


@dataclass(frozen=True)
class SavedModel:
    """A trained network that `load_predictor` can be asked for."""

    file: Path
    name: str
    """For a run's settings, which may go to a cluster: it has no path and no participant's ID."""
    sources: list[RunSource]
    game: str
    title: str = ""
    needs_faces: bool = False


def model_file(run: Run, group: int) -> Path:
    """The weights for the run's `group`-th participant, or for all of them. It counts from 0."""
    return run.folder / f"model-{group + 1}.safetensors"


def list_models(study: StudyFolder, game: str = "") -> list[SavedModel]:
    """The networks of every finished affect run, newest run first. This needs no PyTorch."""
    finished = (entry for entry in list_runs(study, KIND) if entry[1].state == "finished")
    models = (model for entry in finished for model in _models_of(*entry))
    return [model for model in models if game in ("", model.game) and model.file.exists()]


def _models_of(run: Run, info: RunInfo) -> list[SavedModel]:
    settings, results = AffectSettings(**info.settings), AffectResults(**info.results)
    pooled, models = settings.pooling == "all", []
    for number, who in enumerate(info.participants[: 1 if pooled else None]):
        sources = [source for source in info.sources if pooled or source.participant == who]
        score = results.overall if pooled else results.participants.get(who)
        file, game = model_file(run, number), results.games.get(who, MARIO)
        parts = [f"{run.name}: {'all' if pooled else f'participant {who}'}", settings.model]
        parts += [game] * (game != MARIO)
        parts += ["simulated"] * any(source.simulated for source in sources)
        parts += [VERDICTS[score.verdict].lower()] if score else []
        name, faces = f"{run.name}/{file.stem}", settings.inputs != "game"
        models.append(SavedModel(file, name, sources, game, ", ".join(parts), faces))
    return models


def choose_models(
    study: StudyFolder, name: str, beside: Path = Path(), game: str = MARIO
) -> list[SavedModel]:
    """All the models of an affect run, RUN:ID for one participant's, or a file from `beside`.

    Raises `LabError`, with the reason, if there is none or an agent cannot use it.
    """
    require_extra()
    run_name, _, who = name.partition(":")
    path, runs = beside / Path(name).expanduser(), [run for run, _ in list_runs(study, KIND)]
    run = next((run for run in runs if run.name == run_name or run.folder == path.resolve()), None)
    if run is None:
        if not path.is_file():
            raise LabError(
                f"“{name}” is neither an affect run of this study nor a file.",
                f"Its affect runs are: {', '.join(run.name for run in runs) or 'none'}.",
            )
        return [_checked(study, path, game)]
    models = [model for model in list_models(study) if model.file.parent == run.folder]
    if not models:
        raise LabError(
            f"The run {run.name} has no network: it is unfinished, only evaluated, or ZeroR.",
            "Choose a finished run of the default model or the thesis CNN.",
        )
    if who and run.name == run_name:
        models = [model for model in models if participants_of(model.sources) == [who]]
        if not models:
            raise LabError(f"{run.name} has no model of “{who}” alone.", "Check the ID.")
    return [_checked(study, model.file, game) for model in models]


def choose_model(study: StudyFolder, name: str, game: str = MARIO) -> SavedModel:
    """Like `choose_models`, where only one will do."""
    first, *others = choose_models(study, name, game=game)
    if others:
        run = first.file.parent.name
        names = ", ".join(f"{run}:{model.sources[0].participant}" for model in (first, *others))
        raise LabError(f"The run {run} has a model per participant.", f"Name one: {names}.")
    return first


def _checked(study: StudyFolder, file: Path, game: str) -> SavedModel:
    from analysis.learning.affect.predictor import load_predictor

    # By content, so that a copy of one of the study's models still counts for its participants.
    same = (model for model in list_models(study) if filecmp.cmp(model.file, file, shallow=False))
    own = next(same, None)
    try:
        simulated = load_predictor(file, game).about.simulated
    except LabError as error:
        cause = f"An agent cannot use {own.name if own else file.name}. {error.cause}"
        raise LabError(cause, error.remedy) from None
    if own is None:
        name = f"file-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}"
        return SavedModel(file, name, [RunSource(simulated=simulated)], game)
    if gone := who_withdrew(study, own.sources):
        raise LabError(
            f"{own.name} learned from participant {gone[0]}, who has withdrawn.",
            "Delete that affect run, and choose another model.",
        )
    return own
