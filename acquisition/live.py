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
_LEAST_SECONDS = 5
_RATE_SECONDS, _RATE_STRETCHES = 2, 10


@dataclass(frozen=True)
class RecentSamples:
    """The recent samples of one stream."""

    spec: StreamSpec
    time: Floats
    values: Floats


class _Ring:
    """Keeps at least the last `capacity` rows of time and values."""

    def __init__(self, spec: StreamSpec, shape: tuple[int, ...]) -> None:
        rows = max(spec.nominal_rate, 10) * KEPT_SECONDS
        most = max(_MAX_VALUES / np.prod(shape), _LEAST_SECONDS * spec.nominal_rate)
        self.capacity = int(min(rows, most))
        self.time = np.empty(2 * self.capacity)
        self.values = np.empty((2 * self.capacity, *shape))
        self.size = 0
        self.rates: deque[float] = deque(maxlen=_RATE_STRETCHES)
        """Samples a second in each of the latest stretches between two arrivals."""
        self._since, self._count = np.nan, 0

    def add(self, block: Block, values: Floats) -> None:
        self._count += len(values)
        if not block.arrival - self._since < _RATE_SECONDS:
            if self.size:
                self.rates.append(self._count / (block.arrival - self._since))
            self._since, self._count = block.arrival, 0
        values = values[-self.capacity :]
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
        self.texts: dict[str, str] = {}
        """The latest sample of each stream of text, whose windows hold ones."""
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
            if len(values := block.values):
                if values.dtype.kind in "OU":
                    self.texts[name], values = ", ".join(values[-1:].flat), np.ones(values.shape)
                if name not in self._rings:
                    self._rings[name] = _Ring(block.spec, values.shape[1:])
                self._rings[name].add(block, values)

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

    def window(
        self, name: str, seconds: float, columns: list[int] | None = None
    ) -> RecentSamples | None:
        """A copy of a stream's last `seconds`, or of some `columns`; None if it had none."""
        with self._lock:
            if (ring := self._rings.get(name)) is None:
                return None
            rows = slice(np.searchsorted(ring.time[: ring.size], now() - seconds), ring.size)
            if columns is None:
                values = ring.values[rows].copy()
            else:
                values = ring.values.reshape(len(ring.time), -1)[rows].take(columns, 1, mode="clip")
            return RecentSamples(self.specs[name], ring.time[rows].copy(), values)

    def rate(self, name: str) -> float | None:
        """The samples that usually arrive in a second, which one stall or gap does not change."""
        with self._lock:
            rates = list(ring.rates) if (ring := self._rings.get(name)) else []
        return float(np.median(rates)) if len(rates) >= 3 else None

    def camera_rate(self) -> float | None:
        """Frames a second over the last 60 frames, or None before there are ten."""
        with self._lock:
            times = self._frame_times
            if len(times) < 10 or times[-1] <= times[0]:
                return None
            return (len(times) - 1) / (times[-1] - times[0])
