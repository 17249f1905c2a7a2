"""One table of all participants' signals, game and events on a common rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from acquisition.streams import Stream
from analysis.export.answers import Roster
from analysis.export.formats.table.rows import SessionRows
from analysis.export.options import ExportOptions
from analysis.export.selection import ExportedSession, one_by_one
from analysis.export.streams import channel_names, describe, numeric_streams
from analysis.text_files import FORMULA, slug, unused, write_json, write_lines
from protocol.progress import Progress, part

_CONTEXT = {
    "participant": (pa.string(), "The ID in participants.csv."),
    "simulated": (pa.bool_(), "Whether the session was simulated."),
    "time": (pa.float64(), "Seconds on the session clock. The row lasts until the next one."),
    "unix_time": (pa.float64(), "The same moment in UNIX seconds."),
    "phase": (pa.string(), "The protocol's phase at that moment."),
    "marked_bad": (pa.bool_(), "Whether the row touches a stretch that was marked as bad."),
    "frame": (pa.int64(), "The first game frame on the screen in the row, counted from 0."),
    "stage": (pa.string(), "That frame's stage; in Endless, its run."),
    "buttons": (
        pa.uint8(),
        "Every button held in the row: the sum of A 1, B 2, Select 4, Start 8, up 16, down 32, "
        "left 64 and right 128.",
    ),
    "events": (pa.string(), "The events, markers and notes in the row."),
}
_METHOD = (
    "A regular signal gives its sample nearest to the row's time; one that is faster than the "
    "table is first low-pass filtered at 0.4 times the table's rate, forwards and backwards, "
    "within each unbroken stretch. An irregular signal gives the mean of its samples in the row. "
    "A cell without a sample is empty, and NAME_gap is true if the row touches a gap."
)

type _Shape = tuple[str, str, tuple[str, ...]]
"""A stream's name, unit and channels. Streams share columns only if all three agree."""


@dataclass(frozen=True)
class _Headings:
    values: list[str]
    gap: str


def write_table(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write the table, the participants' answers, and a description of the columns."""
    about, roster = sessions[0].about(), Roster()
    fields = {heading: kind for heading, (kind, _) in _CONTEXT.items()}
    described: dict[str, Any] = {key: {"description": text} for key, (_, text) in _CONTEXT.items()}
    layout: dict[_Shape, _Headings] = {}
    for exported, _ in one_by_one(sessions, part(progress, 0, 0.2)):
        session = exported.load()
        roster.add(exported.label, session.info, session.study)
        for name, stream in numeric_streams(exported, session).items():
            if (shape := _shape(name, stream)) not in layout:
                layout[shape] = _add_columns(shape, fields, [each[0] for each in layout])
            for heading in layout[shape].values:
                column = described.setdefault(heading, {"unit": stream.spec.unit, "sources": {}})
                column["sources"].setdefault(describe(stream), []).append(exported.label)

    schema, is_csv = pa.schema(fields), options.table_file == "csv"
    opener = pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter
    with (out / f"table.{options.table_file}").open("wb") as file, opener(file, schema) as writer:
        for exported, own_progress in one_by_one(sessions, part(progress, 0.2, 1)):
            for columns in _chunks(exported, layout, options.table_rate, own_progress):
                if is_csv:
                    columns["events"] = pyarrow.compute.replace_substring_regex(
                        columns["events"], FORMULA, r"'\0"
                    )
                empty = pa.nulls(len(columns["time"]))
                arrays = [columns.get(key, empty).cast(kind) for key, kind in fields.items()]
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))

    roster.write_answers(out / "participants.csv")
    summary = {"study": about.title, "rate": options.table_rate, "method": _METHOD}
    write_json(out / "columns.json", summary | {"columns": described})
    write_lines(out / "LICENSE", [about.license])
    return roster.notices()


def _shape(name: str, stream: Stream) -> _Shape:
    return name, stream.spec.unit, tuple(channel_names(name, stream))


def _add_columns(shape: _Shape, fields: dict[str, Any], earlier: list[str]) -> _Headings:
    name, unit, channels = shape
    suffix = f"_{slug(unit)}" if name in earlier else ""
    values = []
    for channel in channels:
        values.append(unused(channel + suffix, fields))
        fields[values[-1]] = pa.float64()
    gap = unused(f"{name}{suffix}_gap", fields)
    fields[gap] = pa.bool_()
    return _Headings(values, gap)


def _chunks(
    exported: ExportedSession, layout: dict[_Shape, _Headings], rate: float, progress: Progress
) -> Iterator[dict[str, Any]]:
    session = exported.load()
    streams = numeric_streams(exported, session)
    table = SessionRows(exported, session, streams, rate)
    for rows in table.chunks():
        progress((rows[0] - table.first) / table.count, f"Writing participant {exported.label}")
        columns = table.context(rows)
        for name, stream in streams.items():
            # A trace that was saved after the columns were laid out has none.
            if headings := layout.get(_shape(name, stream)):
                values, gap = table.signal(name, rows)
                for heading, channel in zip(headings.values, values.T, strict=True):
                    columns[heading] = pa.array(channel, from_pandas=True)
                columns[headings.gap] = pa.array(gap)
        yield columns
