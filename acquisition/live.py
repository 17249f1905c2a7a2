"""The last few minutes of every stream, in memory, for plots and quality checks.

Times here are on the host clock and only roughly aligned; they are never stored.
"""

import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block, Frame
from acquisition.streams import Floats, StreamSpec

KEPT_SECONDS = 300
_MAX_VALUES = 200_000  # per stream, so that a fast, wide stream keeps less


@dataclass(frozen=True)
class Window:
    """The recent samples of one numeric stream."""

    spec: StreamSpec
    time: Floats
    values: Floats


class _Ring:
    """Keeps at least the last `capacity` rows of time and values."""

    def __init__(self, spec: StreamSpec, shape: tuple[int, ...]) -> None:
        rows = max(spec.nominal_rate, 10) * KEPT_SECONDS
        self.capacity = int(min(rows, _MAX_VALUES / np.prod(shape)))
        self.time = np.empty(2 * self.capacity)
        self.values = np.empty((2 * self.capacity, *shape))
        self.size = 0

    def add(self, block: Block) -> None:
        values = block.values[-self.capacity :]
        if self.size + len(values) > len(self.time):
            for array in (self.time, self.values):
                array[: self.capacity] = array[self.size - self.capacity : self.size]
            self.size = self.capacity
        start, self.size = self.size, self.size + len(values)
        period = 1 / block.spec.nominal_rate if block.spec.nominal_rate else 0.0
        last = block.arrival
        if start and period:
            # Follow the sample clock through jitter, drawn slowly towards the arrivals.
            expected = self.time[start - 1] + len(values) * period
            if block.arrival - expected < 2:
                last = expected + 0.02 * (block.arrival - expected)
        times = last - period * np.arange(len(values))[::-1]
        self.time[start : self.size] = np.maximum(times, self.time[start - 1]) if start else times
        self.values[start : self.size] = values


class Live:
    """A sink that only remembers what is recent. Safe from any thread."""

    def __init__(self) -> None:
        self.specs: dict[str, StreamSpec] = {}
        """Every stream seen so far. Replaced, never changed, so it is safe to iterate."""
        self.arrivals: dict[str, float] = {}
        """When each stream last delivered."""
        self.last_frame: Frame | None = None
        self._rings: dict[str, _Ring] = {}
        self._frame_times: deque[float] = deque(maxlen=60)
        self._lock = threading.Lock()

    def samples(self, block: Block) -> None:
        """Remember a block."""
        name = block.spec.name
        with self._lock:
            self.arrivals[name] = block.arrival
            if self.specs.get(name) != block.spec:
                self.specs = self.specs | {name: block.spec}
                self._rings.pop(name, None)
            if block.values.dtype.kind not in "OU" and len(block.values):
                if name not in self._rings:
                    self._rings[name] = _Ring(block.spec, block.values.shape[1:])
                self._rings[name].add(block)

    def frame(self, frame: Frame) -> None:
        """Remember the latest picture."""
        with self._lock:
            self.last_frame = frame
            self._frame_times.append(frame.time)

    def packet(self, channel: str, arrival: float, data: bytes) -> None:
        """Raw packets are of no use live."""

    def event(self, name: str, detail: str, time: float) -> None:
        """Nor are a device's events."""

    def forget_camera(self) -> None:
        """Drop the picture."""
        with self._lock:
            self.last_frame = None
            self._frame_times.clear()

    def window(self, name: str, seconds: float) -> Window | None:
        """A copy of a stream's last `seconds`, or None if it has never delivered numbers."""
        with self._lock:
            if (ring := self._rings.get(name)) is None:
                return None
            rows = slice(np.searchsorted(ring.time[: ring.size], now() - seconds), ring.size)
            return Window(self.specs[name], ring.time[rows].copy(), ring.values[rows].copy())

    def camera_rate(self) -> float | None:
        """Frames a second over the last 60 frames, or None before there are ten."""
        with self._lock:
            times = self._frame_times
            if len(times) < 10 or times[-1] <= times[0]:
                return None
            return (len(times) - 1) / (times[-1] - times[0])
