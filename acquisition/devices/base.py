"""The contract that every device keeps: open, deliver stamped data, report health, close.

All times here are seconds on the host clock (`acquisition.clock.now`).
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, StreamSpec

type Picture = NDArray[np.uint8]
"""Rows × columns × 3 bytes."""


@dataclass(frozen=True)
class Block:
    """Samples of one stream that arrived together."""

    spec: StreamSpec
    values: NDArray[Any]
    """Shape (samples,) or (samples, channels): float64, or objects for a stream of text."""
    arrival: float
    link: int = 0
    """How often the device has reconnected or restarted since it was opened."""
    device_time: Floats | None = None
    """Each sample's own stamp, unchanged, on `spec.device_clock`."""
    clock_offset: float = math.nan
    """Added to `device_time`, this gives the host clock; NaN if the link cannot tell."""
    counter: int = -1
    """The counter of the one packet in this block, from 0 to `spec.counter_period` less 1."""


@dataclass(frozen=True)
class Frame:
    """One camera picture, in OpenCV's BGR order."""

    picture: Picture
    time: float
    """The driver's timestamp where there is one, else the arrival."""
    arrival: float


@dataclass(frozen=True)
class Health:
    """How a device's link is doing. Whether samples reach the disk is the recorder's to say."""

    state: Literal["searching", "connected", "lost", "unavailable", "closed"]
    message: str = ""
    remedy: str = ""
    malformed: int = 0
    """Packets or lines that were skipped because they could not be read."""
    bad_stamps: int = 0
    """How often the device's own stamps have jumped or stood still."""


class Sink(Protocol):
    """Where a device delivers, from its own thread. No call blocks."""

    def samples(self, block: Block) -> None:
        """Take decoded samples."""

    def frame(self, frame: Frame) -> None:
        """Take a camera picture."""

    def packet(self, channel: str, arrival: float, data: bytes) -> None:
        """Take a raw packet, to be stored as it came."""

    def event(self, name: str, detail: str, time: float) -> None:
        """Take something that happened, such as `wristband_button`."""


class Device(Protocol):
    """A source of samples or pictures that reconnects by itself until it is closed."""

    @property
    def name(self) -> str:
        """What the operator calls it."""

    def open(self, sink: Sink) -> None:
        """Start delivering. Returns at once and never raises: trouble shows in `health`."""

    def health(self) -> Health:
        """The state right now."""

    def close(self) -> None:
        """Deliver what has already arrived, then let go of the device. Safe to repeat."""
