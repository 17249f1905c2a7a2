"""Backends for bleak that reach simulated peripherals instead of a radio."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import Any, Self

from bleak.args import SizedBuffer
from bleak.backends.adapter import BaseBleakAdapter
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient, NotifyCallback
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from bleak.exc import BleakError

from acquisition.clock import now
from acquisition.devices.bluetooth.link import Radio

_INTERVAL_SECONDS = 0.03  # between connection events


class Peripheral(ABC):
    """The far end of a connection. Its attributes may be changed from any thread."""

    name: str
    services: dict[str, tuple[str, ...]]
    """The characteristics of each service."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.in_range = True
        self.held = False
        """Whether the computer is connected, as it stays after a crash. No adverts go then."""
        self.written: list[bytes] = []
        self.outbox: deque[tuple[str, bytes]] = deque()
        """Further notifications to send, as (characteristic, packet)."""

    @abstractmethod
    def connected(self) -> None:
        """Start afresh."""

    @abstractmethod
    def due(self, time: float) -> Iterator[tuple[str, bytes]]:
        """The notifications that have fallen due by `time` on the host clock."""

    def read(self, uuid: str) -> bytes:
        """A characteristic's value."""
        raise BleakError("Read not permitted")

    def write(self, uuid: str, data: bytes) -> None:
        """Take a command."""
        self.written.append(data)


def simulated_radio(*peripherals: Peripheral) -> Radio:
    """A radio with these peripherals around it."""
    nearby = {"nearby": {peripheral.address: peripheral for peripheral in peripherals}}
    return Radio(
        type("Scanner", (_Scanner,), nearby),
        type("Client", (_Client,), nearby),
        type("Adapter", (_Adapter,), nearby),
        scan_seconds=0.3,
    )


class _Adapter(BaseBleakAdapter):
    nearby: dict[str, Peripheral]

    @classmethod
    async def get(cls, **options: Any) -> Self:
        return cls()

    async def get_connected_devices(self, service_uuids: frozenset[str]) -> list[BLEDevice]:
        return [
            BLEDevice(address, unit.name, None)
            for address, unit in self.nearby.items()
            if unit.held and unit.in_range and service_uuids & unit.services.keys()
        ]


class _Scanner(BaseBleakScanner):
    nearby: dict[str, Peripheral]

    def __init__(self, callback: Any, service_uuids: Any, mode: str, **options: Any) -> None:
        super().__init__(callback, service_uuids)

    async def start(self) -> None:
        self._listening = asyncio.create_task(self._listen())

    async def stop(self) -> None:
        self._listening.cancel()

    async def _listen(self) -> None:
        while True:
            for address, unit in self.nearby.items():
                if unit.in_range and not unit.held:
                    data = AdvertisementData(unit.name, {}, {}, list(unit.services), None, -60, ())
                    device = self.create_or_update_device(address, address, unit.name, None, data)
                    self.call_detection_callbacks(device, data)
            await asyncio.sleep(0.1)


class _Client(BaseBleakClient):
    nearby: dict[str, Peripheral]
    _link: asyncio.Task[None] | None = None

    @property
    def mtu_size(self) -> int:
        return 23

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    async def connect(self, pair: bool, **options: Any) -> None:
        self._peer = self.nearby[self.address]
        self._subscribers: dict[str, NotifyCallback] = {}
        if not self._peer.in_range:
            raise BleakError("Device not found")
        self.services = services = BleakGATTServiceCollection()
        for uuid, characteristics in self._peer.services.items():
            service = BleakGATTService(None, 100 * len(services.services), uuid)
            services.add_service(service)
            for handle, member in enumerate(characteristics, service.handle + 1):
                services.add_characteristic(
                    BleakGATTCharacteristic(
                        None, handle, member, ["read", "write", "notify"], lambda: 20, service
                    )
                )
        self._peer.connected()
        self._peer.held = True
        self._link = asyncio.create_task(self._notify())

    async def disconnect(self) -> None:
        if self._link:
            self._link.cancel()
            self._peer.held = False
        self._link = None

    async def _notify(self) -> None:
        peer = self._peer
        while peer.in_range:
            await asyncio.sleep(_INTERVAL_SECONDS)
            extra = [peer.outbox.popleft() for _ in range(len(peer.outbox))]
            for uuid, packet in (*peer.due(now()), *extra):
                if subscriber := self._subscribers.get(uuid):
                    subscriber(bytearray(packet))
        self._link, peer.held = None, False
        if self._disconnected_callback:
            self._disconnected_callback()

    async def start_notify(
        self, characteristic: BleakGATTCharacteristic, callback: NotifyCallback, **options: Any
    ) -> None:
        self._subscribers[characteristic.uuid] = callback

    async def stop_notify(self, characteristic: BleakGATTCharacteristic) -> None:
        del self._subscribers[characteristic.uuid]

    async def read_gatt_char(
        self, characteristic: BleakGATTCharacteristic, **options: Any
    ) -> bytearray:
        return bytearray(self._peer.read(characteristic.uuid))

    async def write_gatt_char(
        self, characteristic: BleakGATTCharacteristic, data: SizedBuffer, response: bool
    ) -> None:
        self._peer.write(characteristic.uuid, bytes(data))

    async def _refuse(self, *arguments: Any, **options: Any) -> Any:
        raise BleakError("Request not supported")

    pair = unpair = read_gatt_descriptor = write_gatt_descriptor = _refuse
