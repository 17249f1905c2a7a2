"""One run's work in its folder. A stopped one starts over, and its seed brings it the same way."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from analysis.learning.blend.humans import make_objective, panel_of
from analysis.learning.blend.judging import Panel
from analysis.learning.blend.results import FOUND, SearchOutcome, SearchResults
from analysis.learning.blend.rollout import BEHAVIOUR, FELT, JUDGED, X, Y, arousal_reward, blend
from analysis.learning.blend.search import Search
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.blend.strategies import ROLLOUT_ACTIONS, CountingStrategy, Strategy
from analysis.learning.run_files import METRICS, Metrics, save_arrays
from analysis.learning.runs import Run
from protocol.progress import Progress
from protocol.stages import FRAME_RATE

_SAVE_SECONDS = 1
_MOST_ROWS = 2_000


def search_in(
    folder: Path, settings: BlendSettings, cores: int, progress: Progress
) -> dict[str, Any]:
    """Search with the run's own players, and return the `SearchResults`."""
    panel = panel_of(Run(folder), settings, progress, whole=True)
    return search_with(panel, folder, settings, cores, progress).model_dump()


def search_with(
    panel: Panel, folder: Path, settings: BlendSettings, cores: int, progress: Progress
) -> SearchResults:
    """Search, and have the best trajectory judged. On `Cancelled`, what was found is kept."""
    objective, metrics = make_objective(folder, settings, panel), Metrics(folder / METRICS)
    metrics.rewind(0)
    strategy = CountingStrategy(objective) if settings.preset == "default" else Strategy(objective)
    search = Search(objective, strategy, settings.budget, settings.seed, settings.explorers)
    steps = (
        _play_randomly(search, settings.seed) if settings.preset == "random" else search.run(cores)
    )
    every, logged, next_save = max(1, settings.budget // _MOST_ROWS), search.best, 0.0
    try:
        with closing(steps):
            for _ in steps:
                if search.iterations % every == 0 and search.best is not logged:
                    logged = search.best
                    metrics.append(**_results(search).model_dump(exclude={"held_out"}))
                if time.monotonic() >= next_save:
                    with suppress(PermissionError):  # on Windows, while the window reads it
                        save_arrays(folder / FOUND, _found(search))
                    next_save = time.monotonic() + _SAVE_SECONDS
                behaviour = float(search.best.last[BEHAVIOUR])
                share = max(search.iterations / search.budget, 0 if objective.weight else behaviour)
                progress(share, f"Iteration {search.iterations:,}, Rb {behaviour:.2f}")
    finally:
        save_arrays(folder / FOUND, _found(search))
        metrics.append(**_results(search).model_dump(exclude={"held_out"}))
    results, felt = _results(search), search.best.rows[:, FELT]
    if objective.target:
        results.held_out = panel.judge_agent(settings.seed, felt, objective.target)
    return results


def _play_randomly(search: Search, seed: int) -> Generator[None]:
    """One attempt, as long as the searches' should be, unless it is lost sooner."""
    objective, console = search.objective, search.objective.game.console()
    actions = (
        np.random.default_rng(seed).choice(list(objective.game.actions), objective.length).tolist()
    )
    for some in batched(actions, ROLLOUT_ACTIONS, strict=False):
        rollout = objective.roll(console, search.best, some, picky=False)
        search.best = rollout.trajectory
        search.iterations += 1
        search.frames += rollout.frames
        yield
        if rollout.lost or search.best.finished:
            return


def _results(search: Search) -> SearchResults:
    best, last = search.best, search.best.last
    return SearchResults(
        behaviour=last[BEHAVIOUR],
        arousal=float(arousal_reward(last)) if last[JUDGED] else None,
        blend=float(blend(search.objective.weight, arousal_reward(last), last[BEHAVIOUR])),
        cleared=best.finished,
        seconds=len(best.buttons) / FRAME_RATE,
        iterations=search.iterations,
        frames=search.frames,
        cells=len(search.archive.entries),
    )


def _found(search: Search) -> SearchOutcome:
    (buttons, rows, *_), game = search.best, search.objective.game
    frames = np.minimum((1 + np.arange(len(rows))) * game.action_frames, len(buttons))
    return SearchOutcome(
        buttons=np.frombuffer(buttons, np.uint8),
        seconds=frames / FRAME_RATE,
        path=rows[:, [X, Y]],
        behaviour=rows[:, BEHAVIOUR],
        arousal=np.where(rows[:, JUDGED], arousal_reward(rows), np.nan),
        blend=blend(search.objective.weight, arousal_reward(rows), rows[:, BEHAVIOUR]),
        spots=search.archive.figures["spot"][1:],  # the first is the start, which has no spot
        visits=search.archive.visits[1:],
        scenery=np.empty((0, 0, 3), np.uint8) if game.scenery is None else game.scenery,
    )
