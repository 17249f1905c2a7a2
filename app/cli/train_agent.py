"""`toadstool train agent`."""

import json
import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import words
from analysis.learning.agents.experiment import Experiment, read_experiment
from analysis.learning.agents.files import Policy, list_policies
from analysis.learning.agents.models import choose_model
from analysis.learning.agents.results import WINDOWS, TrainingHistory, gather, history
from analysis.learning.agents.runs import AGENTS, plan_runs
from analysis.learning.agents.settings import KIND, AgentSettings
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run
from analysis.learning.sweeps.running import resume_runs, train_plans
from app.cli.options import add_options, read_options, whole
from app.cli.sweep_options import (
    add_sweep_options,
    check_new_file,
    named_runs,
    print_runs,
    refuse,
    training,
)
from app.cli.terminal import print_table, progress_bar, tell
from protocol.errors import LabError
from protocol.progress import part


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    parser.set_defaults(run="train_agent:train")
    add_options(parser, AgentSettings)
    instead = add_sweep_options(parser).add_argument
    instead("--sweep", type=Path, metavar="FILE", help="train the sweep that a TOML file describes")
    instead("--show", metavar="NAME", help="give a run's or a sweep's results; train nothing")
    add = parser.add_argument
    add("--export", type=Path, metavar="FOLDER", help="save the results as CSV and pictures")
    add("--video", type=Path, metavar="FILE.mp4", help="with --show RUN: save an episode of play")
    add("--policy", type=whole, metavar="STEPS", help="the policy for --video (default: the last)")


def train(options: Namespace) -> None:
    """Train, resume or look up; then print the results, and save what was asked for."""
    given = read_options(options, AgentSettings).model_dump(exclude_unset=True)
    _check(options, given)
    if options.list:
        print_runs(
            options, KIND, words.RUN_COLUMNS, words.run_row, lambda *e: _figures(history(*e))
        )
        return
    if (name := options.show or options.resume) is None:
        study, runs = _train(options, given)
    else:
        study = StudyFolder(options.study)
        runs = named_runs(study, KIND, options)
        if options.resume:
            require_extra()
            with training(study, KIND, name) as progress:
                resume_runs(AGENTS, runs, progress, scheduler=options.scheduler)
    if options.video:
        _save_video(study, runs[0], options, given.get("affect_model", ""))
    if options.export:
        from analysis.learning.agents.export import export_results

        with progress_bar() as progress:
            tell([f"The results are in {export_results(study, runs, options.export, progress)}."])
    _print_results(runs, as_json=options.json)


def _check(options: Namespace, given: dict[str, Any]) -> None:
    """Refuse before the work what would fail, or be ignored, after it."""
    refuse(
        options,
        given.keys() - {"affect_model"} if options.video else set(given),
        (options.video and not options.show, "--video needs --show RUN."),
        (options.policy is not None and not options.video, "--policy needs --video."),
        (options.list and options.export, "--export needs --show NAME, not --list."),
    )
    limits = {name: given[name] for name in ("steps", "episodes") if name in given}
    if limits and not any(limits.values()) and not options.sweep:
        raise LabError(
            f"--{min(limits)} 0 sets no limit, and the run has no other.",
            "Give a number above 0, or leave it out for 2,000 episodes.",
        )
    check_new_file(options.video, ".mp4")
    if options.export:
        from analysis.text_files import new_or_empty

        new_or_empty(options.export)


def _train(options: Namespace, given: dict[str, Any]) -> tuple[StudyFolder, list[Run]]:
    require_extra()
    base = read_experiment(options.sweep) if options.sweep else Experiment({}, controls=False)
    experiment = replace(base, axes=base.axes | {key: [value] for key, value in given.items()})
    with StudyFolder.created_on_success(options.study) as study:
        if model := given.get("affect_model"):
            experiment = replace(experiment, beside=Path())
            if not options.sweep:
                choose_model(study, model)
        plans = plan_runs(study, experiment)
    with training(study, KIND, None) as progress:
        name = options.name or experiment.name
        return study, train_plans(study, AGENTS, plans, progress, name, options.scheduler)


def _save_video(study: StudyFolder, run: Run, options: Namespace, model: str) -> None:
    from analysis.learning.agents.watching import watch_policy
    from analysis.learning.clips import save_video

    with progress_bar() as progress:
        clip = watch_policy(study, _policy(run, options.policy), model, part(progress, 0, 0.5))
        tell([f"The video is {save_video(clip, options.video, part(progress, 0.5, 1))}."])


def _policy(run: Run, steps: int | None) -> Policy:
    saved = list_policies(run.folder)
    if wanted := [each for each in saved if steps in (None, each.steps)]:
        return wanted[-1]
    there = ", ".join(str(each.steps) for each in saved)
    raise LabError(
        f"{run.name} has no such policy.",
        f"It has them at these steps: {there}." if saved else "Resume it first.",
    )


def _print_results(runs: list[Run], *, as_json: bool) -> None:
    entries = [(run, run.info()) for run in runs]
    conditions = gather(entries)
    tell(words.caveats(conditions))
    print_table(words.SUMMARY_COLUMNS, words.summary_rows(conditions))
    for window in WINDOWS:
        if any(seed.episodes >= window for each in conditions for seed in each.seeds):
            print(f"\nEpisodes until the mean of the last {window:,} reached:")
            print_table(words.THRESHOLD_COLUMNS, words.threshold_rows(conditions, window))
    print(runs[0].folder if len(runs) == 1 else f"Sweep: {entries[0][1].sweep}")
    if as_json:
        figures = [_figures(history(*each)) for each in entries]
        print(json.dumps(figures[0] if len(runs) == 1 else _overall(figures)))


def _figures(played: TrainingHistory) -> dict[str, Any]:
    """Before the first episode has ended, the finish rate is 0 and the reward is null."""
    info = played.info
    seconds = info.results.get("seconds")
    figures: dict[str, Any] = {
        "steps": played.steps,
        "steps_per_second": played.steps / seconds if seconds else None,
        "episodes": played.episodes,
    }
    for window, suffix in zip(WINDOWS, ("", "_last_100"), strict=True):
        for key, measure, none in (("finish_rate", "cleared", 0.0), ("reward", "reward", None)):
            value = played.latest(measure, window)
            figures[key + suffix] = none if math.isnan(value) else value
    about = info.model_dump(include={"sweep", "state", "settings"})
    return figures | {"run": str(played.run.folder), "simulated": info.simulated} | about


def _overall(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """A sweep's steps and episodes are sums, and its rates are the means of its runs'."""
    figures: dict[str, Any] = {key: sum(e[key] for e in runs) for key in ("steps", "episodes")}
    for key in ("steps_per_second", "finish_rate"):
        known = [each[key] for each in runs if each[key] is not None]
        figures[key] = sum(known) / len(known) if known else None
    return figures | {"sweep": runs[0]["sweep"], "runs": runs}
