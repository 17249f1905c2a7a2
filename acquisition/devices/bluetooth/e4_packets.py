"""The Empatica E4's Bluetooth packets. Empatica never published them; see docs/devices.md.

Every decoder raises `Malformed` rather than guess.
"""

import struct
from typing import NamedTuple

import numpy as np

from acquisition.devices.link import Malformed
from acquisition.streams import Floats

BVP_PERIOD = 63
BYTE_PERIOD = 255
TEMP_PERIOD = 2**32

_PACKET_BYTES = 20
_FLOAT_EDA_MARK = b"\x00\x01"


class Packet(NamedTuple):
    """A packet's samples, oldest first, and its counter counted from 0 (-1 if unknown)."""

    values: Floats
    counter: int = -1


def _fields(data: bytes, bits: int, count: int) -> list[int]:
    """The first `count` unsigned fields of a whole packet, most significant bit first."""
    if len(data) != _PACKET_BYTES:
        raise Malformed(f"{len(data)} bytes")
    number, size = int.from_bytes(data), 8 * _PACKET_BYTES
    return [number >> (size - bits * (k + 1)) & (1 << bits) - 1 for k in range(count)]


def _from_one(counter: int) -> int:
    if counter == 0:
        raise Malformed("the wristband's counters skip 0")
    return counter - 1


def bvp(data: bytes) -> Packet:
    """Eleven (green, red) changes in the light received."""
    changes = [field - 128 * (field >= 64) for field in _fields(data, 7, 22)]
    return Packet(np.array(changes, float).reshape(11, 2), _from_one(data[19] & 0x3F))


def acc(data: bytes) -> Packet:
    """Six (x, y, z) accelerations in 1/64 g."""
    values = np.array(_fields(data, 8, 18), np.uint8).view(np.int8)
    return Packet(values.astype(float).reshape(6, 3), _from_one(data[19]))


def temp(data: bytes) -> Packet:
    """Eight temperatures in °C."""
    *_, counter = _fields(data, 32, 5)
    values = np.round(0.02 * np.frombuffer(data, "<u2", 8) - 273.15, 2)
    if values.min() < -40 or values.max() > 115:
        raise Malformed("outside the sensor's range")
    return Packet(values, counter)


def is_float_eda(data: bytes) -> bool:
    """Whether an EDA packet is of the second kind, which newer firmware sends."""
    return data[16:18] == _FLOAT_EDA_MARK


def eda(data: bytes) -> Packet:
    """Six converter readings, turned over so that they rise with conductance. Not µS."""
    fast = np.array(_fields(data, 12, 12)[::2])
    if data[18]:
        raise Malformed("byte 18 is not zero")
    return Packet(1023.0 - (fast & 0x3FF), _from_one(data[19]))


def float_eda(data: bytes) -> Packet:
    """Four sensor voltages, which fall as conductance rises."""
    values = np.array(struct.unpack("<4f", struct.pack(">4I", *_fields(data, 32, 4))))
    if not np.isfinite(values).all():
        raise Malformed("not numbers")
    return Packet(values)


def battery(data: bytes) -> Packet:
    """Fourteen readings from the last few minutes; about 990 is full."""
    values = np.array(_fields(data, 10, 14), float)
    if data[17] & 0x0F:
        raise Malformed("padding is not zero")
    return Packet(values)


def button(data: bytes) -> float:
    """The seconds from the start of BVP to a press."""
    if len(data) < 9 or data[0] != 1 or data[1:5] != data[5:9]:
        raise Malformed("not a press")
    return int.from_bytes(data[1:5], "little") / 64
