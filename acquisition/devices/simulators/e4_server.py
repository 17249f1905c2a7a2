"""A simulated E4 streaming server on this computer's loopback address."""

import contextlib
import socket
import socketserver
import threading
import time

from acquisition.clock import now
from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer
from acquisition.devices.wristbands.e4_server import PREFIXES, SUBSCRIPTIONS

_WORN = {"acc": "acc", "bvp": "bvp", "gsr": "eda", "tmp": "temp"}


class SimulatedE4Server(socketserver.ThreadingTCPServer):
    """Serves on a free port until its `with` block ends."""

    def __init__(
        self,
        devices: tuple[str, ...] = ("9ff167",),
        *,
        worn: bool = True,
        commas: bool = False,
        piece: int = 1400,
    ) -> None:
        """`worn` sends made-up signals, `commas` decimal commas, `piece` bytes at most at once."""
        super().__init__(("127.0.0.1", 0), _E4Client)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.in_range = set(devices)
        self.worn, self.commas, self.piece = worn, commas, piece
        self.subscribed = threading.Event()
        """Set once a client has asked for the last of the streams."""
        self.clients: list[_E4Client] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def say(self, *lines: str) -> None:
        """Send every client lines of any kind."""
        for client in list(self.clients):
            client.say(*lines)

    def lose(self, device: str) -> None:
        """Walk a wristband out of range."""
        self.in_range.discard(device)
        self.say(f"R connection lost to device {device}")

    def regain(self, device: str) -> None:
        """Bring it back."""
        self.say(f"R connection re-established to device {device}")
        self.in_range.add(device)

    def hang_up(self) -> None:
        """Drop every connection, as a crash of the server would."""
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.connection.shutdown(socket.SHUT_RDWR)

    def server_close(self) -> None:
        self.shutdown()
        self.hang_up()
        super().server_close()


class _E4Client(socketserver.StreamRequestHandler):
    server: SimulatedE4Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._device = ""
        self._sent: dict[str, int] = {}
        self._lock = threading.RLock()
        self._ended = threading.Event()
        self.server.clients.append(self)
        threading.Thread(target=self._stream, daemon=True).start()
        with contextlib.suppress(OSError):
            for line in self.rfile:
                command, *arguments = line.decode().split()
                with self._lock:
                    self.say(f"R {command} {self._answer(command, arguments)}")
                if command == "device_disconnect":
                    break
        self._ended.set()
        self.server.clients.remove(self)

    def say(self, *lines: str) -> None:
        data, piece = "".join(f"{line}\r\n" for line in lines).encode(), self.server.piece
        with self._lock, contextlib.suppress(OSError):
            for start in range(0, len(data), piece):
                self.connection.sendall(data[start : start + piece])

    def _answer(self, command: str, arguments: list[str]) -> str:
        match command, arguments:
            case "device_list", []:
                listed = [f"{device} Empatica_E4" for device in sorted(self.server.in_range)]
                return " | ".join([str(len(listed)), *listed])
            case "device_connect", [device] if device in self.server.in_range:
                self._device = device
                return "OK"
            case "device_subscribe", [stream, "ON"] if self._device:
                if stream in _WORN and self.server.worn:
                    self._sent[_WORN[stream]] = 0
                if stream == SUBSCRIPTIONS[-1]:
                    self.server.subscribed.set()
                return f"{stream} OK"
            case "device_disconnect", []:
                return "OK"
        return "ERR The requested device or command is not available."

    def _stream(self) -> None:
        start, start_unix = now(), time.time()
        while not self._ended.wait(0.02):
            with self._lock:
                for signal, sent in self._sent.items():
                    rate = E4[signal].nominal_rate
                    count = round(E4[signal].packet_interval * rate)
                    if (sent + count) / rate > now() - start:
                        continue
                    self._sent[signal] += count
                    if self._device in self.server.in_range:
                        rows = wearer.samples(signal, sent, count).reshape(count, -1)
                        for index, row in enumerate(rows, sent):
                            cells = " ".join(f"{value:.7g}" for value in row)
                            line = f"{PREFIXES[signal]} {start_unix + index / rate:.5f} {cells}"
                            self.say(line.replace(".", ",") if self.server.commas else line)
