"""Writing `session.h5`."""

import io
import json
import zlib
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from acquisition.storage.files import whole_file
from acquisition.storage.session import (
    FORMAT,
    SESSION_FILE,
    RamBlocks,
    SessionData,
)
from acquisition.storage.session_reader import LIST_ATTRIBUTES, load_session, ram_blocks
from acquisition.streams import Stream
from protocol.errors import LabError
from protocol.games.engine import RAM_BYTES

_PACKAGES = ("toadstool-lab", "gym-super-mario-bros", "nes-py", "h5py", "av", "pylsl", "numpy")
_RAM_CHUNK = (512, RAM_BYTES)


def write_session(folder: Path, session: SessionData, ram: RamBlocks = ()) -> None:
    """Write the file under a temporary name, read it back, and only then give it its own."""
    session.settle()
    with whole_file(folder / SESSION_FILE) as temporary:
        checksum = _write_file(temporary, session, ram)
        if not _reads_back(temporary, session, checksum):
            raise LabError(
                f"{SESSION_FILE} did not read back as it was written in {folder}.",
                "Check that disk, then try again; nothing has been removed.",
            )


def _write_file(path: Path, session: SessionData, ram: RamBlocks) -> int:
    """Return the RAM's checksum. The file is built in memory, as HDF5 crashes on a full disk."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        _write_attributes(file, session)
        streams = file.create_group("streams")
        for name, stream in session.streams.items():
            _write_stream(streams.create_group(name), stream)
        checksum = _write_game(file.create_group("game"), session, ram)
        _put(file, "video/time", session.video.time)
        _put(file, "video/arrival", session.video.arrival)
        _write_events(file.create_group("events"), session)
        for name, packets in session.packets.items():
            group = file.create_group(f"packets/{name}")
            _put(group, "arrival", packets.arrival)
            _put(group, "length", np.array([len(packet) for packet in packets.data], np.int32))
            _put(group, "data", np.frombuffer(b"".join(packets.data), np.uint8))
    path.write_bytes(image.getbuffer())
    return checksum


def _put(group: h5py.Group, name: str, values: NDArray[Any]) -> None:
    if values.dtype.kind in "OU":
        text = [str(cell).replace("\0", "\N{REPLACEMENT CHARACTER}") for cell in values.flat]
        data = np.array(text, object).reshape(values.shape)
        group.create_dataset(name, data=data, dtype=h5py.string_dtype())
    elif values.size > 1000:
        group.create_dataset(name, data=values, compression=1, shuffle=True)
    else:
        group.create_dataset(name, data=values)


def _write_attributes(file: h5py.File, session: SessionData) -> None:
    info = session.info
    file.attrs.update(
        format_version=FORMAT,
        game=info.rules.name,
        session_id=info.session_id,
        participant=info.participant,
        start_unix=info.start_unix,
        simulated=info.simulated,
        info=info.model_dump_json(),
        study=session.study.model_dump_json(),
        study_file=session.study_file,
        versions=json.dumps(session.versions or {name: version(name) for name in _PACKAGES}),
    )


def _write_stream(group: h5py.Group, stream: Stream) -> None:
    described = stream.spec.model_dump() | stream.fit.model_dump()
    group.attrs.update(described | {key: json.dumps(described[key]) for key in LIST_ATTRIBUTES})
    _put(group, "time", stream.time)
    _put(group, "values", stream.values)
    _put(group, "gaps", stream.gaps)
    if stream.residuals is not None:
        _put(group, "residuals", stream.residuals)
    if stream.stamps:
        for column in fields(stream.stamps):
            _put(group, column.name, getattr(stream.stamps, column.name))


def _write_game(group: h5py.Group, session: SessionData, ram: RamBlocks) -> int:
    _put(group, "time", session.game.time)
    _put(group, "action", session.game.action)
    group.attrs["time_estimated"] = session.game.estimated
    frames = len(session.game.time)
    dataset = group.create_dataset(
        "ram",
        (frames, RAM_BYTES),
        np.uint8,
        maxshape=(None, RAM_BYTES),
        chunks=_RAM_CHUNK,
        compression=4,
        rdcc_nbytes=8 << 20,
    )
    written = checksum = 0
    for block in ram:
        dataset[written : written + len(block)] = block
        written += len(block)
        checksum = zlib.crc32(block.tobytes(), checksum)
    if written != frames:
        raise ValueError(f"RAM of {written} frames was given for {frames} frame times")
    return checksum


def _write_events(group: h5py.Group, session: SessionData) -> None:
    for column, dtype in (("time", float), ("frame", int), ("name", object), ("detail", object)):
        _put(group, column, np.array([getattr(event, column) for event in session.events], dtype))


def _reads_back(path: Path, session: SessionData, ram_checksum: int) -> bool:
    stored = load_session(path)
    pairs: list[tuple[NDArray[Any], NDArray[Any]]] = [
        (stored.game.time, session.game.time),
        (stored.game.action, session.game.action),
        (stored.video.time, session.video.time),
    ]
    for name, stream in session.streams.items():
        pairs.append((stored.streams[name].time, stream.time))
        if not stream.is_text:
            pairs.append((stored.streams[name].values, stream.values))
    checksum = 0
    for block in ram_blocks(path):
        checksum = zlib.crc32(block.tobytes(), checksum)
    return (
        checksum == ram_checksum
        and len(stored.events) == len(session.events)
        and all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
    )
