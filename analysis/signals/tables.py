"""A study's signals as tables, for CSV files and JSON. Times are on each session's clock."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from acquisition.storage.files import whole_folder
from acquisition.storage.registry import Use
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.signals.cache import session_signals
from analysis.signals.estimates import Estimate
from analysis.signals.heart import State
from analysis.signals.labels import labels_of, per_second
from analysis.signals.study import PERIODS, StudySignals
from analysis.signals.summary import OFFSETS, Summary
from analysis.text_files import new_or_empty, write_rows
from protocol.errors import LabError
from protocol.progress import Progress, silent

type Row = dict[str, object]
type _Columns = dict[str, np.ndarray]


def summary_tables(result: StudySignals) -> dict[str, list[Row]]:
    """The short tables by name. Unknown numbers are None."""
    pooled = result.pooled
    everyone: Row = {"simulated": pooled.simulated}
    tables: dict[str, list[Row]] = {"summary": [], "responses": []}
    for each in result.participants:
        units = {name: level.unit for name, level in each.levels.items()}
        tables["summary"] += [
            _who(each) | {"measure": name} | vars(level) for name, level in each.levels.items()
        ]
        tables["responses"] += _responses(_who(each), each.responses, units, "events")
    tables["study_summary"] = [
        everyone | {"measure": name, "unit": pooled.units[name]} | row
        for name, level in pooled.levels.items()
        for row in _rows({"period": np.array(PERIODS)} | _columns(level, "participants"))
    ]
    tables["study_responses"] = _responses(everyone, pooled.responses, pooled.units, "participants")
    return {name: list(map(_tidy, rows)) for name, rows in tables.items()}


def all_notices(result: StudySignals) -> list[str]:
    """Everything that a reader of the tables should know."""
    own = [
        f"Participant {each.about.participant}: {notice}"
        for each in result.participants
        for notice in ["The session is simulated."] * each.about.simulated + each.about.notices
    ]
    return [*result.problems, *own, *result.pooled.notices]


def save_tables(
    study: StudyFolder, result: StudySignals, out: Path, progress: Progress = silent
) -> Path:
    """Write every table into a new or empty folder, whole or not at all."""
    out, people = new_or_empty(out), result.participants
    done, total = itertools.count(), len(_LONG_TABLES) * len(people)

    def long_rows(name: str) -> Iterator[Row]:
        for each in people:
            progress(next(done) / total, f"Writing {name}.csv")
            columns = _LONG_TABLES[name](each)
            yield from (_tidy(_who(each) | row) for row in _rows(columns))

    with whole_folder(out) as folder:
        for name, rows in summary_tables(result).items():
            _write(folder / f"{name}.csv", iter(rows))
        for name in _LONG_TABLES:
            _write(folder / f"{name}.csv", long_rows(name))
        notes = [f"Pulse amplitude follows the {result.recipe} recipe.", *all_notices(result)]
        _write(folder / "notices.csv", ({"notice": note} for note in notes))
        # The use is noted before the folder appears, so that a withdrawal cannot miss it.
        with study.editing_registry() as registry:
            if not all(each.folder.exists() for each in people):
                raise LabError("A participant was withdrawn meanwhile.", "Save the tables again.")
            names = [each.about.participant for each in people]
            registry.uses.append(
                Use(kind="signal tables", path=str(out), unix=time.time(), participants=names)
            )
    return out


def _series(summary: Summary) -> _Columns:
    signals = session_signals(summary.folder)
    series = signals.series(summary.recipe)
    changes = {f"{k}_change": each - summary.levels[k].baseline for k, each in series.items()}
    unit = np.broadcast_to(summary.about.eda_unit, len(signals.time))
    return {"time": signals.time, **series, **changes, "eda_unit": unit}


def _beats(summary: Summary) -> _Columns:
    cycles = session_signals(summary.folder).cycles
    return vars(cycles) | {"state": np.array([each.name.lower() for each in State])[cycles.state]}


def _eda_responses(summary: Summary) -> _Columns:
    onset, peak, size = session_signals(summary.folder).eda.responses.T
    unit = np.broadcast_to(summary.about.eda_unit, len(size))
    return {"onset": onset, "peak": peak, "size": size, "unit": unit}


def _labels(summary: Summary) -> _Columns:
    session = load_session(summary.folder)
    if not len(session.game.time) or not summary.levels["amplitude"].play_usable:
        return {}
    return vars(
        per_second(labels_of(summary.folder, session, "amplitude", summary.recipe), session)
    )


_LONG_TABLES: dict[str, Callable[[Summary], _Columns]] = {
    "signals": _series,
    "beats": _beats,
    "eda_responses": _eda_responses,
    "labels": _labels,
}


def _who(summary: Summary) -> Row:
    return {"participant": summary.about.participant, "simulated": summary.about.simulated}


def _columns(estimate: Estimate, counted: str) -> _Columns:
    return {counted if name == "count" else name: each for name, each in vars(estimate).items()}


def _responses(
    who: Row, responses: dict[tuple[str, str], Estimate], units: dict[str, str], counted: str
) -> list[Row]:
    return [
        who | {"event": event, "measure": name, "unit": units[name]} | row
        for (event, name), response in responses.items()
        if response.count.any()
        for row in _rows({"seconds": OFFSETS} | _columns(response, counted))
    ]


def _rows(columns: _Columns) -> Iterator[Row]:
    for cells in zip(*(each.tolist() for each in columns.values()), strict=True):
        yield dict(zip(columns, cells, strict=True))


def _tidy(row: Row) -> Row:
    return {
        name: (round(cell, 6) if math.isfinite(cell) else None) if isinstance(cell, float) else cell
        for name, cell in row.items()
    }


def _write(path: Path, rows: Iterator[Row]) -> None:
    """Write the table, unless it has no rows."""
    if first := next(rows, None):
        cells = (row.values() for row in itertools.chain([first], rows))
        write_rows(path, itertools.chain([list(first)], cells))
