"""What the commands that train have in common: making, resuming, showing and listing runs."""

import json
import os
from argparse import ArgumentParser, Namespace, _MutuallyExclusiveGroup
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.storage.checksums import REPAIR
from acquisition.storage.holdings import LeftOut, any_damaged
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.learner import Learner
from analysis.learning.runs import SIMULATED, Results, Run, RunEntry, RunInfo, list_runs
from analysis.learning.sweeps.grid import find_runs
from analysis.learning.sweeps.running import plan_runs, resume_runs, train_plans
from app.cli.options import add_options, read_options
from app.cli.terminal import print_table, progress_bar, stoppable_progress, tell
from protocol.errors import LabError
from protocol.progress import Progress, part

if TYPE_CHECKING:
    from analysis.learning.clips import Clip


def add_run_options(parser: ArgumentParser, learner: Learner) -> _MutuallyExclusiveGroup:
    """Add its settings and the options of every learner. Return the group of alternatives."""
    parser.set_defaults(run=f"train_{learner.name}:train", name="", scheduler="", video=None)
    add_options(parser, learner.settings, but="participants")
    add, run = parser.add_argument, "run or sweep" if learner.sweeps else "run"
    if learner.sweeps:
        add("--name", help="a new sweep's name (default: sweep-N)")
        about = "train on the workers of this Dask scheduler, which you must trust"
        add("--scheduler", metavar="ADDRESS", help=about)
    add("--json", action="store_true", help="print the figures as one JSON object, last")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--resume", metavar="NAME", help=f"go on with a stopped {run}")
    instead.add_argument("--show", metavar="NAME", help=f"give a {run}'s results; train nothing")
    instead.add_argument("--list", action="store_true", help="list the runs; train nothing")
    return instead


def given_settings(options: Namespace, learner: Learner) -> dict[str, Any]:
    """Those that were typed, checked."""
    return read_options(options, learner.settings).model_dump(exclude_unset=True)


def refuse(options: Namespace, settings: set[str], *others: tuple[object, str]) -> None:
    """Refuse before the work what would be ignored. `others` are conditions with their causes."""
    looking = options.list or options.show is not None
    for wrong, cause in (
        ("" in (options.show, options.resume), "--show and --resume need a name."),
        ((looking or options.resume) and (settings or options.name), "Settings are for new runs."),
        (looking and options.scheduler, "--scheduler is for new and resumed runs."),
        *others,
    ):
        if wrong:
            raise LabError(cause, "See the command's --help.")
    check_new_file(options.video, ".mp4")


def check_new_file(path: Path | None, suffix: str) -> None:
    """Refuse before the work a file that would overwrite another, or could not be saved."""
    if path is None:
        return
    if path.exists():
        raise LabError(f"{path} exists already.", "Name a new file.")
    writable = path.parent.is_dir() and os.access(path.parent, os.W_OK)
    if path.suffix.lower() != suffix or not writable:
        raise LabError(
            f"Nothing can be saved as {path}.",
            f"Name a new {suffix} file in a folder that exists and that you may write to.",
        )


def carry_out(
    options: Namespace,
    learner: Learner,
    wanted: Callable[[StudyFolder], object],
    figures: Callable[[Run, RunInfo], Results],
    report: Callable[[list[RunEntry], list[Results]], Results],
) -> None:
    """List the runs; or find, resume or train some, and report on them.

    `wanted` gives what the learner is to plan, and `figures` a run's own part of --json. `report`
    is given the runs and their JSON; it prints their results, and returns the command's JSON.
    """

    def as_json(run: Run, info: RunInfo) -> Results:
        about = info.model_dump(include={"sweep", "state", "settings"})
        return figures(run, info) | about | {"run": str(run.folder), "simulated": info.simulated}

    left_out: list[LabError] = []
    if options.list:
        entries = _readable_runs(StudyFolder.open_or_create(options.study), learner)
        print_table(learner.columns, [learner.describe(*entry) for entry in entries])
        printed: Results = {"runs": [as_json(*entry) for entry in entries if options.json]}
    else:
        named = options.show or options.resume
        runs = (
            _find(options, learner, named) if named else _train(options, learner, wanted, left_out)
        )
        entries = [(run, run.info()) for run in runs]
        tell([SIMULATED] * any(info.simulated for _, info in entries))
        tell(dict.fromkeys(filter(None, map(Run.device, runs))))
        printed = report(entries, [as_json(*entry) for entry in entries])
        print(runs[0].folder if len(runs) == 1 else f"Sweep: {entries[0][1].sweep}")
    if options.json:
        print(json.dumps(printed))
    if any_damaged([why for why in left_out if isinstance(why, LeftOut)]):
        raise LabError("The results lack a damaged session.", REPAIR)


def save_clip(make: Callable[[Progress], "Clip"], path: Path) -> None:
    """What --video does."""
    from analysis.learning.clips import save_video

    with progress_bar() as progress:
        clip = make(part(progress, 0, 0.5))
        tell([f"The video is {save_video(clip, path, part(progress, 0.5, 1))}."])


def _train(
    options: Namespace,
    learner: Learner,
    wanted: Callable[[StudyFolder], object],
    left_out: list[LabError],
) -> list[Run]:
    with StudyFolder.created_on_success(options.study) as study, progress_bar() as progress:
        plans = plan_runs(learner, study, wanted(study), progress)
    tell(plans[0].notices)
    left_out += plans[0].left_out
    name, scheduler, made = options.name, options.scheduler, list[str]()
    with _resumable(made) as progress:
        return train_plans(
            learner, study, plans, progress, name=name, scheduler=scheduler, made=made.append
        )


def _find(options: Namespace, learner: Learner, name: str) -> list[Run]:
    _readable_runs(study := StudyFolder(options.study), learner)  # a damaged one may be among them
    runs = [run for run, _ in find_runs(study, learner.name, name)]
    if options.video and len(runs) > 1:
        raise LabError("A video is of one run.", f"Show one of them, such as {runs[0].name}.")
    tell(runs[0].info().notices)
    if options.resume:
        with _resumable([name]) as progress:
            resume_runs(learner, runs, progress, scheduler=options.scheduler)
    return runs


def _readable_runs(study: StudyFolder, learner: Learner) -> list[RunEntry]:
    unreadable: list[str] = []
    entries = list_runs(study, learner.name, unreadable)
    tell(f"Left out: {reason}" for reason in unreadable)
    return entries


@contextmanager
def _resumable(names: list[str]) -> Iterator[Progress]:
    """`stoppable_progress` that says, after Ctrl+C, how to go on with what `names` then holds."""
    try:
        with stoppable_progress() as progress:
            yield progress
    except KeyboardInterrupt:
        for name in names:
            typed = f'"{name}"' if " " in name else name
            tell([f"Go on with --resume {typed}."])
        raise
