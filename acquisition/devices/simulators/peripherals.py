"""A simulated E4 and heart-rate strap, sending the packets that the real ones send."""

import math
import struct
from collections.abc import Iterable, Iterator

import numpy as np
from bleak.uuids import normalize_uuid_16 as uuid

from acquisition.clock import now
from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer
from acquisition.devices.simulators.bluetooth import Peripheral
from acquisition.devices.wristbands import ble_hr

BVP, ACC, TEMP, EDA = uuid(0x3EA1), uuid(0x3EA3), uuid(0x3EA6), uuid(0x3EA8)
BUTTON, BATTERY = uuid(0x3EB2), uuid(0x3EB3)

_BATTERY_SECONDS = 280


def pack(*runs: tuple[Iterable[float], int]) -> bytes:
    """20 bytes from runs of (whole numbers, bits each), most significant bit first."""
    number = 0
    for fields, bits in runs:
        for field in fields:
            number = number << bits | int(field) & (1 << bits) - 1
    return number.to_bytes(20)


def _bvp(index: int) -> bytes:
    changes = np.diff(np.round(-wearer.samples("bvp", 11 * index, 12)))
    return pack((np.repeat(changes, 2), 7), ([index % 63 + 1], 6))


def _acc(index: int) -> bytes:
    return pack((wearer.samples("acc", 6 * index, 6).flat, 8), ([0x88, index % 255 + 1], 8))


def _temp(index: int) -> bytes:
    raw = np.round((wearer.samples("temp", 8 * index, 8) + 273.15) * 50)
    return raw.astype("<u2").tobytes() + (index + 1).to_bytes(4)


def _eda(index: int) -> bytes:
    fast = np.round(900 - 200 * wearer.samples("eda", 6 * index, 6)).astype(int)
    return pack((fast << 12 | 512, 24), ([0, index % 255 + 1], 8))


def _battery(index: int) -> bytes:
    return pack(([992 - index] * 14, 10), ([0], 4), ([index + 1], 16))


class SimulatedE4(Peripheral):
    """Streams from the start command to the stop command."""

    name = "Empatica E4"
    services = {  # noqa: RUF012
        uuid(0x3E70): (uuid(0x3E71),),
        uuid(0x3EA0): (BVP, ACC, TEMP, EDA),
        uuid(0x3EB0): (BUTTON, BATTERY),
    }
    _SENDERS = (
        (BVP, E4["bvp"].packet_interval, _bvp),
        (ACC, E4["acc"].packet_interval, _acc),
        (TEMP, E4["temp"].packet_interval, _temp),
        (EDA, E4["eda"].packet_interval, _eda),
        (BATTERY, _BATTERY_SECONDS, _battery),
    )

    def connected(self) -> None:
        self._started = math.inf
        self._sent = {characteristic: 0 for characteristic, _, _ in self._SENDERS}

    def write(self, uuid: str, data: bytes) -> None:
        super().write(uuid, data)
        self._started = now() if len(data) == 5 and data[0] == 1 else math.inf

    def press(self) -> None:
        """Press its button."""
        ticks = round((now() - self._started) * 64)
        self.outbox.append((BUTTON, struct.pack("<BII", 1, ticks, ticks)))

    def due(self, time: float) -> Iterator[tuple[str, bytes]]:
        for characteristic, interval, make in self._SENDERS:
            while (self._sent[characteristic] + 1) * interval <= time - self._started:
                yield characteristic, make(self._sent[characteristic])
                self._sent[characteristic] += 1


class SimulatedStrap(Peripheral):
    """Sends its rate every second, with the intervals that ended in that second."""

    name = "Simulated strap"
    services = {  # noqa: RUF012
        ble_hr.SERVICE: (ble_hr.MEASUREMENT,),
        uuid(0x180F): (ble_hr.BATTERY_LEVEL,),
    }

    def connected(self) -> None:
        self._started = now()
        self._seconds = 0

    def read(self, uuid: str) -> bytes:
        return bytes([85])

    def due(self, time: float) -> Iterator[tuple[str, bytes]]:
        while self._seconds + 1 <= time - self._started:
            self._seconds += 1
            grid = np.linspace(self._seconds - 3, self._seconds, 300)
            count = wearer.beats(grid)
            beats = np.interp(np.arange(math.ceil(count[0]), count[-1]), count, grid)
            intervals = np.diff(beats)
            ticks = np.round(1024 * intervals[beats[1:] > self._seconds - 1]).astype("<u2")
            yield ble_hr.MEASUREMENT, bytes([0x16, round(60 / intervals[-1])]) + ticks.tobytes()
