"""What the commands that train have in common."""

import json
from argparse import ArgumentParser, Namespace, _MutuallyExclusiveGroup
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.runs import Run, RunInfo, list_runs
from app.cli.terminal import print_table, stoppable_progress, tell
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


def print_runs(
    options: Namespace,
    kind: str,
    columns: Sequence[str],
    describe: Callable[[Run, RunInfo], Sequence[str]],
    figures: Callable[[Run, RunInfo], object],
) -> None:
    """What --list does."""
    entries = list_runs(StudyFolder.open_or_create(options.study), kind)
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
            tell(
                [
                    f'Go on with --resume "{name}".'
                    if " " in name
                    else f"Go on with --resume {name}."
                ]
            )
        raise
