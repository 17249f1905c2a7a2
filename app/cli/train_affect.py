"""`toadstool train affect`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.figures.saving import SUFFIXES
from analysis.learning.affect import responses, tables
from analysis.learning.affect.models import CONTEXT
from analysis.learning.affect.training import AFFECT
from analysis.learning.affect.verdicts import results_of
from analysis.learning.runs import Results, Run, RunEntry, RunInfo
from app.cli.terminal import print_table, tell
from app.cli.training import add_run_options, carry_out, check_new_file, given_settings, refuse

_LARGEST = 3
"""Responses that are printed for each participant."""


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    parser.add_argument(
        "--participant",
        metavar="ID",
        dest="participants",
        action="append",
        default=SUPPRESS,
        help="repeat it for several (default: everyone who has the data)",
    )
    parser.add_argument(
        "--responses",
        type=Path,
        metavar="FILE",
        help="save a context model's response curves as SVG, PDF or PNG, with their data as CSV",
    )
    add_run_options(parser, AFFECT)


def train(options: Namespace) -> None:
    """Train, resume or look up; then print the results."""
    given, figure = given_settings(options, AFFECT), options.responses
    without_curves = options.list or given.get("model", CONTEXT) != CONTEXT
    refuse(options, set(given), (figure and without_curves, "--responses is of one context run."))
    if figure:
        suffix = figure.suffix.lower()
        check_new_file(figure, suffix if suffix in SUFFIXES else " or ".join(SUFFIXES))
    StudyFolder.open_or_create(options.study)
    carry_out(
        options, AFFECT, lambda _: AFFECT.settings(**given), _figures, partial(_report, figure)
    )


def _figures(run: Run, info: RunInfo) -> Results:
    results = results_of(run, info).model_dump()
    results["notices"][:0] = info.notices
    return (results.pop("overall") or {}) | results


def _report(figure: Path | None, entries: list[RunEntry], figures: list[Results]) -> Results:
    ((run, info),) = entries
    results = results_of(run, info)
    tell(results.notices)
    print_table(tables.SCORE_COLUMNS, tables.score_rows(results))
    print_table(tables.CONTROL_COLUMNS, tables.control_rows(results))
    if found := responses.run_responses(run, info):
        rows = [(who, *own.cells()) for who, theirs in found.items() for own in theirs[:_LARGEST]]
        print_table(("Participant", *responses.COLUMNS), rows)
    print(tables.run_conclusion(results) if results.overall else info.state_text)
    if figure:
        tell([f"The response curves are in {responses.save_responses(run, info, figure)}."])
    return figures[0]
