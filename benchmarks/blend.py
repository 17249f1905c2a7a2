"""Go-Blend against its targets. Run it alone on the machine.

speed    Frames a second of whole runs on 1-1, saving included, over those of the same number of
         threads that only step the same emulator, measured before and after; then the memory
         with the archive full. At λ = 0 runs end at the flag, so seeds follow one another. With a
         study, a run at λ = 0.5 on its human traces is measured too, and with an affect model a
         second one, which gives the model's cost. Making the emulators is left out on both sides.
clears   `toadstool train blend` on 1-1 in a new study for each seed, timed from outside. Its
         buttons are then replayed in a plain gym-super-mario-bros environment.
stages   The default search on each stage until it clears it or the time is up, with that replay.
endless  The command on Endless with the paper's budget, for the default search and the paper's,
         and the random agent.
table    The λ sweep on a copy of a study, with its controls and its verdict.
rewards  Each arousal reward's sweep on simulated players of Endless: with arousal that answers the
         game in the same way in all of them, and with arousal that is noise alone.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import gym_super_mario_bros
import numpy as np
import psutil
from scipy.signal import lfilter
from scipy.stats import zscore

from acquisition.game.buttons import RIGHT, A, B
from acquisition.game.console import Unrewarded, make_stage
from acquisition.game.endless.player import EndlessPlayer
from acquisition.storage.study_folder import StudyFolder
from analysis.cores import all_cores
from analysis.learning.blend.archive import MOST_CELLS, Archive, ArchivedCell
from analysis.learning.blend.arousal import HumanTrace
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.judging import FOLDS, Panel, by_player
from analysis.learning.blend.mario import SearchedMario
from analysis.learning.blend.planning import plan_searches
from analysis.learning.blend.results import OVER_CONSTANT, TableRow, load_found
from analysis.learning.blend.rollout import Trajectory
from analysis.learning.blend.settings import KIND, BlendSettings
from analysis.learning.blend.training import search_in, search_with
from analysis.learning.blend.verdict import verdict
from analysis.learning.run_files import METRICS, Metrics
from protocol.endless import BEST_SCORE, Endless
from protocol.progress import Cancelled, silent
from protocol.stages import ALL_STAGES

_COMMAND = sys.executable, str(Path(__file__).parents[1] / "main.py"), "train", "blend"


def clears_plainly(stage: str, buttons: bytes) -> bool:
    """Whether a fresh, unchanged environment reaches this stage's flag on the last button."""
    environment = gym_super_mario_bros.make(f"SuperMarioBros-{stage}-v0")
    environment.reset()
    for played, pressed in enumerate(buttons, 1):
        _, _, over, _, info = environment.step(pressed)
        if over:
            there = f"{info['world']}-{info['stage']}" == stage
            return played == len(buttons) and info["flag_get"] and there
    return False


def _command(study: Path, *options: object) -> tuple[dict[str, Any], float]:
    began = time.perf_counter()
    words = [*_COMMAND, str(study), *map(str, options), "--json"]
    printed = subprocess.run(words, check=True, capture_output=True).stdout
    return json.loads(printed.splitlines()[-1]), time.perf_counter() - began


def _bare_speed(seconds: float) -> float:
    def step(console: Any) -> int:
        frames, end = 0, time.perf_counter() + seconds
        while time.perf_counter() < end:
            if console.step(RIGHT | B | A * (frames // 24 % 2))[2]:
                console.reset()
            frames += 1
        return frames

    consoles = [make_stage("1-1", Unrewarded) for _ in range(all_cores())]
    with ThreadPoolExecutor(len(consoles)) as pool:
        return sum(pool.map(step, consoles)) / seconds


def _timed(folder: Path, settings: BlendSettings, seconds: float) -> tuple[int, float]:
    """Run for at most that long; return the frames and the seconds after its first iterations."""
    metrics, marks = Metrics(folder / METRICS), list[float]()

    def progress(share: float, text: str) -> None:
        if text.startswith("Iteration"):
            marks.append(time.perf_counter())
            if marks[-1] - marks[0] > seconds and len(marks) > 3 * settings.explorers:
                raise Cancelled

    with suppress(Cancelled):
        search_in(folder, settings, all_cores(), progress)
    iterations, frames = (v.astype(int) for v in metrics.columns("iterations", "frames").values())
    first = iterations.searchsorted(settings.explorers)
    return frames[-1] - frames[first], marks[iterations[-1] - 1] - marks[iterations[first] - 1]


def speed(options: argparse.Namespace, scratch: Path) -> None:
    """Speed and memory."""
    before, speeds = _bare_speed(options.seconds / 2), {}
    explorers, runs = all_cores() + 1, list[tuple[int, float]]()
    while sum(seconds for _, seconds in runs) < options.seconds:
        settings = BlendSettings(seed=len(runs), explorers=explorers)
        runs.append(_timed(scratch, settings, options.seconds))
    speeds["λ = 0"] = sum(frames for frames, _ in runs) / sum(seconds for _, seconds in runs)
    if options.study:
        study = StudyFolder(shutil.copytree(options.study, scratch / "study"))
        for model in dict.fromkeys(["", options.affect_model]):
            settings = BlendSettings(weight=0.5, explorers=explorers, affect_model=model)
            (plan,) = plan_searches(study, [settings])
            assert isinstance(plan.settings, BlendSettings)
            folder = plan.create(study, KIND).folder
            frames, seconds = _timed(folder, plan.settings, options.seconds)
            speeds[f"λ = 0.5 with {model or 'human traces'}"] = frames / seconds
        if options.affect_model:
            *_, without, with_model = speeds.values()
            print(f"The affect model costs {1 - with_model / without:.1%} of the speed")
    bare = (before + _bare_speed(options.seconds / 2)) / 2
    print(f"Bare emulator on {all_cores()} cores: {bare:,.0f} frames/s")
    for name, value in speeds.items():
        print(f"Search at {name}: {value:,.0f} frames/s, {value / bare:.0%} of it")
    console, archive = SearchedMario("1-1").console(), Archive()
    for cell in range(MOST_CELLS):
        archive.put(ArchivedCell(cell, Trajectory(), console.save()), 0, 0)
    used = psutil.Process().memory_info().rss / 1e9
    print(f"Memory after those runs, with a full archive of {MOST_CELLS:,} cells: {used:.2f} GB")


def clears(options: argparse.Namespace, scratch: Path) -> None:
    """1-1 over several seeds."""
    for seed in range(options.seeds):
        found, seconds = _command(scratch / str(seed), "--seed", seed)
        print(
            f"Seed {seed}: cleared {found['cleared']} in {seconds:.1f} s and {found['frames']:,} "
            f"frames; plain replay clears: {clears_plainly('1-1', bytes(found['actions']))}",
            flush=True,
        )


def stages(options: argparse.Namespace, scratch: Path) -> None:
    """Every stage."""
    times = []
    for stage in options.stages:
        began = time.perf_counter()

        def progress(share: float, text: str, end: float = began + options.seconds) -> None:
            if time.perf_counter() > end:
                raise Cancelled

        with suppress(Cancelled):
            search_in(scratch, BlendSettings(stage=stage, seed=options.seed), all_cores(), progress)
        seconds = time.perf_counter() - began
        last = json.loads((scratch / METRICS).read_text().splitlines()[-1])
        found = load_found(scratch)
        replays = bool(found and last["cleared"] and clears_plainly(stage, found.buttons.tobytes()))
        times += [seconds] * replays
        print(
            f"{stage}: Rb {last['behaviour']:.2f} in {seconds:.1f} s and {last['frames']:,} "
            f"frames; plain replay clears: {replays}",
            flush=True,
        )
    print(f"{len(times)} of {len(options.stages)} cleared within {options.seconds:g} s each")
    if times:
        print(f"Median {statistics.median(times):.1f} s, longest {max(times):.1f} s")


def endless(options: argparse.Namespace, scratch: Path) -> None:
    """Endless with the paper's budget."""
    for preset in ("default", "paper", "random"):
        runs = [
            _command(scratch, "--game", "endless", "--preset", preset, "--seed", seed)
            for seed in range(options.seeds)
        ]
        scores = [found["behaviour"] for found, _ in runs]
        print(
            f"{preset}: Rb {statistics.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f}); "
            f"the slowest command took {max(seconds for _, seconds in runs):.1f} s",
            flush=True,
        )


def table(options: argparse.Namespace, scratch: Path) -> None:
    """The λ table."""
    study = shutil.copytree(options.study, scratch / "study")
    names = "stage", "iterations", "seeds", "signal", "reward"
    chosen = [f"--{name}={vars(options)[name]}" for name in names]
    subprocess.run([*_COMMAND, str(study), "--sweep", *options.weights, *chosen], check=True)


def simulated_player(seed: int, shared: float) -> HumanTrace:
    """One run of Endless. A `shared` part of the arousal's variance follows the obstacles in
    sight and the collisions, a second late and smoothed over two. The rest is slow noise."""
    game, state, player, rows = SearchedEndless(), Endless(), EndlessPlayer(seed), []
    while not state.over:
        state.step(player.play(ram := state.to_bytes()))
        if state.frame % game.action_frames == 0:
            rows.append(np.frombuffer(ram, np.uint8))
    features = np.array([moment.features for moment in game.watch(rows)])
    threat = (features[:, 1:7] == 2).sum(axis=1) + features[:, -1]
    random = np.random.default_rng(seed)
    answer = zscore(lfilter([0, 0, 0, 0, 1], [1, -7 / 8], threat - threat.mean()))
    noise = zscore(lfilter([1], [1, -0.95], random.normal(size=len(rows))))
    arousal = shared**0.5 * answer + (1 - shared) ** 0.5 * noise
    arousal = (arousal - arousal.min()) / np.ptp(arousal)
    return HumanTrace(np.arange(len(rows)), arousal, features, np.array([state.score / BEST_SCORE]))


def rewards(options: argparse.Namespace, scratch: Path) -> None:
    """The arousal rewards on simulated players."""
    for shared, reward in itertools.product((0.5, 0), ("ordinal", "level")):
        players = range(options.first, options.first + options.players)
        traces = {player: simulated_player(player, shared) for player in players}
        panel, rows = Panel(SearchedEndless(), reward == "ordinal", traces, players), []
        for preset, weight in (("default", 0), ("default", 1), ("random", 0)):
            settings = BlendSettings(
                game="endless", preset=preset, weight=weight, iterations=options.iterations
            )
            scores = []
            for seed in range(FOLDS):
                chosen = settings.model_copy(update={"seed": seed})
                scores += search_with(panel, scratch, chosen, 1, silent).held_out
            agent = "random" if preset == "random" else "search"
            rows.append(
                TableRow("", agent, settings, True, np.zeros((FOLDS, 5)), by_player(scores))
            )
        humans = by_player(panel.judge_humans())
        rows.append(TableRow("", "human", settings, True, np.zeros((len(traces), 5)), humans))
        margins = ", ".join(f"{row.judged.mean[OVER_CONSTANT]:+.3f}" for row in rows)
        print(f"{reward}, {shared:.0%} shared: {verdict(rows)}")
        print(f"  Over the constant at λ = 0 and 1, at random, and for the players: {margins}")


def main() -> None:
    """Run the benchmark that is named."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands, add = parser.add_subparsers(required=True), {}
    for part in (speed, clears, stages, endless, table, rewards):
        command = commands.add_parser(part.__name__, help=part.__doc__)
        command.set_defaults(run=part)
        add[part] = command.add_argument
    add[speed]("--seconds", type=float, default=20)
    add[speed]("--study", type=Path, help="one with human traces for 1-1")
    add[speed]("--affect-model", default="", help="one of that study's, or a file")
    add[stages]("--seconds", type=float, default=180)
    add[stages]("--stages", nargs="+", default=ALL_STAGES)
    add[stages]("--seed", type=int, default=0)
    add[table]("study", type=Path)
    add[table]("--stage", default="1-1")
    add[table]("--iterations", type=int, default=0)
    add[table]("--signal", default="amplitude")
    add[table]("--reward", default="auto")
    add[table]("--weights", nargs="+", default=[])
    add[rewards]("--players", type=int, default=10)
    add[rewards]("--first", type=int, default=100, help="the first player's seed")
    add[rewards]("--iterations", type=int, default=1000)
    for part in (clears, endless, table):
        add[part]("--seeds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.run(options, Path(scratch))


if __name__ == "__main__":
    main()
