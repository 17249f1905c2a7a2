"""The simulator for a role: its real driver, on a simulated unit of its own."""

from acquisition.devices.choices import Unit
from acquisition.devices.link import Link
from acquisition.devices.simulators.e4_playback import ServedE4
from acquisition.devices.simulators.lsl_stream import SimulatedStream
from acquisition.devices.simulators.lsl_wristband import SimulatedWristband
from protocol.roles import LSL_STREAM, DeviceRole
from protocol.study import DeviceSettings


def stand_in(settings: DeviceSettings, role: DeviceRole) -> Link:
    """A driver without a simulator of its own gets the LSL wristband."""
    if role.driver == LSL_STREAM:
        return SimulatedStream(settings, role)
    if role.driver == ServedE4.driver:
        return ServedE4(settings)
    if role.driver in ("e4-ble", "ble-hr"):
        return _over_bluetooth(settings, role.driver)
    return SimulatedWristband(settings)


def _over_bluetooth(settings: DeviceSettings, driver: str) -> Link:
    from acquisition.devices.simulators.bluetooth import simulated_radio
    from acquisition.devices.simulators.peripherals import SimulatedE4, SimulatedStrap
    from acquisition.devices.wristbands.ble_hr import HeartRateSensor
    from acquisition.devices.wristbands.e4_ble import E4Bluetooth

    if driver == E4Bluetooth.driver:
        unit = Unit(driver=driver, address="simulated", label="Simulated wristband")
        return E4Bluetooth(settings, unit, simulated_radio(SimulatedE4(unit.address)))
    unit = Unit(driver=driver, address="simulated", label=SimulatedStrap.name)
    return HeartRateSensor(settings, unit, simulated_radio(SimulatedStrap(unit.address)))
