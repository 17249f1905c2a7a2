"""The files that our own Toadstool export adds to the dataset's."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveInt, RootModel

from acquisition.devices.signals import BUTTON, variant
from acquisition.events import BREAKS, Event
from acquisition.readers.csv_file import EARLIEST_UNIX, LATEST_UNIX, CsvFile, unguarded
from acquisition.readers.e4_export import e4_part
from acquisition.storage.session import PlannedPhase, StoredAnswer
from acquisition.streams import Stream, StreamSpec
from analysis.importing.json_file import read_json
from analysis.importing.recording import Recording, SourceGame, imported_stream
from protocol.errors import LabError
from protocol.games import mario
from protocol.stages import FRAME_RATE, GameRules

_SLACK = 1e-5
"""Seconds; UNIX times are written to the microsecond."""


class _LabFile(BaseModel):
    simulated: bool
    rules: GameRules
    frame_times_estimated: bool
    streams: dict[str, StreamSpec]
    """By the name of their file."""
    participant: str = ""
    visit: PositiveInt = 1
    order: tuple[str, ...] = ()
    phases: list[PlannedPhase] = []
    phase: str = ""
    """The `key` of the one whose presses the folder holds."""


class _ListedGap(BaseModel):
    start: FiniteFloat
    stop: FiniteFloat


class _GapsFile(RootModel[dict[str, list[_ListedGap]]]):
    pass


class _AnswersFile(RootModel[list[StoredAnswer]]):
    pass


def honour_block_extras(play: SourceGame, files: dict[str, Path]) -> None:
    """Apply what the extra `files` of a folder say of its presses."""
    if "frame_times.csv" in files:
        _take_frame_times(play, files["frame_times.csv"])
    if "lab.json" in files:
        lab = read_json(files["lab.json"], _LabFile)
        play.rules, play.phase = lab.rules, lab.phase
        play.estimated |= lab.frame_times_estimated


def honour_session_extras(recording: Recording, files: dict[str, Path], others: list[Path]) -> None:
    """Apply what they say of the whole session, and add the streams in its folder of `others`."""
    specs = {}
    if "lab.json" in files:
        lab = read_json(files["lab.json"], _LabFile)
        specs, recording.participant = lab.streams, lab.participant or recording.participant
        recording.visit, recording.order, recording.phases = lab.visit, lab.order, lab.phases
        recording.simulated |= lab.simulated
    for name, spec in specs.items():
        if not name.startswith("stream.") and (stream := _stream(recording, name)):
            own = stream.spec.model_dump(include={"name", "nominal_rate", "channels"})
            stream.spec = variant(spec, **own)
    if "gaps.json" in files:
        for name, gaps in read_json(files["gaps.json"], _GapsFile).root.items():
            if gaps and (stream := _stream(recording, name)):
                _reopen_gaps(stream, gaps, recording.start_unix)
        recording.streams = {name: s for name, s in recording.streams.items() if len(s.time)}
    if "timeline.csv" in files:
        recording.events += _read_timeline(files["timeline.csv"], recording)
    if "answers.json" in files:
        recording.form_answers = read_json(files["answers.json"], _AnswersFile).root
    for path in others:
        if stream := _read_other(path, specs.get(path.name), recording.start_unix):
            recording.streams.setdefault(stream.spec.name, stream)


def _stream(recording: Recording, file_name: str) -> Stream | None:
    part = e4_part(Path(file_name)) or ""
    return recording.streams.get(part.removesuffix("_uncalibrated"))


def _take_frame_times(play: SourceGame, path: Path) -> None:
    table = CsvFile(path, one_column=True)
    times = np.array([table.numbers(*row, 1)[0] for row in table.rows()])
    fitting = len(times) == len(play.actions) and abs(times[0] - play.start) < 60
    if not fitting or not (np.diff(times) >= 0).all():
        raise LabError(
            f"{path.name} does not give the session's {len(play.actions):,} frames a time each, "
            "in order.",
            "Use the file as it was exported, or remove it to have the times estimated.",
        )
    play.times, play.estimated = times, False


def _reopen_gaps(stream: Stream, gaps: list[_ListedGap], start_unix: float) -> None:
    """Drop the rows in which the export only held the last value."""
    real = np.ones(len(stream.time), bool)
    for gap in gaps:
        edges = (gap.start - start_unix + _SLACK, gap.stop - start_unix - _SLACK)
        real[slice(*np.searchsorted(stream.time, edges))] = False
    kept = np.flatnonzero(real)
    stream.time, stream.values = stream.time[kept], stream.values[kept]
    held = np.diff(kept) - 1
    stream.gaps = np.c_[stream.time[:-1][held > 0], stream.time[1:][held > 0]]
    stream.fit.lost_samples = int(held.sum())


def _read_timeline(path: Path, recording: Recording) -> list[Event]:
    """Phases, markers, faults: what neither the replay nor the signals bring back."""
    table, events = CsvFile(path), []
    middles_of_play = [game.start + len(game.actions) / FRAME_RATE / 2 for game in recording.games]
    for line, cells in islice(table.rows(), 1, None):
        unix, seconds = table.numbers(line, cells[:2], 2)
        if not (EARLIEST_UNIX < unix < LATEST_UNIX and 0 <= seconds < EARLIEST_UNIX):
            raise table.mistake(line, "expected a UNIX time and a duration")
        name, detail = map(unguarded, [*cells[2:], "", ""][:2])
        time = unix - recording.start_unix
        if name == "phase":
            replayed = any(game.phase == detail for game in recording.games)
            if not replayed and not any(unix <= mid < unix + seconds for mid in middles_of_play):
                events += [Event(time, "phase_start", detail)]
                events += [Event(time + seconds, "phase_end", detail)]
        elif name in BREAKS and seconds:
            events += [Event(time, name, detail), Event(time + seconds, BREAKS[name])]
        elif name == "marked_bad":
            events.append(Event(time, "note", f"Marked as bad for {seconds:g} s: {detail}"))
        elif name not in (*mario.GAME.events, BUTTON, "gap"):
            events.append(Event(time, name, detail))
    return events


def _read_other(path: Path, told: StreamSpec | None, start_unix: float) -> Stream | None:
    """A stream that has a UNIX time in each row."""
    table = CsvFile(path)
    rows = table.rows()
    _, headings = next(rows, (0, []))
    samples = np.array([table.numbers(*row, len(headings)) for row in rows])
    if len(headings) < 2 or not len(samples):
        return None
    time, channels = samples[:, 0], tuple(headings[1:])
    if not (time[0] > EARLIEST_UNIX and time[-1] < LATEST_UNIX and (np.diff(time) >= 0).all()):
        raise LabError(f"{path.name} does not hold UNIX times in order.", "Use the original file.")
    spec = StreamSpec(
        name=re.sub(r"\W+", "_", path.stem.removeprefix("stream.")) or "stream",
        unit="",
        nominal_rate=0,
        source=f"{path.name} of a Toadstool Lab export, whose info.txt gives the unit",
        channels=channels if len(channels) > 1 else (),
    )
    if told and len(told.units) == len(channels):
        spec = variant(told, name=spec.name)
    values = samples[:, 1:] if spec.channels else samples[:, 1]
    return imported_stream(spec, time - start_unix, values)
