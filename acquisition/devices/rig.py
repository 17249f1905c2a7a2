"""The devices of one session."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.devices.base import Device
from acquisition.devices.camera import Camera
from acquisition.devices.choices import Unit, load_choices
from acquisition.devices.lsl.other_streams import LslStream
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.devices.simulators.e4_playback import E4Playback
from acquisition.devices.simulators.lsl_wristband import SimulatedWristband
from acquisition.devices.wristbands import load_driver
from acquisition.readers.e4_export import read_e4_export
from protocol.errors import LabError
from protocol.study import DeviceSettings


@dataclass
class Rig:
    """Devices that are not yet opened. A rig serves one session."""

    sensors: list[Device]
    """The wristband, then any further LSL streams."""
    camera: Device | None
    simulated: bool

    def close(self) -> None:
        """Close every device. Safe to repeat."""
        for device in (*self.sensors, self.camera):
            if device:
                device.close()


def assemble(
    settings: DeviceSettings,
    *,
    simulate: bool = False,
    e4: Path | None = None,
    wristband: str | None = None,
) -> Rig:
    """The remembered devices, or else the only wristband that the study's driver finds.

    `simulate` gives a simulated camera and wristband, which plays the export `e4` if there is one.
    `wristband` instead uses that real driver, on the only unit that it finds.
    """
    if e4 and (wristband or not simulate):
        raise LabError(
            "Only the simulated wristband can play an E4 export.",
            "Use --e4 with --simulate and without --wristband.",
        )
    choices = load_choices()
    sensors: list[Device]
    if wristband:
        sensors = [load_driver(wristband)(settings)]
    elif simulate:
        sensors = [E4Playback(settings, read_e4_export(e4)) if e4 else SimulatedWristband(settings)]
    else:
        unit = choices.wristband
        sensors = [load_driver(unit.driver if unit else settings.wristband)(settings, unit)]
    if not simulate:
        sensors += extra_streams(settings, choices.extras)
    camera: Device | None = None
    if settings.camera:
        camera = SimulatedCamera(settings) if simulate else Camera(settings, choices.camera)
    return Rig(sensors, camera, simulate)


def extra_streams(settings: DeviceSettings, units: tuple[Unit, ...]) -> list[LslStream]:
    """A device for each further LSL stream, each recording under a name of its own."""
    taken: set[str] = set()
    return [LslStream(settings, unit, taken) for unit in units]
