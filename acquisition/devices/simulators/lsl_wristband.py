"""A simulated wristband that publishes real LSL streams, read back by the production driver."""

import json
import math
import threading
import uuid
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.discovery import SIMULATED, TAG, Part, find_adverts, recognise
from acquisition.devices.lsl.library import load
from acquisition.devices.lsl.reader import Reader
from acquisition.devices.signals import E4, variant
from acquisition.devices.simulators import wearer
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.readers.e4_export import E4Export
from acquisition.streams import Floats, StreamSpec
from protocol.study import DeviceSettings

UNIT = Unit(driver="lsl", address=json.dumps([[], ""]), label="Simulated wristband")

_TYPES = {"eda": "GSR", "battery": "BATT"}  # where StreamSense's differ from our names
_TICK_SECONDS = 1 / 16


class _Track(Protocol):
    rate: float

    def until(self, seconds: float) -> tuple[Floats, Floats]:
        """The times and values that have fallen due since the last call."""


class _Worn:
    def __init__(self, signal: str) -> None:
        self.rate = E4[signal].nominal_rate
        self._signal = signal
        self._sent = 0
        self._ahead = wearer.samples(signal, 0, 0)

    def until(self, seconds: float) -> tuple[Floats, Floats]:
        first, self._sent = self._sent, math.floor(seconds * self.rate) + 1
        count = self._sent - first
        if count > len(self._ahead):
            self._ahead = wearer.samples(self._signal, first, count + 256)
        values, self._ahead = self._ahead[:count], self._ahead[count:]
        return np.arange(first, self._sent) / self.rate, values


class _Recorded:
    def __init__(self, rate: float, time: Floats, values: Floats) -> None:
        self.rate = rate
        self._time, self._values = time, values
        self._sent = 0

    def until(self, seconds: float) -> tuple[Floats, Floats]:
        first, self._sent = self._sent, int(np.searchsorted(self._time, seconds, "right"))
        return self._time[first : self._sent], self._values[first : self._sent]


def _tracks(export: E4Export | None) -> dict[str, _Track]:
    if export is None:
        return {signal: _Worn(signal) for signal in wearer.SIGNALS}
    tracks: dict[str, _Track] = {
        name: _Recorded(stream.spec.nominal_rate, stream.time, stream.values)
        for name, stream in export.streams.items()
    }
    if len(tags := np.sort(export.tags[export.tags >= 0])):
        tracks[TAG] = _Recorded(0, tags, np.ones(len(tags)))
    return tracks


class _Publisher(threading.Thread):
    """Plays the tracks once, in real time, from when every outlet has a reader."""

    def __init__(
        self, pylsl: ModuleType, token: str, tracks: dict[str, _Track], stop: threading.Event
    ) -> None:
        super().__init__(name="Simulated wristband", daemon=True)
        self._stopping = stop
        self._pylsl = pylsl
        self._tracks = tracks
        self._outlets: dict[str, Any] = {}
        for signal, track in tracks.items():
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
    """Made-up signals, or a real export played once. No other device reads its streams."""

    def __init__(self, settings: DeviceSettings, export: E4Export | None = None) -> None:
        super().__init__(settings, UNIT)
        self._export = export
        self._token = uuid.uuid4().hex
        self._publisher: _Publisher | None = None

    def close(self) -> None:
        """Stop playing, deliver what has arrived, and withdraw the streams."""
        super().close()
        self._publisher = None

    def _matching(self, identity: list[str]) -> list[Part]:
        if self._publisher is None:
            tracks = _tracks(self._export)
            self._publisher = _Publisher(load(self._settings), self._token, tracks, self._closing)
            self._publisher.start()
        ours = (a for a in find_adverts(self._settings) if self._token in a.source_id)
        return list(filter(None, map(recognise, ours)))

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        if self._export is None:
            return variant(part.spec, empatica=False, note="Simulated.")
        played = self._export.streams[part.signal].spec
        return variant(
            played, packet_interval=part.spec.packet_interval, note="Simulated: an export played."
        )
