"""What people add to a finished session: marks on bad stretches, intervals, traces and notes.

All are JSON files beside `session.h5`, which is never touched. Times are seconds on the session
clock as stored; `Session` corrects them. Callers follow a change with `storage.backup.back_up`.
"""

import json
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import time as unix_now
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter

from acquisition.markers import Interval
from acquisition.storage.deletions import key_of, note_change
from acquisition.storage.files import remove_file, write_text
from acquisition.streams import Floats
from protocol.errors import LabError
from protocol.forms import MAX_TEXT, storable

MARKS_FILE = "marks.json"
INTERVALS_FILE = "intervals.json"
NOTES_FILE = "notes.json"
TRACE_FILES = "trace-*.json"
AROUSAL = "arousal"
MAX_LAG = 10
"""Seconds."""
MAX_TEXT_LENGTH = 200
"""The most characters that the window takes for a rater's name or a mark's reason."""


class Mark(NamedTuple):
    """A stretch that analysis should leave out."""

    start: FiniteFloat
    end: FiniteFloat
    reason: str = ""


class Note(NamedTuple):
    """Something written down about a session after it was saved."""

    text: str
    made_unix: FiniteFloat


@dataclass
class Trace:
    """One viewing's continuous rating (RankTrace): unbounded, so only its changes have meaning."""

    rater: str
    time: Floats
    """For each sample, when the frame then on the rater's screen was first shown; increasing."""
    value: Floats
    """Starts at 0 and holds until the next sample."""
    by_participant: bool = False
    complete: bool = False
    """Whether the rater watched to the end."""
    made_unix: float = field(default_factory=unix_now)
    key: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    """Names its file, so that a rater's name never becomes a path."""
    dimension: str = AROUSAL
    """What was rated: arousal, valence or whatever else the study names."""
    lag: float = 0
    """The seconds of reaction that `Session` has taken off `time`."""
    given_lag: float | None = None
    """The lag that a reviewer has set, in place of an estimate or the study's."""

    def scaled(self) -> Floats:
        """Its values from 0 at their lowest to 1 at their highest. It must have some."""
        scaled: Floats = (self.value - self.value.min()) / (np.ptp(self.value) or 1)
        return scaled


class Annotations(NamedTuple):
    """All that was added to a session. `problems` names the files that cannot be read."""

    marks: list[Mark]
    traces: list[Trace]
    notes: list[Note]
    intervals: list[Interval]
    problems: list[str]


class _StoredTrace(BaseModel):
    rater: str
    dimension: str = AROUSAL
    by_participant: bool
    complete: bool
    made_unix: FiniteFloat
    given_lag: float | None = Field(None, ge=0, le=MAX_LAG)
    time: list[FiniteFloat]
    value: list[FiniteFloat]


_MARKS, _NOTES = TypeAdapter(list[Mark]), TypeAdapter(list[Note])
_INTERVALS = TypeAdapter(list[Interval], config=ConfigDict(allow_inf_nan=False))


def load_annotations(folder: Path) -> Annotations:
    """For showing a session: a damaged file costs only its own part."""
    problems: list[str] = []

    def readable[T](load: Callable[[Path], list[T]]) -> list[T]:
        try:
            return load(folder)
        except LabError as error:
            problems.append(str(error))
            return []

    marks, traces = readable(load_marks), readable(load_traces)
    return Annotations(marks, traces, readable(load_notes), readable(load_intervals), problems)


def load_marks(folder: Path) -> list[Mark]:
    """A session's marks, earliest first."""
    marks = _load_rows(folder / MARKS_FILE, _MARKS)
    if any(mark.end < mark.start for mark in marks):
        raise _damaged(folder / MARKS_FILE)
    return sorted(marks)


def save_marks(folder: Path, marks: Iterable[Mark]) -> None:
    """Replace a session's marks."""
    _save_rows(folder / MARKS_FILE, sorted(marks))


def load_intervals(folder: Path) -> list[Interval]:
    """The intervals that reviewers have named.

    A merge appends another study's, so the first of each name holds, and the first baseline.
    """
    intervals = _load_rows(folder / INTERVALS_FILE, _INTERVALS)
    if not all(interval.start < interval.end for interval in intervals):
        raise _damaged(folder / INTERVALS_FILE)
    named: dict[str, Interval] = {}
    for interval in intervals:
        baseline = interval.baseline and not any(earlier.baseline for earlier in named.values())
        named.setdefault(interval.name, interval._replace(baseline=baseline))
    return list(named.values())


def save_intervals(folder: Path, intervals: Iterable[Interval]) -> None:
    """Replace a session's named intervals."""
    _save_rows(folder / INTERVALS_FILE, sorted(intervals, key=lambda interval: interval.start))


def check_interval(interval: Interval, duration: float) -> Interval:
    """An interval as it is stored for a session of this length, or raise `LabError`."""
    if not 0 < len(name := " ".join(storable(interval.name).split())) <= MAX_TEXT_LENGTH:
        remedy = f"Write 1 to {MAX_TEXT_LENGTH} characters."
        raise LabError("The interval's name is empty or too long.", remedy)
    start, end = max(interval.start, 0), min(interval.end, duration)
    if not start < end:
        raise LabError(
            f"The interval “{name}” holds nothing of the session.",
            f"Give a start and a later end, between 0 and {duration:.0f} s.",
        )
    return Interval(name, start, end, interval.baseline)


def load_notes(folder: Path) -> list[Note]:
    """The notes added to a session, oldest first."""
    return _load_rows(folder / NOTES_FILE, _NOTES)


def add_note(folder: Path, text: str) -> None:
    """Add a note to those that a session has now."""
    _save_rows(folder / NOTES_FILE, [*load_notes(folder), Note(check_note(text), unix_now())])


def check_note(text: str) -> str:
    """A note's text as it is stored, or raise `LabError`."""
    if not 0 < len(text := storable(text).strip()) <= MAX_TEXT:
        raise LabError("The note is empty or too long.", f"Write 1 to {MAX_TEXT:,} characters.")
    return text


def remove_note(folder: Path, note: Note) -> None:
    """Delete a note."""
    _save_rows(folder / NOTES_FILE, [kept for kept in load_notes(folder) if kept != note])


def mark_spans(marks: Iterable[Mark]) -> Floats:
    """Rows of (start, end)."""
    return np.array([mark[:2] for mark in marks]).reshape(-1, 2)


def marked(times: Floats, marks: Iterable[Mark]) -> NDArray[np.bool_]:
    """Which of these times, in increasing order, lie in a marked stretch, its ends included."""
    inside = np.zeros(len(times), bool)
    for mark in marks:
        inside[times.searchsorted(mark.start) : times.searchsorted(mark.end, "right")] = True
    return inside


def load_traces(folder: Path) -> list[Trace]:
    """A session's traces, oldest first, unfinished ones included."""
    return sorted(map(_load_trace, folder.glob(TRACE_FILES)), key=lambda trace: trace.made_unix)


def save_trace(folder: Path, trace: Trace) -> None:
    """Store a trace, replacing what was saved of it before."""
    stored = _StoredTrace(
        **vars(trace) | {"time": trace.time.tolist(), "value": trace.value.tolist()}
    )
    write_text(_trace_path(folder, trace), stored.model_dump_json())


def set_lag(folder: Path, trace: Trace, seconds: float | None) -> None:
    """Give a trace its own reaction lag, or with None leave that to the study again."""
    save_trace(folder, replace(_load_trace(_trace_path(folder, trace)), given_lag=seconds))


def remove_trace(folder: Path, trace: Trace) -> None:
    """Delete a trace."""
    remove_file(path := _trace_path(folder, trace))
    note_change(folder, {key_of(path)}, set())


def _load_rows[T](path: Path, rows: TypeAdapter[list[T]]) -> list[T]:
    try:
        return rows.validate_json(_json_in(path))
    except FileNotFoundError:
        return []
    except ValueError:
        raise _damaged(path) from None


def _save_rows(path: Path, rows: Iterable[Mark | Note | Interval]) -> None:
    new, old = [row._asdict() for row in rows], list[object]()
    with suppress(FileNotFoundError, ValueError):
        old = json.loads(path.read_bytes())
    write_text(path, json.dumps(new, indent=2, ensure_ascii=False))
    note_change(path.parent, {key_of(path, row) for row in old}, {key_of(path, row) for row in new})


def _json_in(path: Path) -> str:
    """An editor may have saved it with a byte-order mark, or as UTF-16."""
    stored = path.read_bytes()
    return stored.decode(json.detect_encoding(stored))


def _trace_path(folder: Path, trace: Trace) -> Path:
    return folder / TRACE_FILES.replace("*", trace.key)


def _load_trace(path: Path) -> Trace:
    try:
        stored = _StoredTrace.model_validate_json(_json_in(path))
    except ValueError:
        raise _damaged(path) from None
    times, values = np.array(stored.time), np.array(stored.value)
    if len(times) != len(values) or np.any(np.diff(times) <= 0):
        raise _damaged(path)
    described = stored.model_dump(exclude={"time", "value"})
    return Trace(time=times, value=values, key=path.stem.removeprefix("trace-"), **described)


def _damaged(path: Path) -> LabError:
    return LabError(f"{path} is damaged.", "Restore it from a backup, or delete it.")
