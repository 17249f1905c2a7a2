"""An affect run from start to finish. ZeroR passes through here without loading PyTorch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.group import Group
from analysis.learning.affect.models import ZEROR
from analysis.learning.affect.results import AffectResults
from analysis.learning.affect.scores import score
from analysis.learning.affect.selection import (
    LabelledSession,
    Labeller,
    choose_sessions,
    reload_sessions,
)
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.splits import guard_for
from analysis.learning.affect.tables import RUN_COLUMNS, run_row
from analysis.learning.learner import Learner, RunPlan
from analysis.learning.runs import Results, Run, participants_of
from analysis.signals.labels import make_labels
from protocol.progress import Progress, part, silent


def plan_run(
    study: StudyFolder,
    settings: AffectSettings,
    progress: Progress = silent,
    labeller: Labeller = make_labels,
) -> list[RunPlan]:
    """The one run, with everyone who is wanted and has the data."""
    sessions, notices = choose_sessions(study, settings, labeller, progress)
    sources = [session.source(settings) for session in sessions]
    settings = settings.model_copy(update={"participants": tuple(participants_of(sources))})
    return [RunPlan(settings, sources, notices=notices, work=partial(_train, settings, sessions))]


def train_in(
    folder: Path,
    settings: AffectSettings,
    cores: int,
    progress: Progress,
    labeller: Labeller = make_labels,
) -> Results:
    """Go on with a stopped or failed run, to the results it would have had without the stop."""
    run = Run(folder)
    return _train(settings, reload_sessions(run, settings, labeller, progress), run, progress)


AFFECT = Learner(
    KIND, AffectSettings, plan_run, f"{__name__}:train_in", RUN_COLUMNS, run_row, sweeps=False
)


def _caveats(players: Sequence[LabelledSession], settings: AffectSettings) -> list[str]:
    caveats = []
    if settings.chosen_split == "thesis":
        caveats.append(
            "Optimistic: the neighbours of every test second were trained on, and the best epoch "
            "was chosen on the seconds reported."
        )
        return caveats
    if settings.chosen_split == "paper":
        caveats.append("The paper's folds have no guard between training and test.")
    guard = min(guard_for(len(each.time), settings.guard_seconds) for each in players)
    if guard < settings.guard_seconds:
        caveats.append(f"So that a short session keeps its data, the guard is as low as {guard} s.")
    return caveats


def _train(
    settings: AffectSettings, players: list[LabelledSession], run: Run, progress: Progress
) -> Results:
    furthest = 0.0

    def onward(share: float, text: str) -> None:  # a fit that improves finds it has more to do
        nonlocal furthest
        furthest = max(furthest, share)
        progress(furthest, text)

    onward(0, "Loading the model")
    teams = [players] if settings.pooling == "all" else [[each] for each in players]
    groups = [Group(run, settings, number, team) for number, team in enumerate(teams)]
    tested = {}
    while groups:
        group = groups.pop(0)  # and let go of its pictures afterwards
        group.work(part(onward, group.number / len(teams), (group.number + 1) / len(teams)))
        for player, predictions in zip(group.players, group.predictions, strict=True):
            tested[player.listed.info.participant] = predictions.tested()
    judge = partial(score, baseline=settings.model == ZEROR)
    # Version 1 noted who was left out in the results, as the run began.
    notices = [*run.info().results.get("notices", ()), *_caveats(players, settings)]
    return AffectResults(
        overall=judge(list(tested.values())),
        participants={who: judge([folds]) for who, folds in tested.items()},
        notices=list(dict.fromkeys(notices)),
        games={each.listed.info.participant: each.listed.info.rules.name for each in players},
    ).model_dump()
