"""The protocol's steps, and where the session stands among them."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QWidget

from analysis.formatting import clock
from app.widgets import StatusDot, column, label, row, set_role
from protocol.phases import ScheduledPhase

_CUT_SHORT = ("skipped", "aborted")
_LEVELS = {"done": "good", "current": "live", "ahead": "unknown"} | dict.fromkeys(
    _CUT_SHORT, "warn"
)


class StepList(QWidget):
    """One row for each phase of a session, and one for the annotation if it has that."""

    def __init__(self, phases: Sequence[ScheduledPhase], *, annotation: bool) -> None:
        super().__init__()
        self.rows = [_StepRow(phase.title, phase) for phase in phases]
        if annotation:
            self.rows.append(_StepRow("Annotation", None))
        self.setLayout(column(*self.rows, None, spacing=0))

    def display(self, states: Sequence[str], *, blind: bool) -> None:
        """Show the first rows as "done", "skipped", "aborted", "current" or "ahead".

        While `blind`, a condition goes by its place in the order and not by its name.
        """
        for step, state in zip(self.rows, states, strict=False):
            step.display(state, blind=blind)


class _StepRow(QFrame):
    def __init__(self, title: str, phase: ScheduledPhase | None) -> None:
        super().__init__()
        self._length = clock(phase.seconds) if phase and phase.seconds else ""
        self._blind_title = self._open_title = title
        if phase and phase.condition and (phase.per_condition or phase.kind == "play"):
            self._open_title = f"{title} ({phase.condition})"
            self._blind_title += f" ({phase.position})" * phase.per_condition
        self._dot, self._title, self._note = StatusDot(), label(wrap=True), label(role="small")
        layout = row(self._dot, self._title, self._note)
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 4, 8, 4)
        self.setLayout(layout)
        self.display("ahead", blind=True)

    def display(self, state: str, *, blind: bool) -> None:
        self.state = state
        self._dot.set_level(_LEVELS[state])
        self._title.setText(self._blind_title if blind else self._open_title)
        self._note.setText(state if state in _CUT_SHORT else self._length)
        set_role(self._title, {"current": "strong", "ahead": ""}.get(state, "muted"))
        set_role(self, "current" if state == "current" else "")
