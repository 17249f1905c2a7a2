"""Where the Devices dialog gets its devices: this computer's own, or the demo's simulators."""

from collections.abc import Mapping

from acquisition.devices.base import Device
from acquisition.devices.camera import Camera
from acquisition.devices.camera_list import list_cameras
from acquisition.devices.choices import DeviceChoices, Unit, choose, load_choices
from acquisition.devices.link import Link
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.devices.simulators.stand_ins import stand_in
from acquisition.devices.wristbands import load_driver
from protocol.roles import DeviceRole
from protocol.study import DeviceSettings


class Shelf:
    """This computer's devices. Whatever gives a list may block, and may raise `LabError`."""

    def __init__(self, settings: DeviceSettings) -> None:
        self.settings = settings

    def units(self, role: DeviceRole) -> list[Unit]:
        """The units within reach that the study lets fill a role."""
        return [unit for unit in load_driver(role.driver).scan(self.settings) if unit.suits(role)]

    def sensor(self, role: DeviceRole, unit: Unit | None) -> Link:
        """One of them, or else the one that a session would take, not yet opened."""
        return load_driver(role.driver)(self.settings, unit).filling(role)

    def cameras(self) -> list[str]:
        """The cameras' addresses, which are their names."""
        return list(list_cameras())

    def camera(self, address: str) -> Device:
        """One of them, not yet opened."""
        return Camera(self.settings, address)

    def choices(self) -> DeviceChoices:
        """What was picked before."""
        return load_choices()

    def save(self, units: Mapping[DeviceRole, Unit | None], camera: str) -> None:
        """Remember what is picked now."""
        choose(units, camera)


class DemoShelf(Shelf):
    """A simulated device for each role. Nothing is remembered."""

    def units(self, role: DeviceRole) -> list[Unit]:
        return list(filter(None, [stand_in(self.settings, role).unit]))

    def sensor(self, role: DeviceRole, unit: Unit | None) -> Link:
        return stand_in(self.settings, role).filling(role)

    def cameras(self) -> list[str]:
        return ["Simulated camera"]

    def camera(self, address: str) -> Device:
        return SimulatedCamera(self.settings)

    def choices(self) -> DeviceChoices:
        return DeviceChoices()

    def save(self, units: Mapping[DeviceRole, Unit | None], camera: str) -> None:
        pass
