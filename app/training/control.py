"""Starts training in a process of its own, and shows how far it is."""

import time
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from app.controls import named
from app.jobs import Job
from app.widgets import button, card, column, label, row, set_role

_STEPS = 1000
_SECONDS_TO_SAVE = 30
"""How long stopped work may take over its last batch and its checkpoint."""
_STOPPED = "Stopped. Resume goes on from where a run stopped."
_LEAP = 0.05
"""A step of progress beyond this is work that was done before, not work done just now."""


class TimeLeft:
    """Estimates from the pace so far. Times are seconds on any one clock."""

    def __init__(self) -> None:
        self._started: float | None = None
        self._share = self._worked = 0.0

    def words(self, share: float, now: float) -> str:
        """Note the share done; return, say, "about 3 min left", or nothing if it is too soon."""
        step, self._share = share - self._share, share
        if self._started is None:
            self._started = now
        elif 0 < step < _LEAP:
            self._worked += step
        if now - self._started < 3 or not self._worked:
            return ""
        minutes = round((1 - share) * (now - self._started) / self._worked / 60)
        if minutes >= 60:
            return f"about {minutes // 60} h {minutes % 60} min left"
        return f"about {minutes} min left" if minutes else "under a minute left"


class RunControl(QWidget):
    """Runs one piece of work at a time. It is hidden while it has nothing to say."""

    changed = Signal()
    """Work has started or ended."""
    succeeded = Signal(object)
    """With what the work returned."""

    def __init__(self, name: str = "Training", *, stopped: str = _STOPPED) -> None:
        super().__init__()
        self._name, self._stopped = name, stopped
        self._job: Job | None = None
        self._left = TimeLeft()
        self.text = label("", "strong", wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.time_left = label("", "muted")
        self.bar = named(QProgressBar(textVisible=False), "Progress")
        self.bar.setFixedHeight(8)
        self.stop_button = button("Stop", self.stop)
        self.dismiss = button("Dismiss", self.clear)
        top = row(self.text, self.time_left, self.stop_button, self.dismiss)
        top.setStretch(0, 1)
        self._card = card(column(top, self.bar, spacing=6), "info", margin=8)
        self.setLayout(column(self._card))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.clear()

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return self._job is not None

    def start(self, work: Callable[..., object]) -> None:
        """Run `work` as `app.jobs.Job` does, unless other work is under way."""
        if self.busy:
            return
        self._job = job = Job(self._name, work, self, grace=_SECONDS_TO_SAVE)
        self._left = TimeLeft()
        job.progressed.connect(self._show_progress)
        job.succeeded.connect(self._succeed)
        job.failed.connect(self._fail)
        job.cancelled.connect(self._cancelled)
        job.start()
        self.bar.setRange(0, 0)
        self.stop_button.setEnabled(True)
        self.say("Starting…")
        self.changed.emit()

    def stop(self) -> None:
        """Have the work save its place and end."""
        if self._job is not None:
            self._job.cancel()
            self.stop_button.setEnabled(False)
            self.say("Stopping…")

    def clear(self) -> None:
        """Forget how the last work ended."""
        if not self.busy:
            self.say("")

    def _show_progress(self, share: float, text: str) -> None:
        if self.stop_button.isEnabled():
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(share * _STEPS))
            self.text.setText(text)
            left = self._left.words(share, time.monotonic())
            self.time_left.setText(f"{share:.0%}, {left}" if left else f"{share:.0%}")

    def _succeed(self, result: object) -> None:
        self._end("")
        self.succeeded.emit(result)

    def _fail(self, problem: str) -> None:
        self._end(problem, "fail")

    def _cancelled(self) -> None:
        self._end(self._stopped)

    def _end(self, text: str, role: str = "info") -> None:
        assert self._job is not None
        self._job.deleteLater()
        self._job = None
        self.say(text, role)
        self.changed.emit()

    def say(self, text: str, role: str = "info") -> None:
        """Show this text, or hide if there is none."""
        self.text.setText(text)
        self.time_left.clear()
        set_role(self._card, role)
        self.bar.setVisible(self.busy)
        self.stop_button.setVisible(self.busy)
        self.dismiss.setVisible(not self.busy)
        self.setVisible(bool(text))
