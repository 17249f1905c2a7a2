"""EmbracePlus raw data: Avro files of up to half an hour, joined into recordings."""

import lzma
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
from fastavro.schema import SchemaParseException

from acquisition.streams import Floats, Stream, StreamSpec
from analysis.importing.recording import FoundRecording, Recording, button_presses, imported_stream
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_SOURCE = "Empatica EmbracePlus, from its Avro files"
_SIGNALS = {  # the file's name for it: ours, and the unit that the file's own schema states
    "bvp": ("bvp", "nW"),
    "eda": ("eda", "µS"),
    "temperature": ("temp", "°C"),
    "accelerometer": ("acc", "1/64 g"),
    "gyroscope": ("gyro", "rad/s"),
    "steps": ("steps", "steps"),
}
_LONGEST_BEAT = 2.0
"""Seconds; peaks further apart have undetected beats between them."""
_DAMAGE = (ValueError, EOFError, LookupError, TypeError, zlib.error, lzma.LZMAError)

type _Part = tuple[float, float, Floats]
"""Start in UNIX microseconds, rate, values."""


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per folder and participant; Empatica names files PARTICIPANT_UNIXTIME.avro."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    for file in files:
        if file.suffix.lower() == ".avro":
            owner, _, stamp = file.stem.rpartition("_")
            groups.setdefault((file.parent, owner if stamp.isdigit() else ""), []).append(file)
    return [
        FoundRecording(parts[0].name, parts, partial(_read, parts)) for parts in groups.values()
    ]


def _read(files: list[Path], study: StudyDefinition, progress: Progress) -> Recording:
    parts: dict[str, list[_Part]] = {key: [] for key in _SIGNALS}
    tags: list[int] = []
    peaks: list[int] = []
    wearers: set[str] = set()
    for done, file in enumerate(files):
        progress(done / len(files), f"Reading {file.name}")
        try:
            for record in _records(file):
                raw = record["rawData"]
                wearers.add(record["enrollment"]["participantID"])
                tags += raw["tags"]["tagsTimeMicros"]
                peaks += raw["systolicPeaks"]["peaksTimeNanos"]
                for key in _SIGNALS.keys() & raw.keys():
                    signal = raw[key]
                    if signal["samplingFrequency"] > 0 and len(values := _values(key, signal)):
                        rate = signal["samplingFrequency"]
                        parts[key].append((signal["timestampStart"], rate, values))
        except (*_DAMAGE, SchemaParseException) as error:
            raise LabError(
                f"{file.name} is not a whole EmbracePlus file ({error!r:.100}).",
                "Download it again from Empatica.",
            ) from None
    if len(wearers) > 1:
        raise LabError(
            f"{files[0].parent.name} mixes the participants {', '.join(sorted(wearers))}.",
            "Give each participant's files a folder of their own.",
        )
    starts = [start for found in parts.values() for start, _, _ in found]
    if not starts:
        raise LabError(f"{files[0].name} holds no samples.", "Choose the files of a recording.")
    origin = int(min(starts) // 10**6)
    streams = [_join(key, found, origin) for key, found in parts.items() if found]
    streams += [_beats(peaks, origin)] if len(peaks) > 1 else []
    events = button_presses((np.unique(tags) - origin * 10**6) / 1e6)
    name, by_name = wearers.pop().strip(), {stream.spec.name: stream for stream in streams}
    return Recording(name or files[0].stem, origin, by_name, events, identified=bool(name))


def _records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from fastavro.reader(file)


def _values(key: str, signal: dict[str, Any]) -> Floats:
    if "values" in signal:
        return np.array(signal["values"], float)
    counts: Floats = np.array([signal[axis] for axis in "xyz"], float).T
    if not len(counts):
        return counts
    scale = signal["imuParams"]
    per_count: float = scale.get("conversionFactor") or (  # the factor came with schema 6.5
        (scale["physicalMax"] - scale["physicalMin"]) / (scale["digitalMax"] - scale["digitalMin"])
    )
    return counts * per_count * (64 if key == "accelerometer" else 1)


def _join(key: str, parts: list[_Part], origin: int) -> Stream:
    """One stream from the files' parts; a file that is there twice counts once."""
    parts = sorted({part[0]: part for part in parts}.values(), key=lambda part: part[0])
    time = np.concatenate(
        [(start - origin * 10**6) / 1e6 + np.arange(len(v)) / rate for start, rate, v in parts]
    )
    values = np.concatenate([values for _, _, values in parts])
    order = np.argsort(time, kind="stable")
    name, unit = _SIGNALS[key]
    spec = StreamSpec(
        name=name,
        unit=unit,
        nominal_rate=float(f"{parts[0][1]:.2g}"),  # the files give the measured rate
        source=_SOURCE,
        channels=("x", "y", "z") if values.ndim > 1 else (),
    )
    return imported_stream(spec, time[order], values[order])


def _beats(peaks: list[int], origin: int) -> Stream:
    time = (np.unique(peaks) - origin * 10**9) / 1e9
    interval = np.diff(time)
    whole = interval <= _LONGEST_BEAT
    note = "Intervals between the systolic peaks that Empatica lists."
    spec = StreamSpec(name="ibi", unit="s", nominal_rate=0, source=_SOURCE, note=note)
    return imported_stream(spec, time[1:][whole], interval[whole])
