"""A study's signals as tables, for CSV files and JSON. Times are on each session's clock."""

import csv
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from acquisition.segments import segment_at, spans_of
from acquisition.spans import inside
from acquisition.storage.files import whole_folder
from acquisition.storage.registry import Use
from acquisition.storage.session import SessionInfo
from acquisition.storage.study_folder import StudyFolder
from analysis.measures.labels import labels_of, per_second
from analysis.measures.study import PERIODS, PlaySummary, Responses, StudySignals
from analysis.session import Session
from analysis.signals.derive import Recipe
from analysis.signals.estimates import Estimate
from analysis.signals.heart import BeatState
from analysis.signals.summary import OFFSETS
from analysis.text_files import as_text, new_or_empty
from protocol.errors import LabError
from protocol.progress import Progress, shares, silent

type Columns = dict[str, ArrayLike]
"""Some rows of a table. A single value stands for a whole column."""


def summary_tables(result: StudySignals) -> dict[str, list[dict[str, object]]]:
    """The short tables by name. Unknown numbers are None."""
    names = "summary", "responses", "study_summary", "study_responses"
    tables: dict[str, list[dict[str, object]]] = {name: [] for name in names}
    for name, columns in _short_tables(result):
        tables[name] += [dict(zip(columns, row, strict=True)) for row in _rows(columns)]
    return tables


def all_notices(result: StudySignals) -> list[str]:
    """Everything that a reader of the tables should know."""
    own = [
        f"Participant {summary.participant}: {notice}"
        for summary in result.summaries
        for notice in ["The session is simulated."] * summary.entry.info.simulated + summary.notices
    ]
    pooled = [notice for means in result.pooled for notice in means.notices]
    return list(dict.fromkeys([*result.problems, *own, *result.excluded, *pooled]))


def save_tables(
    study: StudyFolder, result: StudySignals, out: Path, progress: Progress = silent
) -> Path:
    """Write every table into a new or empty folder, whole or not at all."""
    out = new_or_empty(out)
    sessions = list({summary.entry.folder: summary for summary in result.summaries}.values())
    with whole_folder(out) as folder:
        notes = [f"Pulse amplitude follows the {result.recipe} recipe.", *all_notices(result)]
        _append(folder, [*_short_tables(result), ("notices", {"notice": notes})])
        for summary, own in shares(sessions, progress):
            own(0, f"Writing the tables of participant {summary.participant}")
            _append(folder, _long_tables(summary, result.recipe))
        # The use is noted before the folder appears, so that a withdrawal cannot miss it.
        with study.editing_registry() as registry:
            if not all(summary.entry.folder.exists() for summary in sessions):
                raise LabError("A participant was withdrawn meanwhile.", "Save the tables again.")
            names = list(dict.fromkeys(summary.participant for summary in sessions))
            registry.uses.append(
                Use(kind="signal tables", path=str(out), unix=time.time(), participants=names)
            )
    return out


def _short_tables(result: StudySignals) -> Iterator[tuple[str, Columns]]:
    for summary in result.summaries:
        info, levels = summary.entry.info, summary.levels
        which: Columns = {"visit": info.visit, "game": summary.game, "condition": summary.condition}
        for name, level in levels.items():
            columns = _who(info) | {"measure": name} | vars(level)
            yield "summary", columns | which | {"play_seconds": summary.seconds}
        units = {name: level.unit for name, level in levels.items()}
        for columns in _responses(summary.responses, units, "events"):
            yield "responses", _who(info) | columns | which
    for pooled in result.pooled:
        everyone: Columns = {"simulated": pooled.simulated}
        which = {"game": pooled.game, "condition": pooled.condition}
        for name, mean in pooled.levels.items():
            columns = {"measure": name, "unit": pooled.units[name], "period": PERIODS}
            yield "study_summary", everyone | columns | _estimate(mean, "participants") | which
        for columns in _responses(pooled.responses, pooled.units, "participants"):
            yield "study_responses", everyone | columns | which


def _long_tables(summary: PlaySummary, recipe: Recipe) -> Iterator[tuple[str, Columns]]:
    session = Session(summary.entry).for_recipe(recipe)
    signals, phases = session.derived(), session.timeline.phases

    def table(columns: Columns, times: np.ndarray) -> Columns:
        """With whose rows they are, and in which part of the session each lies."""
        at = segment_at(phases, times)
        return (_who(session.info) | columns) | {
            "visit": session.info.visit,
            "phase": np.array([*(segment.phase.name for segment in phases), ""])[at],
            "condition": np.array([*(segment.phase.condition for segment in phases), ""])[at],
            "active": inside(times, spans_of(phases)),
        }

    series, unit = signals.series(recipe), signals.unit("eda_tonic")
    changes = {f"{name}_change": series[name] - summary.levels[name].baseline for name in series}
    yield (
        "signals",
        table({"time": signals.time, **series, **changes, "eda_unit": unit}, signals.time),
    )
    states = np.array([state.name.lower() for state in BeatState])[signals.cycles.state]
    yield "beats", table(vars(signals.cycles) | {"state": states}, signals.cycles.end)
    onset, peak, size = signals.eda.responses.T
    yield "eda_responses", table({"onset": onset, "peak": peak, "size": size, "unit": unit}, onset)
    if session.info.frames and np.isfinite(series["amplitude"]).any():
        seconds = per_second(labels_of(session, "amplitude", recipe), session.game_track.time)
        yield "labels", table(vars(seconds), seconds.time)


def _who(info: SessionInfo) -> Columns:
    return {"participant": info.participant, "simulated": info.simulated}


def _estimate(estimate: Estimate, counted: str) -> Columns:
    return {counted if name == "count" else name: rows for name, rows in vars(estimate).items()}


def _responses(responses: Responses, units: dict[str, str], counted: str) -> Iterator[Columns]:
    for (event, name), response in responses.items():
        if response.count.any():
            columns: Columns = {"event": event, "measure": name, "unit": units[name]}
            yield columns | {"seconds": OFFSETS} | _estimate(response, counted)


def _rows(columns: Columns) -> Iterator[tuple[object, ...]]:
    """Numbers are rounded to millionths, and None where they are unknown."""
    cells = [
        np.where(np.isfinite(column), column.round(6).astype(object), np.array(None))
        if column.dtype.kind == "f"
        else column
        for column in np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    ]
    return zip(*(column.tolist() for column in cells), strict=True)


def _append(folder: Path, parts: Iterable[tuple[str, Columns]]) -> None:
    """Add these rows to their files. A table without rows gets none."""
    for name, columns in parts:
        rows = [[as_text(c) if isinstance(c, str) else c for c in row] for row in _rows(columns)]
        if rows:
            with (folder / f"{name}.csv").open("a", encoding="utf-8", newline="") as file:
                heading = [list(columns)] * (not file.tell())
                csv.writer(file, lineterminator="\n").writerows(heading + rows)
