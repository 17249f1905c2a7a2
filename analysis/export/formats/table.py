"""One table of all participants' signals, measures, game and events on a common rate."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from acquisition.streams import Stream
from analysis.export.answers import (
    comparison_notices,
    exported_score,
    write_answers,
    write_questionnaire,
)
from analysis.export.formats.table_rows import SessionRows
from analysis.export.options import ExportOptions
from analysis.export.privacy import SharedSession
from analysis.export.selection import ExportedSession, on_every_core
from analysis.export.streams import MeasureColumns, channel_units, describe, numeric_streams
from analysis.text_files import FORMULA, slug, unused, write_json, write_lines
from protocol.forms import Answer
from protocol.progress import Progress, part, shares

_CONTEXT = {
    "participant": (pa.string(), "The ID in participants.csv."),
    "visit": (pa.int64(), "The participant's visit, from 1."),
    "simulated": (pa.bool_(), "Whether the session was simulated."),
    "time": (pa.float64(), "Seconds on the session clock. The row lasts until the next one."),
    "unix_time": (pa.float64(), "The same moment in UNIX seconds."),
    "phase": (pa.string(), "The phase under way, or else paused, frozen or interrupted."),
    "condition": (pa.string(), "That phase's condition."),
    "practice": (pa.bool_(), "Whether that phase is practice."),
    "intervals": (pa.string(), "The named intervals under way, separated by semicolons."),
    "marked_bad": (pa.bool_(), "Whether the row touches a stretch that was marked as bad."),
    "frame": (pa.int64(), "The first game frame on the screen in the row, counted from 0."),
    "stage": (pa.string(), "That frame's stage; in Endless, its run."),
    "buttons": (
        pa.uint8(),
        "Every button held in the row: the sum of A 1, B 2, Select 4, Start 8, up 16, down 32, "
        "left 64 and right 128.",
    ),
    "events": (pa.string(), "The events, markers and event codes in the row."),
}
_METHOD = (
    "A regular signal gives its sample nearest to the row's time; one that is faster than the "
    "table is first low-pass filtered at 0.4 times the table's rate, forwards and backwards, "
    "within each unbroken stretch. An irregular signal gives the mean of its samples in the row. "
    "A cell without a sample is empty, and NAME_gap is true if the row touches a gap. A derived "
    "measure gives its value at the row's time or, below 4 rows a second, its mean in the row."
)


class _StreamShape(NamedTuple):
    """Streams share columns only if their names, channels and units agree."""

    name: str
    channels: tuple[tuple[str, str], ...]
    """The heading and the unit of each."""


class _ColumnLayout:
    """The table's columns, as the sessions bring them."""

    def __init__(self) -> None:
        self.types = {heading: kind for heading, (kind, _) in _CONTEXT.items()}
        self.described: dict[str, Any] = {
            heading: {"description": text} for heading, (_, text) in _CONTEXT.items()
        }
        self.headings: dict[_StreamShape, list[str]] = {}
        """Of a stream's channels, and then of its gaps."""

    def add(self, heading: str, unit: str, source: str, session: str) -> None:
        self.types[heading] = pa.float64()
        column = self.described.setdefault(heading, {"unit": unit, "sources": {}})
        column["unit"] = column["unit"] or unit
        column["sources"].setdefault(source, []).append(session)

    def add_stream(self, shape: _StreamShape, source: str, session: str) -> None:
        if shape not in self.headings:
            again = any(known.name == shape.name for known in self.headings)
            suffix = f"_{slug(shape.channels[0][1])}".rstrip("_") if again else ""
            self.headings[shape] = []
            for name in (*(channel for channel, _ in shape.channels), None):
                heading = unused(name + suffix if name else f"{shape.name}{suffix}_gap", self.types)
                self.types[heading] = pa.float64() if name else pa.bool_()
                self.headings[shape].append(heading)
        for heading, (_, unit) in zip(self.headings[shape], shape.channels, strict=False):
            self.add(heading, unit, source, session)


def write_table(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write the table, the participants' answers, and a description of the columns."""
    layout = _ColumnLayout()
    surveys = on_every_core(partial(_survey, options), sessions, part(progress, 0, 0.4))
    for exported, (measures, _) in zip(sessions, surveys, strict=True):
        for measure in measures:
            layout.add(*measure, exported.name)
    for exported, (_, streams) in zip(sessions, surveys, strict=True):
        for shape, source in streams.items():
            layout.add_stream(shape, source, exported.name)

    schema, is_csv = pa.schema(layout.types), options.table_file == "csv"
    opener = pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter
    with (out / f"table.{options.table_file}").open("wb") as file, opener(file, schema) as writer:
        for exported, own_progress in shares(sessions, part(progress, 0.4, 1)):
            for columns in _chunks(exported, layout, options, own_progress):
                for heading in ("events", "condition", "intervals") if is_csv else ():
                    columns[heading] = pyarrow.compute.replace_substring_regex(
                        columns[heading], FORMULA, r"'\0"
                    )
                empty = pa.nulls(len(columns["time"]))
                arrays = [columns.get(key, empty).cast(kind) for key, kind in layout.types.items()]
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))

    _write_participants(out / "participants.csv", sessions)
    write_answers(out / "answers.csv", sessions)
    about = sessions[0].about
    summary = {"study": about.title, "rate": options.table_rate, "method": _METHOD}
    write_json(out / "columns.json", summary | {"columns": layout.described})
    write_lines(out / "LICENSE", [about.license])
    return comparison_notices(sessions)


def _write_participants(path: Path, sessions: list[ExportedSession]) -> None:
    infos = [exported.info for exported in sessions]
    leading: dict[str, list[Answer]] = {
        "ID": [exported.label for exported in sessions],
        "Game score": [exported_score(info) for info in infos],
    }
    if sessions[0].has_visits:
        leading["Visit"] = [info.visit for info in infos]
    if any(info.order for info in infos):
        leading["Order"] = [", ".join(info.order) for info in infos]
    if any(info.operator for info in infos):
        leading["Operator"] = [info.operator for info in infos]
    write_questionnaire(path, sessions, leading)


def _signals(
    session: SharedSession, options: ExportOptions
) -> tuple[MeasureColumns, dict[_StreamShape, Stream]]:
    measures, streams = MeasureColumns(session, options.labels), numeric_streams(session)
    streams |= {} if "ibi" in streams else measures.beats()
    return measures, {
        _StreamShape(name, tuple(channel_units(name, stream).items())): stream
        for name, stream in streams.items()
    }


def _survey(
    options: ExportOptions, exported: ExportedSession, _: Progress
) -> tuple[list[tuple[str, str, str]], dict[_StreamShape, str]]:
    """Each measure's heading, unit and source, and each stream's source."""
    measures, streams = _signals(exported.open(), options)
    derived = [(name, unit, measures.sources[name]) for name, unit in measures.units.items()]
    return derived, {shape: describe(stream) for shape, stream in streams.items()}


def _chunks(
    exported: ExportedSession, layout: _ColumnLayout, options: ExportOptions, progress: Progress
) -> Iterator[dict[str, Any]]:
    session = exported.open()
    measures, streams = _signals(session, options)
    # A trace that was saved after the columns were laid out has none.
    headed = [
        (layout.headings[key], part) for key, part in streams.items() if key in layout.headings
    ]
    table = SessionRows(session, headed, measures, options.table_rate)
    for rows in table.chunks():
        progress((rows[0] - table.first) / table.count, f"Writing participant {exported.name}")
        yield {"participant": pa.repeat(exported.label, len(rows))} | table.columns(rows)
