"""A study's runs of one kind, kept up to date while they train."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from analysis.formatting import count
from analysis.learning.learner import Cells
from analysis.learning.run_files import prepare_reading
from analysis.learning.runs import Run, RunEntry, list_runs
from app.controls import bind
from app.jobs import Background
from app.places import open_outside
from app.training.run_form import RunForm
from app.training.table import TextTable
from app.widgets import Banner, button, column, confirm, label, row, show_message
from protocol.errors import LabError

_WIDEST = 900


class _RunListing(NamedTuple):
    """Running runs come first, and then the newest."""

    entries: list[RunEntry]
    cells: list[Cells]
    problem: str
    """What is wrong with the first few that are left out."""
    device: str
    """That of the first run."""


class RunList(QWidget):
    """The runs of the form's learner. A new sweep is selected whole."""

    changed = Signal()
    """The selection, or the state of a selected run, has changed."""
    ticked = Signal()
    """Emitted each second while a selected run is running: time to read its metrics."""

    def __init__(self, form: RunForm) -> None:
        super().__init__()
        self.entries: list[RunEntry] = []
        self._form, self._learner, control = form, form.learner, form.control
        self._announced: list[RunEntry] = []
        self._background = Background(self)
        self.table = TextTable("Runs", _WIDEST)
        self.table.show_cells(form.learner.columns, [])
        state = len(form.learner.columns) - 1
        self.table.horizontalHeader().moveSection(state, 1)  # where it needs no scrolling
        self.table.itemSelectionChanged.connect(self._note_selection)
        self.whole_sweep = button("Select sweep", lambda: self._select_sweeps(self._runs()))
        self.whole_sweep.setToolTip("Select every run of the selected run's sweep")
        self.resume = button("Resume", lambda: form.resume(self._runs()[::-1]))
        self.stop = button("Stop", self._stop_selected)
        self.show_folder = button("Show folder", lambda: open_outside(self, self._runs()[0].folder))
        self.delete = button("Delete…", self._ask_to_delete, "danger")
        self._hint = label("Reading…", "small")
        actions = self.whole_sweep, self.resume, self.stop, self.show_folder, self.delete
        self.problem = Banner("fail")
        self.problem.hide()
        top = row(label("Runs", "heading"), self._hint, None, *actions)
        self.device = label("", "small", wrap=True)
        self.device.hide()
        self.setLayout(column(top, self.problem, self.table, self.device))
        self.whole_sweep.setVisible(form.learner.sweeps)
        bind(self, "F5", self.refresh)
        control.started.connect(self._take_focus)
        control.changed.connect(self._note_selection)
        control.changed.connect(self.refresh)
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        self._note_selection()

    def selected(self) -> list[RunEntry]:
        """The selected runs, newest first."""
        spans = self.table.selectedRanges()
        rows = sorted({k for span in spans for k in range(span.topRow(), span.bottomRow() + 1)})
        return sorted((self.entries[k] for k in rows), key=lambda entry: -entry[1].created_unix)

    def select(self, runs: Sequence[Run]) -> None:
        """Select these alone."""
        model, rows = self.table.selectionModel(), QItemSelection()
        flags = QItemSelectionModel.SelectionFlag
        wanted = set(runs)
        for number, (run, _) in enumerate(self.entries):
            if run in wanted:
                index = self.table.model().index(number, 0)
                if rows.isEmpty():
                    model.setCurrentIndex(index, flags.NoUpdate)
                rows.select(index, index)
        model.select(rows, flags.ClearAndSelect | flags.Rows)

    def refresh(self) -> None:
        """Read the runs again. One that is new to the list is selected."""
        self._background.run(self._read, self._show, self.problem.say)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _take_focus(self) -> None:
        """The button that was pressed is about to be disabled, and its neighbour is no better."""
        self.table.setFocus()

    def _tick(self) -> None:
        running = any(info.state == "running" for _, info in self.entries)
        running |= self._form.control.busy
        if running and self.isVisible() and not self._background.busy:
            self.refresh()
            if any(info.state == "running" for _, info in self.selected()):
                self.ticked.emit()

    def _read(self) -> _RunListing:
        entries, cells, problems = [], [], list[str]()
        listed = list_runs(self._form.study, self._learner.name, problems)
        for run, info in sorted(listed, key=lambda entry: entry[1].state != "running"):
            try:
                cells.append(self._learner.describe(run, info))
            except (LabError, OSError, KeyError, ValueError):
                logging.getLogger(__name__).exception("%s cannot be listed", run.name)
                problems.append(f"{run.name} is damaged. Restore or remove {run.folder}.")
            else:
                entries.append((run, info))
        if entries:
            prepare_reading()
        device = "".join(f"{run.name}. {said}" for run, _ in entries[:1] if (said := run.device()))
        return _RunListing(entries, cells, "\n".join(problems[:2]), device)

    def _show(self, found: _RunListing) -> None:
        entries, cells, problem, device = found
        self.device.setText(device)
        self.device.setVisible(bool(device))
        self.problem.say(problem)
        self._hint.setText("Select several to compare them." * (len(entries) > 1))
        before, runs = [run for run, _ in self.entries], [run for run, _ in entries]
        kept = list(set(self._runs()).intersection(runs))
        self.table.blockSignals(True)
        self.entries = entries
        self.table.show_cells(self._learner.columns, cells)
        if runs != before:
            by_age = sorted(entries, key=lambda entry: -entry[1].created_unix)
            newest = [run for run, _ in by_age[:1]]
            if kept and newest[0] in before:
                self.select(kept)
            else:
                self._select_sweeps(newest)
            if any(info.state == "running" for _, info in entries):
                self.table.scrollToTop()
        self.table.blockSignals(False)
        self._note_selection()

    def _runs(self) -> list[Run]:
        return [run for run, _ in self.selected()]

    def _select_sweeps(self, runs: Sequence[Run]) -> None:
        given = set(runs)
        sweeps = {info.sweep for run, info in self.entries if run in given and info.sweep}
        self.select([run for run, info in self.entries if run in given or info.sweep in sweeps])

    def _note_selection(self) -> None:
        selected = self.selected()
        states = [info.state for _, info in selected]
        idle = "running" not in states and not self._form.control.busy
        together = self._learner.sweeps or len(states) == 1
        self.resume.setEnabled(idle and together and any(state != "finished" for state in states))
        self.whole_sweep.setEnabled(any(info.sweep for _, info in selected))
        self.stop.setEnabled("running" in states)
        self.show_folder.setEnabled(len(states) == 1)
        self.delete.setEnabled(bool(states) and "running" not in states)
        if selected != self._announced:
            self._announced = selected
            self.changed.emit()

    def _stop_selected(self) -> None:
        for run, info in self.selected():
            if info.state == "running":
                run.ask_to_stop()

    def _ask_to_delete(self) -> None:
        runs = self._runs()

        def delete() -> None:
            failed = partial(show_message, self, "The run cannot be deleted")
            for run in runs:
                self._background.run(run.delete, lambda _: self.refresh(), failed)

        what = runs[0].name if len(runs) == 1 else count(len(runs), "run")
        detail = "Weights and results are removed for good. The recordings stay."
        confirm(self, f"Delete {what}?", detail, "Delete", delete)
