"""Running a pilot from the Devices dialog, and reading its results."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from app.doctor.findings import PilotReport
from app.doctor.pilot import SECONDS, run_pilot
from app.job_strip import JobStrip
from app.places import choose_new_file
from app.session.monitor.states import StateList, verdict_states
from app.widgets import button, column, label, primary_button, row, scrolling, show_error
from protocol.errors import LabError
from protocol.study import StudyDefinition

_ADVICE = (
    "Put the devices on, with the wristband on the hand that presses the buttons, and play for two "
    "minutes. The pilot is recorded as a session is, measured, and deleted."
)


class PilotDialog(QDialog):
    """Closing it cancels the pilot, and it finishes once the devices are free again."""

    def __init__(
        self, study: StudyDefinition, display: int | None, simulate: bool, parent: QWidget | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pilot")
        self.seconds = SECONDS
        self._work = partial(run_pilot, study, display=display, simulate=simulate)
        self._report: PilotReport | None = None
        self._closing = False
        self.strip, self.results = JobStrip(), StateList()
        self.start_button = primary_button("Start the pilot", self._start)
        self.save_button = button("Save diagnostics…", self._ask_where)
        note = label("They hold no signal values, pictures or names.", "muted")
        actions = row(self.save_button, note, None, button("Close", self.reject), self.start_button)
        results = scrolling(column(self.results))
        layout = column(label(_ADVICE, wrap=True), self.strip, results, actions, spacing=12)
        layout.setStretch(2, 1)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(820, 600)
        self.strip.succeeded.connect(self._show)
        self.strip.changed.connect(self._refresh)
        self._refresh()
        self.start_button.setFocus()

    def done(self, result: int) -> None:
        """Finish, after cancelling a pilot that is under way."""
        self._closing = True
        if self.strip.busy:
            self.strip.stop()
        else:
            super().done(result)

    def _start(self) -> None:
        self._show(None)
        self.strip.start("The pilot", partial(self._work, seconds=self.seconds))

    def _show(self, report: PilotReport | None) -> None:
        self._report = report
        self.results.display(verdict_states(report.verdicts if report else []))
        self.save_button.setEnabled(report is not None)

    def _refresh(self) -> None:
        self.start_button.setEnabled(not self.strip.busy)
        self.save_button.setEnabled(self._report is not None)
        if self._closing and not self.strip.busy:
            self.reject()

    def _ask_where(self) -> None:
        choose_new_file(self, "Save diagnostics", "toadstool-diagnostics.json", self._save)

    def _save(self, path: Path) -> None:
        assert self._report
        try:
            self._report.save(path)
        except LabError as error:
            show_error(self, error)
        else:
            self.strip.say(f"The diagnostics are saved as {path}.")
