"""Reading `session.h5`. Each function takes the session's folder or the file itself."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from acquisition.events import Event
from acquisition.storage.session import (
    SESSION_FILE,
    GameTrack,
    Packets,
    SessionData,
    SessionInfo,
    VideoTrack,
    format_version,
)
from acquisition.streams import ClockFit, Stamps, Stream, StreamSpec
from protocol.errors import LabError
from protocol.games import GAMES, MARIO
from protocol.study import StudyDefinition


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    path = path / SESSION_FILE if path.is_dir() else path
    if not path.exists():
        raise LabError(
            f"There is no session at {path}.",
            "Name a session's folder; if it was interrupted, run `toadstool recover` first.",
        )
    try:
        # A finished file is only ever replaced, and network shares often refuse locks.
        with h5py.File(path, "r", locking=False) as file:
            if (game := file.attrs.get("game", MARIO)) not in GAMES:
                raise LabError(f"{path} is of an unknown game, {game}.", "Update Toadstool Lab.")
            if (found := file.attrs["format_version"]) > format_version(game):
                raise LabError(f"{path} has format version {found}.", "Update Toadstool Lab.")
            yield file
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise LabError(f"{path} cannot be read: {error}.", "Restore it from a backup.") from error


def read_info(path: Path) -> SessionInfo:
    """The session in brief, without reading any samples."""
    with _opened(path) as file:
        return SessionInfo.model_validate_json(file.attrs["info"])


def load_session(path: Path) -> SessionData:
    """Everything but the RAM."""
    with _opened(path) as file:
        game, events = file["game"], file["events"]
        return SessionData(
            info=SessionInfo.model_validate_json(file.attrs["info"]),
            study=StudyDefinition.model_validate_json(file.attrs["study"]),
            study_file=file.attrs["study_file"],
            streams={name: _stream(group) for name, group in file["streams"].items()},
            game=GameTrack(game["time"][:], game["action"][:], bool(game.attrs["time_estimated"])),
            video=VideoTrack(file["video/time"][:], file["video/arrival"][:]),
            events=list(map(Event, *(_get(events[name]).tolist() for name in Event._fields))),
            packets={name: _packets(group) for name, group in file.get("packets", {}).items()},
            versions=json.loads(file.attrs["versions"]),
        )


def ram_blocks(path: Path, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.uint8]]:
    """The RAM of frames `start` to `stop`, a few megabytes at a time."""
    with _opened(path) as file:
        ram = file["game/ram"]
        stop = len(ram) if stop is None else min(stop, len(ram))
        for first in range(start, stop, 2048):
            yield ram[first : min(first + 2048, stop)]


def _get(dataset: h5py.Dataset) -> NDArray[Any]:
    values: NDArray[Any] = (dataset.asstr() if dataset.dtype == object else dataset)[:]
    return values


def _stream(group: h5py.Group) -> Stream:
    described = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in group.attrs.items()
    }
    described["channels"] = json.loads(described["channels"])
    raw = [group[each.name][:] for each in fields(Stamps) if each.name in group]
    return Stream(
        spec=StreamSpec.model_validate(described),
        time=group["time"][:],
        values=_get(group["values"]),
        fit=ClockFit.model_validate(described),
        gaps=group["gaps"][:],
        stamps=Stamps(*raw) if raw else None,
        residuals=group["residuals"][:] if "residuals" in group else None,
    )


def _packets(group: h5py.Group) -> Packets:
    data, lengths = group["data"][:].tobytes(), group["length"][:]
    spans = zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True)
    return Packets(group["arrival"][:], [data[end - length : end] for end, length in spans])
