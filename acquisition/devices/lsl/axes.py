"""Joining a device's three one-channel acceleration streams into one."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np

from acquisition.devices.lsl.reader import Chunk

_KEPT_SAMPLES = 10_000  # while one axis is silent
_APART_SECONDS = 0.5


class Axes:
    """Pairs samples up in order, starting from the first three that were stamped together."""

    def __init__(self, rate: float) -> None:
        self._half_period = 0.5 / rate if rate else _APART_SECONDS
        self._tolerance = self._half_period
        self._queues = [deque[tuple[float, float]](maxlen=_KEPT_SAMPLES) for _ in range(3)]
        self.lock = threading.Lock()
        """Held from `add` until its result is delivered, to keep the order."""

    def restart(self) -> None:
        """Forget the pairing, because an axis has reconnected."""
        self._tolerance = self._half_period

    def add(self, axis: int, chunk: Chunk) -> Chunk | None:
        """Take one axis's samples, and give those that now have all three."""
        self._queues[axis].extend(zip(chunk.stamps, chunk.values[:, 0], strict=True))
        rows, stamps = [], []
        while all(self._queues):
            heads = [queue[0][0] for queue in self._queues]
            if max(heads) - min(heads) > self._tolerance:
                self._queues[heads.index(min(heads))].popleft()
                continue
            self._tolerance = _APART_SECONDS
            stamps.append(heads[0])
            rows.append([queue.popleft()[1] for queue in self._queues])
        return replace(chunk, values=np.array(rows), stamps=np.array(stamps)) if rows else None
