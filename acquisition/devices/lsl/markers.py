"""Our phase and game markers as an LSL stream, for other recorders."""

import socket

from acquisition.clock import host_less
from acquisition.devices.lsl.library import load
from protocol.study import DeviceSettings

NAME = "Toadstool Lab markers"


class MarkerOutlet:
    """Publishes only if the study sets `lsl_markers`; raises `LabError` if it then cannot."""

    def __init__(self, settings: DeviceSettings) -> None:
        self._outlet = None
        if settings.lsl_markers:
            self._pylsl = pylsl = load(settings)
            source = f"toadstool-markers-{socket.gethostname()}"
            info = pylsl.StreamInfo(NAME, "Markers", 1, pylsl.IRREGULAR_RATE, "string", source)
            self._outlet = pylsl.StreamOutlet(info)

    def push(self, text: str, host_time: float) -> None:
        """Publish a marker of something that happened at `host_time`. Never blocks."""
        if outlet := self._outlet:
            outlet.push_sample([text], host_time - host_less(self._pylsl.local_clock))

    def close(self) -> None:
        """Withdraw the stream. Safe to repeat."""
        self._outlet = None
