"""A study's runs of one kind, kept up to date while they train."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.runs import Run, RunEntry, RunInfo, list_runs
from analysis.words import count
from app.controls import bind
from app.job_strip import JobStrip
from app.jobs import Background
from app.places import open_outside
from app.training.table import TextTable
from app.widgets import Banner, button, column, confirm, label, row, show_message
from protocol.errors import LabError


class RunList(QWidget):
    """`describe` gives a run's cells under `headings`. `resume(run, progress=)` is pickled."""

    changed = Signal()
    """The selection, or the state of a selected run, has changed."""
    ticked = Signal()
    """Emitted each second while a selected run is running: time to read its metrics."""

    def __init__(
        self,
        study: StudyFolder,
        kind: str,
        control: JobStrip,
        headings: Sequence[str],
        describe: Callable[[Run, RunInfo], Sequence[str]],
        resume: Callable[..., object],
        *buttons: QWidget,
    ) -> None:
        super().__init__()
        self.entries: list[RunEntry] = []
        self._list = partial(list_runs, study, kind)
        self._control, self._headings = control, headings
        self._describe, self._resume = describe, resume
        self._announced: list[RunEntry] = []
        self._background = Background(self)
        self.table = TextTable("Runs")
        self.table.show_cells(headings, [])
        self.table.itemSelectionChanged.connect(self._note_selection)
        self.resume = button("Resume", self._resume_selected)
        self.stop = button("Stop", self._stop_selected)
        self.show_folder = button("Show folder", self._show_folder)
        self.delete = button("Delete…", self._ask_to_delete, "danger")
        self._hint = label("Reading…", "small")
        actions = *buttons, self.resume, self.stop, self.show_folder, self.delete
        self.problem = Banner("fail")
        self.problem.hide()
        top = row(label("Runs", "heading"), self._hint, None, *actions)
        self.setLayout(column(top, self.problem, self.table))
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
        rows = sorted({k for each in spans for k in range(each.topRow(), each.bottomRow() + 1)})
        return [self.entries[each] for each in rows]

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
        running = self._control.busy or any(info.state == "running" for _, info in self.entries)
        if running and self.isVisible() and not self._background.busy:
            self.refresh()
            if any(info.state == "running" for _, info in self.selected()):
                self.ticked.emit()

    def _read(self) -> tuple[list[RunEntry], list[Sequence[str]], str]:
        """The runs, their cells, and what is wrong with the first few that are left out."""
        entries, cells, problems = [], [], list[str]()
        for run, info in self._list(problems):
            try:
                cells.append(self._describe(run, info))
            except (LabError, OSError, KeyError, ValueError):
                problems.append(f"{run.name} is damaged. Restore or remove {run.folder}.")
            else:
                entries.append((run, info))
        return entries, cells, "\n".join(problems[:2])

    def _show(self, found: tuple[list[RunEntry], list[Sequence[str]], str]) -> None:
        entries, cells, problem = found
        self.problem.say(problem)
        self._hint.setText("Select several to compare them." * (len(entries) > 1))
        before, runs = [run for run, _ in self.entries], [run for run, _ in entries]
        kept = list({run for run, _ in self.selected()}.intersection(runs))
        self.table.blockSignals(True)
        self.entries = entries
        self.table.show_cells(self._headings, cells)
        if runs != before:
            new = [run for run in runs[:1] if run not in before]
            self.select(self._with_kin(new) or kept or self._with_kin(runs[:1]))
        self.table.blockSignals(False)
        self._note_selection()

    def _with_kin(self, runs: list[Run]) -> list[Run]:
        """These, and the runs that belong with them."""
        return runs

    def _can_resume(self, states: Sequence[str]) -> bool:
        return states in (["new"], ["stopped"], ["failed"])

    def _note_selection(self) -> None:
        selected = self.selected()
        states = [info.state for _, info in selected]
        self.resume.setEnabled(self._can_resume(states) and not self._control.busy)
        self.stop.setEnabled("running" in states)
        self.show_folder.setEnabled(len(states) == 1)
        self.delete.setEnabled(bool(states) and "running" not in states)
        if selected != self._announced:
            self._announced = selected
            self.changed.emit()

    def _resume_selected(self) -> None:
        self._control.start("Training", partial(self._resume, self.selected()[0][0]))

    def _show_folder(self) -> None:
        open_outside(self, self.selected()[0][0].folder)

    def _stop_selected(self) -> None:
        for run, info in self.selected():
            if info.state == "running":
                run.ask_to_stop()

    def _ask_to_delete(self) -> None:
        runs = [run for run, _ in self.selected()]

        def delete() -> None:
            failed = partial(show_message, self, "The run cannot be deleted")
            for run in runs:
                self._background.run(run.delete, lambda _: self.refresh(), failed)

        what = runs[0].name if len(runs) == 1 else count(len(runs), "run")
        detail = "Weights and results are removed for good. The recordings stay."
        confirm(self, f"Delete {what}?", detail, "Delete", delete)
