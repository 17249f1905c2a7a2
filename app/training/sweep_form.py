"""The form for one run, or for a sweep of many."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from analysis.learning.sweeps.grid import LONGEST_NAME
from app.controls import named
from app.job_strip import JobStrip
from app.training.lists_form import ListsForm
from app.widgets import card, column, label, primary_button, row, scrolling, set_role, tooltip
from protocol.errors import LabError

_ONE_RUN = "One run. To sweep, give several values, such as seeds 0-4."
_ABOUT_SCHEDULER = (
    "A Dask scheduler's address, such as tls://HOST:8786, for new and resumed runs. Give only "
    "one that you trust: it receives the models, and can run code on this computer."
)


class SweepForm(QWidget):
    """A line over the `go` button counts the runs, or says why there can be none.

    A subclass adds its own fields, and then calls `check`.
    """

    wanted = Signal(object)
    """With what `chosen` returns."""

    able = True
    """Whether this computer can do the work at all."""

    def __init__(
        self, heading: str, verb: str, settings: ListsForm, other: QPushButton, control: JobStrip
    ) -> None:
        """`verb` is on the `go` button, and `other` stands beside it."""
        super().__init__()
        self.settings, self._verb, self._control = settings, verb, control
        self.name = named(QLineEdit(placeholderText="sweep-N", maxLength=LONGEST_NAME), "Name")
        self.scheduler = named(QLineEdit(placeholderText="None: this computer"), "Dask scheduler")
        self.scheduler.setToolTip(tooltip(_ABOUT_SCHEDULER))
        settings.rows.addRow("Sweep's name", self.name)
        settings.rows.addRow("Scheduler", self.scheduler)
        settings.rows.setVerticalSpacing(3)
        for choices in settings.findChildren(QComboBox):
            choices.setMinimumWidth(80)  # a long choice must not widen the form
        self.summary = label("", "small", wrap=True)
        self.go = primary_button(verb, lambda: self.wanted.emit(self.chosen()))
        fields = scrolling(column(settings, None))
        fields.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        actions = row(self.go, other)
        actions.setStretch(0, 1)
        contents = column(label(heading, "heading"), fields, self.summary, actions, spacing=6)
        self.setLayout(column(card(contents)))
        settings.changed.connect(self.check)
        control.changed.connect(self.check)

    @property
    def free(self) -> bool:
        """Whether work can be started now."""
        return self.able and not self._control.busy

    def chosen(self) -> object:
        """What the form says. It raises `LabError`."""
        raise NotImplementedError

    def count_runs(self) -> tuple[int, str]:
        """How many runs that makes, and how they come about. It raises `LabError`."""
        raise NotImplementedError

    def check(self) -> None:
        """Bring the summary and the buttons up to date."""
        try:
            runs, text = self.count_runs()
        except LabError as error:
            runs, text = 0, str(error)
        self.summary.setText(_ONE_RUN if runs == 1 else text)
        set_role(self.summary, "small" if runs else "error")
        self.go.setText(f"Start {runs} runs" if runs > 1 else self._verb)
        self.go.setEnabled(self.free and runs > 0)
