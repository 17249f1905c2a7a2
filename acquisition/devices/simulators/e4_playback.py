"""Made-up signals or a real E4 export, through a streaming server that only this computer has."""

import threading
import time
from contextlib import ExitStack

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Sink
from acquisition.devices.choices import Unit
from acquisition.devices.signals import BUTTON, E4, variant
from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.devices.wristbands.e4_server import PREFIXES, E4Server
from acquisition.readers.e4_export import E4Export
from protocol.study import DeviceSettings

_UNIT = Unit(driver=E4Server.driver, address="simulated", label="Simulated wristband")
_TICK_SECONDS = 0.02
_PACKETS = {name: round(spec.packet_interval * spec.nominal_rate) or 1 for name, spec in E4.items()}


class ServedE4(E4Server):
    """The real driver, on a simulated server of its own."""

    _worn = True

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings, _UNIT)
        self._opened = ExitStack()

    def open(self, sink: Sink) -> None:
        """Start the server, and the driver on it."""
        server = SimulatedE4Server((_UNIT.address,), worn=self._worn)
        self._server = self._opened.enter_context(server)
        self._settings = self._settings.model_copy(update={"e4_server": server.address})
        super().open(sink)

    def close(self) -> None:
        """Deliver what has arrived, and stop the server."""
        super().close()
        self._opened.close()


class E4Playback(ServedE4):
    """Plays the export once, in real time, from when `play` is called."""

    _worn = False

    def __init__(self, settings: DeviceSettings, export: E4Export) -> None:
        super().__init__(settings)
        self._tracks = {name: (one.time, one.values) for name, one in export.streams.items()}
        tags = np.sort(export.tags[export.tags >= 0])
        self._tracks[BUTTON] = tags, np.ones(len(tags))  # last, since the samples time it
        self._specs = dict(self._specs)
        for signal, stream in export.streams.items():
            self._specs[signal] = variant(
                stream.spec,
                device_clock="unix",
                packet_interval=self._specs[signal].packet_interval,
                note="Simulated: an export played.",
            )
        self._ending = threading.Event()
        self._player = threading.Thread(target=self._play, name="E4 playback", daemon=True)

    def play(self) -> None:
        """Begin, as soon as the opened driver has subscribed to everything."""
        self._player.start()

    def close(self) -> None:
        """Play what is due by now, and stop."""
        self._ending.set()
        if self._player.is_alive():
            self._player.join()
        super().close()

    def _play(self) -> None:
        server = self._server
        while not server.subscribed.wait(_TICK_SECONDS):
            if self._ending.is_set():
                return
        start, start_unix, sent, ended = now(), time.time(), dict.fromkeys(self._tracks, 0), False
        while not ended:
            ended = self._ending.wait(_TICK_SECONDS)
            played = now() - start
            for signal, (times, values) in self._tracks.items():
                due = int(np.searchsorted(times, played))
                if not ended and due < len(times):  # the radio sends whole packets
                    due -= due % _PACKETS.get(signal, 1)
                new, sent[signal] = slice(sent[signal], due), due
                rows = np.c_[start_unix + times[new], values[new]].tolist()
                server.say(*(" ".join([PREFIXES[signal], *map(repr, row)]) for row in rows))
