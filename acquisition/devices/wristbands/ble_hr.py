"""The standard Bluetooth heart-rate service: chest straps and armbands by Polar and others."""

import contextlib
import math
import struct
from functools import cached_property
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
from acquisition.streams import Floats, StreamSpec

SERVICE = normalize_uuid_16(0x180D)
MEASUREMENT = normalize_uuid_16(0x2A37)
BATTERY_LEVEL = normalize_uuid_16(0x2A19)

_HR = variant(E4["hr"], empatica=False, packet_interval=2)
_IBI = variant(
    E4["ibi"],
    empatica=False,
    note="RR intervals, in steps of 1/1024 s. Their running sum serves as the device's clock.",
    device_clock="own",
)
_BEAT_WAIT_SECONDS = 1.3  # a beat waits for the next notification, which comes every second
_MAX_DRIFT = 1e-3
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


class BeatChain:
    """Adds intervals up to the time of each beat, and starts a new chain where one is missing."""

    def __init__(self) -> None:
        self.number = -1
        """Goes up with each new chain."""
        self._sum = 0.0
        self._least_lateness = -math.inf

    def cut(self) -> None:
        """Note that beats have been missed."""
        self._least_lateness = -math.inf

    def add(self, intervals: list[float], arrival: float) -> Floats:
        """When each interval ended, in seconds by the sensor's clock."""
        ends = self._sum + np.cumsum(intervals)
        self._sum = ends[-1]
        lateness = arrival - self._sum
        least = self._least_lateness + _MAX_DRIFT * sum(intervals)
        if lateness - least > _BEAT_WAIT_SECONDS:
            self.number += 1
            least = lateness
        self._least_lateness = min(least, lateness)
        return ends


class HeartRateSensor(BluetoothLink):
    """Heart rate and RR intervals. It has no EDA, pulse wave or acceleration."""

    driver = "ble-hr"
    channels: ClassVar = {"heart_rate": MEASUREMENT}
    service = SERVICE

    @staticmethod
    def _advertises(name: str, services: list[str]) -> bool:
        return SERVICE in services

    @cached_property
    def _beats(self) -> BeatChain:
        return BeatChain()

    async def _start(self, client: BleakClient, unit: Unit) -> None:
        with contextlib.suppress(BleakError):  # the battery service is optional
            level = await client.read_gatt_char(BATTERY_LEVEL)
            if len(level) == 1 and level[0] <= 100:
                self._send(_BATTERY, level[0] / 100, now(), unit)

    async def _stop(self, client: BleakClient) -> None:
        self._beats.cut()

    def _decode(self, channel: str, data: bytes, arrival: float, unit: Unit) -> None:
        bpm, contact, intervals = measurement(data)
        if contact is False or bpm == 0:  # off the skin, sensors send 0 or their last figure
            self._health = _NO_CONTACT
            self._beats.cut()
            return
        self._health = Health("connected")
        self._send(_HR, bpm, arrival, unit)
        if intervals:
            ends = self._beats.add(intervals, arrival)
            spec = self._own(_IBI, unit)
            self._sink.samples(Block(spec, np.array(intervals), arrival, self._beats.number, ends))

    def _send(self, spec: StreamSpec, value: float, arrival: float, unit: Unit) -> None:
        block = Block(self._own(spec, unit), np.array([value], float), arrival, self._link)
        self._sink.samples(block)


LINK = HeartRateSensor
