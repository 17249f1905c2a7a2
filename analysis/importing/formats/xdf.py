"""XDF files from LabRecorder, at the times of pyxdf's clock synchronisation, unsmoothed."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from acquisition.devices.lsl.discovery import AXES, TAG, Advert, recognise
from acquisition.devices.signals import E4, as_declared, variant
from acquisition.events import Event
from acquisition.readers.csv_file import EARLIEST_UNIX
from acquisition.streams import StreamSpec
from analysis.importing.recording import FoundRecording, Recording, button_presses, imported_stream
from analysis.text_files import unused
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

MAX_BYTES = 2 * 10**9

type _Loaded = dict[str, Any]
"""A stream as pyxdf gives it."""


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per file."""
    chosen = [file for file in files if file.suffix.lower() == ".xdf"]
    return [FoundRecording(file.name, [file], partial(_read, file)) for file in chosen]


def _read(path: Path, study: StudyDefinition, progress: Progress) -> Recording:
    if path.stat().st_size > MAX_BYTES:
        raise LabError(
            f"{path.name} is larger than {MAX_BYTES // 10**9} GB.",
            "Save the streams that you need in a file of their own.",
        )
    progress(0, f"Reading {path.name}")
    with path.open("rb") as file, _complaints() as complaints:
        try:
            loaded, header = pyxdf.load_xdf(file, dejitter_timestamps=False)
            date = header["info"].get("datetime")
            started = datetime.fromisoformat(date[0]).timestamp() if date else None
        except Exception as error:  # pyxdf raises whatever a damaged file leads to
            raise LabError(
                f"{path.name} is not a readable XDF file ({error!r:.100}).", "Copy it again."
            ) from error
        damaged = bool(complaints) or any("footer" not in stream for stream in loaded)
    stamps = [stream["time_stamps"] for stream in loaded if len(stream["time_stamps"])]
    if not stamps or not all(np.isfinite(times).all() for times in stamps):
        raise LabError(f"{path.name} holds no samples with valid times.", "Choose another file.")

    # Some bridges stamp with UNIX time, which LabRecorder's clock offsets do not convert.
    firsts = [float(times.min()) for times in stamps]
    lsl_start = min(firsts)
    unix_start = min((first for first in firsts if first > EARLIEST_UNIX), default=0.0)
    subject = re.match(r"sub-([^_]+)_", path.name)  # LabRecorder's own naming
    recording = Recording(subject[1] if subject else path.stem, started or unix_start)
    if damaged:
        recording.notices.append("The XDF file is damaged or cut off; what could be read is kept.")
    if not recording.start_unix:
        recording.notices.append("The XDF file holds no date, so the session is dated 1970.")
    if unix_start > lsl_start:
        recording.notices.append(
            "Some streams are stamped with UNIX time and some with LSL's, so only the file's "
            "date aligns the two kinds, to a second or worse."
        )
    for stream in loaded:
        in_unix = len(stream["time_stamps"]) and stream["time_stamps"].min() > EARLIEST_UNIX
        _add(recording, stream, recording.start_unix if in_unix else lsl_start)
    return recording


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """Collect the errors that pyxdf logs while it reads past damage."""
    handler, logger = BufferingHandler(10**6), logging.getLogger("pyxdf")
    handler.setLevel(logging.ERROR)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)


def _add(recording: Recording, loaded: _Loaded, origin: float) -> None:
    title, stamps = _field(loaded, "name"), loaded["time_stamps"] - origin
    if not len(stamps):
        recording.notices.append(f"The stream “{title}” holds no samples.")
        return
    time = np.maximum.accumulate(stamps)
    if early := int((time > stamps).sum()):
        recording.notices.append(
            f"In “{title}”, {early:,} samples are stamped before an earlier one, and take its time."
        )
    is_text = isinstance(loaded["time_series"], list)
    values = np.array(loaded["time_series"], object if is_text else float)
    values = values[:, 0] if values.shape[1] == 1 else values
    spec = _describe(loaded, is_text=is_text)
    if spec.name == TAG and not is_text:
        recording.events += button_presses(time)
    elif is_text and values.ndim == 1 and not spec.nominal_rate:
        recording.events += [Event(t, "marker", v) for t, v in zip(time, values, strict=True)]
    name = unused(spec.name, recording.streams)
    recording.streams[name] = imported_stream(
        variant(spec, name=name, part_of=spec.name * (name != spec.name)), time, values
    )


def _describe(loaded: _Loaded, *, is_text: bool) -> StreamSpec:
    """A wristband's stream gets the name that it would have live; any other keeps its own."""
    title, kind = _field(loaded, "name"), _field(loaded, "type")
    count, rate = int(_field(loaded, "channel_count")), float(_field(loaded, "nominal_srate"))
    source = f"LSL stream “{title}” ({kind}), from an XDF file"
    part = recognise(Advert(title, kind, count, rate, _field(loaded, "source_id"), "", "", 0))
    if part and not is_text:
        if part.signal in AXES:
            return variant(part.spec, name=part.signal, kind="other", channels=(), source=source)
        return variant(part.spec, source=source)
    channels = _children(_children([loaded["info"]], "desc"), "channels")
    channels = _children(channels, "channel")
    labels, units = (
        [str(next(iter(_children([channel], tag)), "")) for channel in channels]
        for tag in ("label", "unit")
    )
    if len(set(labels) - {""}) != count:
        labels = [str(number) for number in range(1, count + 1)]
    if len(units) != count:
        units = units[:1] if len(set(units)) == 1 else [""]
    name = re.sub(r"[^a-z0-9]+", "_", title.lower()).strip("_")[:60] or "stream"
    worn = name in E4 and not is_text and count == (len(E4[name].channels) or 1)
    name = f"lsl_{name}" if name in E4 and not worn else name
    declared = as_declared(name, kind, labels, units, is_text=is_text)
    if worn:
        declared |= E4[name].model_dump(include={"role", "kind"})
    return StreamSpec.model_validate(declared | {"nominal_rate": rate, "source": source})


def _children(elements: list[Any], tag: str) -> list[Any]:
    parents = (element for element in elements if isinstance(element, dict))
    return [child for parent in parents for child in parent.get(tag, []) if child is not None]


def _field(loaded: _Loaded, tag: str) -> str:
    return str(next(iter(_children([loaded["info"]], tag)), ""))
