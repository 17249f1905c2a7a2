"""Working out the quality of sessions whose signals have not been derived yet."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from acquisition.processes.worker import Worker
from acquisition.storage.study_folder import SessionEntry
from analysis.signals.quality import Quality
from app.recordings.work import rate_quality


class QualityFiller(QObject):
    """Rates one session at a time in another process, so that no other work has to wait."""

    rated = Signal(Path, object)
    """A session's folder and its `Quality`, or None if that cannot be worked out."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting = deque[SessionEntry]()
        self._worker: Worker | None = None
        self._current: tuple[Path, Future[Quality]] | None = None
        self._timer = QTimer(self, interval=400)
        self._timer.timeout.connect(self._poll)

    def fill(self, sessions: Iterable[SessionEntry]) -> None:
        """Rate these next, in place of any that were waiting."""
        self._waiting = deque(sessions)
        self._timer.start()

    def stop(self) -> None:
        """End the process, and forget what was waiting."""
        self._timer.stop()
        if self._worker:
            self._worker.stop()
        self._worker = self._current = None

    def _poll(self) -> None:
        if self._current:
            folder, future = self._current
            if not future.done():
                return
            self.rated.emit(folder, None if future.exception() else future.result())
        if not self._waiting:
            self.stop()
            return
        session = self._waiting.popleft()
        self._worker = self._worker or Worker("Rating the signals", grace=0.5)
        self._current = session.folder, self._worker.submit(partial(rate_quality, session))
