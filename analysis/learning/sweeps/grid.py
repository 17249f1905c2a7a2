"""Which runs a sweep has: planning them, making them, finding them again and comparing them."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.learner import RunPlan
from analysis.learning.runs import Run, RunEntry, RunInfo, list_runs
from protocol.errors import LabError
from protocol.progress import Progress

MOST_RUNS = 500
LONGEST_NAME = 64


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
    combinations = (dict(zip(names, row, strict=True)) for row in itertools.product(*values))
    try:
        # Strictly, so that 1.000 is not taken for one episode, nor true for a seed.
        return list(dict.fromkeys(model.model_validate(row, strict=True) for row in combinations))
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
    unused = (f"sweep-{n}" for n in itertools.count(1) if f"sweep-{n}" not in taken)
    name = " ".join(name.split()) or next(unused)
    if len(name) > LONGEST_NAME:
        raise LabError(f"A sweep's name has at most {LONGEST_NAME} characters.", "Shorten it.")
    if name in taken:
        raise LabError(f"There is a sweep named “{name}”.", "Resume it, or choose another name.")
    return name


def find_runs(study: StudyFolder, kind: str, name: str) -> list[RunEntry]:
    """The runs of the sweep of that name, oldest first, or else the one run of that name."""
    entries = list_runs(study, kind)[::-1]
    found = [(run, info) for run, info in entries if name and info.sweep == name]
    found = found or [(run, info) for run, info in entries if run.name == Path(name).name]
    if not found:
        names = list(dict.fromkeys(info.sweep or run.name for run, info in entries))
        raise LabError(
            f"The study has no {kind} run or sweep named “{name}”.",
            f"It has: {', '.join(names)}." if names else "Train one first.",
        )
    return found


def conditions(entries: Iterable[RunEntry]) -> list[list[RunEntry]]:
    """The runs grouped by all their settings but the seed, in the order of their making.

    A repeated seed goes the same way and is no new evidence, so only its furthest run is kept.
    """
    groups: dict[str, dict[int, RunEntry]] = {}
    for run, info in sorted(entries, key=lambda entry: entry[1].created_unix):
        seeds = groups.setdefault(json.dumps(info.settings | {"seed": 0}, sort_keys=True), {})
        seeds[info.seed] = max((run, info), seeds.get(info.seed, (run, info)), key=_how_far)
    return [[seeds[seed] for seed in sorted(seeds)] for seeds in groups.values()]


def _how_far(entry: RunEntry) -> tuple[bool, int]:
    run, info = entry
    return info.state == "finished", run.metrics.mark()


def differing_settings(infos: Sequence[RunInfo]) -> dict[str, list[Any]]:
    """The settings on which runs differ, with each run's value."""
    names = itertools.chain.from_iterable(info.settings for info in infos)
    table = {name: [info.settings.get(name) for info in infos] for name in names}
    return {name: row for name, row in table.items() if len(set(map(json.dumps, row))) > 1}
