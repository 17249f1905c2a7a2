"""A pipe between two processes on which neither ever waits for the other."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from acquisition.error_log import explain_and_log, start_error_log

_MAX_WAITING = 10_000


class Link:
    """One end of the pipe. Two threads do the waiting; `receive` is called on one of them."""

    def __init__(self, connection: Connection) -> None:
        self.ended = threading.Event()
        """Set once the other process has gone and all that it sent has been received."""
        self._connection = connection
        self._waiting: deque[object] = deque(maxlen=_MAX_WAITING)
        self._latest: deque[object] = deque(maxlen=1)
        self._wake = threading.Event()
        self._finishing = False
        self._sender = threading.Thread(target=self._send, name="link-send", daemon=True)
        self._sender.start()

    def listen(self, receive: Callable[[object], None]) -> None:
        """Hand every message from the other end to `receive`."""
        threading.Thread(
            target=self._receive, args=(receive,), name="link-receive", daemon=True
        ).start()

    def post(self, message: object) -> None:
        """Send a message that must arrive."""
        self._waiting.append(message)
        self._wake.set()

    def offer(self, message: object) -> None:
        """Send a message that the next one offered may replace."""
        self._latest.append(message)
        self._wake.set()

    def finish(self, timeout: float) -> None:
        """Give what is waiting up to `timeout` seconds to leave, and send no more."""
        self._finishing = True
        self._wake.set()
        self._sender.join(timeout)

    def _send(self) -> None:
        with suppress(OSError):
            while True:
                self._wake.wait()
                self._wake.clear()
                last = self._finishing
                while self._waiting or self._latest:
                    self._connection.send((self._waiting or self._latest).popleft())
                if last:
                    return

    def _receive(self, receive: Callable[[object], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                receive(self._connection.recv())
        self.finish(0)
        self.ended.set()


class Failure(str):
    """A child's last message: why it could not go on."""


def spawn(module: str) -> tuple[BaseProcess, Link]:
    """Run `module.main(link)` in a new process. This one never imports that module, or pygame."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(module, theirs), name=module, daemon=True)
    process.start()
    theirs.close()
    return process, Link(ours)


def _run(module: str, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for output in (1, 2):
        os.dup2(nowhere, output)
    os.environ.update(
        SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS="1",
        SDL_NO_SIGNAL_HANDLERS="1",
        SDL_WINDOWS_DPI_AWARENESS="permonitorv2",
        OPENBLAS_NUM_THREADS="1",
    )
    start_error_log()
    link, code = Link(connection), 0
    try:
        import_module(module).main(link)
    except Exception as error:
        link.post(Failure(explain_and_log(error)))
        code = 1
    link.finish(1)
    os._exit(code)  # without waiting for a stage that is still being made
