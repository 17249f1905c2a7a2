"""What affect models, agents and Go-Blend each supply. All else about their runs is shared."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from acquisition.processes.worker import do_in_worker
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.runs import Results, Run, RunInfo, create_run
from analysis.learning.sources import RunSource
from protocol.errors import LabError
from protocol.progress import Progress

type Cells = tuple[str, ...]
"""One row of a table."""

_SECONDS_TO_SAVE = 60


class RunSettings(BaseModel):
    """A subclass has a field `seed`. The command line and the form are built from its fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    formerly: ClassVar[Mapping[str, Any]] = {}
    """How runs went that were stored before a setting existed, where its default differs."""

    @property
    def memory(self) -> int:
        """The most bytes that a run's process takes, if runs come in sweeps."""
        return 0

    @property
    def needs_torch(self) -> bool:
        """Whether the run needs the `train` extra."""
        return False


@dataclass(frozen=True)
class RunPlan:
    """A run that is still to be made."""

    settings: RunSettings
    sources: Sequence[RunSource] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What its folder starts with."""
    left_out: Sequence[LabError] = ()
    """Why sessions that it might have learned from are not among its sources."""
    sweep: str = ""
    """The name of its sweep, unless another is given."""
    model_verdict: str = ""
    work: Callable[[Run, Progress], Results] | None = None
    """Stands in for the learner's work in this process, to use what planning has read already."""

    @property
    def notices(self) -> list[str]:
        """`left_out` in words."""
        return [f"Left out: {reason.cause}" for reason in self.left_out]

    def create(self, study: StudyFolder, kind: str, sweep: str = "") -> Run:
        """Make the run."""
        contents = self.settings, self.sources, self.files, self.notices
        return create_run(study, kind, *contents, sweep, self.model_verdict)


@dataclass(frozen=True)
class RunTask:
    """One run's work, in a form that can go to another process or computer."""

    work: str
    model: str
    settings: dict[str, Any]
    memory: int
    """Bytes."""

    def do(self, folder: Path, cores: int, progress: Progress) -> Results:
        """Do it in this process."""
        settings = pkgutil.resolve_name(self.model).model_validate(self.settings)
        return dict(pkgutil.resolve_name(self.work)(folder, settings, cores, progress))

    def do_apart(self, folder: Path, cores: int, progress: Progress) -> Results:
        """Do it in a worker, so that a crash costs one run and its memory goes back whole."""
        work = partial(self.do, folder, cores)
        return do_in_worker("The run's process", work, progress, _SECONDS_TO_SAVE)


@dataclass(frozen=True)
class Learner:
    """A kind of run. It is pickled, so its functions are module-level ones."""

    name: str
    settings: type[RunSettings]
    plan: Callable[[StudyFolder, Any, Progress], list[RunPlan]]
    """Gives the runs for what a form or a command asks, and refuses what cannot work."""
    work: str
    """"module:function", called as `function(folder, settings, cores, progress)`.

    It needs nothing but the folder, calls `progress` often, and returns the results. To go on
    after `Cancelled`, it leaves a checkpoint there; one that leaves none starts over.
    """
    columns: Cells
    describe: Callable[[Run, RunInfo], Cells]
    """Gives a run's cells under `columns`, for lists of runs."""
    sweeps: bool = True
    """Whether several runs may go at once, and to a cluster."""
    checkpoint: str = ""
    """The checkpoint's file name. Without one, a run on a cluster is not cut into stints."""
    models: tuple[str, ...] = ()
    """The files that go to a cluster's worker, beside the checkpoint and the metrics."""
    recordings: tuple[str, ...] = ()
    """A run whose folder has one of these files is for this computer only."""

    def task(self, settings: dict[str, Any]) -> RunTask:
        """The work of a run with these stored settings."""
        model = f"{self.settings.__module__}:{self.settings.__qualname__}"
        return RunTask(self.work, model, settings, self.settings(**settings).memory)
