"""The files that our own Toadstool export adds to the dataset's."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, RootModel

from acquisition.csv_file import CsvFile
from acquisition.devices.signals import variant
from acquisition.e4_export import e4_part
from acquisition.streams import Stream, StreamSpec
from analysis.importing.json_file import read_json
from analysis.importing.recording import Play, Recording
from protocol.errors import LabError
from protocol.stages import GameRules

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


def honour_extras(recording: Recording, files: dict[str, Path]) -> None:
    """Apply those of `lab.json`, `frame_times.csv` and `gaps.json` that are among `files`."""
    play = recording.play
    if play and "frame_times.csv" in files:
        _take_frame_times(play, files["frame_times.csv"])
    if "lab.json" in files:
        lab = read_json(files["lab.json"], _Lab)
        recording.simulated = lab.simulated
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
