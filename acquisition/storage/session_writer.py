"""Writing `session.h5`."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from acquisition.storage.file_image import FileImage, fits_float32, row_slices
from acquisition.storage.files import whole_file
from acquisition.storage.session import (
    FORMAT,
    SESSION_FILE,
    RamBlocks,
    SessionData,
)
from acquisition.storage.session_reader import (
    LIST_ATTRIBUTES,
    opened,
    ram_blocks,
    read_events,
    read_fits,
    read_info,
    read_specs,
)
from acquisition.streams import Stream
from protocol.errors import LabError
from protocol.games.engine import RAM_BYTES

_PACKAGES = ("toadstool-lab", "gym-super-mario-bros", "nes-py", "h5py", "av", "pylsl", "numpy")
_RAM_CHUNK = (512, RAM_BYTES)
_LARGE = 8 << 20
"""Bytes from which an array is not compressed, as that would take most of the time to save."""

type _Arrays = dict[str, NDArray[Any]]


def write_session(folder: Path, session: SessionData, ram: RamBlocks = ()) -> None:
    """Write the file under a temporary name, read it back, and only then give it its own."""
    session.settle()
    arrays = _arrays(session)
    with whole_file(folder / SESSION_FILE) as temporary:
        image = FileImage()
        with h5py.File(image, "w") as file, ThreadPoolExecutor(1, "arrays") as beside:
            _write_attributes(file, session)
            for name, values in arrays.items():
                _put(file, image, name, values)
            large = beside.submit(image.save_arrays, temporary)
            checksum = _write_ram(file, len(session.game.time), ram)
            large.result()
        image.save_rest(temporary)
        if not _reads_back(temporary, session, arrays, checksum):
            raise LabError(
                f"{SESSION_FILE} did not read back as it was written in {folder}.",
                "Check that disk, then try again; nothing has been removed.",
            )


def _arrays(session: SessionData) -> _Arrays:
    """Every dataset but the RAM, by its path."""
    arrays: _Arrays = {
        "game/time": session.game.time,
        "game/action": session.game.action,
        "video/time": session.video.time,
        "video/arrival": session.video.arrival,
    }
    for column, dtype in (("time", float), ("frame", int), ("name", object), ("detail", object)):
        cells = [getattr(event, column) for event in session.events]
        arrays[f"events/{column}"] = np.array(cells, dtype)
    for name, stream in session.streams.items():
        arrays |= {f"streams/{name}/{key}": values for key, values in _columns(stream).items()}
    for name, packets in session.packets.items():
        arrays[f"packets/{name}/arrival"] = packets.arrival
        arrays[f"packets/{name}/length"] = np.array(list(map(len, packets.data)), np.int32)
        arrays[f"packets/{name}/data"] = np.frombuffer(b"".join(packets.data), np.uint8)
    return arrays


def _columns(stream: Stream) -> _Arrays:
    columns: _Arrays = {"time": stream.time, "values": stream.values, "gaps": stream.gaps}
    if stream.residuals is not None:
        columns["residuals"] = stream.residuals
    if stamps := stream.stamps:
        columns |= {column.name: getattr(stamps, column.name) for column in fields(stamps)}
    return columns


def _put(file: h5py.File, image: FileImage, name: str, values: NDArray[Any]) -> None:
    if values.dtype.kind in "OU":
        text = [str(cell).replace("\0", "\N{REPLACEMENT CHARACTER}") for cell in values.flat]
        data = np.array(text, object).reshape(values.shape)
        file.create_dataset(name, data=data, dtype=h5py.string_dtype())
    elif values.size <= 1000:
        file.create_dataset(name, data=values)
    elif values.nbytes < _LARGE:
        file.create_dataset(name, data=values, compression=1, shuffle=True)
    elif all((values[rows] == values.flat[0]).all() for rows in row_slices(values)):
        file.create_dataset(name, values.shape, values.dtype, fillvalue=values.flat[0])
    else:
        narrow = name.endswith("/values") and all(
            fits_float32(values[rows]) for rows in row_slices(values)
        )
        image.reserve(file, name, values, np.float32 if narrow else values.dtype)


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
    file.create_group("game").attrs["time_estimated"] = session.game.estimated
    streams = file.create_group("streams")
    for name, stream in session.streams.items():
        described = stream.spec.model_dump() | stream.fit.model_dump()
        lists = {key: json.dumps(described[key]) for key in LIST_ATTRIBUTES}
        streams.create_group(name).attrs.update(described | lists)


def _write_ram(file: h5py.File, frames: int, ram: RamBlocks) -> int:
    """Return its checksum."""
    dataset = file.create_dataset(
        "game/ram",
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


def _reads_back(path: Path, session: SessionData, arrays: _Arrays, ram_checksum: int) -> bool:
    with opened(path) as file:
        equal = all(_holds(file[name], values) for name, values in arrays.items())
    checksum = 0
    for block in ram_blocks(path):
        checksum = zlib.crc32(block.tobytes(), checksum)
    return (
        equal
        and checksum == ram_checksum
        and read_info(path).session_id == session.info.session_id
        and read_specs(path).keys() == read_fits(path).keys() == session.streams.keys()
        and len(read_events(path)) == len(session.events)
    )


def _holds(dataset: h5py.Dataset, values: NDArray[Any]) -> bool:
    if values.dtype.kind in "OU":
        return bool(dataset.asstr()[:].shape == values.shape)
    pairs = ((dataset[rows], values[rows]) for rows in row_slices(values))
    return dataset.shape == values.shape and all(
        np.array_equal(*pair) or np.array_equal(*pair, equal_nan=True) for pair in pairs
    )
