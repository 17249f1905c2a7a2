"""A simulated wristband that publishes real LSL streams, read back by the production driver."""

import json
import math
import threading
import uuid
from types import ModuleType
from typing import Any

import numpy as np

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.discovery import SIMULATED, Part, find_adverts, recognise
from acquisition.devices.lsl.library import load
from acquisition.devices.lsl.reader import Reader
from acquisition.devices.signals import E4, variant
from acquisition.devices.simulators import wearer
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.streams import Floats, StreamSpec
from protocol.study import DeviceSettings

UNIT = Unit(driver="lsl", address=json.dumps([[], ""]), label="Simulated wristband")

_TYPES = {"eda": "GSR"}  # where StreamSense's differ from our names
_TICK_SECONDS = 1 / 16


class _Worn:
    def __init__(self, signal: str) -> None:
        self.rate = E4[signal].nominal_rate
        self._signal = signal
        self._sent = 0
        self._ahead = wearer.samples(signal, 0, 0)

    def until(self, seconds: float) -> tuple[Floats, Floats]:
        """The times and values that have fallen due since the last call."""
        first, self._sent = self._sent, math.floor(seconds * self.rate) + 1
        count = self._sent - first
        if count > len(self._ahead):
            self._ahead = wearer.samples(self._signal, first, count + 256)
        values, self._ahead = self._ahead[:count], self._ahead[count:]
        return np.arange(first, self._sent) / self.rate, values


class _Publisher(threading.Thread):
    """Sends made-up signals in real time, from when every outlet has a reader."""

    def __init__(self, pylsl: ModuleType, token: str, stop: threading.Event) -> None:
        super().__init__(name="Simulated wristband", daemon=True)
        self._stopping = stop
        self._pylsl = pylsl
        self._tracks = {signal: _Worn(signal) for signal in wearer.SIGNALS}
        self._outlets: dict[str, Any] = {}
        for signal, track in self._tracks.items():
            kind = _TYPES.get(signal, signal.upper())
            info = pylsl.StreamInfo(
                f"Simulated-{token}_{kind}",
                kind,
                3 if signal == "acc" else 1,
                track.rate,
                "double64",
                f"{SIMULATED}{token}-{signal}",
            )
            info.desc().append_child_value("simulated", "true")
            self._outlets[signal] = pylsl.StreamOutlet(info)

    def run(self) -> None:
        while not all(outlet.have_consumers() for outlet in self._outlets.values()):
            if self._stopping.wait(0.02):
                return
        start = self._pylsl.local_clock()
        while not self._stopping.wait(_TICK_SECONDS):
            seconds = self._pylsl.local_clock() - start
            for signal, track in self._tracks.items():
                time, values = track.until(seconds)
                if len(time):
                    self._outlets[signal].push_chunk(values, (start + time).tolist())


class SimulatedWristband(LslWristband):
    """Made-up signals only, since an outlet listens on every network."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings, UNIT)
        self._token = uuid.uuid4().hex
        self._publisher: _Publisher | None = None

    def close(self) -> None:
        """Stop playing, deliver what has arrived, and withdraw the streams."""
        super().close()
        self._publisher = None

    def _matching(self, identity: list[str]) -> list[Part]:
        if self._publisher is None:
            self._publisher = _Publisher(load(self._settings), self._token, self._closing)
            self._publisher.start()
        ours = (a for a in find_adverts(self._settings) if self._token in a.source_id)
        return list(filter(None, map(recognise, ours)))

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        return variant(part.spec, empatica=False, note="Simulated.")
