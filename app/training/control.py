"""Starts training in a process of its own, and shows how far it is."""

from collections.abc import Callable

from PySide6.QtCore import Signal

from app.job_strip import JobStrip
from app.jobs import Job

_SECONDS_TO_SAVE = 30
"""How long stopped work may take over its last batch and its checkpoint."""
_STOPPED = "Stopped. Resume goes on from where a run stopped."


class RunControl(JobStrip):
    """Runs one piece of work at a time. It is hidden while it has nothing to say."""

    starting = Signal()
    """Emitted just before `changed`, when work starts."""
    changed = Signal()
    """Work has started or ended."""
    succeeded = Signal(object)
    """With what the work returned."""

    def __init__(self, name: str = "Training", *, stopped: str = _STOPPED) -> None:
        super().__init__("Stop", "Stopping…")
        self._name, self.stopped_text = name, stopped

    def start(self, work: Callable[..., object]) -> None:
        """Run `work` as `app.jobs.Job` does, unless other work is under way."""
        if not self.busy:
            job = Job(self._name, work, self, grace=_SECONDS_TO_SAVE)
            self._run(job, self._succeed, self._fail, self._cancelled)
            self.starting.emit()
            self._change("Starting…")

    def _succeed(self, result: object) -> None:
        self._change("")
        self.succeeded.emit(result)

    def _fail(self, problem: str) -> None:
        self._change(problem, "fail")

    def _cancelled(self) -> None:
        self._change(self.stopped_text)

    def _change(self, text: str, role: str = "info") -> None:
        self.say(text, role)
        self.changed.emit()
