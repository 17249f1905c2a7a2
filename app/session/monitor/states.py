"""Lists of devices and of quality verdicts, each with its state and its remedy."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from acquisition.quality import Verdict
from app.widgets import StatusDot, column, label, row

_WORST_FIRST = ("fail", "warn", "good", "unknown")


class State(NamedTuple):
    """One row. `level` is a `StatusDot`'s."""

    level: str
    title: str
    message: str
    remedy: str = ""


def verdict_states(verdicts: Iterable[Verdict]) -> list[State]:
    """Their rows, the worst first."""
    ordered = sorted(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.level))
    return [State(found.level, found.title, found.message, found.remedy) for found in ordered]


class StateList(QWidget):
    """Rows that change in place."""

    def __init__(self) -> None:
        super().__init__()
        self.states: Sequence[State] = ()
        self._rows: list[_Row] = []
        self._column = column(None, spacing=7)
        self.setLayout(self._column)

    def display(self, states: Sequence[State]) -> None:
        """Show these rows."""
        if states == self.states:
            return
        self.states = states
        while len(self._rows) < len(states):
            self._rows.append(_Row())
            self._column.insertWidget(len(self._rows) - 1, self._rows[-1])
        for index, part in enumerate(self._rows):
            part.setVisible(index < len(states))
            if index < len(states):
                part.display(states[index])


class _Row(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._dot = StatusDot()
        self._title = label(role="strong", wrap=True)
        self._message = label(role="small", wrap=True)
        self._remedy = label(role="remedy", wrap=True)
        for part in (self._title, self._message, self._remedy):
            part.setMinimumWidth(1)
        layout = row(self._dot, column(self._title, self._message, self._remedy, spacing=0))
        layout.setAlignment(self._dot, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)

    def display(self, state: State) -> None:
        self._dot.set_level(state.level)
        self._title.setText(state.title)
        self._message.setText(state.message)
        self._remedy.setText(state.remedy)
        self._remedy.setVisible(bool(state.remedy))
