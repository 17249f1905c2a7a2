"""The strip in which a tab runs heavy work in a child process, and shows how far it is."""

import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from app.controls import named
from app.jobs import Job
from app.places import open_outside
from app.widgets import button, card, column, label, row, set_role

_STEPS = 1000
_LEAP = 0.05
"""A step of progress beyond this is work that was done before, not work done just now."""


class TimeLeft:
    """Estimates from the pace since the first step, not the start-up. Times are in seconds."""

    def __init__(self) -> None:
        self._started: float | None = None
        self._share = self._worked = 0.0

    def words(self, share: float, now: float) -> str:
        """Note the share done; return, say, "about 3 min left", or nothing if it is too soon."""
        step, self._share = share - self._share, share
        if self._started is None:
            self._started = now if step > 0 else None
            return ""
        if 0 < step < _LEAP:
            self._worked += step
        if now - self._started < 3 or not self._worked:
            return ""
        minutes = round((1 - share) * (now - self._started) / self._worked / 60)
        if minutes >= 60:
            return f"about {minutes // 60} h {minutes % 60} min left"
        return f"about {minutes} min left" if minutes else "under a minute left"


class JobStrip(QWidget):
    """One piece of work at a time. A subclass says what is shown once it has ended."""

    def __init__(self, stop: str, stopping: str) -> None:
        """`stop` is on the button that ends the work, and `stopping` is said until it has."""
        super().__init__()
        self._stopping, self._lead = stopping, ""
        self._job: Job | None = None
        self._left = TimeLeft()
        self.text = label("", "strong", wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.time_left = label("", "muted")
        self.bar = named(QProgressBar(textVisible=False), "Progress")
        self.bar.setFixedHeight(8)
        self.stop_button = button(stop, self.stop)
        self._made: Path | None = None
        self.open = button("Open", self._open)
        self.dismiss = button("Dismiss", self.clear)
        self._top = row(self.text, self.time_left, self.stop_button, self.open, self.dismiss)
        self._top.setStretch(0, 1)
        self._rows = column(self._top, self.bar, spacing=6)
        self._card = card(self._rows, "info", margin=8)
        self.setLayout(column(self._card))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return self._job is not None

    def stop(self) -> None:
        """End the job, if there is one."""
        if self._job is not None:
            self._job.cancel()
            self.stop_button.setEnabled(False)
            self.text.setText(self._stopping)
            self.time_left.clear()

    def clear(self) -> None:
        """Forget how the last work ended."""
        if not self.busy:
            self.say("")

    def say(self, text: str, role: str = "info", made: Path | None = None) -> None:
        """Show this text, or hide if there is none. What the work `made` can be opened."""
        self._made = made
        self.open.setVisible(made is not None)
        self.text.setText(text)
        self.time_left.clear()
        set_role(self._card, role)
        self.bar.setRange(0, 0)
        self.bar.setVisible(self.busy)
        self.stop_button.setVisible(self.busy)
        self.stop_button.setEnabled(self._job is not None)
        self.dismiss.setVisible(not self.busy)
        self._place()

    def _open(self) -> None:
        if self._made:
            open_outside(self, self._made)

    def _place(self) -> None:
        self.setVisible(bool(self.text.text()))

    def _run(
        self,
        job: Job,
        succeeded: Callable[..., object],
        failed: Callable[[str], object],
        cancelled: Callable[[], object],
        lead: str = "",
    ) -> None:
        """Start `job`; it is no longer `busy` when one of these is called.

        `lead` stands before each of its reports.
        """
        self._job, self._left, self._lead = job, TimeLeft(), lead
        job.progressed.connect(self._show_progress)
        endings = (job.succeeded, succeeded), (job.failed, failed), (job.cancelled, cancelled)
        for signal, slot in endings:
            signal.connect(self._let_go)
            signal.connect(slot)
        job.start()

    def _let_go(self) -> None:
        assert self._job is not None
        self._job.deleteLater()
        self._job = None

    def _show_progress(self, share: float, text: str) -> None:
        if self.stop_button.isEnabled():
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(share * _STEPS))
            self.text.setText(self._lead + text)
            left = self._left.words(share, time.monotonic())
            self.time_left.setText(f"{share:.0%}, {left}" if left else f"{share:.0%}")
