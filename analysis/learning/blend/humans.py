"""People's attempts with their arousal, and the objective that they make with a run's settings.

A run's own folder only names the sessions. Each trace stays in its session's, and goes with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from acquisition.segments import Segment
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend.arousal import AffectModel, HumanTrace, NearestHuman
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.game import SearchedGame
from analysis.learning.blend.judging import Panel
from analysis.learning.blend.mario import SearchedMario
from analysis.learning.blend.rollout import Objective
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.run_files import damaged, load_arrays
from analysis.learning.runs import AFFECT_MODEL, Run
from analysis.learning.sources import (
    RunSource,
    find_sessions,
    included_sessions,
    participants_of,
    simulated_refusal,
    visit_title,
)
from analysis.measures.labels import Target, labels_of
from analysis.session import Session
from protocol.errors import LabError
from protocol.games import MARIO
from protocol.progress import Progress, silent

PEOPLE = "people.json"
"""Those of the run's sources that gave traces. They come before its affect model's."""
SOURCES = TypeAdapter(list[RunSource])
_TRACE = "trace.npz"
_SIGNALS: tuple[Target, ...] = "arousal", "amplitude", "eda"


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
    """Look through the included sessions. Signals are never mixed."""
    unreadable, players, reasons = list[LabError](), [], {}
    for session in included_sessions(study, unreadable):
        info, blocks = session.info, session.info.counted_blocks
        stages = {stage for block in blocks for stage in block.scorecard.stages(block.rules)}
        there = settings.game != MARIO or settings.stage in stages
        if not (there and info.consent.data and info.rules.name == settings.game):
            continue
        if refusal := simulated_refusal(session, include_simulated=settings.include_simulated):
            reasons[info.session_id] = refusal
        else:
            players.append(session.entry)
    skipped, sources, found = bool(reasons), [], "none"
    for signal in (signal for signal in _SIGNALS if settings.signal in (signal, "auto")):
        for session in map(Session, players):  # one at a time, or all their streams would stay
            progress(0, f"Reading participant {session.info.participant}")
            try:
                if read_trace(session, settings, signal):
                    reasons.pop(session.info.session_id, None)
                    sources.append(RunSource.of(session))
            except LabError as error:
                reasons[session.info.session_id] = error
        if sources:
            found = signal
            break
    return People(found, sources, [*reasons.values(), *unreadable], skipped)


def people_of(run: Run) -> list[RunSource]:
    """The sessions whose traces the run was made with."""
    if not (file := run.folder / PEOPLE).exists():
        return []
    try:
        return run.info().sources[: len(SOURCES.validate_json(file.read_bytes()))]
    except ValidationError:
        raise damaged(file) from None


def panel_of(
    run: Run, settings: BlendSettings, progress: Progress = silent, *, whole: bool = False
) -> Panel:
    """Each player's visits as they were when first used, without any that were withdrawn.

    If the run must be `whole`, a missing one raises `LabError`.
    """
    people, visits = people_of(run), dict[int, list[HumanTrace]]()
    players = participants_of(people)
    sessions = find_sessions(run.study, people) if people else []
    for source, found in zip(people, sessions, strict=True):
        if not found:
            continue
        assert settings.signal != "auto" and settings.signal != "none"
        progress(0, f"Reading participant {found.info.participant}")
        trace = load_arrays(run.derived(found.folder) / _TRACE, HumanTrace)
        if not trace and (trace := read_trace(Session(found.entry), settings, settings.signal)):
            run.keep(found.folder, _TRACE, trace)
        if trace:
            visits.setdefault(players.index(source.participant), []).append(trace)
    if whole and sum(map(len, visits.values())) < max(len(people), bool(settings.weight)):
        cause = "A session of this run is damaged or no longer in the study."
        raise LabError(cause, "Start a new run.")
    traces = {
        player: HumanTrace(*map(np.concatenate, zip(*map(astuple, theirs), strict=True)))
        for player, theirs in visits.items()
    }
    judges = [] if settings.follow_all or len(players) < 2 else _judges(run, people)
    return Panel(make_game(settings), settings.ordinal, traces, judges)


def _judges(run: Run, people: Sequence[RunSource]) -> list[int]:
    """The players whom the run's affect model did not learn from, here or in another study."""
    taught = run.info().sources[len(people) :]
    sessions = {source.session_id for source in taught}
    known = participants_of([*taught, *(own for own in people if own.session_id in sessions)])
    return [player for player, name in enumerate(participants_of(people)) if name not in known]


def make_objective(folder: Path, settings: BlendSettings, panel: Panel) -> Objective:
    """What the run in `folder` seeks. With no one to follow it has no arousal."""
    if not (followed := panel.without(panel.held_out(settings.seed))):
        return Objective(panel.game)
    feeling = (
        AffectModel(folder / AFFECT_MODEL, settings.game, panel.game.action_frames)
        if settings.affect_model
        else NearestHuman(followed)
    )
    return Objective(panel.game, settings.weight, panel.target(followed), feeling)


def read_trace(session: Session, settings: BlendSettings, signal: Target) -> HumanTrace | None:
    """None if the session has no such attempt. Raises `LabError` if it lacks the signal there."""
    game = make_game(settings)
    size = game.action_frames
    attempts = [attempt for attempt in _attempts(session, settings) if len(attempt.frames) >= size]
    if not attempts:
        return None
    value = labels_of(session, signal, "default").value
    value = -value if signal == "amplitude" else value  # narrow vessels are read as high arousal
    windows, arousal, features, behaviour = [], [], [], []
    for attempt in attempts:
        count, first = len(attempt.frames) // size, attempt.frames.start
        ram = np.concatenate(list(session.ram(attempt.frames)))
        moments = list(game.watch(ram[size - 1 :: size]))
        windows.append(np.arange(count))
        arousal.append(value[first : first + count * size].reshape(count, size).mean(axis=1))
        features.append(np.array([moment.features for moment in moments], np.float32))
        if attempt.outcome != "unfinished":
            standings = [moment.standing for moment in moments]
            furthest = 1 if attempt.outcome == "cleared" else max(standings)
            behaviour.append(standings[-1] if game.timed else furthest)
    felt = np.concatenate(arousal)
    if not np.isfinite(felt).any() or np.nanmin(value) == np.nanmax(value):
        raise LabError(
            f"{visit_title(session.info)}'s signal is masked or flat there.",
            "Choose another stage or signal; the Signals tab shows what is masked.",
        )
    felt = (felt - np.nanmin(value)) / (np.nanmax(value) - np.nanmin(value))
    return HumanTrace(np.concatenate(windows), felt, np.concatenate(features), np.array(behaviour))


def _attempts(session: Session, settings: BlendSettings) -> Iterator[Segment]:
    """Those at the stage, practice left out. A warp cuts one off."""
    warps = [event.frame for event in session.log if event.name == "warp"]
    for attempt in session.timeline.attempts:
        if attempt.phase.is_play and (settings.game != MARIO or attempt.stage == settings.stage):
            if warped := [frame for frame in warps if frame in attempt.frames]:
                frames = range(attempt.frames.start, warped[0])
                attempt = replace(attempt, frames=frames, outcome="unfinished")
            yield attempt
