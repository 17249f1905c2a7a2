"""A run's verdicts, corrected for every target that its study has tried on the same people."""

from functools import lru_cache
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.results import AffectResults
from analysis.learning.affect.settings import KIND
from analysis.learning.runs import RUN_FILE, RUNS, Run, RunInfo, list_runs


def results_of(run: Run, info: RunInfo) -> AffectResults:
    """As they stand now: a later run on another target makes this one's verdict stricter too."""
    return corrected(run.study, AffectResults(**info.results))


def corrected(study: StudyFolder, results: AffectResults) -> AffectResults:
    """The count of targets never falls, so deleting a run takes no correction back."""
    runs = tuple(sorted(map(str, (study.path / RUNS).glob(f"{KIND}-*/{RUN_FILE}"))))
    tried = _targets(study.path, runs)
    theirs = {who: tried.get(who, set()) for who in results.participants}
    scores = {who: score.among(len(theirs[who])) for who, score in results.participants.items()}
    overall = results.overall and results.overall.among(len(set().union(*theirs.values())))
    return results.model_copy(update={"overall": overall, "participants": scores})


@lru_cache(4)
def _targets(study: Path, runs: tuple[str, ...]) -> dict[str, set[tuple[str, str]]]:
    """By participant. A run's settings never change, so `runs` says when to read them again."""
    tried: dict[str, set[tuple[str, str]]] = {}
    for _, info in list_runs(StudyFolder(study), KIND):
        for who in info.participants:
            tried.setdefault(who, set()).add((info.settings["target"], info.settings["labels"]))
    return tried
