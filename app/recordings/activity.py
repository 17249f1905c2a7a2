"""The strip under the table: the work in progress, then what came of it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPlainTextEdit, QProgressBar, QSizePolicy, QWidget

from app.controls import named
from app.jobs import Background, Job
from app.recordings.work import WRITER, Outcome
from app.widgets import button, card, column, label, row, set_role

_STEPS = 1000


def open_outside(path: Path) -> None:
    """Show a folder in the file manager, or a page in the browser."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


class Activity(QWidget):
    """Runs one piece of work at a time. Each returns an `Outcome`."""

    started = Signal()
    ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.outcome: Outcome | None = None
        self._doing = ""
        self._shows = True, True
        self._job: Job | None = None
        self._background = Background(self, WRITER)
        self.title = label("", "strong", wrap=True)
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = named(QProgressBar(textVisible=False), "Progress")
        self.bar.setFixedHeight(8)
        self.lines = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Result")
        self.stop = button("Cancel", self.cancel)
        self.open = button("Open", self._open)
        self.dismiss = button("Dismiss", self.clear)
        top = row(self.title, self.stop, self.open, self.dismiss)
        top.setStretch(0, 1)
        self._card = card(column(top, self.bar, self.lines), "info", margin=10)
        self.setLayout(column(self._card))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return self._job is not None or self.changing

    @property
    def changing(self) -> bool:
        """Whether the study is being changed, so that no session should be opened."""
        return self._background.busy

    def start_job(self, name: str, title: str, work: Callable[..., Outcome]) -> None:
        """Run heavy work in a child process; see `Job` for `name` and `work`."""
        self._job = job = Job(name, work, self)
        job.progressed.connect(self._show_progress)
        job.succeeded.connect(self._end)
        job.failed.connect(self._fail)
        job.cancelled.connect(self._cancelled)
        job.start()
        self._begin(title)

    def start_change(self, title: str, work: Callable[[], Outcome]) -> None:
        """Run a short change to the study, which must not be cut off half-way."""
        self._background.run(work, self._end, self._fail)
        self._begin(title)

    def cancel(self) -> None:
        """Stop the job, if there is one."""
        if self._job is not None:
            self._job.cancel()
            self.stop.setEnabled(False)
            self.title.setText("Cancelling…")

    def clear(self) -> None:
        """Forget the last outcome."""
        if not self.busy:
            self.outcome = None
            self._place()

    def set_shown(self, *, progress: bool, outcome: bool) -> None:
        """Say what may be on screen. An outcome is kept until it is dismissed or replaced."""
        self._shows = progress, outcome
        self._place()

    def _place(self) -> None:
        progress, outcome = self._shows
        self.setVisible(progress if self.busy else outcome and self.outcome is not None)

    def _begin(self, title: str) -> None:
        self._doing, self.outcome = title, None
        self.bar.setRange(0, 0)
        self.stop.setEnabled(self._job is not None)
        self._show(Outcome(f"{title}…"))
        self.started.emit()

    def _show(self, state: Outcome) -> None:
        self.title.setText(state.title)
        self.lines.setPlainText("\n".join(state.lines))
        rows = min(sum(1 + len(line) // 150 for line in state.lines), 6)
        self.lines.setFixedHeight(rows * self.fontMetrics().lineSpacing() + 26)
        self.lines.setVisible(bool(state.lines))
        self.open.setVisible(state.made is not None)
        self.bar.setVisible(self.busy)
        self.stop.setVisible(self.busy)
        self.dismiss.setVisible(not self.busy)
        set_role(self._card, state.level)
        self._place()

    def _show_progress(self, share: float, text: str) -> None:
        if self.stop.isEnabled():
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(share * _STEPS))
            self.title.setText(f"{self._doing}, {share:.0%}. {text}")

    def _cancelled(self) -> None:
        self._end(Outcome(f"{self._doing} was cancelled"))

    def _fail(self, problem: str) -> None:
        self._end(Outcome(f"{self._doing} did not work", [problem], "fail"))

    def _end(self, outcome: Outcome) -> None:
        if self._job is not None:
            self._job.deleteLater()
            self._job = None
        self.outcome = outcome
        self._show(outcome)
        self.ended.emit(outcome)

    def _open(self) -> None:
        if self.outcome and self.outcome.made:
            open_outside(self.outcome.made)
