"""The strip in which a tab runs heavy work in a child process, and shows how far it is."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QProgressBar, QSizePolicy, QWidget

from app.controls import named
from app.jobs import Background, Job
from app.outcome import Outcome
from app.places import open_outside
from app.widgets import button, card, column, label, row, set_role

_STEPS = 1000
_SECONDS_TO_TIDY = 10
_SECONDS_TO_SAVE = 30
"""How long stopped training may take over its last batch and its checkpoint."""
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
    """One piece of work at a time: its progress, then its `Outcome` if it fails or returns one."""

    started = Signal()
    changed = Signal()
    """Work has started or ended."""
    succeeded = Signal(object)
    """With what the work returned."""
    ended = Signal(object)
    """With the `outcome`, however the work ended."""

    def __init__(self, *, stopped: str = "", thread: ThreadPoolExecutor | None = None) -> None:
        """`stopped` is said when work that can be resumed has been stopped.

        `thread` is the one on which `start_change` runs.
        """
        super().__init__()
        self.stopped_text = stopped
        self.outcome: Outcome | None = None
        self._title = ""
        self._shows_progress = self._shows_outcome = True
        self._job: Job | None = None
        self._background = Background(self, thread)
        self._left = TimeLeft()
        self.text = label("", "strong", wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.time_left = label("", "muted")
        self.bar = named(QProgressBar(textVisible=False), "Progress")
        self.bar.setFixedHeight(8)
        self.stop_button = button("Stop" if stopped else "Cancel", self.stop)
        self.open = button("Open", self._open)
        self.dismiss = button("Dismiss", self.clear)
        top = row(self.text, self.time_left, self.stop_button, self.open, self.dismiss)
        top.setStretch(0, 1)
        self._rows = column(top, self.bar, spacing=6)
        self._card = card(self._rows, "info", margin=8)
        self.setLayout(column(self._card))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    @cached_property
    def lines(self) -> QPlainTextEdit:
        """Holds an outcome's lines. It is slow to make, so a tab opens without it."""
        lines = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Result")
        self._rows.addWidget(lines)
        return lines

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return self._job is not None or self.changing

    @property
    def changing(self) -> bool:
        """Whether the study is being changed, so that no session should be opened."""
        return self._background.busy

    def start(self, title: str, work: Callable[..., object]) -> None:
        """Run `work` as a `Job`, unless other work is under way. `title` is, say, "Exporting"."""
        if self.busy:
            return
        grace = _SECONDS_TO_SAVE if self.stopped_text else _SECONDS_TO_TIDY
        self._job, self._left = Job(title, work, self, grace=grace), TimeLeft()
        self._job.progressed.connect(self._show_progress)
        self._job.succeeded.connect(self._succeed)
        self._job.failed.connect(self._fail)
        self._job.cancelled.connect(self._cancelled)
        self._job.start()
        self._begin(title)

    def start_change(self, title: str, work: Callable[[], Outcome]) -> None:
        """Run a short change to the study, which must not be cut off half-way."""
        self._background.run(work, self._succeed, self._fail)
        self._begin(title)

    def stop(self) -> None:
        """End the job, if there is one."""
        if self._job is not None:
            self._job.cancel()
            self.stop_button.setEnabled(False)
            self.text.setText("Stopping…" if self.stopped_text else "Cancelling…")
            self.time_left.clear()

    def clear(self) -> None:
        """Forget how the last work ended."""
        if not self.busy:
            self._show(None)

    def say(self, text: str, made: Path | None = None) -> None:
        """Show this as the outcome. What the work `made` can be opened."""
        self._show(Outcome(text, made=made))

    def set_shown(self, *, progress: bool, outcome: bool) -> None:
        """Say what may be on screen. An outcome is kept until it is dismissed or replaced."""
        self._shows_progress, self._shows_outcome = progress, outcome
        self._place()

    def _place(self) -> None:
        has_outcome = self._shows_outcome and self.outcome is not None
        self.setVisible(self._shows_progress if self.busy else has_outcome)

    def _open(self) -> None:
        if self.outcome and self.outcome.made:
            open_outside(self, self.outcome.made)

    def _show(self, outcome: Outcome | None) -> None:
        self.outcome, shown = outcome, outcome or Outcome(f"{self._title}…" if self.busy else "")
        self.text.setText(shown.title)
        self.time_left.clear()
        set_role(self._card, shown.level)
        self.open.setVisible(shown.made is not None)
        self.bar.setRange(0, 0)
        self.bar.setVisible(self.busy)
        self.stop_button.setVisible(self.busy)
        self.stop_button.setEnabled(self._job is not None)
        self.dismiss.setVisible(not self.busy)
        if shown.lines or "lines" in vars(self):
            self.lines.setPlainText("\n".join(shown.lines))
            letters = max(self.window().width() // 9, 40)  # on a line, roughly
            rows = min(sum(1 + len(line) // letters for line in shown.lines), 6)
            self.lines.setFixedHeight(rows * self.fontMetrics().lineSpacing() + 26)
            self.lines.setVisible(bool(shown.lines))
        self._place()

    def _begin(self, title: str) -> None:
        self._title = title
        self._show(None)
        self.started.emit()
        self.changed.emit()

    def _show_progress(self, share: float, text: str) -> None:
        if self.stop_button.isEnabled():
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(share * _STEPS))
            self.text.setText(f"{self._title}. {text}")
            left = self._left.words(share, time.monotonic())
            self.time_left.setText(f"{share:.0%}, {left}" if left else f"{share:.0%}")

    def _succeed(self, result: object) -> None:
        self._end(result if isinstance(result, Outcome) else None)
        self.succeeded.emit(result)

    def _fail(self, problem: str) -> None:
        self._end(Outcome(f"{self._title} did not work", [problem], "fail"))

    def _cancelled(self) -> None:
        self._end(Outcome(self.stopped_text or f"{self._title} was cancelled"))

    def _end(self, outcome: Outcome | None) -> None:
        if self._job is not None:
            self._job.deleteLater()
            self._job = None
        self._show(outcome)
        self.changed.emit()
        self.ended.emit(outcome)
