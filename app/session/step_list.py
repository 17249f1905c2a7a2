"""The protocol's steps, and where the session stands among them."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QWidget

from analysis.words import clock
from app.widgets import StatusDot, column, label, row, set_role
from protocol.study import StudyDefinition

_CUT_SHORT = ("skipped", "aborted")
_LEVELS = {"done": "good", "current": "live", "ahead": "unknown"} | dict.fromkeys(
    _CUT_SHORT, "warn"
)


class StepList(QWidget):
    """One row for each phase, and one for the annotation if the study has it."""

    def __init__(self, study: StudyDefinition) -> None:
        super().__init__()
        self.rows = [_Row(phase.title, phase.seconds) for phase in study.phases]
        if study.annotation.after_play:
            self.rows.append(_Row("Annotation", None))
        self.setLayout(column(*self.rows, None, spacing=0))

    def display(self, states: Sequence[str]) -> None:
        """Show the first rows as "done", "skipped", "aborted", "current" or "ahead"."""
        for each, state in zip(self.rows, states, strict=False):
            each.display(state)


class _Row(QFrame):
    def __init__(self, title: str, seconds: float | None) -> None:
        super().__init__()
        self.state = "ahead"
        self._length = clock(seconds) if seconds else ""
        self._dot = StatusDot()
        self._title = label(title, wrap=True)
        self._note = label(self._length, "small")
        layout = row(self._dot, self._title, self._note)
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 5, 8, 5)
        self.setLayout(layout)

    def display(self, state: str) -> None:
        self.state = state
        self._dot.set_level(_LEVELS[state])
        self._note.setText(state if state in _CUT_SHORT else self._length)
        set_role(self._title, {"current": "strong", "ahead": ""}.get(state, "muted"))
        set_role(self, "current" if state == "current" else "")
