"""The strip under the table: the work in progress, then what came of it."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit

from app.controls import named
from app.job_strip import JobStrip
from app.jobs import Background, Job
from app.recordings.work import WRITER, Outcome


class Activity(JobStrip):
    """Runs one piece of work at a time. Each returns an `Outcome`."""

    started = Signal()
    ended = Signal(object)

    def __init__(self) -> None:
        super().__init__("Cancel", "Cancelling…")
        self.outcome: Outcome | None = None
        self._doing = ""
        self._shows = True, True
        self._background = Background(self, WRITER)
        self.lines = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Result")
        self._rows.addWidget(self.lines)

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return super().busy or self.changing

    @property
    def changing(self) -> bool:
        """Whether the study is being changed, so that no session should be opened."""
        return self._background.busy

    def start_job(self, name: str, title: str, work: Callable[..., Outcome]) -> None:
        """Run heavy work in a child process; see `Job` for `name` and `work`."""
        self._run(Job(name, work, self), self._end, self._fail, self._cancelled, f"{title}. ")
        self._begin(title)

    def start_change(self, title: str, work: Callable[[], Outcome]) -> None:
        """Run a short change to the study, which must not be cut off half-way."""
        self._background.run(work, self._end, self._fail)
        self._begin(title)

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
        self._show(Outcome(f"{title}…"))
        self.started.emit()

    def _show(self, state: Outcome) -> None:
        self.lines.setPlainText("\n".join(state.lines))
        rows = min(sum(1 + len(line) // 150 for line in state.lines), 6)
        self.lines.setFixedHeight(rows * self.fontMetrics().lineSpacing() + 26)
        self.lines.setVisible(bool(state.lines))
        self.say(state.title, state.level, state.made)

    def _cancelled(self) -> None:
        self._end(Outcome(f"{self._doing} was cancelled"))

    def _fail(self, problem: str) -> None:
        self._end(Outcome(f"{self._doing} did not work", [problem], "fail"))

    def _end(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._show(outcome)
        self.ended.emit(outcome)
