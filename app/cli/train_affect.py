"""`toadstool train affect`."""

import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect import words
from analysis.learning.affect.saved import AffectResults
from analysis.learning.affect.settings import KIND, AffectSettings
from analysis.learning.affect.training import resume_affect, train_affect
from analysis.learning.runs import Run, RunInfo, find_run, list_runs
from app.cli.options import add_options, read_options
from app.cli.sweep_options import print_runs
from app.cli.terminal import print_table, progress_bar, tell
from protocol.errors import LabError


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    parser.set_defaults(run="train_affect:train")
    add = parser.add_argument
    add(
        "--participant",
        metavar="ID",
        dest="participants",
        action="append",
        default=SUPPRESS,
        help="repeat it for several (default: everyone who has the data)",
    )
    add_options(parser, AffectSettings, but="participants")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--resume", metavar="RUN", help="go on with a stopped run, or show a finished one")
    instead("--list", action="store_true", help="compare the study's affect runs; train nothing")
    add("--json", action="store_true", help="print the figures as one JSON object, last")


def train(options: Namespace) -> None:
    """Train or resume, and print the results."""
    settings = read_options(options, AffectSettings)
    if settings.model_fields_set and (options.resume is not None or options.list):
        raise LabError("--resume and --list take no settings.", "Leave the other options out.")
    if options.list:
        print_runs(options, KIND, words.RUN_COLUMNS, words.run_row, _figures)
        return
    study = StudyFolder.open_or_create(options.study)
    try:
        with progress_bar() as progress:
            if options.resume is not None:
                run = resume_affect(find_run(study, KIND, options.resume), progress)
            else:
                run = train_affect(study, settings, progress)
    except KeyboardInterrupt:
        if stopped := [run.name for run, info in list_runs(study, KIND) if info.state == "stopped"]:
            tell([f"Go on with --resume {options.resume or stopped[0]}."])
        raise
    results = AffectResults(**run.info().results)
    assert results.overall
    tell(results.notices)
    print_table(words.SCORE_COLUMNS, words.score_rows(results))
    print(words.conclusion(results.overall))
    print(run.folder)
    if options.json:
        print(json.dumps(_figures(run, run.info())))


def _figures(run: Run, info: RunInfo) -> dict[str, Any]:
    results = AffectResults(**info.results).model_dump()
    about = {"run": str(run.folder), "state": info.state, "simulated": info.simulated}
    return (results.pop("overall") or {}) | results | about | {"settings": info.settings}
