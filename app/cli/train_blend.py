"""`toadstool train blend`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.blend import words
from analysis.learning.blend.runs import SEARCHES, plan_runs, sweep_settings
from analysis.learning.blend.saved import load_found
from analysis.learning.blend.settings import KIND, PAPER_SEEDS, PAPER_WEIGHTS, BlendSettings
from analysis.learning.blend.table import make_table, records, save_table
from analysis.learning.runs import Run, RunEntry, RunInfo
from analysis.learning.sweeps.grid import check_size
from analysis.learning.sweeps.running import resume_runs, train_plans
from app.cli.options import add_options, decimal, read_options, whole
from app.cli.sweep_options import (
    add_sweep_options,
    check_new_file,
    named_runs,
    print_runs,
    refuse,
    training,
)
from app.cli.terminal import print_table, progress_bar, tell
from protocol.games import MARIO
from protocol.progress import part


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    parser.set_defaults(run="train_blend:train")
    add_options(parser, BlendSettings)
    instead = add_sweep_options(parser).add_argument
    instead(
        "--sweep",
        type=decimal,
        nargs="*",
        metavar="LAMBDA",
        help="search with each of these weights (default: 0 0.25 0.5 0.75 1) over several seeds, "
        "beside a random agent",
    )
    instead("--show", metavar="NAME", help="give a run's or a sweep's results; search nothing")
    add = parser.add_argument
    add("--seeds", type=whole, metavar="N", help="a sweep's seeds, from --seed on (default: 5)")
    add("--csv", type=Path, metavar="FILE.csv", help="save the table")
    add("--video", type=Path, metavar="FILE.mp4", help="save one run's best trajectory")


def train(options: Namespace) -> None:
    """Search, resume or look up; then print the results, and save what was asked for."""
    given = read_options(options, BlendSettings).model_dump(exclude_unset=True)
    _check(options, given)
    if options.list:
        print_runs(options, KIND, words.RUN_COLUMNS, words.run_row, _figures)
        return
    if (name := options.show or options.resume) is None:
        runs = _search(options, given)
    else:
        study = StudyFolder(options.study)
        runs = named_runs(study, KIND, options)
        if options.resume:
            with training(study, KIND, name) as progress:
                resume_runs(SEARCHES, runs, progress, scheduler=options.scheduler)
    if options.video:
        _save_video(runs[0], options.video)
    _report([(run, run.info()) for run in runs], options)


def _check(options: Namespace, given: dict[str, Any]) -> None:
    """Refuse before the work what would fail, or be ignored, after it."""
    sweep, chosen = options.sweep is not None, BlendSettings(**given)
    refuse(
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
    check_new_file(options.csv, ".csv")
    check_new_file(options.video, ".mp4")


def _search(options: Namespace, given: dict[str, Any]) -> list[Run]:
    axes: dict[str, Any] = {name: [value] for name, value in given.items()}
    if options.sweep is not None:
        first, seeds = given.get("seed", 0), options.seeds or PAPER_SEEDS
        check_size(seeds)
        axes |= {"weight": options.sweep or PAPER_WEIGHTS, "seed": range(first, first + seeds)}
    with StudyFolder.created_on_success(options.study) as study, progress_bar() as progress:
        axes.setdefault("game", [MARIO if "stage" in given else study.definition().game.name])
        plans, notices = plan_runs(study, sweep_settings(axes), progress)
    tell(notices)
    with training(study, KIND, None) as progress:
        return train_plans(study, SEARCHES, plans, progress, options.name, options.scheduler)


def _save_video(run: Run, path: Path) -> None:
    from analysis.learning.blend.watching import watch_best
    from analysis.learning.clips import save_video

    with progress_bar() as progress:
        clip = watch_best(run, part(progress, 0, 0.4))
        tell([f"The video is {save_video(clip, path, part(progress, 0.4, 1))}."])


def _report(entries: list[RunEntry], options: Namespace) -> None:
    (run, info), rows = entries[0], make_table(entries)
    if options.csv:
        tell([f"The table is {save_table(rows, options.csv)}."])
    tell([words.SIMULATED] * info.simulated + [words.basis(run, info)])
    print_table(words.TABLE_COLUMNS, words.table_rows(rows))
    if len(entries) > 1:
        print(*filter(None, [words.verdict(rows), f"Sweep: {info.sweep}"]), sep="\n")
        runs = [_figures(*each) for each in entries]
        figures = {"sweep": info.sweep, "table": records(rows), "runs": runs}
    else:
        print(words.outcome(info) if info.results else f"The run is {info.state}.")
        print(run.folder)
        found = load_found(run.folder)
        figures = _figures(run, info) | {"actions": found.buttons.tolist() if found else []}
    if options.json:
        print(json.dumps(figures))


def _figures(run: Run, info: RunInfo) -> dict[str, Any]:
    about = info.model_dump(include={"sweep", "state", "settings"})
    return info.results | about | {"run": str(run.folder), "simulated": info.simulated}
