"""`toadstool train blend`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend import tables
from analysis.learning.blend.planning import SEARCHES, sweep_settings
from analysis.learning.blend.results import load_found, make_table
from analysis.learning.blend.settings import PAPER_SEEDS, PAPER_WEIGHTS, BlendSettings
from analysis.learning.blend.verdict import verdict
from analysis.learning.runs import Results, RunEntry
from analysis.learning.sweeps.grid import check_size
from app.cli import training
from app.cli.options import decimal, whole
from app.cli.terminal import print_table, tell
from protocol.games import MARIO


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    training.add_run_options(parser, SEARCHES).add_argument(
        "--sweep",
        type=decimal,
        nargs="*",
        metavar="LAMBDA",
        help="search with each of these weights (default: 0 0.25 0.5 0.75 1) over several seeds, "
        "beside a random agent",
    )
    add = parser.add_argument
    add("--seeds", type=whole, metavar="N", help="a sweep's seeds, from --seed on (default: 5)")
    add("--csv", type=Path, metavar="FILE.csv", help="save the table")
    add("--video", type=Path, metavar="FILE.mp4", help="save one run's best trajectory")


def train(options: Namespace) -> None:
    """Search, resume or look up; then save what was asked for, and print the results."""
    given = training.given_settings(options, SEARCHES)
    sweep, chosen = options.sweep is not None, BlendSettings(**given)
    training.refuse(
        options,
        set(given),
        (chosen.game != MARIO and chosen.stage != "1-1", "Endless has no stages: drop --stage."),
        (chosen.preset == "random" and chosen.weight, "The random agent takes no --weight."),
        (options.list and (options.csv or options.video), "--csv and --video need --show NAME."),
        (sweep and "weight" in given, "A sweep's weights follow --sweep, not --weight."),
        (sweep and options.video, "A video is of one run: after the sweep, use --show RUN."),
        (options.seeds is not None and not sweep, "--seeds needs --sweep."),
        (options.seeds is not None and options.seeds < 1, "--seeds needs a number above 0."),
    )
    training.check_new_file(options.csv, ".csv")
    wanted, report = partial(_searches, options, given), partial(_report, options)
    training.carry_out(options, SEARCHES, wanted, lambda _, info: info.results, report)


def _searches(options: Namespace, given: dict[str, Any], study: StudyFolder) -> list[BlendSettings]:
    axes: dict[str, Any] = {name: [value] for name, value in given.items()}
    if options.sweep is not None:
        first, seeds = given.get("seed", 0), options.seeds or PAPER_SEEDS
        check_size(seeds)
        axes |= {"weight": options.sweep or PAPER_WEIGHTS, "seed": range(first, first + seeds)}
    axes.setdefault("game", [MARIO if "stage" in given else study.definition().game.name])
    return sweep_settings(axes)


def _report(options: Namespace, entries: list[RunEntry], figures: list[Results]) -> Results:
    (run, info), rows = entries[0], make_table(entries)
    if options.video:
        from analysis.learning.blend.watching import watch_best

        training.save_clip(partial(watch_best, run), options.video)
    if options.csv:
        tell([f"The table is {tables.save_table(rows, options.csv)}."])
    tell([tables.basis(run, info)])
    print_table(tables.TABLE_COLUMNS, tables.table_rows(rows))
    if said := verdict(rows):
        print(said)
    judged = {"table": tables.records(rows), "verdict": said}
    if len(entries) > 1:
        return {"sweep": info.sweep, "runs": figures} | judged
    print(tables.outcome(info))
    found = load_found(run.folder)
    return figures[0] | judged | {"actions": found.buttons.tolist() if found else []}
