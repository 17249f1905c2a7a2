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
from acquisition.storage.earlier_formats import lift_events, lift_info, lift_stream
from acquisition.storage.session import (
    FORMAT,
    SESSION_FILE,
    GameTrack,
    Packets,
    SessionData,
    SessionInfo,
    VideoTrack,
)
from acquisition.streams import ClockFit, Stamps, Stream, StreamSpec
from protocol.errors import LabError
from protocol.games import GAMES, MARIO
from protocol.study import StudyDefinition

LIST_ATTRIBUTES = ("channels", "channel_units")
"""Those of a stream's attributes that are stored as JSON."""


def session_file(path: Path) -> Path:
    """The `session.h5` of a session's folder, or that file itself."""
    path = path / SESSION_FILE if path.is_dir() else path
    if not path.exists():
        raise LabError(
            f"There is no session at {path}.",
            "Name a session's folder; if it was interrupted, run `toadstool recover` first.",
        )
    return path


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """The file for reading. Any failure while it is open becomes a `LabError`."""
    path = session_file(path)
    try:
        # A finished file is only ever replaced, and network shares often refuse locks.
        with h5py.File(path, "r", locking=False) as file:
            if (found := file.attrs["format_version"]) > FORMAT:
                raise LabError(f"{path} has format version {found}.", "Update Toadstool Lab.")
            if (game := file.attrs.get("game", MARIO)) not in GAMES:
                raise LabError(f"{path} is of an unknown game, {game}.", "Update Toadstool Lab.")
            yield file
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise LabError(f"{path} cannot be read: {error}.", "Restore it from a backup.") from error


def read_info(path: Path) -> SessionInfo:
    """The session in brief, without reading any samples."""
    with opened(path) as file:
        if file.attrs["format_version"] == FORMAT:
            return SessionInfo.model_validate_json(file.attrs["info"])
        info, study = json.loads(file.attrs["info"]), json.loads(file.attrs["study"])
        return SessionInfo.model_validate(lift_info(info, study, lambda: read_events(path)))


def read_definition(path: Path) -> StudyDefinition:
    """The study as it was defined when the session ran."""
    with opened(path) as file:
        return StudyDefinition.model_validate_json(file.attrs["study"])


def read_events(path: Path) -> list[Event]:
    """The events, in order of time."""
    with opened(path) as file:
        events = list(map(Event, *(_get(file["events"][name]).tolist() for name in Event._fields)))
        return events if file.attrs["format_version"] == FORMAT else lift_events(events)


def read_game(path: Path) -> GameTrack:
    """The game's frame times and buttons."""
    with opened(path) as file:
        game = file["game"]
        return GameTrack(game["time"][:], game["action"][:], bool(game.attrs["time_estimated"]))


def read_video(path: Path) -> VideoTrack:
    """The face video's frame times."""
    with opened(path) as file:
        return VideoTrack(file["video/time"][:], file["video/arrival"][:])


def read_specs(path: Path) -> dict[str, StreamSpec]:
    """What each stored stream is, by name."""
    with opened(path) as file:
        streams = file["streams"].items()
        return {name: StreamSpec.model_validate(_described(group)) for name, group in streams}


def read_fits(path: Path) -> dict[str, ClockFit]:
    """How each stored stream got its times, by name."""
    with opened(path) as file:
        streams = file["streams"].items()
        return {name: ClockFit.model_validate(_described(group)) for name, group in streams}


def read_stream(path: Path, name: str, *, raw: bool = False) -> Stream:
    """One stored stream; with `raw`, its raw stamps and residuals too."""
    with opened(path) as file:
        group = file["streams"][name]
        described = _described(group)
        spec, fit = StreamSpec.model_validate(described), ClockFit.model_validate(described)
        stream = Stream(spec, group["time"][:], _get(group["values"]), fit, group["gaps"][:])
        if raw and "arrival" in group:
            stream.stamps = Stamps(*(group[column.name][:] for column in fields(Stamps)))
        if raw and "residuals" in group:
            stream.residuals = group["residuals"][:]
        return stream


def read_versions(path: Path) -> dict[str, str]:
    """The packages that made the file."""
    with opened(path) as file:
        return dict(json.loads(file.attrs["versions"]))


def load_session(path: Path) -> SessionData:
    """Everything but the RAM, as it is stored: for writing it anew, and for verifying it."""
    with opened(path) as file:
        return SessionData(
            info=read_info(path),
            study=read_definition(path),
            study_file=file.attrs["study_file"],
            streams={name: read_stream(path, name, raw=True) for name in file["streams"]},
            game=read_game(path),
            video=read_video(path),
            events=read_events(path),
            packets={name: _packets(group) for name, group in file.get("packets", {}).items()},
            versions=read_versions(path),
        )


def ram_blocks(path: Path, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.uint8]]:
    """The RAM of frames `start` to `stop`, a few megabytes at a time."""
    with opened(path) as file:
        ram = file["game/ram"]
        stop = len(ram) if stop is None else min(stop, len(ram))
        for first in range(start, stop, 2048):
            yield ram[first : min(first + 2048, stop)]


def read_ram_rows(path: Path, frames: list[int]) -> NDArray[np.uint8]:
    """The RAM of these few frames."""
    with opened(path) as file:
        ram = file["game/ram"]
        return np.array([ram[frame] for frame in frames])


def _get(dataset: h5py.Dataset) -> NDArray[Any]:
    widened = dataset.astype(float) if dataset.dtype == np.float32 else dataset
    values: NDArray[Any] = (dataset.asstr() if dataset.dtype == object else widened)[:]
    return values


def _described(group: h5py.Group) -> dict[str, Any]:
    described = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in group.attrs.items()
    }
    lists = {key: json.loads(described.get(key, "[]")) for key in LIST_ATTRIBUTES}
    return lift_stream(described | lists)


def _packets(group: h5py.Group) -> Packets:
    data, lengths = group["data"][:].tobytes(), group["length"][:]
    spans = zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True)
    return Packets(group["arrival"][:], [data[end - length : end] for end, length in spans])
