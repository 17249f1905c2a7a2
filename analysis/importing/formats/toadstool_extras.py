"""The files that our own Toadstool export adds to the dataset's."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, RootModel

from acquisition.devices.signals import BUTTON, variant
from acquisition.events import Event
from acquisition.readers.csv_file import EARLIEST_UNIX, LATEST_UNIX, CsvFile, unguarded
from acquisition.readers.e4_export import e4_part
from acquisition.streams import Stream, StreamSpec
from analysis.importing.json_file import read_json
from analysis.importing.recording import Play, Recording, imported_stream
from protocol.errors import LabError
from protocol.games import mario
from protocol.stages import FRAME_RATE, GameRules

_SLACK = 1e-5
"""Seconds; UNIX times are written to the microsecond."""


class _Lab(BaseModel):
    simulated: bool
    rules: GameRules
    frame_times_estimated: bool
    streams: dict[str, StreamSpec]


class _Gap(BaseModel):
    start: FiniteFloat
    stop: FiniteFloat


class _Gaps(RootModel[dict[str, list[_Gap]]]):
    pass


def honour_extras(recording: Recording, files: dict[str, Path], others: list[Path]) -> None:
    """Apply a participant's extra `files`, and the streams in their folder of `others`."""
    play = recording.play
    if play and "frame_times.csv" in files:
        _take_frame_times(play, files["frame_times.csv"])
    if "lab.json" in files:
        lab = read_json(files["lab.json"], _Lab)
        recording.simulated |= lab.simulated
        if play:
            play.rules = lab.rules
            play.estimated |= lab.frame_times_estimated
        for name, spec in lab.streams.items():
            if stream := _stream(recording, name):
                own = stream.spec.model_dump(include={"name", "nominal_rate", "channels"})
                stream.spec = variant(spec, **own)
    if "gaps.json" in files:
        for name, gaps in read_json(files["gaps.json"], _Gaps).root.items():
            if gaps and (stream := _stream(recording, name)):
                _reopen_gaps(stream, gaps, recording.start_unix)
        recording.streams = {name: s for name, s in recording.streams.items() if len(s.time)}
    if "timeline.csv" in files:
        recording.events += _read_timeline(files["timeline.csv"], recording)
    for path in others:
        if stream := _read_other(path, recording.start_unix):
            recording.streams.setdefault(stream.spec.name, stream)


def _stream(recording: Recording, file_name: str) -> Stream | None:
    part = e4_part(Path(file_name)) or ""
    return recording.streams.get(part.removesuffix("_uncalibrated"))


def _take_frame_times(play: Play, path: Path) -> None:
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


def _reopen_gaps(stream: Stream, gaps: list[_Gap], start_unix: float) -> None:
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
    table, play, events = CsvFile(path), recording.play, []
    for line, cells in islice(table.rows(), 1, None):
        unix, seconds = table.numbers(line, cells[:2], 2)
        if not (EARLIEST_UNIX < unix < LATEST_UNIX and 0 <= seconds < EARLIEST_UNIX):
            raise table.mistake(line, "expected a UNIX time and a duration")
        name, detail = map(unguarded, [*cells[2:], "", ""][:2])
        time = unix - recording.start_unix
        if name == "phase":
            if (
                not play
                or not unix <= play.start + len(play.actions) / FRAME_RATE / 2 < unix + seconds
            ):
                events += [Event(time, "phase_start", detail)]
                events += [Event(time + seconds, "phase_end", detail)]
        elif name == "marked_bad":
            events.append(Event(time, "note", f"Marked as bad for {seconds:g} s: {detail}"))
        elif name not in (*mario.GAME.events, BUTTON, "gap"):
            events.append(Event(time, name, detail))
    return events


def _read_other(path: Path, start_unix: float) -> Stream | None:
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
    values = samples[:, 1:] if spec.channels else samples[:, 1]
    return imported_stream(spec, time - start_unix, values)
