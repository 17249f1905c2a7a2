"""What the Bluetooth drivers share: scanning, connecting, subscribing and noticing a loss.

bleak runs in an event loop on the device's own thread, and every wait has a limit: on Windows a
connection can otherwise hang for ever.
"""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import AsyncGenerator, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from bleak import BleakAdapter, BleakClient, BleakScanner
from bleak.backends.adapter import BaseBleakAdapter
from bleak.backends.client import BaseBleakClient
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason, BleakError

from acquisition.clock import now
from acquisition.devices.choices import Unit
from acquisition.devices.link import Link, Malformed, OutOfReach
from protocol.errors import LabError
from protocol.study import DeviceSettings
from protocol.wristbands import WRISTBANDS

_NEARBY = "Check that it is on, near this computer and not connected to a phone."


@dataclass(frozen=True)
class Radio:
    """bleak's backends, which are this computer's own unless given, and how long to wait."""

    scanner: type[BaseBleakScanner] | None = None
    client: type[BaseBleakClient] | None = None
    adapter: type[BaseBleakAdapter] | None = None
    scan_seconds: float = 4
    connect_seconds: float = 20
    silence_seconds: float = 10
    """A connection that sends nothing for this long is dropped and made anew."""


_SYSTEM = Radio()


class BluetoothLink(Link):
    """A device that sends its packets as notifications."""

    channels: ClassVar[Mapping[str, str]]
    """The characteristics to subscribe to, by the name under which their packets are stored."""
    service: ClassVar[str] = "1801"
    """One that it has, by which it is found while it is connected. The default suits most."""

    def __init__(
        self, settings: DeviceSettings, unit: Unit | None = None, radio: Radio = _SYSTEM
    ) -> None:
        super().__init__(settings, unit)
        self._radio = radio
        self._heard = 0.0

    @staticmethod
    @abstractmethod
    def _advertises(name: str, services: list[str]) -> bool:
        """Whether an advertisement comes from this kind of device."""

    @abstractmethod
    def _decode(self, channel: str, data: bytes, arrival: float, unit: Unit) -> None:
        """Deliver what a packet holds, or raise `Malformed`."""

    @abstractmethod
    async def _start(self, client: BleakClient, unit: Unit) -> None:
        """Do what the device needs after subscribing."""

    async def _stop(self, client: BleakClient) -> None:
        """Do what the device needs before disconnecting."""

    @classmethod
    def scan(cls, settings: DeviceSettings, radio: Radio = _SYSTEM) -> list[Unit]:
        """The units within reach. Call it off any thread that runs a user interface."""
        return asyncio.run(cls._scan(radio))

    @classmethod
    async def _scan(cls, radio: Radio) -> list[Unit]:
        seen = [(device, device.name, [cls.service]) for device in await cls._held(radio)]
        async for device, advertisement in _advertisements(radio):
            name = advertisement.local_name or device.name
            seen.append((device, name, advertisement.service_uuids))
        units = {}
        for device, name, services in seen:
            if cls._advertises(name or "", services):
                label = f"{name or WRISTBANDS[cls.driver]} (Bluetooth {device.address})"
                units[device.address] = Unit(driver=cls.driver, address=device.address, label=label)
        return list(units.values())

    @classmethod
    async def _held(cls, radio: Radio) -> list[BLEDevice]:
        """The devices that do not advertise because this computer is connected to them.

        BlueZ keeps a connection when the program that made it crashes.
        """
        with contextlib.suppress(BleakError, OSError):  # the scan that follows says what is wrong
            async with asyncio.timeout(radio.connect_seconds):
                adapter = await BleakAdapter.get(backend=radio.adapter)
                return await adapter.get_connected_devices([cls.service])
        return []

    def _look(self) -> list[Unit]:
        return self._until_closed(self._scan(self._radio)) or []

    def _serve(self, unit: Unit) -> None:
        self._until_closed(self._stream(unit))

    def _until_closed[T](self, work: Coroutine[Any, Any, T]) -> T | None:
        async def run() -> T | None:
            task = asyncio.create_task(work)
            while not task.done() and not self._closing.is_set():
                await asyncio.wait([task], timeout=0.1)
            return task.result() if task.done() else None  # asyncio.run cancels it otherwise

        return asyncio.run(run())

    async def _find(self, unit: Unit) -> BLEDevice:
        async with contextlib.aclosing(_advertisements(self._radio)) as seen:
            async for device, _ in seen:
                if device.address == unit.address:
                    return device
        raise OutOfReach(f"{unit.label} is out of reach.", _NEARBY)

    async def _stream(self, unit: Unit) -> None:
        radio, gone = self._radio, asyncio.Event()
        held = {device.address: device for device in await self._held(radio)}.get(unit.address)
        client = BleakClient(
            held or await self._find(unit),
            lambda _: gone.set(),
            timeout=radio.connect_seconds,
            backend=radio.client,
        )
        try:
            async with asyncio.timeout(radio.connect_seconds):
                await client.connect()
                if held:
                    await self._stop(client)  # it may still be sending for the last connection
                self._connected()
                for channel, uuid in self.channels.items():
                    if client.services.get_characteristic(uuid):
                        await client.start_notify(uuid, partial(self._notified, channel, unit))
                await self._start(client, unit)
            self._heard = now()
            while not gone.is_set() and now() - self._heard < radio.silence_seconds:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(gone.wait(), radio.silence_seconds / 10)
        except (BleakError, OSError) as error:
            reason = str(error) or "no answer"
            raise OutOfReach(f"{unit.label} did not connect ({reason}).", _NEARBY) from error
        finally:
            for farewell in (self._stop, BleakClient.disconnect):
                with contextlib.suppress(BleakError, OSError):
                    await asyncio.wait_for(farewell(client), 2)
        raise OutOfReach(f"The link to {unit.label} was lost.", _NEARBY)

    def _notified(self, channel: str, unit: Unit, _: object, packet: bytearray) -> None:
        self._heard = arrival = now()
        data = bytes(packet)
        self._sink.packet(self._own_name(channel), arrival, data)
        try:
            self._decode(channel, data, arrival, unit)
        except Malformed:
            self._malformed += 1


async def _advertisements(radio: Radio) -> AsyncGenerator[tuple[BLEDevice, AdvertisementData]]:
    """What is heard during one scan."""
    heard: asyncio.Queue[tuple[BLEDevice, AdvertisementData]] = asyncio.Queue()
    try:
        scanner = BleakScanner(
            lambda device, data: heard.put_nowait((device, data)), backend=radio.scanner
        )
        await asyncio.wait_for(scanner.start(), radio.connect_seconds)
    except (BleakError, OSError) as error:
        raise _no_bluetooth(error) from error
    try:
        end = now() + radio.scan_seconds
        while now() < end:
            with contextlib.suppress(TimeoutError):
                yield await asyncio.wait_for(heard.get(), end - now())
    finally:
        with contextlib.suppress(BleakError, OSError):
            await asyncio.wait_for(scanner.stop(), 2)


def _no_bluetooth(error: Exception) -> LabError:
    if isinstance(error, BleakBluetoothNotAvailableError):
        if error.reason is BleakBluetoothNotAvailableReason.POWERED_OFF:
            return LabError("Bluetooth is switched off.", "Switch it on in the system's settings.")
        if error.reason.name.startswith("DENIED"):
            return LabError(
                "This application may not use Bluetooth.",
                "Allow it, or the terminal that starts it, in the system's privacy settings.",
            )
    return LabError(
        "This computer has no working Bluetooth Low Energy.",
        "Plug in a Bluetooth 4.0 or later adapter (on Linux, also start the bluetooth service), "
        "or reach the wristband over LSL or the E4 streaming server.",
    )
