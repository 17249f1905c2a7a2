"""An EmotiBit's card: the raw file of packets, or the files that its maker's parser made of it."""

import re
from array import array
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from acquisition.devices.declared import Declaration
from acquisition.devices.lsl.discovery import Advert
from acquisition.events import Event
from acquisition.readers.csv_file import EARLIEST_UNIX, CsvFile
from acquisition.streams import Floats
from analysis.importing.recording import UNDATED, FoundRecording, Recording, SourceStream
from analysis.importing.stamps import without_jumps
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_SIGNALS = {
    "PG": ("PPG_GRN", "PPGGreen", 25, "counts"),
    "PI": ("PPG_IR", "PPGInfrared", 25, "counts"),
    "PR": ("PPG_RED", "PPGRed", 25, "counts"),
    "EA": ("EDA", "EDA", 15, "µS"),
    "T1": ("TEMP1", "Temperature", 7.5, "°C"),
    "HR": ("HR", "HeartRate", 0, "bpm"),
    "BI": ("IBI", "IBI", 0, "ms"),
    **{f"A{x}": (f"ACC_{x}", f"Accelerometer{x}", 25, "g") for x in "XYZ"},
    **{f"G{x}": (f"GYRO_{x}", f"Gyroscope{x}", 25, "°/s") for x in "XYZ"},
}
"""By tag: the name and type that the signal has over LSL, its stock rate and its unit."""
_PACKET = re.compile(rb"""^["']?\d+(?:["']?[,;\t] ?["']?\d+){2}\W+[A-Z][A-Z\d%]\W+\d+\W+\d""", re.M)
_PARSED = re.compile(r"(.+)_([A-Z][A-Z\d%])(?:[ _-].*)?")
_LOCAL = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-\d{6}")

type _Samples = dict[str, tuple[Floats, Floats]]
"""By tag, the stamps in seconds and the values."""


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per name. Where both forms are there, the raw file is read."""
    raw, parsed = {}, defaultdict(list)
    for file in (file for file in files if file.suffix.lower() == ".csv"):
        with file.open("rb") as opened:
            head = opened.read(4096).replace(b"\r", b"\n")
        if b"emotibittimestamp" in head.lower():
            named = _PARSED.fullmatch(file.stem)
            parsed[file.parent, named[1] if named else file.stem].append(file)
        elif len(_PACKET.findall(head)) > 3:
            raw[file.parent, file.stem] = file
    return [
        FoundRecording(
            key[1],
            [*parsed.get(key, []), *([raw[key]] if key in raw else [])],
            partial(_read_raw, raw[key])
            if key in raw
            else partial(_read_parsed, key[1], parsed[key]),
            declares=True,
        )
        for key in sorted({*raw, *parsed})
    ]


def _read_raw(path: Path, study: StudyDefinition, progress: Progress) -> Recording:
    table, recording = CsvFile(path), Recording(path.stem, 0)
    columns: dict[str, tuple[array[float], array[float]]] = {}
    ties, notes, asked, spoilt = [], [], -np.inf, 0
    for line, cells in table.rows():
        if not line % 50_000:
            progress(min(40 * line / path.stat().st_size, 1), f"Reading {path.name}")
        try:
            stamp, tag, payload = int(cells[0]) / 1000, cells[3].strip().upper(), cells[6:]
            if tag in _SIGNALS:
                samples = table.numbers(line, list(filter(None, payload)), int(cells[2]))
                stamps, values = columns.setdefault(tag, (array("d"), array("d")))
                stamps.extend([stamp] * len(samples))
                values.extend(samples)
            elif tag == "RD":
                asked = stamp
            elif tag in ("TL", "RB"):  # the first answers a request for the time
                trip = stamp - asked if tag == "TL" and 0 <= stamp - asked < 5 else np.inf
                moment = stamp - trip / 2 if trip < np.inf else stamp
                ties.append((moment, _unix(payload[0]), trip))
            elif tag == "UN":
                notes.append((stamp, ",".join(payload[1:])))
            elif tag == "LM" and "LD" in payload:
                notes.append((stamp, " ".join(payload[payload.index("LD") + 1 :])))
        except (ValueError, IndexError, LabError):
            spoilt += bool(columns)
    if spoilt:
        recording.notices.append(f"{spoilt:,} packets are damaged or cut off, and were skipped.")
    if not columns:
        raise LabError(f"{path.name} holds no EmotiBit samples.", "Choose the card's own file.")
    first = min(stamps[0] for stamps, _ in columns.values())
    slope = 1.0
    if ties:
        slope, recording.start_unix = _host_clock(np.array(ties), first)
        recording.notices.append("The card gives local time, which is read as this computer's.")
    recording.events = [Event((stamp - first) * slope, "marker", text) for stamp, text in notes]
    read = {tag: ((np.array(t) - first) * slope, np.array(v)) for tag, (t, v) in columns.items()}
    return _with_streams(recording, read)


def _unix(text: str) -> float:
    if not _LOCAL.fullmatch(text := text.strip()):
        raise ValueError(text)
    return datetime.strptime(text, "%Y-%m-%d_%H-%M-%S-%f").timestamp()


def _host_clock(ties: Floats, first: float) -> tuple[float, float]:
    """The host's seconds in one of the device's, and its UNIX time at `first`.

    Rows are (device's time, host's time, round trip). The quickest early and late trips count.
    """
    ties = ties[np.abs((offset := ties[:, 1] - ties[:, 0]) - np.sort(offset)[len(ties) // 2]) < 60]
    quarter = max(len(ties) // 4, 1)
    early, late = (part[part[:, 2].argmin()] for part in (ties[:quarter], ties[-quarter:]))
    span, doubt = late[0] - early[0], early[2] + late[2]
    if span * 1e-4 > doubt:  # else the trips' uncertainty exceeds a crystal's drift
        slope = float((late[1] - early[1]) / span)
    else:
        slope, early = 1.0, ties[ties[:, 2].argmin()]
    return slope, float(early[1] + (first - early[0]) * slope)


def _read_parsed(
    name: str, files: list[Path], study: StudyDefinition, progress: Progress
) -> Recording:
    recording, errors = Recording(name, 0), []
    read: _Samples = {}
    for done, file in enumerate(files):
        progress(done / len(files), f"Reading {file.name}")
        try:
            read |= _read_table(file)
        except LabError as error:
            errors.append(error)
            recording.notices.append(f"{file.name} was left out. {error}")
    if not read:
        raise errors[0] if errors else LabError(f"{name} holds no samples.", "Parse it again.")
    first = min(float(np.median(stamps[:3])) for stamps, _ in read.values())
    recording.start_unix = first if first > EARLIEST_UNIX else 0
    shifted = {tag: (stamps - first, values) for tag, (stamps, values) in read.items()}
    return _with_streams(recording, shifted)


def _read_table(path: Path) -> _Samples:
    table, stamps, values = CsvFile(path), array("d"), array("d")
    rows, headings = table.rows(), list[str]()
    for _, cells in islice(rows, 20):
        if "emotibittimestamp" in (headings := [cell.strip().lower() for cell in cells]):
            break
    if (tag := next((t for t in _SIGNALS if t.lower() in headings), None)) is None:
        return {}
    clocks = ("localtimestamp", "epochtimestamp", "emotibittimestamp")
    if (clock := next((name for name in clocks if name in headings), None)) is None:
        raise table.mistake(1, "expected the column LocalTimestamp")
    wanted = headings.index(clock), headings.index(tag.lower())
    for line, cells in rows:
        with suppress(IndexError):  # a last row that was cut off
            stamp, value = table.numbers(line, [cells[column] for column in wanted], 2)
            if not np.isnan(stamp):
                stamps.append(stamp / 1000 if clock == clocks[-1] else stamp)
                values.append(value)
    if len(stamps) > 50 and _SIGNALS[tag][2] and len(set(stamps)) < 1.5 * np.ptp(stamps) + 2:
        raise table.mistake(2, "the times are rounded")
    return {tag: (np.array(stamps), np.array(values))} if stamps else {}


def _with_streams(recording: Recording, read: _Samples) -> Recording:
    if not recording.start_unix:
        recording.notices.append(UNDATED)
    for tag in (tag for tag in _SIGNALS if tag in read):
        (name, content, rate, unit), (raw, values) = _SIGNALS[tag], read[tag]
        sent, moved = without_jumps(raw, rate, np.inf)
        if moved:
            recording.notices.append(f"{moved:,} samples of {tag} had wild stamps.")
        steps = np.diff(sent)
        if rate and (seconds := steps[steps < 1].sum()) > 5:  # another firmware has other rates
            measured = (steps < 1).sum() / seconds
            rate = rate if abs(measured / rate - 1) < 0.2 else round(measured)
        if rate:  # a packet is stamped with its last sample
            last = np.flatnonzero(np.r_[steps != 0, True])
            sent = sent - (np.repeat(last, np.diff(last, prepend=-1)) - np.arange(len(sent))) / rate
        recording.raw.append(
            SourceStream(
                Advert(name, content, 1, rate, "card", "", "", 0),
                Declaration(name, content, ("1",), (unit,)),
                f"EmotiBit's {tag}, from its card",
                *(raw, sent, values[:, None]),
                str(recording.start_unix // 60),
            )
        )
    return recording
