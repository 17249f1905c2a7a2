"""`toadstool train affect`."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect import tables
from analysis.learning.affect.results import AffectResults
from analysis.learning.affect.training import AFFECT
from analysis.learning.runs import Results, Run, RunEntry, RunInfo
from app.cli.terminal import print_table, tell
from app.cli.training import add_run_options, carry_out, given_settings, refuse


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
    add_run_options(parser, AFFECT)


def train(options: Namespace) -> None:
    """Train, resume or look up; then print the results."""
    given = given_settings(options, AFFECT)
    refuse(options, set(given))
    StudyFolder.open_or_create(options.study)
    carry_out(options, AFFECT, lambda _: AFFECT.settings(**given), _figures, _report)


def _figures(run: Run, info: RunInfo) -> Results:
    results = AffectResults(**info.results).model_dump()
    results["notices"][:0] = info.notices
    return (results.pop("overall") or {}) | results


def _report(entries: list[RunEntry], figures: list[Results]) -> Results:
    ((_, info),) = entries
    results = AffectResults(**info.results)
    tell(results.notices)
    print_table(tables.SCORE_COLUMNS, tables.score_rows(results))
    print(tables.conclusion(results.overall) if results.overall else info.state_text)
    return figures[0]
