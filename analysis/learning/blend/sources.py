"""Which sessions give a run its human traces, and the task that they make with its settings.

A run's own folder only names them. Each trace stays in its session's folder, and goes with it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.learning.blend.arousal import AffectModel, ArousalTarget, NearestHuman
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.game import SearchedGame
from analysis.learning.blend.humans import HumanTrace, read_trace
from analysis.learning.blend.mario import SearchedMario
from analysis.learning.blend.rollout import Objective
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.metrics import damaged, load_arrays, save_arrays
from analysis.learning.runs import AFFECT_MODEL, Run, RunSource
from analysis.signals.labels import Target as Signal
from protocol.errors import LabError
from protocol.games import MARIO
from protocol.progress import Progress, silent

PEOPLE = "people.json"
SOURCES = TypeAdapter(list[RunSource])
_SIGNALS: tuple[Signal, ...] = "arousal", "amplitude", "eda"


class People(NamedTuple):
    """Those who have the signal on the stage. It is "none" if no one has."""

    signal: str
    sources: list[RunSource]
    left_out: list[LabError]
    """Why others who played there are not among them."""
    skipped_simulated: bool


def make_game(settings: BlendSettings) -> SearchedGame:
    """The game and stage that they name."""
    return SearchedMario(settings.stage) if settings.game == MARIO else SearchedEndless()


def find_people(study: StudyFolder, settings: BlendSettings, progress: Progress) -> People:
    """Look through the sessions that count. Signals are never mixed."""
    game, unreadable, reasons = make_game(settings), list[LabError](), {}
    players: list[SessionEntry] = []
    for each in study.sessions(unreadable):
        info = each.info
        elsewhere = not game.timed and settings.stage not in info.scorecard.stages(info.rules)
        if elsewhere or not (
            each.included and info.consent.data and info.rules.name == settings.game
        ):
            continue
        if info.simulated and not settings.include_simulated:
            reasons[each.folder] = LabError(f"Participant {info.participant} is simulated.", "")
        else:
            players.append(each)
    skipped = bool(reasons)
    sources, found = [], "none"
    for signal in (each for each in _SIGNALS if settings.signal in (each, "auto")):
        for each in players:
            who = each.info.participant
            progress(0, f"Reading participant {who}")
            try:
                if read_trace(each.folder, game, signal):
                    reasons.pop(each.folder, None)
                    simulated = each.info.simulated
                    sources.append(
                        RunSource(participant=who, session=each.folder.name, simulated=simulated)
                    )
            except LabError as error:
                reasons[each.folder] = error
        if sources:
            found = signal
            break
    return People(found, sources, [*reasons.values(), *unreadable], skipped)


def people_of(folder: Path) -> list[RunSource]:
    """Whose traces the run in `folder` was made with."""
    file = folder / PEOPLE
    try:
        return SOURCES.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError:
        raise damaged(file) from None


def traces_of(
    folder: Path, settings: BlendSettings, progress: Progress = silent
) -> list[HumanTrace]:
    """The run's traces as they were when first used, without those of anyone who has withdrawn."""
    traces = []
    for source in people_of(folder):
        assert settings.signal != "auto" and settings.signal != "none"
        progress(0, f"Reading participant {source.participant}")
        session = folder.parents[1] / source.session
        file = Run(folder).derived(session) / "trace.npz"
        if kept := load_arrays(file, HumanTrace):
            traces.append(kept)
        elif session.exists() and (
            new := read_trace(session, make_game(settings), settings.signal)
        ):
            for each in reversed(file.parents[:3]):  # never the session's, if it has just gone
                each.mkdir(exist_ok=True)
            save_arrays(file, new)
            traces.append(new)
    return traces


def make_task(folder: Path, settings: BlendSettings, traces: Sequence[HumanTrace]) -> Objective:
    """What the run in `folder` seeks. Without traces it has no arousal."""
    game = make_game(settings)
    if not traces:
        return Objective(game)
    target = ArousalTarget(game, traces, ordinal=settings.reward == "ordinal")
    if settings.affect_model:
        return Objective(
            game, settings.weight, target, AffectModel(folder / AFFECT_MODEL, settings.game)
        )
    return Objective(game, settings.weight, target, NearestHuman(traces))
