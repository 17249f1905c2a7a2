"""Starting a child process, with a pipe on which neither ever waits for the other."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType

from acquisition.error_log import explain_and_log, start_error_log

_MAX_WAITING = 10_000
_starting = threading.Lock()


class ProcessPipe:
    """One end of the pipe. Two threads do the waiting; `receive` is called on one of them."""

    def __init__(self, connection: Connection) -> None:
        self.ended = threading.Event()
        """Set once the other process has gone and all that it sent has been received."""
        self._connection = connection
        self._waiting: deque[object] = deque(maxlen=_MAX_WAITING)
        self._latest: deque[object] = deque(maxlen=1)
        self._wake = threading.Event()
        self._finishing = False
        self._sender = threading.Thread(target=self._send, name="pipe-send", daemon=True)
        self._sender.start()

    def listen(
        self, receive: Callable[[object], None], gone: Callable[[], None] = lambda: None
    ) -> None:
        """Hand every message from the other end to `receive`, and then call `gone`."""
        threading.Thread(
            target=self._receive, args=(receive, gone), name="pipe-receive", daemon=True
        ).start()

    def post(self, message: object) -> None:
        """Send a message that must arrive."""
        self._waiting.append(message)
        self._wake.set()

    def offer(self, message: object) -> None:
        """Send a message that the next one offered may replace."""
        self._latest.append(message)
        self._wake.set()

    def finish(self, timeout: float | None) -> None:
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

    def _receive(self, receive: Callable[[object], None], gone: Callable[[], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                receive(self._connection.recv())
        self.finish(0)
        self.ended.set()
        gone()


class Failure(str):
    """A child's last message: why it could not go on."""


def spawn(
    module: str, environment: Mapping[str, str] = {}, *, daemon: bool = True
) -> tuple[BaseProcess, ProcessPipe]:
    """Run `module.main(pipe)` in a new process. This one need never import that module.

    A `daemon` is killed when this process exits; any other is waited for.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(None, _run, module, (module, environment, theirs), daemon=daemon)
    with theirs, _starting:
        # A child would run the main script again, which may be a user's with no guard.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = script
    return process, ProcessPipe(ours)


def _run(module: str, environment: Mapping[str, str], connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for output in (1, 2):
        os.dup2(nowhere, output)
    os.environ.update(environment)
    start_error_log()
    pipe, code = ProcessPipe(connection), 0
    try:
        import_module(module).main(pipe)
    except Exception as error:
        pipe.post(Failure(explain_and_log(error)))
        code = 1
    pipe.finish(1)
    os._exit(code)  # without waiting for threads, such as one that is still making a stage
