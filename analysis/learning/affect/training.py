"""An affect run from start to finish. The window and the command line both call this."""

from collections.abc import Sequence
from functools import partial

from acquisition.busy import refuse_while_recording
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.group import Group
from analysis.learning.affect.models import ZEROR
from analysis.learning.affect.saved import AffectResults
from analysis.learning.affect.scores import score
from analysis.learning.affect.selection import (
    LabelledSession,
    Labeller,
    choose_players,
    reload_players,
)
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.splits import guard_for
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run, create_run
from analysis.signals.labels import make_labels
from protocol.progress import Progress, part, silent

_LABELLING = 0.02
"""Its share of the work, for progress."""


def train_affect(
    study: StudyFolder,
    settings: AffectSettings,
    progress: Progress = silent,
    labeller: Labeller = make_labels,
) -> Run:
    """Make a run and finish it. If it is stopped on the way, `resume_affect` goes on with it."""
    refuse_while_recording("Training")
    if settings.model != ZEROR:
        require_extra()
    players, notices = choose_players(study, settings, labeller, part(progress, 0, _LABELLING))
    sources = [each.source(settings) for each in players]
    settings = settings.model_copy(update={"participants": tuple(e.participant for e in sources)})
    run = create_run(study, KIND, settings, settings.seed, sources)
    with run.working(part(progress, _LABELLING, 1)) as watched:
        games = {each.listed.info.participant: each.listed.info.rules.name for each in players}
        notices += _caveats(players, settings)
        run.save_results(AffectResults(notices=notices, games=games).model_dump())
        _work(run, settings, players, watched)
    return run


def resume_affect(run: Run, progress: Progress = silent, labeller: Labeller = make_labels) -> Run:
    """Finish a stopped or failed run, with the results it would have had without the stop."""
    info = run.info()
    if info.state == "finished":
        return run
    settings, study = AffectSettings(**info.settings), run.study
    if settings.model != ZEROR:
        require_extra()
    with run.working(progress) as watched:
        labelling = part(watched, 0, _LABELLING)
        players = reload_players(study, info.sources, settings, labeller, labelling)
        _work(run, settings, players, part(watched, _LABELLING, 1))
    return run


def _caveats(players: Sequence[LabelledSession], settings: AffectSettings) -> list[str]:
    caveats = []
    if any(each.listed.info.simulated for each in players):
        caveats.append("Simulated data: these results say nothing about people.")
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


def _work(
    run: Run, settings: AffectSettings, players: list[LabelledSession], progress: Progress
) -> None:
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
    results = AffectResults(**run.info().results)
    results.overall = judge(list(tested.values()))
    results.participants = {who: judge([folds]) for who, folds in tested.items()}
    run.save_results(results.model_dump())
