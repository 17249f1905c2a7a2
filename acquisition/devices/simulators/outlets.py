"""Made-up signals on real LSL outlets, which only the driver that started them reads."""

import json
import math
import random
import threading
import uuid
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.discovery import SIMULATED, Part, find_adverts
from acquisition.devices.lsl.library import load
from acquisition.devices.lsl.link import LslLink
from acquisition.devices.lsl.reader import Reader
from acquisition.devices.signals import variant
from acquisition.streams import StreamSpec
from protocol.study import DeviceSettings


@dataclass
class Track:
    """What one outlet sends."""

    name: str
    type: str
    rate: float
    make: Callable[[int, int], NDArray[Any]]
    """Gives `count` samples, from the one numbered `first`."""
    labels: tuple[str, ...] = ("",)
    units: tuple[str, ...] = ("",)
    format: str = "double64"
    burst: int = 1
    """Samples leave in multiples of this."""
    drift: float = 0
    """The share by which its clock runs fast."""
    regular: bool = True
    """Whether the outlet declares its rate."""


class _Publisher(threading.Thread):
    """Sends in real time, from when every outlet has a reader."""

    def __init__(
        self, pylsl: ModuleType, tracks: list[Track], token: str, tick: float, stop: threading.Event
    ) -> None:
        super().__init__(name="Simulated outlets", daemon=True)
        self.tracks = tracks
        self._pylsl, self._tick, self._stopping = pylsl, tick, stop
        self._outlets = []
        for track in tracks:
            rate, source = track.rate * track.regular, f"{SIMULATED}{token}-{track.type}"
            info = pylsl.StreamInfo(
                track.name, track.type, len(track.labels), rate, track.format, source
            )
            info.desc().append_child_value("simulated", "true")
            channels = info.desc().append_child("channels")
            for label, unit in zip(track.labels, track.units, strict=True):
                channel = channels.append_child("channel")
                channel.append_child_value("label", label).append_child_value("unit", unit)
            self._outlets.append(pylsl.StreamOutlet(info))

    def run(self) -> None:
        while not all(outlet.have_consumers() for outlet in self._outlets):
            if self._stopping.wait(0.02):
                return
        start, sent = self._pylsl.local_clock(), [0] * len(self.tracks)
        while not self._stopping.wait(self._tick * random.uniform(0.5, 1.5)):
            seconds = self._pylsl.local_clock() - start
            for at, track in enumerate(self.tracks):
                rate, first = track.rate * (1 + track.drift), sent[at]
                sent[at] = (math.floor(seconds * rate) + 1) // track.burst * track.burst
                if count := sent[at] - first:
                    values = track.make(first, count)
                    stamps = start + np.arange(first, sent[at]) / rate
                    rows = values.tolist() if track.format == "string" else values
                    self._outlets[at].push_chunk(rows, stamps.tolist())


class SimulatedOutlets(LslLink):
    """Mixed into a real LSL driver. Made-up signals only: an outlet listens on every network."""

    _tick = 1 / 16
    """Seconds between two sendings, on average: like a radio's, they jitter."""

    def __init__(self, settings: DeviceSettings, label: str) -> None:
        unit = Unit(driver=self.driver, address=json.dumps([[], ""]), label=label)
        super().__init__(settings, unit)
        self._token = uuid.uuid4().hex
        self._publisher: _Publisher | None = None

    @abstractmethod
    def _tracks(self) -> list[Track]:
        """What it publishes."""

    def close(self) -> None:
        """Stop playing, deliver what has arrived, and withdraw the streams."""
        super().close()
        self._publisher = None

    def _matching(self, identity: list[str]) -> list[Part]:
        if self._publisher is None:
            pylsl, tracks = load(self._settings), self._tracks()
            self._publisher = _Publisher(pylsl, tracks, self._token, self._tick, self._closing)
            self._publisher.start()
        ours = (a for a in find_adverts(self._settings) if self._token in a.source_id)
        return list(filter(None, map(self._part, ours)))

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        return variant(super()._spec(part, reader), empatica=False, note="Simulated.")
