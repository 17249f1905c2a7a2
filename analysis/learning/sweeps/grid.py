"""Which runs a sweep has: planning them, making them and finding them again."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.runs import Run, RunEntry, RunSource, create_run, list_runs
from protocol.errors import LabError
from protocol.progress import Progress

MOST_RUNS = 500
LONGEST_NAME = 64


@dataclass(frozen=True)
class RunPlan:
    """A run that is still to be made."""

    settings: BaseModel
    sources: Sequence[RunSource] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What its folder starts with."""

    def create(self, study: StudyFolder, kind: str, sweep: str = "") -> Run:
        """Make the run."""
        settings, seed = self.settings, vars(self.settings)["seed"]
        return create_run(
            study, kind, settings, seed, self.sources, files=self.files, sweep_name=sweep
        )


def check_size(runs: int) -> None:
    """Refuse a sweep of more than `MOST_RUNS`."""
    if runs > MOST_RUNS:
        raise LabError(
            f"That makes {runs:,} runs, and a sweep holds at most {MOST_RUNS}.",
            "Give fewer values or seeds, or make several sweeps.",
        )


def grid[S: BaseModel](model: type[S], axes: Mapping[str, Sequence[Any]]) -> list[S]:
    """Every combination, once. The seed changes slowest, so that early runs cover the grid."""
    names = sorted(axes, key=lambda name: name != "seed")
    values = [axes[name] for name in names]
    if not all(values):
        raise LabError(
            f"{min(k for k in names if not axes[k])} has no values.", "Give at least one."
        )
    check_size(math.prod(map(len, values)))
    combinations = (dict(zip(names, each, strict=True)) for each in itertools.product(*values))
    try:
        # Strictly, so that 1.000 is not taken for one episode, nor true for a seed.
        return list(dict.fromkeys(model.model_validate(each, strict=True) for each in combinations))
    except ValidationError as error:
        mistake = error.errors()[0]
        where = f"{mistake['loc'][0]} = {mistake['input']!r:.40}: " if mistake["loc"] else ""
        cause = where + mistake["msg"].removeprefix("Value error, ")
        raise LabError(f"{cause}.", "Correct that value.") from None


def create_sweep(
    study: StudyFolder, kind: str, plans: Sequence[RunPlan], name: str, progress: Progress
) -> list[Run]:
    """Make all the runs or none. Without a name, the sweep is called sweep-N."""
    check_size(len(plans))
    runs: list[Run] = []
    with FileLock(study.path / ".sweeps.lock"):  # or two at once would take one name, and merge
        name = _free_name(study, kind, name)
        try:
            for plan in plans:
                progress(0, f"Making run {len(runs) + 1} of {len(plans)}")
                runs.append(plan.create(study, kind, name))
        except BaseException:
            for run in runs:
                run.delete()
            raise
    return runs


def _free_name(study: StudyFolder, kind: str, name: str) -> str:
    taken = {info.sweep for _, info in list_runs(study, kind)}
    unused = (each for n in itertools.count(1) if (each := f"sweep-{n}") not in taken)
    name = " ".join(name.split()) or next(unused)
    if len(name) > LONGEST_NAME:
        raise LabError(f"A sweep's name has at most {LONGEST_NAME} characters.", "Shorten it.")
    if name in taken:
        raise LabError(f"There is a sweep named “{name}”.", "Resume it, or choose another name.")
    return name


def find_runs(study: StudyFolder, kind: str, name: str) -> list[RunEntry]:
    """The runs of the sweep of that name, oldest first, or else the one run of that name."""
    entries = list_runs(study, kind)[::-1]
    found = [each for each in entries if name and each[1].sweep == name]
    found = found or [each for each in entries if each[0].name == Path(name).name]
    if not found:
        names = list(dict.fromkeys(info.sweep or run.name for run, info in entries))
        raise LabError(
            f"The study has no {kind} sweep or run named “{name}”.",
            f"It has: {', '.join(names)}." if names else "Train one first.",
        )
    return found


def conditions(entries: Iterable[RunEntry]) -> list[list[RunEntry]]:
    """The runs grouped by all their settings but the seed, in the order of their making."""
    groups: dict[str, list[RunEntry]] = {}
    for run, info in sorted(entries, key=lambda each: each[1].created_unix):
        key = json.dumps(info.settings | {"seed": 0}, sort_keys=True)
        groups.setdefault(key, []).append((run, info))
    return list(groups.values())
