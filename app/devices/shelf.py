"""Where the Devices dialog gets its devices: this computer's own, or the demo's simulators."""

from collections.abc import Callable
from functools import partial

from acquisition.devices.base import Device
from acquisition.devices.camera import Camera
from acquisition.devices.camera_list import list_cameras
from acquisition.devices.choices import DeviceChoices, Unit, choose, load_choices
from acquisition.devices.lsl.other_streams import LslStream
from acquisition.devices.simulators import lsl_wristband
from acquisition.devices.simulators.bluetooth import simulated_radio
from acquisition.devices.simulators.camera import SimulatedCamera
from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.devices.simulators.peripherals import SimulatedE4, SimulatedStrap
from acquisition.devices.wristbands import load_driver
from acquisition.devices.wristbands.ble_hr import HeartRateSensor
from acquisition.devices.wristbands.e4_ble import E4Bluetooth
from acquisition.devices.wristbands.e4_server import E4Server
from protocol.study import DeviceSettings
from protocol.wristbands import WRISTBANDS


class Shelf:
    """This computer's devices. Whatever gives a list may block, and may raise `LabError`."""

    def __init__(self, settings: DeviceSettings) -> None:
        self.settings = settings
        self.routes = WRISTBANDS

    def wristbands(self, driver: str) -> list[Unit]:
        """The wristbands that one driver finds."""
        return load_driver(driver).scan(self.settings)

    def wristband(self, unit: Unit) -> Device:
        """One of them, not yet opened."""
        return load_driver(unit.driver)(self.settings, unit)

    def streams(self) -> list[Unit]:
        """The further LSL streams."""
        return LslStream.scan(self.settings)

    def cameras(self) -> list[str]:
        """The cameras' addresses, which are their names."""
        return list(list_cameras())

    def camera(self, address: str) -> Device:
        """One of them, not yet opened."""
        return Camera(self.settings, address)

    def choices(self) -> DeviceChoices:
        """What was picked before."""
        return load_choices()

    def save(self, wristband: Unit | None, extras: tuple[Unit, ...], camera: str) -> None:
        """Remember what is picked now."""
        choose(wristband, extras, camera)

    def close(self) -> None:
        """Let go of whatever stood behind the devices."""


class DemoShelf(Shelf):
    """A simulated device for each driver that has one. Nothing is remembered."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._server = SimulatedE4Server(("simulated",))
        served = settings.model_copy(update={"e4_server": self._server.address})
        radio = simulated_radio(SimulatedE4("simulated"), SimulatedStrap("simulated-strap"))
        self._scans: dict[str, Callable[[], list[Unit]]] = {
            "lsl": lambda: [lsl_wristband.UNIT],
            "e4-ble": partial(E4Bluetooth.scan, settings, radio),
            "e4-server": partial(E4Server.scan, served),
            "ble-hr": partial(HeartRateSensor.scan, settings, radio),
        }
        self._makers: dict[str, Callable[[Unit], Device]] = {
            "lsl": lambda _: lsl_wristband.SimulatedWristband(settings),
            "e4-ble": partial(E4Bluetooth, settings, radio=radio),
            "e4-server": partial(E4Server, served),
            "ble-hr": partial(HeartRateSensor, settings, radio=radio),
        }
        self.routes = {driver: self.routes[driver] for driver in self._scans}

    def wristbands(self, driver: str) -> list[Unit]:
        return self._scans[driver]()

    def wristband(self, unit: Unit) -> Device:
        return self._makers[unit.driver](unit)

    def streams(self) -> list[Unit]:
        return []

    def cameras(self) -> list[str]:
        return ["Simulated camera"]

    def camera(self, address: str) -> Device:
        return SimulatedCamera(self.settings)

    def choices(self) -> DeviceChoices:
        return DeviceChoices(wristband=lsl_wristband.UNIT)

    def save(self, wristband: Unit | None, extras: tuple[Unit, ...], camera: str) -> None:
        pass

    def close(self) -> None:
        self._server.server_close()
