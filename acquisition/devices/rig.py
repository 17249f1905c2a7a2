"""The devices of one session."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from acquisition.devices.base import Device
from acquisition.devices.camera import Camera
from acquisition.devices.choices import Unit, load_choices
from acquisition.devices.link import Link
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.devices.simulators.e4_playback import E4Playback
from acquisition.devices.simulators.stand_ins import stand_in
from acquisition.devices.wristbands import load_driver
from acquisition.readers.e4_export import read_e4_export
from protocol.errors import LabError
from protocol.roles import CAMERA, WRISTBAND, DeviceRole
from protocol.study import DeviceSettings


@dataclass
class Rig:
    """Devices that are not yet opened. A rig serves one session."""

    sensors: list[Link]
    """One for each of the study's roles, the wristband first."""
    camera: Device | None
    simulated: bool

    def play_export(self) -> None:
        """Have an opened wristband that was given an E4 export begin to play it."""
        for sensor in self.sensors:
            if isinstance(sensor, E4Playback):
                sensor.play()

    def close(self) -> None:
        """Close every device. Safe to repeat."""
        for device in (*self.sensors, self.camera):
            if device:
                device.close()


def assemble(
    settings: DeviceSettings,
    *,
    simulate: bool = False,
    real: Collection[str] = (),
    e4: Path | None = None,
    wristband: str | None = None,
) -> Rig:
    """For each role, the remembered unit, or else the only one found that suits it.

    `simulate` simulates the camera and every role, except those named in `real`; the simulated
    wristband plays the export `e4` if there is one. `wristband` names a real driver for that role,
    which takes the only unit that it finds.
    """
    if e4 and (wristband or WRISTBAND in real or not simulate):
        raise LabError(
            "Only the simulated wristband can play an E4 export.",
            "Use --e4 with --simulate, and without --wristband or --real wristband.",
        )
    choices, roles = load_choices(), {role.role: role for role in settings.all_roles}
    if wristband or e4:
        roles.pop(WRISTBAND, None)
        roles = {WRISTBAND: DeviceRole(role=WRISTBAND, driver=wristband or "e4-server")} | roles
    known = [*roles, *[CAMERA] * settings.camera]
    if unknown := [name for name in real if name not in known]:
        raise LabError(
            f"The study has no device with the role “{unknown[0]}”.",
            f"Name one of these: {', '.join(known)}.",
        )

    picked: list[Unit | None] = []

    def sensor(role: DeviceRole) -> Link:
        if role.role == WRISTBAND and wristband:
            return load_driver(wristband)(settings)
        if role.role == WRISTBAND and e4:
            return E4Playback(settings, read_e4_export(e4))
        if simulate and role.role not in real:
            return stand_in(settings, role)
        unit = choices.unit_for(role)
        picked.append(unit)  # another study may have used it in another role
        return load_driver(role.driver)(settings, unit if picked.count(unit) == 1 else None)

    camera: Device | None = None
    if settings.camera:
        made_up = simulate and CAMERA not in real
        camera = SimulatedCamera(settings) if made_up else Camera(settings, choices.camera)
    return Rig([sensor(role).filling(role) for role in roles.values()], camera, simulate)
