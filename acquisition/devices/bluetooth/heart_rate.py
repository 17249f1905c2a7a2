"""The standard Bluetooth heart-rate service: chest straps and armbands by Polar and others."""

import contextlib
import struct
from typing import ClassVar, NamedTuple

import numpy as np
from bleak import BleakClient
from bleak.exc import BleakError
from bleak.uuids import normalize_uuid_16

from acquisition.clock import now
from acquisition.devices.base import Block, Health
from acquisition.devices.bluetooth.link import BluetoothLink
from acquisition.devices.choices import Unit
from acquisition.devices.link import Malformed
from acquisition.devices.signals import E4, variant
from acquisition.streams import StreamSpec

SERVICE = normalize_uuid_16(0x180D)
MEASUREMENT = normalize_uuid_16(0x2A37)
BATTERY_LEVEL = normalize_uuid_16(0x2A19)

_HR = variant(E4["hr"], empatica=False, packet_interval=2)
_IBI = variant(E4["ibi"], empatica=False, note="RR intervals, in steps of 1/1024 s.")
_BATTERY = variant(E4["battery"], empatica=False, note="Read at each connection.")
_NO_CONTACT = Health(
    "connected", "The sensor has no skin contact.", "Moisten the electrodes and tighten the strap."
)


class Measurement(NamedTuple):
    """One notification."""

    bpm: int
    contact: bool | None
    """None if the sensor cannot tell."""
    intervals: list[float]
    """RR intervals in seconds, oldest first."""


def measurement(data: bytes) -> Measurement:
    """Decode a Heart Rate Measurement, or raise `Malformed`."""
    flags = data[0] if data else 0
    head = struct.Struct("<x" + ("H" if flags & 1 else "B") + ("2x" if flags & 8 else ""))
    rest = data[head.size :]
    if len(data) < head.size or len(rest) % 2 or (rest and not flags & 16):
        raise Malformed("its length does not match its flags")
    intervals = [ticks / 1024 for (ticks,) in struct.iter_unpack("<H", rest)]
    if 0 in intervals:
        raise Malformed("an interval of no length")
    contact = bool(flags & 2) if flags & 4 else None
    return Measurement(head.unpack_from(data)[0], contact, intervals)


class HeartRateSensor(BluetoothLink):
    """Heart rate and RR intervals. It has no EDA, pulse wave or acceleration."""

    title = "Heart-rate sensor over Bluetooth"
    driver = "ble-hr"
    channels: ClassVar = {"heart_rate": MEASUREMENT}

    @staticmethod
    def _advertises(name: str, services: list[str]) -> bool:
        return SERVICE in services

    async def _start(self, client: BleakClient, unit: Unit) -> None:
        with contextlib.suppress(BleakError):  # the battery service is optional
            level = await client.read_gatt_char(BATTERY_LEVEL)
            if len(level) == 1 and level[0] <= 100:
                self._send(_BATTERY, [level[0] / 100], now(), unit)

    def _decode(self, channel: str, data: bytes, arrival: float, unit: Unit) -> None:
        bpm, contact, intervals = measurement(data)
        # Off the skin, sensors send 0 or repeat their last figure.
        worn = contact is not False and bpm > 0
        self._health = Health("connected") if worn else _NO_CONTACT
        if worn:
            self._send(_HR, [bpm], arrival, unit)
        if worn and intervals:
            self._send(_IBI, intervals, arrival, unit)

    def _send(self, spec: StreamSpec, values: list[float], arrival: float, unit: Unit) -> None:
        block = Block(self._own(spec, unit), np.array(values, float), arrival, self._link)
        self._sink.samples(block)
