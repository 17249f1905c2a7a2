"""Work that must not freeze the window: long jobs in a child process, short waits on a thread."""

import atexit
import multiprocessing
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import psutil
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from acquisition.error_log import explain_and_log
from app.job_process import run_job
from protocol.errors import explain

_turns: deque[tuple[QObject, Callable[[], object]]] = deque()


def in_turn(owner: QObject, call: Callable[[], object]) -> None:
    """Queue work that only the window's thread can do. Input is handled between the calls.

    It is dropped if `owner` has been deleted by then.
    """
    _turns.append((owner, call))
    if len(_turns) == 1:
        QTimer.singleShot(1, _take_turn)


def _take_turn() -> None:
    owner, call = _turns[0]
    try:
        if isValid(owner):
            call()
    finally:
        _turns.popleft()
        if _turns:
            QTimer.singleShot(1, _take_turn)


class Job(QObject):
    """One piece of heavy work in a process of its own, which may start workers.

    `work` is pickled, so it is a module-level function or a `partial` of one. It is called with
    the keyword `progress`. `name` is, say, "Exporting". After `start`, exactly one of
    `succeeded`, `failed` and `cancelled` is emitted, once the process has gone.
    """

    progressed = Signal(float, str)
    succeeded = Signal(object)
    failed = Signal(str)
    cancelled = Signal()

    def __init__(
        self, name: str, work: Callable[..., object], parent: QObject, *, grace: float = 10
    ) -> None:
        super().__init__(parent)
        context = multiprocessing.get_context("spawn")
        self._name, self._grace = name, grace
        self._reports, reports = context.Pipe(duplex=False)
        lifeline, self._lifeline = context.Pipe(duplex=False)
        self._child_ends = reports, lifeline
        self._process = context.Process(target=run_job, args=(name, work, reports, lifeline, grace))
        self._outcome: tuple[str, Any] | None = None
        self._workers: set[psutil.Process] = set()
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._poll)

    def start(self) -> None:
        """Start the work. It is cancelled if this program ends first, however it ends."""
        try:
            self._process.start()
        except OSError as error:  # out of memory or of processes
            self._outcome = "failed", explain(error)
        for end in self._child_ends:
            end.close()
        atexit.register(self._lifeline.close)
        self._timer.start()

    def cancel(self) -> None:
        """Ask the work to stop and tidy up. It is killed if that takes over `grace` seconds."""
        self._lifeline.close()
        # The child sees to that itself, unless it is stuck before the work or inside a library.
        QTimer.singleShot(round((self._grace + 2) * 1000), self, self._kill)

    def _kill(self) -> None:
        if self._process.is_alive():
            self._process.kill()

    def _poll(self) -> None:
        alive = self._process.is_alive()  # asked first, so that no last report is missed
        with suppress(EOFError, OSError):
            while self._reports.poll():
                kind, content = self._reports.recv()
                if kind == "progress":
                    self.progressed.emit(*content)
                elif kind == "workers":
                    self._note_workers(content)
                else:
                    self._outcome = kind, content
        if not alive:
            self._end()

    def _note_workers(self, pids: list[int]) -> None:
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                self._workers.add(psutil.Process(pid))

    def _end(self) -> None:
        self._timer.stop()
        for worker in self._workers:  # orphans, if the job's own process was killed
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        atexit.unregister(self._lifeline.close)
        was_cancelled = self._lifeline.closed
        self._lifeline.close()
        self._reports.close()
        match self._outcome:
            case "succeeded", result:
                self.succeeded.emit(result)
            case _ if was_cancelled:
                self.cancelled.emit()
            case "failed", message:
                self.failed.emit(message)
            case _:
                self.failed.emit(
                    f"{self._name} stopped unexpectedly (exit code {self._process.exitcode}). "
                    "Close other programs to free memory, then try again."
                )


class Background(QObject):
    """Runs calls in order on one thread, and hands each result back on the window's thread."""

    def __init__(self, parent: QObject, thread: ThreadPoolExecutor | None = None) -> None:
        super().__init__(parent)
        self._thread = thread or ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Future[Any], Callable[[Any], object], Callable[[str], object]]]
        self._waiting = deque()
        # Polled, so that the thread never touches a Qt object that may have been deleted.
        self._timer = QTimer(self, interval=3, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._deliver)

    @property
    def busy(self) -> bool:
        """Whether a result is still to come."""
        return bool(self._waiting)

    def run[T](
        self, call: Callable[[], T], done: Callable[[T], object], failed: Callable[[str], object]
    ) -> None:
        """Queue `call`. `failed` gets its failure in words. Queued calls finish before exit."""
        self._waiting.append((self._thread.submit(call), done, failed))
        self._timer.start()

    def wait(self) -> None:
        """Block until everything queued has run."""
        wait([future for future, _, _ in self._waiting])

    def _deliver(self) -> None:
        while self._waiting and self._waiting[0][0].done():
            future, done, failed = self._waiting.popleft()
            if error := future.exception():
                failed(explain_and_log(error))
            else:
                done(future.result())
        if not self._waiting:
            self._timer.stop()
