"""The Empatica E4 over Bluetooth, without Empatica's software."""

import struct
import time
from typing import ClassVar

import numpy as np
from bleak import BleakClient
from bleak.uuids import normalize_uuid_16

from acquisition.devices.base import Block
from acquisition.devices.bluetooth import e4_packets as packets
from acquisition.devices.bluetooth.link import BluetoothLink
from acquisition.devices.choices import Unit
from acquisition.devices.signals import E4, variant

COMMAND = normalize_uuid_16(0x3E71)
"""Only `_start` and `_stop` write here. A command that began with 00 would erase the wristband."""

_UNCALIBRATED = {"unit": "uncalibrated", "calibrated": False, "empatica": False}
_BVP = variant(
    E4["bvp"],
    empatica=False,
    note="Not Empatica's BVP: the summed green and red light changes, inverted and unfiltered.",
    packet_samples=11,
    counter_period=packets.BVP_PERIOD,
)
_ACC = variant(E4["acc"], packet_samples=6, counter_period=packets.BYTE_PERIOD)
_TEMP = variant(
    E4["temp"],
    note="Scaled as 0.02 × raw − 273.15, which Empatica has not confirmed.",
    packet_samples=8,
    counter_period=packets.TEMP_PERIOD,
)
_EDA = variant(
    E4["eda"],
    **_UNCALIBRATED,
    note="Converter counts that rise with conductance; their conversion is unconfirmed.",
    packet_samples=6,
    counter_period=packets.BYTE_PERIOD,
)
_FLOAT_EDA = variant(
    E4["eda"],
    **_UNCALIBRATED,
    name="eda_voltage",
    note="Newer firmware's sensor voltage, which falls as conductance rises; unconfirmed.",
    packet_samples=4,
    packet_interval=0,
)
_BATTERY = variant(E4["battery"], **_UNCALIBRATED, note="About 990 is full; empty is unknown.")
_PLAIN = {
    "e4_acc": (_ACC, packets.acc),
    "e4_temp": (_TEMP, packets.temp),
    "e4_eda": (_EDA, packets.eda),
}
_LIGHT_WEIGHTS = np.array([-10, -1]) / 11  # more blood returns less light


class E4Bluetooth(BluetoothLink):
    """BVP, EDA, acceleration, temperature, battery and button, with every raw packet kept."""

    driver = "e4-ble"
    channels: ClassVar = {
        "e4_bvp": normalize_uuid_16(0x3EA1),
        "e4_acc": normalize_uuid_16(0x3EA3),
        "e4_temp": normalize_uuid_16(0x3EA6),
        "e4_eda": normalize_uuid_16(0x3EA8),
        "e4_button": normalize_uuid_16(0x3EB2),
        "e4_battery": normalize_uuid_16(0x3EB3),
    }
    service = normalize_uuid_16(0x3EA0)
    _level = 0.0
    _pulse_packets = 0
    """How many it has sent since the start command, lost ones included."""
    _pulse_counter: int | None = None

    @staticmethod
    def _advertises(name: str, services: list[str]) -> bool:
        return name.startswith("Empatica E4")

    async def _start(self, client: BleakClient, unit: Unit) -> None:
        self._pulse_packets, self._pulse_counter = 0, None
        await client.write_gatt_char(COMMAND, struct.pack("<BI", 0x01, int(time.time())))

    async def _stop(self, client: BleakClient) -> None:
        if client.is_connected:
            await client.write_gatt_char(COMMAND, b"\x0a")

    def _decode(self, channel: str, data: bytes, arrival: float, unit: Unit) -> None:
        if channel == "e4_button":
            self._pressed(unit, arrival, packets.button(data))
            return
        if channel == "e4_bvp":
            changes, counter = packets.bvp(data)
            spec, values = _BVP, self._level + np.cumsum(changes @ _LIGHT_WEIGHTS)
            self._level = values[-1]
            self._count_pulse(counter, arrival)
        elif channel == "e4_battery":
            spec, values, counter = _BATTERY, packets.battery(data).values[-1:], -1
        elif channel == "e4_eda" and packets.is_float_eda(data):
            spec, (values, counter) = _FLOAT_EDA, packets.float_eda(data)
        else:
            spec, decode = _PLAIN[channel]
            values, counter = decode(data)
        self._sink.samples(
            Block(self._own(spec, unit), values, arrival, self._link, counter=counter)
        )

    def _count_pulse(self, counter: int, arrival: float) -> None:
        """Follow the pulse's sample clock, on which the button is stamped."""
        before = counter - 1 if self._pulse_counter is None else self._pulse_counter
        self._pulse_packets += (counter - before) % packets.BVP_PERIOD
        self._pulse_counter = counter
        self._lateness.append(arrival - self._pulse_packets * _BVP.packet_interval)


LINK = E4Bluetooth
