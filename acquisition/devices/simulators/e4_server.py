"""A simulated E4 streaming server on this computer's loopback address."""

import contextlib
import socket
import socketserver
import threading
import time

from acquisition.clock import now
from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer

_STREAMS = {
    "acc": ("acc", "E4_Acc"),
    "bvp": ("bvp", "E4_Bvp"),
    "gsr": ("eda", "E4_Gsr"),
    "tmp": ("temp", "E4_Temperature"),
}


class SimulatedE4Server(socketserver.ThreadingTCPServer):
    """Serves on a free port until its `with` block ends."""

    def __init__(
        self, devices: tuple[str, ...] = ("9ff167",), *, commas: bool = False, piece: int = 1400
    ) -> None:
        """`commas` writes decimal commas; `piece` is the most bytes that are sent at once."""
        super().__init__(("127.0.0.1", 0), _Client)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.in_range = set(devices)
        self.commas = commas
        self.piece = piece
        self.clients: list[_Client] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def say(self, line: str) -> None:
        """Send every client a line of any kind."""
        for client in list(self.clients):
            client.say(line)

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


class _Client(socketserver.StreamRequestHandler):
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
                if stream in _STREAMS:
                    self._sent[stream] = 0
                return f"{stream} OK"
            case "device_disconnect", []:
                return "OK"
        return "ERR The requested device or command is not available."

    def _stream(self) -> None:
        start, start_unix = now(), time.time()
        while not self._ended.wait(0.02):
            with self._lock:
                for stream, sent in self._sent.items():
                    signal, prefix = _STREAMS[stream]
                    rate = E4[signal].nominal_rate
                    count = round(E4[signal].packet_interval * rate)
                    if (sent + count) / rate > now() - start:
                        continue
                    self._sent[stream] += count
                    if self._device in self.server.in_range:
                        rows = wearer.samples(signal, sent, count).reshape(count, -1)
                        for index, row in enumerate(rows, sent):
                            cells = " ".join(f"{value:.7g}" for value in row)
                            line = f"{prefix} {start_unix + index / rate:.5f} {cells}"
                            self.say(line.replace(".", ",") if self.server.commas else line)
