"""A list of runs that come in sweeps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.learner import Learner
from analysis.learning.runs import Run, RunInfo
from analysis.learning.sweeps.running import resume_runs
from app.job_strip import JobStrip
from app.training.run_list import RunList
from app.widgets import button


class SweepList(RunList):
    """A new sweep is selected whole, and Resume goes on with all the selected runs."""

    def __init__(
        self,
        study: StudyFolder,
        kind: Learner[Any],
        control: JobStrip,
        headings: Sequence[str],
        describe: Callable[[Run, RunInfo], Sequence[str]],
        scheduler: QLineEdit,
    ) -> None:
        whole_sweep, resume = button("Select sweep"), partial(resume_runs, kind)
        super().__init__(study, kind.name, control, headings, describe, resume, whole_sweep)
        self._scheduler, self.whole_sweep = scheduler, whole_sweep
        whole_sweep.setToolTip("Select every run of the selected run's sweep")
        whole_sweep.clicked.connect(self._select_sweeps)
        self.changed.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        self.whole_sweep.setEnabled(any(info.sweep for _, info in self.selected()))

    def _select_sweeps(self) -> None:
        self.select(self._with_kin([run for run, _ in self.selected()]))

    def _with_kin(self, runs: list[Run]) -> list[Run]:
        given = set(runs)
        sweeps = {info.sweep for run, info in self.entries if run in given and info.sweep}
        return [run for run, info in self.entries if run in given or info.sweep in sweeps]

    def _can_resume(self, states: Sequence[str]) -> bool:
        return "running" not in states and any(each != "finished" for each in states)

    def _resume_selected(self) -> None:
        runs = [run for run, _ in reversed(self.selected())]
        self._control.start(
            "Training", partial(self._resume, runs, scheduler=self._scheduler.text().strip())
        )
