"""What a sweep needs to know about the runs that it is made of."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from protocol.progress import Progress

type Results = dict[str, Any]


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


@dataclass(frozen=True)
class Learner[S: BaseModel]:
    """A kind of run. It is pickled, so its functions are module-level ones."""

    name: str
    settings: type[S]
    """A frozen model with a field `seed`."""
    work: str
    """"module:function", called as `function(folder, settings, cores, progress)`.

    It needs nothing but the folder, calls `progress` often, and returns the results as JSON. To
    go on after `Cancelled`, it leaves a checkpoint there; one that leaves none starts over.
    """
    memory: Callable[[S], int]
    """The most bytes that a run's process takes."""
    checkpoint: str = ""
    """The checkpoint's file name. Without one, a run on a cluster is not cut into legs."""
    models: tuple[str, ...] = ()
    """The files that go to a cluster's worker, beside the checkpoint and the metrics."""
    recordings: tuple[str, ...] = ()
    """A run whose folder has one of these files is for this computer only."""

    def task(self, settings: dict[str, Any]) -> RunTask:
        """The work of a run with these stored settings."""
        model = f"{self.settings.__module__}:{self.settings.__qualname__}"
        return RunTask(self.work, model, settings, self.memory(self.settings(**settings)))
