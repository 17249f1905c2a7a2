"""Work that must not freeze the window: long jobs in a child process, short waits on a thread."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from acquisition.busy import do_unless_recording
from acquisition.error_log import explain_and_log
from acquisition.processes.worker import Worker
from protocol.errors import explain
from protocol.progress import Cancelled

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
    """One piece of heavy work for a `Worker`. It is called with the keyword `progress`.

    After `start`, exactly one of `succeeded`, `failed` and `cancelled` is emitted, once the
    process has gone.
    """

    progressed = Signal(float, str)
    succeeded = Signal(object)
    failed = Signal(str)
    cancelled = Signal()

    def __init__(
        self, name: str, work: Callable[..., object], parent: QObject, *, grace: float = 10
    ) -> None:
        super().__init__(parent)
        self._name, self._grace = name, grace
        self._work = partial(do_unless_recording, name, work)
        self._worker: Worker | None = None
        self._future: Future[object] = Future()
        self._shown: tuple[float, str] | None = None
        self._timer = QTimer(self, interval=40)
        self._timer.timeout.connect(self._poll)

    def start(self) -> None:
        """Start the work. It is cancelled if this program ends first, however it ends."""
        try:
            self._worker = Worker(self._name, self._grace)
            self._future = self._worker.submit(self._work)
        except OSError as error:  # out of memory or of processes
            self._future.set_exception(error)
        self._timer.start()

    def cancel(self) -> None:
        """Ask the work to stop and tidy up. It is killed if that takes over `grace` seconds."""
        if self._worker:
            self._worker.stop()

    def _poll(self) -> None:
        worker, done = self._worker, self._future.done()
        if worker and (report := worker.report) and report != self._shown:
            self._shown = report
            self.progressed.emit(*report)
        if done and worker and not worker.gone.is_set():
            worker.stop()
        elif done:
            self._timer.stop()
            match self._future.exception():
                case None:
                    self.succeeded.emit(self._future.result())
                case Cancelled():
                    self.cancelled.emit()
                case error:
                    self.failed.emit(explain(error).strip())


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
            error = future.exception()
            told, result = (failed, explain_and_log(error)) if error else (done, future.result())
            if isValid(getattr(told, "__self__", None)):  # its widget may be gone by now
                told(result)
        if not self._waiting:
            self._timer.stop()
