"""How the recorder's data are laid out in its journal. Times are on the session clock."""

import json
import struct
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

from acquisition.devices.base import Block
from acquisition.events import Event
from acquisition.recording.spool import Spool
from acquisition.storage.file_image import fits_float32
from acquisition.storage.journal import Record, read_records
from acquisition.storage.session import Packets, ScreenLayout, StoredAnswer
from acquisition.storage.video import VideoPacket
from acquisition.streams import Stamps, StreamSpec
from protocol.flow import Flow

EVENTS, HEARTBEAT, FACE = "events", "heartbeat", "face"
SPEC, SAMPLES, PACKETS, FORM = "spec/", "samples/", "packets/", "form/"
QUESTIONNAIRE = "answers"
"""Where a journal of format 1 or 2 has its one form's answers, by key."""
FILLED_FORM = TypeAdapter(list[StoredAnswer])

_BLOCK = struct.Struct("<qqdI?B")  # link, counter, clock offset, samples, stamped, encoding
_FLOAT64, _TEXT, _FLOAT32 = range(3)
_WIDE = 8  # channels from which it pays to look for float32
_ARRIVAL = struct.Struct("<d")


class Heartbeat(BaseModel):
    """The session's state, written several times a second. The last one is resumed from."""

    origin: float
    """The host clock's reading at 0 s."""
    unix: float
    run: int = 0
    """How often the session has been resumed."""
    flow: Flow = Flow()
    outcome: Literal["completed", "aborted"] | None = None
    """Set once the session has ended and only needs saving."""
    screens: dict[str, ScreenLayout] = {}
    """Where the game was shown, by the key of its phase."""
    dropped_video_frames: int = 0
    dropped_records: int = 0
    stored_bytes: int = 0
    waiting: float = 0
    """For how many seconds data had been waiting for the disk."""


def pack_block(block: Block, origin: float, run: int) -> bytes:
    """A block of samples, without its spec and arrival."""
    values, stamped = block.values, block.device_time is not None
    if values.dtype.kind in "OU":
        encoding, body = _TEXT, json.dumps(values.tolist()).encode()
    elif values[:1].size >= _WIDE and fits_float32(values):
        encoding, body = _FLOAT32, np.asarray(values, "<f4").tobytes()
    else:
        encoding, body = _FLOAT64, np.asarray(values, "<f8").tobytes()
    link, offset = (run << 32) + block.link, block.clock_offset - origin
    head = _BLOCK.pack(link, block.counter, offset, len(values), stamped, encoding)
    return head + (np.asarray(block.device_time, "<f8").tobytes() if stamped else b"") + body


def unpack_blocks(
    blocks: Iterable[Record], spec: StreamSpec, scratch: Path | None = None
) -> tuple[NDArray[Any], Stamps]:
    """The values in a stream's records, with their raw stamps. Many values wait in `scratch`."""
    arrivals, offsets = array("d"), array("d")
    links, counters, counts = array("q"), array("q"), array("q")
    device_times, numbers, texts = bytearray(), Spool(scratch), []
    for _, arrival, data in blocks:
        link, counter, offset, count, stamped, encoding = _BLOCK.unpack_from(data)
        body = _BLOCK.size + 8 * count * stamped
        device_times += data[_BLOCK.size : body] if stamped else _ARRIVAL.pack(np.nan) * count
        if encoding == _TEXT:
            texts += json.loads(data[body:])
        else:
            numbers.add(data[body:], narrow=encoding == _FLOAT32)
        arrivals.append(arrival)
        offsets.append(offset)
        links.append(link)
        counters.append(counter)
        counts.append(count)
    values: NDArray[Any] = np.array(texts, object) if texts else numbers.values()
    if len(values) > sum(counts) or len(spec.channels) > 1:
        values = values.reshape(sum(counts), len(spec.channels) or -1)
    repeats = np.asarray(counts, np.int64)
    return values, Stamps(
        arrival=np.repeat(arrivals, repeats),
        device_time=np.frombuffer(device_times, "<f8"),
        clock_offset=np.repeat(offsets, repeats),
        counter=np.repeat(counters, repeats),
        link=np.repeat(np.unique(links, return_inverse=True)[1].astype(np.int64), repeats),
    )


def pack_event(event: Event) -> bytes:
    """An event, without its time."""
    return json.dumps(event[1:]).encode()


def read_events(journal: Path) -> list[Event]:
    """All of the recorder's events."""
    return [Event(time, *json.loads(data)) for _, time, data in read_records(journal, EVENTS)]


def pack_face(arrival: float, packet: VideoPacket) -> bytes:
    """A frame of face video, without its time."""
    return _ARRIVAL.pack(arrival) + packet.pack()


def read_face(journal: Path) -> Iterator[tuple[float, float, VideoPacket]]:
    """Each frame of face video as (time, arrival, packet)."""
    for _, time, data in read_records(journal, FACE):
        yield time, _ARRIVAL.unpack_from(data)[0], VideoPacket.unpack(data[_ARRIVAL.size :])


def read_packets(journal: Path, channel: str) -> Packets:
    """A device's raw packets."""
    records = list(read_records(journal, channel))
    return Packets(
        np.array([record.time for record in records]), [record.data for record in records]
    )
