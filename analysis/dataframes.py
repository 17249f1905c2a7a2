"""A session's parts as pandas tables, for the Python API. Times are on the session clock."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acquisition.events import Event
from acquisition.game.buttons import NAMES
from acquisition.segments import Segment, Timeline, segment_at
from acquisition.spans import inside
from acquisition.storage.session import GameTrack
from acquisition.stream_set import StreamSet
from acquisition.streams import KINDS, Floats, SignalKind, Stream
from analysis.cells import LEVELS, describe_segment
from analysis.facial_features import FacialFeatures
from analysis.signals.derive import Signals
from protocol.errors import LabError
from protocol.games.engine import RAM_BYTES, Engine

_SEGMENT_COLUMNS = ["level", "name", "condition", "start", "end", "seconds"]
_SEGMENT_COLUMNS += ["phase", "position", "practice", "stage", "attempt", "outcome"]


def table_of(rows: Iterable[Mapping[str, Any]], columns: list[str]) -> pd.DataFrame:
    """A table that has its columns also without rows, and whose counts stay whole numbers."""
    table = pd.DataFrame(list(rows), columns=columns)
    return table.astype(
        {name: "Int64" for name in ("position", "attempt", "distance", "points") if name in columns}
    )


def segments_table(timeline: Timeline) -> pd.DataFrame:
    """The phases, then the stages, then the attempts."""
    segments = (segment for level in LEVELS for segment in timeline.segments(level))
    return table_of(map(describe_segment, segments), _SEGMENT_COLUMNS)


def features_table(features: FacialFeatures | None, frame_times: Floats) -> pd.DataFrame:
    """Facial features, after the number of their video frame."""
    if features is None:
        raise LabError(
            "The session has no facial features that may be used.",
            "Attach them with `toadstool import FILE STUDY --attach SESSION`. They need consent "
            "to video.",
        )
    columns = dict(zip(features.names, features.values.T, strict=True))
    time = pd.Index(frame_times[features.frame], name="time")
    return pd.DataFrame({"video_frame": features.frame} | columns, index=time)


def stream_table(streams: StreamSet, wanted: str, role: str | None) -> pd.DataFrame:
    """The stream of a kind or of a stored name, with its units and gaps in `attrs`."""
    stored = streams.specs.get(wanted)
    kind = stored.kind if stored else cast(SignalKind, wanted)
    found = streams.of_kind(kind, role) if kind in KINDS else []
    if stored and wanted not in KINDS:
        found = [stream for stream in found if stream.spec.name == wanted]
        found = found or [streams.stored(wanted)] * (role in (None, stored.role))
    if not found:
        held = (f"{name} ({spec.kind}, {spec.role})" for name, spec in streams.specs.items())
        raise LabError(
            f"The session has no stream “{wanted}”{f' from “{role}”' if role else ''}.",
            f"Its streams, with kind and device, are: {', '.join(held) or 'none'}.",
        )
    return _samples(found[0])


def _samples(stream: Stream) -> pd.DataFrame:
    spec, values = stream.spec, stream.values
    width = values.shape[1] if values.ndim > 1 else 1
    numbered = [f"{spec.name}_{number + 1}" for number in range(width)]
    channels = list(spec.channels) or ([spec.name] if width == 1 else numbered)
    table = pd.DataFrame(values, pd.Index(stream.time, name="time"), channels)
    units = dict(zip(channels, spec.units, strict=False))
    table.attrs = {"kind": spec.kind, "device": spec.role, "units": units, "source": spec.source}
    table.attrs["gaps"] = stream.gaps.tolist()
    return table


def signals_table(timeline: Timeline, signals: Signals) -> pd.DataFrame:
    """Each measure, NaN where it is masked or the protocol stood still."""
    table = pd.DataFrame(signals.series(), pd.Index(signals.time, name="time"))
    table[inside(signals.time, timeline.break_spans)] = np.nan
    table.attrs = {"units": {name: signals.unit(name) for name in table.columns}}
    table.attrs["sources"] = dict(signals.sources)
    table.attrs["settings"] = signals.provenance.settings.model_dump()
    return table


def events_table(timeline: Timeline, log: list[Event]) -> pd.DataFrame:
    """Each event with the phase in which it happened."""
    table = pd.DataFrame(log, columns=list(Event._fields)).astype({"time": float, "frame": "Int64"})
    table["frame"] = table["frame"].where(table["frame"] >= 0)
    phases = _labels(timeline.phases, segment_at(timeline.phases, table["time"].to_numpy()))
    return pd.concat([table, phases[["phase", "condition"]]], axis=1)


def frame_places(timeline: Timeline, track: GameTrack) -> pd.DataFrame:
    """Each frame's time, phase, condition, stage and attempt."""
    attempt = np.full(len(track.time), -1)
    for index, segment in enumerate(timeline.attempts):
        attempt[segment.frames.start : segment.frames.stop] = index
    table = _labels(timeline.attempts, attempt)[["phase", "condition", "stage", "attempt"]]
    table.insert(0, "time", track.time)
    return table.rename_axis("frame")


def game_table(
    timeline: Timeline, track: GameTrack, engine: type[Engine], ram: Iterable[NDArray[np.uint8]]
) -> pd.DataFrame:
    """Each frame with its place in the session, its buttons and the game's state."""
    held = {f"button_{name.lower()}": track.action & bit > 0 for bit, name in NAMES.items()}
    states = [engine.state(block) for block in ram]
    states = states or [engine.state(np.empty((0, RAM_BYTES), np.uint8))]
    state = {name: np.concatenate([block[name] for block in states]) for name in states[0]}
    return frame_places(timeline, track).assign(buttons=track.action, **state, **held)


def _labels(segments: list[Segment], index: NDArray[np.intp]) -> pd.DataFrame:
    """The row of the segment at each index; an empty one for -1."""
    rows = table_of(map(describe_segment, segments), _SEGMENT_COLUMNS)
    return rows.reindex(index).reset_index(drop=True)
