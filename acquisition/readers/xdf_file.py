"""Reading LabRecorder's XDF files (github.com/sccn/xdf), a chunk of samples at a time."""

import struct
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats
from protocol.errors import LabError
from protocol.progress import Progress

MAX_BYTES = 2 * 10**9
MAX_CHANNELS = 10_000
_FILE_HEADER, _STREAM_HEADER, _SAMPLES, _CLOCK_OFFSET, _FOOTER = 1, 2, 3, 4, 6
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
_FORMATS = {"float32": "<f4", "double64": "<f8", "string": "O"}
_FORMATS |= {f"int{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)}
_DAMAGE = (ValueError, LookupError, struct.error, ParseError)
_RESET_SECONDS = 1.0
"""A change of a clock's offset that no drift or network delay explains."""


@dataclass
class XdfStream:
    """One stream as it was recorded. Its stamps are seconds on its own computer's clock."""

    info: Element
    dtype: np.dtype[Any]
    channels: int
    rate: float
    closed: bool = False
    offsets: list[tuple[float, float]] = field(default_factory=list)
    """When its clock was compared with the recorder's, and what had to be added."""
    chunks: list[tuple[Floats, NDArray[Any]]] = field(default_factory=list)

    def take(self) -> tuple[Floats, NDArray[Any]]:
        """Hand over its stamps and its values, a row per sample."""
        count = sum(len(stamps) for stamps, _ in self.chunks)
        stamps, values = np.empty(count), np.empty((count, self.channels), self.dtype)
        while self.chunks:  # so that the samples are never held twice
            given, rows = self.chunks.pop()
            stamps[count - len(rows) : count], values[count - len(rows) : count] = given, rows
            count -= len(rows)
        if (implied := np.isnan(stamps)).any():  # a stamp that follows from the rate is left out
            place = np.arange(len(stamps))
            latest = np.maximum.accumulate(place * ~implied)
            stamps = np.nan_to_num(stamps)[latest] + (place - latest) / (self.rate or np.inf)
        return stamps, values

    def corrections(self, stamps: Floats) -> Floats:
        """What takes each stamp to the recorder's clock: a line for each run between resets."""
        added, runs, start = np.zeros(len(stamps)), self.offset_runs(), 0
        for number, run in enumerate(runs, 1):
            end = len(stamps)
            if number < len(runs):
                rest, ended, resumed = stamps[start:], run[-1, 0], runs[number][0, 0]
                later = np.abs(rest - resumed) <= np.abs(rest - ended)
                end = start + int(np.argmax(np.r_[later, True]))
            slope, level = _line(run[:, 0] - run[0, 0], run[:, 1])
            added[start:end] = level + slope * (stamps[start:end] - run[0, 0])
            start = end
        return added

    def offset_runs(self) -> list[Floats]:
        """Its `offsets` between resets of the clock. A lone wild one is left out."""
        rows = np.array(self.offsets).reshape(-1, 2)
        rows = rows[np.isfinite(rows).all(axis=1)]
        for _ in range(2):
            elapsed, change = np.diff(rows, axis=0).T
            runs = np.split(
                rows, np.flatnonzero((elapsed < 0) | (abs(change) > _RESET_SECONDS)) + 1
            )
            rows = np.concatenate([run for run in runs if len(run) > 1] or runs[:1])
        return [run for run in runs if len(run)]


@dataclass
class XdfFile:
    """What could be read of a file."""

    streams: dict[int, XdfStream] = field(default_factory=dict)
    started: float | None = None
    """The UNIX time at which recording began."""
    damaged: bool = False


def read_xdf(path: Path, progress: Progress) -> XdfFile:
    """Read every whole chunk. Footers only repeat what the samples say, so none is parsed."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise LabError(
            f"{path.name} is larger than {MAX_BYTES // 10**9} GB.",
            "Save the streams that you need in a file of their own.",
        )
    found, shown = XdfFile(), 0
    with path.open("rb") as file:
        if file.read(4) != b"XDF:":
            raise LabError(f"{path.name} is not a readable XDF file.", "Copy it again.")
        while (at := file.tell()) < size:
            if at >= shown:
                progress(at / size, f"Reading {path.name}")
                shown = at + 2**24
            try:
                head = file.read(1)
                length, _ = _number(head + file.read(min(head[0], 8)), 0)
                if not 2 <= length <= size - file.tell():
                    raise ValueError("the chunk is cut off")
            except _DAMAGE:
                found.damaged = True
                _find_boundary(file, at + 1)
                continue
            try:
                _take_chunk(found, file.read(length))
            except _DAMAGE:
                found.damaged = True
    found.damaged |= not all(stream.closed for stream in found.streams.values())
    return found


def _find_boundary(file: BinaryIO, start: int) -> None:
    file.seek(start)
    while len(block := file.read(2**20)) >= len(_BOUNDARY):
        found = block.find(_BOUNDARY)
        file.seek(1 - len(_BOUNDARY) if found < 0 else found + len(_BOUNDARY) - len(block), 1)
        if found >= 0:
            return


def _take_chunk(found: XdfFile, chunk: bytes) -> None:
    tag, number = int.from_bytes(chunk[:2], "little"), int.from_bytes(chunk[2:6], "little")
    if tag == _SAMPLES:
        stream = found.streams[number]
        stream.chunks.append(_samples(stream, chunk))
    elif tag == _CLOCK_OFFSET:
        found.streams[number].offsets.append(struct.unpack_from("<dd", chunk, 6))
    elif tag == _FOOTER:
        found.streams[number].closed = True
    elif tag == _STREAM_HEADER:
        info = fromstring(chunk[6:].decode(errors="replace"))
        dtype = np.dtype(_FORMATS[info.findtext("channel_format", "").strip()])
        count = int(info.findtext("channel_count", ""))
        rate = float(info.findtext("nominal_srate") or 0)
        if not 0 < count <= MAX_CHANNELS:
            raise ValueError("no stream has so many channels")
        found.streams[number] = XdfStream(info, dtype, count, rate if 0 < rate < np.inf else 0)
    elif tag == _FILE_HEADER and (date := fromstring(chunk[2:]).findtext("datetime")):
        found.started = datetime.fromisoformat(date.strip()).timestamp()


def _number(chunk: bytes, at: int) -> tuple[int, int]:
    """A number that is preceded by its size, and where it ends."""
    end = at + 1 + chunk[at]
    if chunk[at] not in (1, 4, 8) or end > len(chunk):
        raise ValueError("not a length")
    return int.from_bytes(chunk[at + 1 : end], "little"), end


def _samples(stream: XdfStream, chunk: bytes) -> tuple[Floats, NDArray[Any]]:
    """Each sample is the size of its stamp (0 or 8), the stamp and the values."""
    count, at = _number(chunk, 6)
    if count > len(chunk):
        raise ValueError("more samples than bytes")
    if stream.dtype == object:
        return _texts(chunk, at, count, stream.channels)
    size, starts = stream.channels * stream.dtype.itemsize, []
    if len(chunk) - at == count * (9 + size):
        layout = np.dtype([("", "u1"), ("stamp", "<f8"), ("row", stream.dtype, (stream.channels,))])
        samples = np.frombuffer(chunk, layout, count, at)
        return samples["stamp"], samples["row"]
    for _ in range(count):
        starts.append(at)
        at += size + (9 if chunk[at] else 1)
    if at > len(chunk):
        raise ValueError("the last sample is cut off")
    first, stamps = np.array(starts, np.intp), np.full(count, np.nan)
    stamped = np.frombuffer(chunk, np.uint8)[first] > 0
    stamps[stamped] = _at_any_byte(chunk, 8)[first[stamped] + 1].view("<f8")
    rows = _at_any_byte(chunk, size)[first + 1 + 8 * stamped].view(stream.dtype)
    return stamps, rows.reshape(count, stream.channels)


def _at_any_byte(chunk: bytes, size: int) -> NDArray[np.void]:
    return np.ndarray(max(len(chunk) - size + 1, 0), f"V{size}", chunk, strides=(1,))


def _texts(chunk: bytes, at: int, count: int, channels: int) -> tuple[Floats, NDArray[Any]]:
    stamps, cells = np.full(count, np.nan), []
    for sample in range(count):
        if chunk[at]:
            (stamps[sample],) = struct.unpack_from("<d", chunk, at + 1)
            at += 8
        at += 1
        for _ in range(channels):
            length, at = _number(chunk, at)
            cells.append(chunk[at : (at := at + length)].decode(errors="replace"))
    return stamps, np.array(cells, object).reshape(count, channels)


def _line(time: Floats, offset: Floats) -> tuple[float, float]:
    """Slope and level of a fit that the occasional slow comparison does not pull."""
    if not np.ptp(time):
        return 0.0, float(np.median(offset))
    weights = np.ones(len(time))
    for _ in range(30):
        slope, level = np.polyfit(time, offset - offset[0], 1, w=np.sqrt(weights))
        weights = 1 / np.maximum(np.abs(offset - offset[0] - level - slope * time), 1e-4)
    return float(slope), float(level + offset[0])
