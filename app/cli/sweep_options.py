"""What the commands that train have in common."""

import json
import os
from argparse import ArgumentParser, Namespace, _MutuallyExclusiveGroup
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.runs import Run, RunEntry, RunInfo, list_runs
from analysis.learning.sweeps.grid import find_runs
from app.cli.terminal import print_table, stoppable_progress, tell
from protocol.errors import LabError
from protocol.progress import Progress


def add_sweep_options(parser: ArgumentParser) -> _MutuallyExclusiveGroup:
    """Add --name, --scheduler, --resume, --list and --json. Return the group of alternatives."""
    add = parser.add_argument
    add("--name", default="", help="a new sweep's name (default: sweep-N)")
    add(
        "--scheduler",
        metavar="ADDRESS",
        default="",
        help="train on the workers of this Dask scheduler, which you must trust",
    )
    add("--json", action="store_true", help="print the figures as one JSON object, last")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--resume", metavar="NAME", help="go on with a stopped run or sweep")
    instead.add_argument("--list", action="store_true", help="list the runs; train nothing")
    return instead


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


def named_runs(study: StudyFolder, kind: str, options: Namespace) -> list[Run]:
    """Those of --show or --resume."""
    _readable_runs(study, kind)  # a damaged one may be part of this sweep
    runs = [run for run, _ in find_runs(study, kind, options.show or options.resume)]
    if options.video and len(runs) > 1:
        raise LabError("A video is of one run.", f"Show one of them, such as {runs[0].name}.")
    return runs


def _readable_runs(study: StudyFolder, kind: str) -> list[RunEntry]:
    unreadable: list[str] = []
    entries = list_runs(study, kind, unreadable)
    tell(f"Left out: {each}" for each in unreadable)
    return entries


def print_runs(
    options: Namespace,
    kind: str,
    columns: Sequence[str],
    describe: Callable[[Run, RunInfo], Sequence[str]],
    figures: Callable[[Run, RunInfo], object],
) -> None:
    """What --list does."""
    entries = _readable_runs(StudyFolder.open_or_create(options.study), kind)
    print_table(columns, [describe(*each) for each in entries])
    if options.json:
        print(json.dumps({"runs": [figures(*each) for each in entries]}))


@contextmanager
def training(study: StudyFolder, kind: str, resumed: str | None) -> Iterator[Progress]:
    """`stoppable_progress` that says, after Ctrl+C, how to go on."""
    before = {run for run, _ in list_runs(study, kind)}
    try:
        with stoppable_progress() as progress:
            yield progress
    except KeyboardInterrupt:
        new = (info.sweep or run.name for run, info in list_runs(study, kind) if run not in before)
        if name := resumed or next(new, ""):
            typed = f'"{name}"' if " " in name else name
            tell([f"Go on with --resume {typed}."])
        raise
