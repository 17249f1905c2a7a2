"""A simulated wristband that publishes real LSL streams, read back by the production driver."""

from functools import partial

from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer
from acquisition.devices.simulators.outlets import SimulatedOutlets, Track
from acquisition.devices.wristbands.lsl import LslWristband
from protocol.study import DeviceSettings

_TYPES = {"eda": "GSR"}  # where StreamSense's differ from our names


class SimulatedWristband(SimulatedOutlets, LslWristband):
    """An E4 behind the StreamSense bridge."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings, "Simulated wristband")

    def _tracks(self) -> list[Track]:
        tracks = []
        for signal in wearer.SIGNALS:
            spec, kind = E4[signal], _TYPES.get(signal, signal.upper())
            name, make = f"Simulated-{self._token}_{kind}", partial(wearer.samples, signal)
            labels = spec.channels or (signal,)
            tracks.append(Track(name, kind, spec.nominal_rate, make, labels, spec.units))
        return tracks
