"""Measuring a wristband's constant transport delay, which its own data cannot show.

The hand that wears it hits a key. The computer sees the key at once, and the jolt late.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from acquisition.alignment.aligner import align
from acquisition.devices.base import Block
from acquisition.live import Live
from acquisition.streams import Floats, Stamps, Stream
from protocol.errors import LabError

HITS = 10
EARLIEST, LATEST = -0.2, 1.0
"""Where a jolt is looked for, in seconds after its key."""
PAUSE = LATEST - EARLIEST
"""Seconds between hits that keep their jolts apart."""

_AGREEING = 0.7  # of the hits
_TOLERANCE = 0.025  # seconds, besides half a sample period
_KEPT_BLOCKS = 30_000


class LiveWithMotion(Live):
    """A `Live` that also keeps the latest acceleration with its raw stamps."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: deque[Block] = deque(maxlen=_KEPT_BLOCKS)

    def samples(self, block: Block) -> None:
        """Remember a block."""
        super().samples(block)
        if block.spec.kind == "acc":
            with self._lock:
                if self._blocks and self._blocks[-1].spec != block.spec:
                    self._blocks.clear()
                self._blocks.append(block)

    def acceleration(self) -> Stream | None:
        """As a session would align it, but on the host clock and with no delay taken off."""
        with self._lock:
            blocks = list(self._blocks)
        if not blocks:
            return None
        sizes = [len(block.values) for block in blocks]
        device_times = [
            np.full(len(block.values), np.nan) if block.device_time is None else block.device_time
            for block in blocks
        ]
        stamps = Stamps(
            arrival=np.repeat([block.arrival for block in blocks], sizes),
            device_time=np.concatenate(device_times),
            clock_offset=np.repeat([block.clock_offset for block in blocks], sizes),
            counter=np.repeat([block.counter for block in blocks], sizes),
            link=np.repeat([block.link for block in blocks], sizes),
        )
        spec = blocks[-1].spec.model_copy(update={"delay": 0.0})
        return align(spec, np.concatenate([block.values for block in blocks]), stamps)


@dataclass(frozen=True)
class Delay:
    """How late a device's fitted times are, in seconds."""

    seconds: float
    spread: float
    """The standard deviation of the hits that agree."""
    agreeing: int


def clear_hits(keys: list[float]) -> Floats:
    """The key times that have a pause on both sides."""
    paused = np.diff([-np.inf, *keys, np.inf]) >= PAUSE
    return np.array(keys)[paused[:-1] & paused[1:]]


def measure_delay(acceleration: Stream, hits: Floats) -> Delay:
    """The median time from key to jolt. Raises `LabError` unless most hits agree on it."""
    offsets = _jolts(acceleration, hits)
    needed = _AGREEING * max(len(hits), HITS)
    if len(offsets) < needed:
        raise LabError(
            f"The wristband showed a jolt for only {len(offsets)} of {len(hits)} hits.",
            "Hit the key firmly with the hand that wears it, and keep still in between.",
        )
    period = float(np.median(np.diff(acceleration.time)))
    agreeing = offsets[np.abs(offsets - np.median(offsets)) <= _TOLERANCE + period / 2]
    if len(agreeing) < needed:
        raise LabError(
            f"The hits disagree: from {1000 * offsets.min():.0f} to {1000 * offsets.max():.0f} ms.",
            "Start each hit close above the key, and leave the hand where it lands.",
        )
    return Delay(float(np.median(agreeing)), float(agreeing.std(ddof=1)), len(agreeing))


def _jolts(acceleration: Stream, hits: Floats) -> Floats:
    """For each hit that shows, the seconds until the first sharp change of acceleration."""
    time = acceleration.time
    axes = acceleration.values.reshape(len(time), -1)
    change = np.nan_to_num(np.linalg.norm(np.diff(axes, axis=0), axis=1))
    between = (time[:-1] + time[1:]) / 2
    offsets = []
    for hit in hits:
        start, end = hit + EARLIEST, hit + LATEST
        in_gap = (acceleration.gaps[:, 0] < end) & (acceleration.gaps[:, 1] > start)
        rows = slice(*np.searchsorted(between, [start, end]))
        near = change[rows]
        if len(near) and not in_gap.any() and near.max() > 5 * np.median(near):
            offsets.append(between[rows][np.argmax(near >= 0.6 * near.max())] - hit)
    return np.array(offsets)
