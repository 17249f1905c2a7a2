"""Agents' results as CSV tables and pictures, in a new folder."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from acquisition.storage.files import whole_folder
from analysis.figures.chart import Chart, Curve, range_around
from analysis.learning.agents import tables
from analysis.learning.agents.results import (
    MEASURES,
    MOST_CURVES,
    THRESHOLDS,
    WINDOWS,
    AgentCondition,
    CurveAxis,
    axes_of,
    gather,
)
from analysis.learning.agents.settings import EMOTIONAL, AgentSettings
from analysis.learning.run_files import rounded
from analysis.learning.runs import RunEntry, note_results
from analysis.signals.estimates import Estimate
from analysis.text_files import new_or_empty, write_rows
from protocol.progress import Progress, silent

type Named = Sequence[tuple[str, AgentCondition]]
type Rows = Iterator[Sequence[object]]

_CURVE_POINTS = 1000
_NAMES = {"reward": "reward", "cleared": "finish_rate"}
_INTERVAL = "mean", "low_95", "high_95"


def export_results(entries: Sequence[RunEntry], out: Path, progress: Progress = silent) -> Path:
    """Write them into a new or empty folder, whole or not at all."""
    out, conditions = new_or_empty(out), gather([(run, run.info()) for run, _ in entries])
    named = list(zip(tables.titles(conditions), conditions, strict=True))
    pages = list(itertools.batched(named, MOST_CURVES, strict=False))
    with whole_folder(out) as folder:
        files = {"runs": _runs, "summary": _summary, "thresholds": _thresholds}
        for name, rows in files.items():
            progress(0, f"Writing {name}.csv")
            write_rows(folder / f"{name}.csv", rows(named))
        for axis in axes_of(entries):
            stem = "curves" + "-by-step" * (axis == "step")
            write_rows(folder / f"{stem}.csv", _curves(named, axis))
            for (number, page), window in itertools.product(enumerate(pages), WINDOWS):
                progress(number / len(pages), "Drawing the curves")
                suffix = f"-part-{number + 1}" * (len(pages) > 1)
                _draw(page, window, axis, folder / f"{stem}-{window}{suffix}")
        note_results(out, entries)
    return out


def _interval(found: Estimate, column: int) -> list[float | None]:
    return [rounded(values[column]) for values in (found.mean, found.low, found.high)]


def _runs(named: Named) -> Rows:
    settings = list(named[0][1].info.settings)
    yield [
        *("condition", "run", "sweep", "state", "simulated", *settings),
        *("episodes_played", "steps_played"),
        *(f"{_NAMES[measure]}_last_{window}" for window in WINDOWS for measure in MEASURES),
        *(f"episodes_to_{_NAMES[of]}_{at}_window_{w}" for w in WINDOWS for of, at in THRESHOLDS),
        "model_verdict",
    ]
    for title, condition in named:
        verdict = tables.model_verdict(condition)
        for seed in condition.seeds:
            info = seed.info
            chosen = AgentSettings(**info.settings)
            used = info.settings | vars(chosen.values)  # the preset's figure in place of a 0
            used |= {} if chosen.affect_model else dict.fromkeys(EMOTIONAL)
            yield [
                *(title, seed.run.name, info.sweep, info.state, info.simulated),
                *(*map(used.get, settings), seed.episodes, seed.steps),
                *(
                    rounded(seed.latest(measure, window))
                    for window in WINDOWS
                    for measure in MEASURES
                ),
                *(
                    rounded(seed.reached(*threshold, w))
                    for w in WINDOWS
                    for threshold in THRESHOLDS
                ),
                verdict,
            ]


def _summary(named: Named) -> Rows:
    yield "condition", "window", "measure", "seeds", *_INTERVAL
    for (title, condition), window in itertools.product(named, WINDOWS):
        found = condition.latest(window)
        for k, measure in enumerate(MEASURES):
            yield title, window, _NAMES[measure], found.count[k], *_interval(found, k)


def _thresholds(named: Named) -> Rows:
    yield "condition", "window", "measure", "threshold", "seeds", "seeds_reached", *_INTERVAL
    for (title, condition), window in itertools.product(named, WINDOWS):
        found, seeds = condition.reached(window), len(condition.seeds)
        for k, (measure, level) in enumerate(THRESHOLDS):
            mean, *edges = _interval(found, k)
            interval = edges if found.count[k] == seeds else [None, None]
            yield title, window, _NAMES[measure], level, seeds, found.count[k], mean, *interval


def _curves(named: Named, axis: CurveAxis) -> Rows:
    yield "condition", "window", "measure", axis, "seeds", *_INTERVAL
    for (title, condition), window, measure in itertools.product(named, WINDOWS, MEASURES):
        places, found = condition.curve(measure, window, _CURVE_POINTS, axis)
        for k, place in enumerate(places):
            yield title, window, _NAMES[measure], place, found.count[k], *_interval(found, k)


def _draw(page: Named, window: int, axis: CurveAxis, stem: Path) -> None:
    from analysis.figures.drawing import figure_of, figure_style, shortened

    rows = []
    for measure, heading in MEASURES.items():
        scale, curves = 100 if measure == "cleared" else 1, []
        for colour, (title, condition) in enumerate(page):
            x, found = condition.curve(measure, window, _CURVE_POINTS, axis)
            name = f"{shortened(title, 68)} (n = {len(condition.seeds)})"
            band = found.low * scale, found.high * scale
            curves.append(Curve(name, x, found.mean * scale, colour, band=band))
        edges = [edge for curve in curves for edge in curve.band or ()]
        shown = (-2, 102) if scale == 100 else range_around([curve.y for curve in curves], edges)
        y_title = heading + ", %" * (scale == 100)
        banded = ", 95% interval" * any(len(condition.seeds) > 1 for _, condition in page)
        title = f"{y_title}: mean of the last {window:,} episodes{banded}"
        rows.append([Chart(title, axis.capitalize(), y_title, curves, y_range=shown)])
    with figure_style():
        figure = figure_of(rows)
        for suffix in (".png", ".svg"):
            figure.savefig(stem.with_suffix(suffix), dpi=150, transparent=False)
