"""The Empatica E4 through Empatica's streaming server, which speaks lines of text over TCP."""

import contextlib
import math
import re
import socket
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.choices import Unit
from acquisition.devices.link import Link, Malformed, OutOfReach
from acquisition.devices.signals import BUTTON, E4, variant
from protocol.errors import LabError
from protocol.study import DeviceSettings

PREFIXES = {
    "acc": "E4_Acc",
    "bvp": "E4_Bvp",
    "eda": "E4_Gsr",
    "temp": "E4_Temperature",
    "ibi": "E4_Ibi",
    "hr": "E4_Hr",
    "battery": "E4_Battery",
    BUTTON: "E4_Tag",
}
SUBSCRIPTIONS = ("acc", "bvp", "gsr", "tmp", "ibi", "bat", "tag")
_SPECS = {name: variant(spec, device_clock="unix") for name, spec in E4.items()}
_SIGNALS = {prefix: signal for signal, prefix in PREFIXES.items()} | {"E4_Temp": "temp"}
_NUMBER = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
_MAX_LINE_BYTES = 4096
_READ_BYTES = 1 << 16
_REPLY_SECONDS = 5.0
_SILENCE_SECONDS = 10.0  # the server may confirm everything and then send nothing
_NEARBY = "Check that it is on, near the server's dongle and listed in the server's window."


class Sample(NamedTuple):
    """One data line. `time` is UNIX time as the server counts it, which drifts."""

    signal: str
    time: float
    values: list[float]


def parse_sample(line: str) -> Sample:
    """Read a data line, with decimal points or commas, or raise `Malformed`."""
    prefix, *cells = line.split() or [""]
    if prefix not in _SIGNALS or not all(map(_NUMBER.fullmatch, cells)):
        raise Malformed(line)
    signal, numbers = _SIGNALS[prefix], [float(cell.replace(",", ".")) for cell in cells]
    counts = (1, 2) if signal == BUTTON else (1 + (len(E4[signal].channels) or 1),)
    if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
        raise Malformed(line)
    return Sample(signal, numbers[0], numbers[1:])


class LineSplitter:
    """Gives whole lines, however TCP divides them."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[str]:
        """The lines that `data` completes. An overlong one is cut, and marked as damaged."""
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[: _MAX_LINE_BYTES + 1]
        whole = (line if len(line) <= _MAX_LINE_BYTES else b"\xff" for line in lines)
        return [text for line in whole if (text := line.decode("ascii", "replace").strip())]


class _Connection:
    def __init__(self, link: socket.socket) -> None:
        self._socket = link
        self._splitter = LineSplitter()

    def send(self, command: str) -> None:
        self._socket.sendall(f"{command}\r\n".encode())

    def receive(self) -> tuple[list[str], float]:
        """The lines that come within a moment, and when they came."""
        try:
            data = self._socket.recv(_READ_BYTES)
        except TimeoutError:
            return [], now()
        arrival = now()
        if not data:
            raise ConnectionResetError
        return self._splitter.feed(data), arrival


@contextlib.contextmanager
def _connect(settings: DeviceSettings) -> Iterator[_Connection]:
    host, _, port = settings.e4_server.rpartition(":")
    if not 0 < int(port) < 65536:
        raise LabError(f"{port} in devices.e4_server is not a port.", "Correct it in study.toml.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _REPLY_SECONDS) as link:
            link.settimeout(0.2)
            yield _Connection(link)
    except OSError as error:
        raise OutOfReach(
            f"The E4 streaming server at {settings.e4_server} does not answer.",
            "Start it, and check that its port is the one in devices.e4_server in study.toml.",
        ) from error


class E4Server(Link):
    """Empatica's own values, with the server's stamps."""

    driver = "e4-server"
    _specs = _SPECS

    @classmethod
    def scan(cls, settings: DeviceSettings) -> list[Unit]:
        """The wristbands that the server is connected to."""
        with _connect(settings) as server:
            server.send("device_list")
            deadline = now() + _REPLY_SECONDS
            while now() < deadline:
                for line in server.receive()[0]:
                    if line.startswith("R device_list"):
                        return [
                            Unit(driver=cls.driver, address=id_, label=_label(id_))
                            for id_ in re.findall(r"\| *(\w+)", line)
                        ]
            raise TimeoutError

    def _serve(self, unit: Unit) -> None:
        with _connect(self._settings) as server:
            if "ERR" in self._ask(server, f"device_connect {unit.address}", unit):
                raise OutOfReach(f"{unit.label} is not connected to the server.", _NEARBY)
            self._connected()
            for stream in SUBSCRIPTIONS:
                # A refusal costs only that signal, whose absence the device check then shows.
                self._ask(server, f"device_subscribe {stream} ON", unit)
            heard = now()
            while not self._closing.is_set():
                lines, arrival = server.receive()
                self._take(lines, arrival, unit)
                if lines:
                    heard = arrival
                elif arrival - heard > _SILENCE_SECONDS:
                    raise OutOfReach(f"{unit.label} sends nothing.", _NEARBY)
            self._ask(server, "device_disconnect", unit)  # its reply follows any backlog

    def _ask(self, server: _Connection, command: str, unit: Unit) -> str:
        """The reply to a command. Samples that come meanwhile are delivered."""
        server.send(command)
        deadline = now() + _REPLY_SECONDS
        while now() < deadline:
            lines, arrival = server.receive()
            self._take(lines, arrival, unit)
            for line in lines:
                if line.startswith(f"R {command.split()[0]} "):
                    return line
        raise TimeoutError

    def _take(self, lines: list[str], arrival: float, unit: Unit) -> None:
        samples: list[Sample] = []
        for line in lines:
            if line.startswith("R "):
                self._deliver(samples, arrival, unit)
                samples = []
                self._notice(line, unit)
                continue
            try:
                samples.append(parse_sample(line))
            except Malformed:
                self._malformed += 1
        self._deliver(samples, arrival, unit)

    def _notice(self, line: str, unit: Unit) -> None:
        if unit.address.lower() not in line.lower().split():
            return
        if "connection lost" in line:  # the server keeps the subscriptions and reconnects
            self._report(OutOfReach(f"The server has lost {unit.label}.", _NEARBY))
        elif "re-established" in line:
            self._connected()
        elif "turned off" in line:
            raise OutOfReach(f"{unit.label} was switched off.", "Switch it on again.")

    def _deliver(self, samples: list[Sample], arrival: float, unit: Unit) -> None:
        if samples and self._health.state != "connected":
            self._connected()
        by_signal = defaultdict(list)
        for sample in samples:
            by_signal[sample.signal].append(sample)
        if pulse := by_signal.get("bvp"):
            self._lateness.append(arrival - pulse[-1].time)
        for press in by_signal.pop(BUTTON, ()):
            self._pressed(unit, arrival, press.time)
        for signal, rows in by_signal.items():
            spec = self._own(self._specs[signal], unit)
            values = np.array([row.values if spec.channels else row.values[0] for row in rows])
            stamps = np.array([row.time for row in rows])
            self._sink.samples(Block(spec, values, arrival, self._link, stamps))


def _label(device_id: str) -> str:
    return f"Empatica E4 {device_id} (streaming server)"


LINK = E4Server
