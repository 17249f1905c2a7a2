"""Choosing the affect model that an agent feels with."""

import filecmp
import hashlib
from dataclasses import dataclass
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved import list_models
from analysis.learning.affect.settings import KIND as AFFECT
from analysis.learning.runs import RunSource, list_runs, who_withdrew
from protocol.errors import LabError
from protocol.games import MARIO


@dataclass(frozen=True)
class ChosenModel:
    """One that an agent can use."""

    name: str
    """For a run's settings, which may go to a cluster: it has no path and no participant's ID."""
    file: Path
    sources: list[RunSource]


def choose_models(
    study: StudyFolder, name: str, beside: Path = Path(), game: str = MARIO
) -> list[ChosenModel]:
    """All the models of an affect run, RUN:ID for one participant's, or a file from `beside`.

    Raises `LabError`, with the reason, if there is none or an agent cannot use it.
    """
    run_name, _, who = name.partition(":")
    path, runs = beside / Path(name).expanduser(), [run for run, _ in list_runs(study, AFFECT)]
    run = next((e for e in runs if e.name == run_name or e.folder == path.resolve()), None)
    if run is None:
        if not path.is_file():
            raise LabError(
                f"“{name}” is neither an affect run of this study nor a file.",
                f"Its affect runs are: {', '.join(each.name for each in runs) or 'none'}.",
            )
        return [_checked(study, path, game)]
    models = [each for each in list_models(study) if each.file.parent == run.folder]
    if not models:
        raise LabError(
            f"The run {run.name} has no network: it is unfinished, only evaluated, or ZeroR.",
            "Choose a finished run of the default model or the thesis CNN.",
        )
    if who and run.name == run_name:
        models = [e for e in models if [source.participant for source in e.sources] == [who]]
        if not models:
            raise LabError(f"{run.name} has no model of “{who}” alone.", "Check the ID.")
    return [_checked(study, each.file, game) for each in models]


def choose_model(study: StudyFolder, name: str, game: str = MARIO) -> ChosenModel:
    """Like `choose_models`, where only one will do."""
    first, *others = choose_models(study, name, game=game)
    if others:
        run = first.file.parent.name
        names = ", ".join(f"{run}:{each.sources[0].participant}" for each in (first, *others))
        raise LabError(f"The run {run} has a model per participant.", f"Name one: {names}.")
    return first


def _checked(study: StudyFolder, file: Path, game: str) -> ChosenModel:
    from analysis.learning.affect.predictor import load_predictor

    # By content, so that a copy of one of the study's models still counts for its participants.
    same = (each for each in list_models(study) if filecmp.cmp(each.file, file, shallow=False))
    own = next(same, None)
    name = f"{own.file.parent.name}/{own.file.stem}" if own else file.name
    try:
        simulated = load_predictor(file, game).about.simulated
    except LabError as error:
        raise LabError(f"An agent cannot use {name}. {error.cause}", error.remedy) from None
    if own is None:
        outside = RunSource(participant="", session="", simulated=simulated)
        return ChosenModel(
            f"file-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}", file, [outside]
        )
    if gone := who_withdrew(study, own.sources):
        raise LabError(
            f"{name} learned from participant {gone[0]}, who has withdrawn.",
            "Delete that affect run, and choose another model.",
        )
    return ChosenModel(name, file, own.sources)
