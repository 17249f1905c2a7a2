"""Works a window by what is written on it, and notes how long its event loop stands still."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QWidget

from app.jobs import Background, Job

_BEAT_MILLISECONDS = 5
_PATIENCE = 600


def _clocks() -> tuple[float, float, float]:
    return time.perf_counter(), time.thread_time(), time.process_time()


class Watch:
    """A stall is the time between two beats of a timer, less the search for widgets."""

    def __init__(self, window: QWidget) -> None:
        self.window = window
        self._last, self._worst = _clocks(), [0.0] * 3
        self._timer = QTimer(interval=_BEAT_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._beat)
        self._timer.start()

    def _beat(self) -> None:
        before, self._last = self._last, _clocks()
        gaps = (now - then for now, then in zip(self._last, before, strict=True))
        self._worst = list(map(max, self._worst, gaps))

    @contextmanager
    def action(self, name: str) -> Iterator[None]:
        """Print the block's worst stall, up to when all that it started has been painted."""
        self._last, self._worst = _clocks(), [0.0] * 3
        began = self._last[0]
        yield
        self.until(lambda: not any(each.busy for each in self.window.findChildren(Background)))
        self.pause(0.05)
        self._beat()
        print(json.dumps([name, time.perf_counter() - began, *self._worst]), flush=True)

    def pause(self, seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(round(seconds * 1000), loop.quit)
        loop.exec()

    def look[T](self, search: Callable[[], T]) -> T:
        self._beat()
        found = search()
        self._last = _clocks()
        return found

    def until[T](self, search: Callable[[], T]) -> T:
        deadline = time.monotonic() + _PATIENCE
        self.pause(0.01)
        while not (found := self.look(search)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"It never happened. The screen says: {self.texts()}")
            self.pause(0.05)
        return found

    def shown[T: QWidget](self, kind: type[T]) -> list[T]:
        """The visible, enabled widgets of a kind, in the dialog on top if there is one."""
        top = QApplication.activeModalWidget() or self.window
        return self.look(
            lambda: [w for w in top.findChildren(kind) if w.isVisible() and w.isEnabled()]
        )

    def texts(self) -> str:
        return "\n".join(each.text() for each in self.shown(QLabel))

    def buttons(self, text: str) -> list[QAbstractButton]:
        return [each for each in self.shown(QAbstractButton) if each.text().startswith(text)]

    def press(self, button: QAbstractButton) -> None:
        place = button.rect().center()
        place.setX(10)  # where a radio button has its circle
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=place)

    def click(self, text: str) -> None:
        self.press(self.until(lambda: self.buttons(text))[-1])

    def close_dialog(self) -> None:
        self.until(QApplication.activeModalWidget).reject()
        self.until(lambda: not QApplication.activeModalWidget())

    def finish_jobs(self) -> None:
        self.until(lambda: not self.window.findChildren(Job))
