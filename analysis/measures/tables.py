"""A study's signals as tables, for CSV files and JSON. Times are on each session's clock."""

import csv
from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from acquisition.segments import segment_at, spans_of
from acquisition.spans import inside
from acquisition.storage.session import SessionInfo
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.uses import noted_folder
from analysis.cells import Row
from analysis.measures.codebook import codebook
from analysis.measures.contrasts import Contrast
from analysis.measures.labels import labels_of, per_second
from analysis.measures.observations import TABLES, RowsTable, face_columns
from analysis.measures.responses import Response
from analysis.measures.study import PERIODS, PlaySummary, Pooled, StudySignals
from analysis.measures.wording import contrast_sentence, response_sentence, settings_facts
from analysis.session import Session
from analysis.signals.derive import MEASURES, SERIES, Recipe
from analysis.signals.heart import BeatState
from analysis.text_files import as_text, new_or_empty, write_rows
from protocol.progress import Progress, shares, silent

type Columns = dict[str, ArrayLike]
"""Some rows of a table. A single value stands for a whole column."""


_FILES = {f"by_{name}": name for name in TABLES} | {
    name: name for name in ("contrasts", "response_tests", "codebook")
}
_WHOSE = "participant visit simulated game condition event measure unit"
_CURVE_COLUMNS = f"{_WHOSE} seconds participants events mean low high"
_TEST_COLUMNS = f"{_WHOSE} participants events size latency low high p p_corrected sentence"
_CONTRAST_COLUMNS = (
    "by game within measure unit first second paired n_first n_second mean_first mean_second "
    "difference low high effect effect_low effect_high t df p p_corrected tests simulated sentence"
)


def statistics_table(result: StudySignals, name: str) -> RowsTable:
    """One of `TABLES`, or "contrasts", "response_tests", "curves" or "codebook"."""
    if name == "codebook":
        return codebook(result.sessions, result.definition)
    if name == "contrasts":
        simulated = any(pooled.simulated for pooled in result.pooled)
        rows = [_contrast_row(contrast) | {"simulated": simulated} for contrast in result.contrasts]
        return RowsTable(_CONTRAST_COLUMNS.split(), rows)
    if name == "response_tests":
        rows = [whose | _test_row(response) for whose, response in _all_responses(result)]
        return RowsTable(_TEST_COLUMNS.split(), rows)
    if name == "curves":
        parts = (whose | _curve(response) for whose, response in _all_responses(result))
        return RowsTable(_CURVE_COLUMNS.split(), [row for part in parts for row in _records(part)])
    return result.table(name)


def summary_tables(result: StudySignals) -> dict[str, list[Row]]:
    """The short tables by name. Unknown numbers are None."""
    names = "summary", "responses", "study_summary", "study_responses"
    tables: dict[str, list[Row]] = {name: [] for name in names}
    for name, columns in _short_tables(result):
        tables[name] += _records(columns)
    for name in ("contrasts", "response_tests"):
        heading, rows = statistics_table(result, name)
        tables[name] = [dict(zip(heading, _cells(heading, row), strict=True)) for row in rows]
    return tables


def all_notices(result: StudySignals) -> list[str]:
    """Everything that a reader of the tables should know, each once and with whom it concerns."""
    about: dict[str, dict[str, None]] = {}
    for summary in result.summaries:
        simulated = ["The session is simulated."] * summary.entry.info.simulated
        for notice in simulated + summary.notices:
            about.setdefault(notice, {})[summary.participant] = None
    own = [
        f"Participant{'s' * (len(who) > 1)} {', '.join(who)}: {notice}"
        for notice, who in about.items()
    ]
    pooled = [notice for means in result.pooled for notice in means.notices]
    return list(dict.fromkeys([*result.problems, *own, *result.excluded, *pooled]))


def save_tables(
    study: StudyFolder, result: StudySignals, out: Path, progress: Progress = silent
) -> Path:
    """Write every table into a new or empty folder, whole or not at all."""
    out = new_or_empty(out)
    sessions = list({summary.entry.folder: summary for summary in result.summaries}.values())
    recorded = [
        name
        for name, measure in MEASURES.items()
        if name in SERIES
        or (name == measure.series and any(own.levels[name].source for own in sessions))
    ]
    faces = [own.entry for own in result.sessions if face_columns([own])]
    with noted_folder(study, "signal tables", out, [s.entry for s in sessions], faces) as folder:
        notes = [*settings_facts(result), *all_notices(result)]
        _append(folder, [*_short_tables(result), ("notices", {"notice": notes})])
        for file, name in _FILES.items():
            columns, rows = statistics_table(result, name)
            if rows:
                write_rows(folder / f"{file}.csv", [columns, *(_cells(columns, r) for r in rows)])
        for summary, own in shares(sessions, progress):
            own(0, f"Writing the tables of participant {summary.participant}")
            _append(folder, _long_tables(summary, result.recipe, recorded))
    return out


def _short_tables(result: StudySignals) -> Iterator[tuple[str, Columns]]:
    for summary in result.summaries:
        info, levels = summary.entry.info, summary.levels
        which: Columns = {"visit": info.visit, "game": summary.game, "condition": summary.condition}
        for name, level in levels.items():
            columns = _who(info) | {"measure": name} | vars(level)
            yield "summary", columns | which | {"play_seconds": summary.seconds}
        for response in summary.responses:
            curve = _curve(response)
            del curve["participants"]
            yield "responses", _who(info) | curve | which
    for pooled in result.pooled:
        everyone: Columns = {"simulated": pooled.simulated}
        which = {"game": pooled.game, "condition": pooled.condition}
        for name, mean in pooled.levels.items():
            columns = {"measure": name, "unit": pooled.units[name], "period": PERIODS}
            columns |= {"participants": mean.count, "mean": mean.mean, "low": mean.low}
            yield "study_summary", everyone | columns | {"high": mean.high} | which
        for response in pooled.responses:
            curve = _curve(response)
            events = {"events": curve.pop("events")}
            yield "study_responses", everyone | curve | which | events


def _long_tables(
    summary: PlaySummary, recipe: Recipe, recorded: list[str]
) -> Iterator[tuple[str, Columns]]:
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

    series = dict.fromkeys(recorded, np.full(len(signals.time), np.nan)) | signals.series(recipe)
    unit = signals.unit("eda_tonic")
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


def _all_responses(result: StudySignals) -> Iterator[tuple[Row, Response]]:
    """Over everybody, without a participant, and then each participant's."""
    groups: list[Pooled | PlaySummary] = [*result.pooled, *result.summaries]
    for own in groups:
        if isinstance(own, PlaySummary):
            whose: Row = _who(own.entry.info) | {"visit": own.entry.info.visit}
        else:
            whose = {"simulated": own.simulated}
        whose |= {"game": own.game} | ({"condition": own.condition} if own.condition else {})
        yield from ((whose, response) for response in own.responses)


def _curve(response: Response) -> Columns:
    curve = response.curve
    columns: Columns = {"event": response.event, "measure": response.measure, "unit": response.unit}
    columns |= {"seconds": response.offsets, "participants": curve.count, "events": curve.events}
    return columns | {"mean": curve.mean, "low": curve.low, "high": curve.high}


def _test_row(response: Response) -> Row:
    curve, peak = response.curve, response.peak
    return (
        {"event": response.event, "measure": response.measure, "unit": response.unit}
        | {"participants": curve.people, "events": curve.used, "size": curve.mean[peak]}
        | {"latency": response.offsets[peak], "low": curve.low[peak], "high": curve.high[peak]}
        | {"p": curve.p, "p_corrected": response.p_corrected}
        | {"sentence": response_sentence(response)}
    )


def _contrast_row(contrast: Contrast) -> Row:
    found = contrast.difference
    row = vars(found) | vars(contrast) | {"difference": found.mean, "df": found.freedom}
    for name, values in (("first", found.first), ("second", found.second)):
        row |= {f"n_{name}": len(values), f"mean_{name}": fmean(values.values())}
    return row | {"within": contrast.within or None, "sentence": contrast_sentence(contrast)}


def _cells(columns: list[str], row: Row) -> list[object]:
    """Numbers keep nine digits, and are None where they are unknown."""
    return [
        (float(f"{cell:.9g}") if isfinite(cell) else None) if isinstance(cell, float) else cell
        for cell in map(row.get, columns)
    ]


def _records(columns: Columns) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in _rows(columns)]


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
