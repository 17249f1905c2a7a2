"""The study's trained affect models, and choosing one for an agent or a search to feel with."""

import filecmp
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from acquisition.machine import recall, remember
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.results import VERDICTS
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.verdicts import results_of
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run, RunInfo, list_runs
from analysis.learning.sources import RunSource, participants_of, reachable_studies, who_withdrew
from analysis.session import Session
from protocol.errors import LabError
from protocol.games import MARIO

NO_VERDICT = "No verdict is known"
_TRAINED_IN = "studies-with-affect-models"


class _TrainedIn(BaseModel):
    studies: list[Path] = []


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
    verdict: str = NO_VERDICT


def model_file(run: Run, group: int) -> Path:
    """The weights for the run's `group`-th participant, or for all of them. It counts from 0."""
    return run.folder / f"model-{group + 1}.safetensors"


def remember_study(study: StudyFolder) -> None:
    """Let this computer trace a copy of one of its models back to it."""
    known = recall(_TRAINED_IN, _TrainedIn).studies
    remember(_TRAINED_IN, _TrainedIn(studies=list(dict.fromkeys([study.path, *known]))))


def list_models(study: StudyFolder, game: str = "") -> list[SavedModel]:
    """The networks of every finished affect run, newest run first. This needs no PyTorch."""
    finished = (entry for entry in list_runs(study, KIND) if entry[1].state == "finished")
    models = (model for entry in finished for model in _models_of(*entry))
    return [model for model in models if game in ("", model.game) and model.file.exists()]


def _models_of(run: Run, info: RunInfo) -> list[SavedModel]:
    settings, results = AffectSettings(**info.settings), results_of(run, info)
    pooled, models = settings.pooling == "all", []
    for number, who in enumerate(info.participants[: 1 if pooled else None]):
        sources = [source for source in info.sources if pooled or source.participant == who]
        score = results.overall if pooled else results.participants.get(who)
        file, game = model_file(run, number), results.games.get(who, MARIO)
        parts = [f"{run.name}: {'all' if pooled else f'participant {who}'}", settings.model]
        parts += [settings.target.replace("_", " ")] * (settings.target != "amplitude")
        parts += [game] * (game != MARIO)
        parts += ["simulated"] * any(source.simulated for source in sources)
        verdict = VERDICTS[score.verdict] if score else NO_VERDICT
        name, faces = f"{run.name}/{file.stem}", settings.needs_faces
        models.append(SavedModel(file, name, sources, game, ", ".join(parts), faces, verdict))
    return models


def verdict_of_model(run: Run, info: RunInfo) -> str:
    """The verdict on the affect model that a run uses. Version 1 left it in the affect run."""
    name = info.settings["affect_model"]
    models = list_models(run.study) if not info.model_verdict else []
    verdicts = [model.verdict for model in models if model.name == name]
    return info.model_verdict or "".join(verdicts) or NO_VERDICT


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
            f"The run {run.name} has no model: it is unfinished, only evaluated, or ZeroR.",
            "Choose a finished run of another model.",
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

    # By content, so that a copy of a study's model still counts for its participants.
    known = recall(_TRAINED_IN, _TrainedIn).studies
    studies = reachable_studies([study.path, *file.resolve().parents[2:3], *known])
    same = (
        replace(model, sources=_seen_from(study, holder, model.sources))
        for holder in studies
        for model in list_models(holder)
        if filecmp.cmp(model.file, file, shallow=False)
    )
    model = next(same, None)
    own = model if model and not any(source.study for source in model.sources) else None
    called = own.name if own else file.name
    try:
        predictor = load_predictor(file, game)
        if predictor.is_constant():
            raise LabError(
                "It predicts the same whatever happens, and a constant is no emotion.",
                "Choose a model that learned something, or train one on more data.",
            )
    except LabError as error:
        raise LabError(f"An agent cannot use {called}. {error.cause}", error.remedy) from None
    if model is None:
        about = predictor.about
        sources = [_source_of(key, studies, simulated=about.simulated) for key in about.sessions]
        model = SavedModel(file, "", sources or [RunSource(simulated=about.simulated)], game)
    if gone := who_withdrew(study, model.sources):
        raise LabError(
            f"{called} learned from {gone}, who has withdrawn.",
            "Delete that model and its affect run, and choose another.",
        )
    name = f"file-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}"
    return own or replace(model, file=file, name=name)


def _seen_from(
    study: StudyFolder, holder: StudyFolder, sources: list[RunSource]
) -> list[RunSource]:
    elsewhere = "" if holder.path == study.path else str(holder.path)
    return [source.model_copy(update={"study": elsewhere}) for source in sources]


def _source_of(session_id: str, studies: list[StudyFolder], *, simulated: bool) -> RunSource:
    """For a model whose affect run is gone. The first of `studies` is the one that takes it."""
    nameless = RunSource(session_id=session_id, simulated=simulated)
    for holder in studies:
        if holder.registry().withdrew("", session_id, 0):
            return _seen_from(studies[0], holder, [nameless])[0]
        for entry in holder.sessions([]):
            if entry.info.session_id == session_id:
                return _seen_from(studies[0], holder, [RunSource.of(Session(entry))])[0]
    return nameless
