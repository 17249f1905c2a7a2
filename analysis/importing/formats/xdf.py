"""XDF files from LabRecorder: their streams, put on one clock."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.devices.declared import Declaration
from acquisition.devices.lsl.discovery import Advert, recognise
from acquisition.readers.csv_file import EARLIEST_UNIX
from acquisition.readers.xdf_file import XdfStream, read_xdf
from acquisition.streams import USUAL_NAMES
from analysis.importing.recording import (
    UNDATED,
    FoundRecording,
    Recording,
    SourceStream,
    signal_print,
)
from analysis.importing.stamps import without_jumps
from analysis.text_files import unused
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_APART = 300.0
"""Seconds between a stream and all the others beyond which it is on another clock."""
_SMALL = 2 * 10**7


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per file."""
    chosen = [file for file in files if file.suffix.lower() == ".xdf"]
    return [FoundRecording(f.name, [f], partial(_read, f), declares=True) for f in chosen]


def _read(path: Path, study: StudyDefinition, progress: Progress) -> Recording:
    file = read_xdf(path, progress)
    subject = re.match(r"sub-([^_]+)_", path.name)  # LabRecorder's own naming
    recording = Recording(subject[1] if subject else path.stem, file.started or 0)
    notices, recording.identified = recording.notices, bool(subject)
    if file.damaged:
        notices.append("The XDF file is damaged or cut off; what could be read is kept.")
    runs = [run for stream in file.streams.values() for run in stream.offset_runs()]
    compared = np.concatenate([np.empty(0), *(run.sum(axis=1) for run in runs)])
    end = float(compared.max()) if len(compared) > 1 else np.inf
    for stream in file.streams.values():
        if source := _source(stream, end, file.started, notices):
            recording.raw.append(source)
    if not recording.raw:
        raise LabError(f"{path.name} holds no samples with valid times.", "Choose another file.")
    _share_a_clock(recording, compared)
    if sum(source.values.size for source in recording.raw) < _SMALL:
        recording.earlier = [_first_fingerprint(recording)]
    return recording


def _source(
    stream: XdfStream, end: float, started: float | None, notices: list[str]
) -> SourceStream | None:
    declared, (raw, values) = Declaration.of_xml(stream.info), stream.take()
    title, text = declared.name, stream.info.findtext
    if not (np.abs(raw) < 1e11).any():
        notices.append(f"The stream “{title}” holds no samples.")
        return None
    created = text("created_at", "")
    advert = Advert(
        *(title, declared.type, stream.channels, stream.rate),
        *(text("source_id", "").strip(), text("hostname", "").strip(), text("uid", "")),
        float(created) if re.fullmatch(r"\d+\.?\d*", created) else 0,
    )
    # Some bridges stamp with UNIX time, which LabRecorder's clock offsets do not convert.
    with np.errstate(invalid="ignore", over="ignore"):
        sent = raw if raw[len(raw) // 2] > EARLIEST_UNIX else raw + stream.corrections(raw)
    sent, moved = without_jumps(sent, stream.rate, end)
    if moved:
        notices.append(
            f"The stamps of “{title}” jump, so {moved:,} of its samples were placed straight "
            "after those before them."
        )
    origin = f"LSL stream “{title}” ({declared.type}), from an XDF file"
    origin += f" (LSL on {advert.host})" * bool(advert.host)  # so that exports know the name
    return SourceStream(advert, declared, origin, raw, sent, values, f"{started} {raw[0]}")


def _share_a_clock(recording: Recording, compared: np.ndarray) -> None:
    """Count every stream's times from the start. `compared` are moments on the recorder's clock."""
    in_unix = [source for source in recording.raw if source.sent[0] > EARLIEST_UNIX]
    in_lsl = [source for source in recording.raw if source.sent[0] <= EARLIEST_UNIX]

    def trust(source: SourceStream) -> tuple[bool, bool, int]:
        seen = (compared > source.sent[0] - _APART) & (compared < source.sent[-1] + _APART)
        return bool(seen.any()), bool(source.advert.rate), len(source.sent)

    on_lsl = _together(max(in_lsl, key=trust), in_lsl) if in_lsl else []
    on_unix = _together(max(in_unix, key=trust), in_unix) if in_unix else []
    lsl_start, unix_start = (min((s.sent[0] for s in on), default=0) for on in (on_lsl, on_unix))
    dated = recording.start_unix
    if not (dated and on_lsl):
        recording.start_unix = float(unix_start or dated)
    if not recording.start_unix:
        recording.notices.append(UNDATED)
    if on_lsl and on_unix:
        length = max(source.sent[-1] for source in on_lsl) - lsl_start
        if dated and not -_APART < unix_start - dated < length + _APART:
            on_unix = []
        else:
            recording.notices.append(
                "Some streams are stamped with UNIX time and some with LSL's, so only the file's "
                "date aligns the two kinds, to a second or worse."
            )
    for number, source in enumerate(recording.raw):
        foreign = source not in on_lsl + on_unix
        origin = lsl_start if source in on_lsl else recording.start_unix
        if foreign:
            recording.notices.append(
                f"“{source.advert.name}” is on another clock, "
                f"{abs(source.sent[0] - (lsl_start or unix_start)):,.0f} s from the rest. It is "
                "stored as if it began with them, and not analysed."
            )
        sent = source.sent - (source.sent[0] if foreign else origin)
        recording.raw[number] = replace(source, sent=sent, foreign=foreign)


def _together(first: SourceStream, sources: list[SourceStream]) -> list[SourceStream]:
    """The streams that ran with `first`, or with those, or that are restarts of them."""
    found = [first]
    for known in found:
        for other in sources:
            apart = max(other.sent[0] - known.sent[-1], known.sent[0] - other.sent[-1])
            alike = other.declared == known.declared and other.advert.host == known.advert.host
            if other not in found and apart < _APART * (12 if alike else 1):
                found.append(other)
    return found


def _first_fingerprint(recording: Recording) -> str:
    """What Toadstool Lab 1 knew the file by, so that it is not imported a second time."""
    named: dict[str, np.ndarray] = {}
    for source in recording.raw:
        part = None if source.declared.is_text else recognise(source.advert)
        name = re.sub(r"[^a-z0-9]+", "_", source.advert.name.lower()).strip("_")[:60] or "stream"
        worn = not source.declared.is_text and source.advert.channels == (3 if name == "acc" else 1)
        name = f"lsl_{name}" if name in USUAL_NAMES and not worn else name
        values = source.values if source.declared.is_text else source.values.astype(float)
        named[unused(part.signal if part else name, named)] = values
    return signal_print(named, recording.start_unix)
