"""Long work in a process of its own, which reports progress and can be cancelled."""

import atexit
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Self

import psutil

from acquisition.error_log import explain_and_log
from acquisition.processes.pipe import Failure, ProcessPipe, spawn
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress

_REPORT_SECONDS = 0.05


class Worker:
    """Does one piece of work at a time, and may have workers of its own.

    It stops when this process ends, however that ends. `name` is, say, "Exporting". Work that has
    not tidied up `grace` seconds after it was stopped is killed.
    """

    def __init__(self, name: str, grace: float, environment: Mapping[str, str] = {}) -> None:
        self.report: tuple[float, str] | None = None
        """The newest progress."""
        self.gone = threading.Event()
        self._name, self._grace, self._stopping = name, grace, False
        self._future: Future[Any] | None = None
        self._process, self._pipe = spawn(__name__, environment, daemon=False)
        # The child sees to its grace itself, unless it is stuck inside a library.
        self._killer = threading.Timer(grace + 2, self._process.kill)
        self._killer.daemon = True
        self._ask_to_stop = partial(self._pipe.post, None)
        atexit.register(self._ask_to_stop)
        self._pipe.listen(self._receive, self._note_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.gone.wait()

    @property
    def idle(self) -> bool:
        """Whether it can take more work."""
        return self._future is None or self._future.done()

    def submit[R](self, work: Callable[[Progress], R]) -> Future[R]:
        """`work` is pickled, so it is a module-level function or a `partial` of one.

        The future fails with `Cancelled` or a `LabError`, and nothing else.
        """
        self._future = future = Future[R]()
        self._pipe.post((pickle.dumps(work), self._grace))
        if self.gone.is_set():
            self._fail_unanswered()
        return future

    def stop(self) -> None:
        """Cancel the work and end the process, without waiting for either."""
        if not self._stopping:
            self._stopping = True
            self._ask_to_stop()
            self._killer.start()

    def _receive(self, message: object) -> None:
        match message:
            case float(share), str(text):
                self.report = share, text
            case bytes():
                try:
                    self._answer(pickle.loads(message))
                except Exception as error:
                    self._answer(_in_words(error))
            case Failure():
                self._answer(LabError(message, ""))

    def _answer(self, answer: object) -> None:
        with suppress(InvalidStateError):  # it has one already
            if self._future and isinstance(answer, Cancelled | LabError):
                self._future.set_exception(answer)
            elif self._future:
                self._future.set_result(answer)

    def _note_end(self) -> None:
        self._process.join()
        self._killer.cancel()
        atexit.unregister(self._ask_to_stop)
        self.gone.set()
        self._fail_unanswered()

    def _fail_unanswered(self) -> None:
        died = LabError(
            f"{self._name} stopped unexpectedly (exit code {self._process.exitcode}).",
            "Close other programs to free memory, then try again.",
        )
        self._answer(Cancelled() if self._stopping else died)


def do_in_worker[R](
    name: str, work: Callable[[Progress], R], progress: Progress, grace: float
) -> R:
    """Like `work(progress)`. When it returns or raises, the process has gone.

    Work that is finished before it hears that it was cancelled still gives its result.
    """
    with Worker(name, grace) as worker, suppress(Cancelled):
        future = worker.submit(work)
        while wait([future], _REPORT_SECONDS).not_done:
            if worker.report:
                progress(*worker.report)
    return future.result()


def _in_words(error: Exception) -> LabError:
    """Not every exception can be pickled, so only its words travel."""
    if isinstance(error, LabError):
        return LabError(error.cause, error.remedy)
    return LabError(explain_and_log(error), "")


def main(pipe: ProcessPipe) -> None:
    """The child's side. It is sent pickled work, and at last None."""
    if sys.platform != "win32":
        os.setsid()  # a closed terminal ends the parent, and this then stops in good order
    orders: SimpleQueue[bytes | None] = SimpleQueue()
    stopped, grace, next_report = threading.Event(), 0.0, 0.0

    def receive(order: Any) -> None:
        nonlocal grace
        if order is None:
            stop()
        else:
            work, grace = order
            orders.put(work)

    def stop() -> None:
        stopped.set()
        orders.put(None)
        time.sleep(grace)
        for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def progress(share: float, text: str) -> None:
        nonlocal next_report
        if stopped.is_set():
            raise Cancelled
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _REPORT_SECONDS
            pipe.offer((float(share), text))

    pipe.listen(receive, stop)
    for work in iter(orders.get, None):
        try:
            pipe.post(pickle.dumps(pickle.loads(work)(progress)))
        except Cancelled as cancelled:
            pipe.post(pickle.dumps(cancelled))
        except Exception as error:
            pipe.post(pickle.dumps(_in_words(error)))
    pipe.finish(None)
