"""`toadstool train agent`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved_models import choose_model
from analysis.learning.agents import tables
from analysis.learning.agents.export import export_results
from analysis.learning.agents.planning import AGENTS, Experiment, read_experiment
from analysis.learning.agents.results import (
    WINDOWS,
    Policy,
    gather,
    history,
    list_policies,
)
from analysis.learning.runs import Results, Run, RunEntry, RunInfo
from analysis.text_files import new_or_empty
from app.cli.options import whole
from app.cli.terminal import print_table, progress_bar, tell
from app.cli.training import add_run_options, carry_out, given_settings, refuse, save_clip
from protocol.errors import LabError


def add_arguments(parser: ArgumentParser) -> None:
    """Everything after STUDY."""
    instead = add_run_options(parser, AGENTS).add_argument
    instead("--sweep", type=Path, metavar="FILE", help="train the sweep that a TOML file describes")
    add = parser.add_argument
    add("--export", type=Path, metavar="FOLDER", help="save the results as CSV and pictures")
    add("--video", type=Path, metavar="FILE.mp4", help="with --show RUN: save an episode of play")
    add("--policy", type=whole, metavar="STEPS", help="the policy for --video (default: the last)")


def train(options: Namespace) -> None:
    """Train, resume or look up; then save what was asked for, and print the results."""
    given = given_settings(options, AGENTS)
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
    if options.export:
        new_or_empty(options.export)
    wanted, report = partial(_experiment, options.sweep, given), partial(_report, options)
    carry_out(options, AGENTS, wanted, _figures, report)


def _experiment(file: Path | None, given: dict[str, Any], study: StudyFolder) -> Experiment:
    base = read_experiment(file) if file else Experiment({}, controls=False)
    if (model := given.get("affect_model")) and not file:
        choose_model(study, model)
    axes = base.axes | {key: [value] for key, value in given.items()}
    return replace(base, axes=axes, beside=Path() if model else base.beside)


def _report(options: Namespace, entries: list[RunEntry], figures: list[Results]) -> Results:
    (run, info), conditions = entries[0], gather(entries)
    if options.video:
        from analysis.learning.agents.watching import watch_policy

        policy, model = _policy(run, options.policy), getattr(options, "affect_model", "")
        save_clip(partial(watch_policy, run.study, policy, model), options.video)
    if options.export:
        with progress_bar() as progress:
            tell([f"The results are in {export_results(entries, options.export, progress)}."])
    tell(tables.caveats(conditions))
    print_table(tables.SUMMARY_COLUMNS, tables.summary_rows(conditions))
    for window in WINDOWS:
        if any(seed.episodes >= window for condition in conditions for seed in condition.seeds):
            print(f"\nEpisodes until the mean of the last {window:,} reached:")
            print_table(tables.THRESHOLD_COLUMNS, tables.threshold_rows(conditions, window))
    if len(figures) == 1:
        return figures[0]
    overall = {key: sum(own[key] for own in figures) for key in ("steps", "episodes")}
    for key in ("steps_per_second", "finish_rate"):
        known = [own[key] for own in figures if own[key] is not None]
        overall[key] = sum(known) / len(known) if known else None
    return overall | {"sweep": info.sweep, "runs": figures}


def _figures(run: Run, info: RunInfo) -> Results:
    """Before the first episode has ended, the finish rate is 0 and the reward is null."""
    played, seconds = history(run, info), info.results.get("seconds")
    figures: Results = {
        "steps": played.steps,
        "steps_per_second": played.steps / seconds if seconds else None,
        "episodes": played.episodes,
    }
    for window, suffix in zip(WINDOWS, ("", "_last_100"), strict=True):
        for key, measure, none in (("finish_rate", "cleared", 0.0), ("reward", "reward", None)):
            figures[key + suffix] = played.latest(measure, window) if played.episodes else none
    return figures


def _policy(run: Run, steps: int | None) -> Policy:
    saved = list_policies(run.folder)
    if wanted := [policy for policy in saved if steps in (None, policy.steps)]:
        return wanted[-1]
    there = ", ".join(str(policy.steps) for policy in saved)
    raise LabError(
        f"{run.name} has no such policy.",
        f"It has them at these steps: {there}." if saved else "Resume it first.",
    )
