"""The affect models on real play: their speed, their errors, and two checks of the evaluation.

`--study` names a study into which participants 0 and 4 of the Toadstool dataset have been imported.
Without it they are imported into a temporary one first, which takes minutes and is not timed. The
work is done on hard links or copies, so no cached frame is reused and the study is not changed.

context  The context model on heart rate, EDA and pulse amplitude. All three are in one study before
         any is printed, so each verdict is corrected for three targets.
known    Simulated physiology: a known response to the real deaths, in noise. It prints the cut
         beside the best possible, and how well the fitted curve follows the true one.
speed    `toadstool train affect --participant 0` in a child process, from nothing: wall time and
         peak memory. Then each CNN trains on that participant's frames for ten seconds, after a
         warm-up, through the production loop; validation and checkpoints are inside the time.
planted  Labels from the game's state: the sky is black; Mario is off the ground; an enemy is within
         three tiles of him. The last is also run pooled, where many test stages have been seen.
         The context model is given game frames for the first only.
shifted  The real labels, moved round by ten minutes, so that no play can explain them.
errors   The small CNN and the thesis CNN on the published labels, with the paper's folds and
         with the thesis's split, where the thesis CNN gets at most 25 epochs. Allow half an hour.

`--model default` gives `context`, `speed`, `planted` and `shifted` to the small CNN instead.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.storage.session import DERIVED
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Floats
from analysis.importing import import_source
from analysis.learning.affect import tables
from analysis.learning.affect.context.regression import LAGS
from analysis.learning.affect.dataset import Samples, sprite_places
from analysis.learning.affect.fitting import Fit
from analysis.learning.affect.models import load_model
from analysis.learning.affect.responses import run_responses
from analysis.learning.affect.selection import choose_sessions
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.splits import make_folds
from analysis.learning.affect.training import AFFECT, plan_run
from analysis.learning.affect.verdicts import results_of
from analysis.learning.run_files import Metrics
from analysis.learning.runs import RUNS, Run
from analysis.learning.sources import find_sessions
from analysis.learning.sweeps.running import train_plans
from analysis.measures.labels import Labels, labels_of
from analysis.session import Session
from analysis.signals.sampling import RATE
from benchmarks.calibration import wander
from benchmarks.usage import Usage
from protocol.progress import silent

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared/data/toadstool/participants"
NEAR = 48
"""Pixels."""
SHIFT = 10 * 60 * 60
"""Frames."""
FLOAT_STATE = 0x1D
"""A RAM address."""
DARK = {
    "1-2",
    "4-2",
    *(f"{w}-{s}" for w in range(1, 9) for s in range(1, 5) if s == 4 or w in (3, 6)),
}
TIMED_SECONDS = 10
TARGETS = "heart_rate", "eda", "amplitude"


def enemy_near(session: Session, target: str, recipe: str) -> Labels:
    """1 while an enemy is within `NEAR` of Mario, both across and up."""
    places = sprite_places(session)
    near = (abs(places[:, 1:] - places[:, :1]) <= NEAR).all(axis=2).any(axis=1)
    return Labels(near.astype(float), np.ones(len(near), bool))


def airborne(session: Session, target: str, recipe: str) -> Labels:
    """1 while Mario is off the ground."""
    state = np.concatenate([block[:, FLOAT_STATE].copy() for block in session.ram()])
    return Labels((state > 0).astype(float), np.ones(len(state), bool))


def dark_stage(session: Session, target: str, recipe: str) -> Labels:
    """1 on a stage with a black sky."""
    stages = session.timeline.stages
    value = np.concatenate([np.full(len(at.frames), float(at.stage in DARK)) for at in stages])
    return Labels(value, np.ones(len(value), bool))


def shifted(session: Session, target: str, recipe: str) -> Labels:
    """The real labels of ten minutes earlier."""
    labels = labels_of(session, target, recipe)
    return replace(labels, value=np.roll(labels.value, SHIFT), usable=np.roll(labels.usable, SHIFT))


def death_response(seconds: Floats) -> Floats:
    """It peaks at 0.1 after 4 s."""
    return 0.1 * (seconds / 4) ** 4 * np.exp(4 - seconds)


def known_parts(session: Session) -> tuple[Floats, Floats]:
    """For each frame: the response to the deaths before it, and noise that lasts a few seconds."""
    time = session.game_track.time
    deaths = [event.time for event in session.log if event.name == "life_lost"]
    grid = np.arange(time[0], time[-1], 1 / RATE)
    random = np.random.default_rng(len(time))
    noise = 0.05 * wander(random, len(grid), 2) + 0.02 * wander(random, len(grid), 60)
    response = sum(death_response((grid - death).clip(min=0)) for death in deaths)
    return np.interp(time, grid, response), np.interp(time, grid, noise)


def known(session: Session, target: str, recipe: str) -> Labels:
    """Their sum."""
    value = 0.5 + sum(known_parts(session))
    return Labels(value, np.ones(len(value), bool))


def trained(study: StudyFolder, labeller=labels_of, **chosen) -> Run:
    """One run, without weights unless they are asked for."""
    settings = AffectSettings(**{"evaluate_only": True} | chosen)
    return train_plans(AFFECT, study, plan_run(study, settings, silent, labeller))[0]


def show(title: str, run: Run) -> None:
    """Print a run's tables."""
    results = results_of(run, run.info())
    scores, controls = tables.score_rows(results), tables.control_rows(results)
    print(f"\n{title}")
    for row in (tables.SCORE_COLUMNS, *scores, tables.CONTROL_COLUMNS, *controls):
        print(" | ".join(row), flush=True)


def evaluate(study: StudyFolder, title: str, labeller=labels_of, **chosen) -> Run:
    """Print one evaluation."""
    show(title, run := trained(study, labeller, **chosen))
    return run


def recover(study: StudyFolder, people: list[str]) -> None:
    """Print what the context model finds of the known response."""
    run = evaluate(study, "A known response", known, participants=people, model="context")
    responses = run_responses(run, run.info())
    for session in find_sessions(study, run.info().sources):
        response, noise = known_parts(session)
        who = session.info.participant
        (death,) = (own for own in responses[who] if own.title == "Death")
        alike = np.corrcoef(death.folds.mean(axis=0), death_response(LAGS))[0, 1]
        print(
            f"{who}: at best {1 - noise.std() / (response + noise).std():.1%}; the curve peaks at "
            f"{death.peak[0]:.3f} after {death.peak[1]} s (true: 0.1 after 4 s), r = {alike:.2f}"
        )


def frames_a_second(study: StudyFolder, participant: str, name: str) -> float:
    """Training frames over wall time, in whole epochs."""
    settings = AffectSettings(participants=(participant,), model=name)
    (player,), _ = choose_sessions(study, settings, labels_of, silent)
    model = load_model(name)
    samples = Samples([player], model, "game", silent)
    fold = make_folds(np.zeros(len(player.time), int), player.time, "guarded", 30)[0][0]

    def epoch() -> float:
        with tempfile.TemporaryDirectory() as scratch:
            fit = Fit(replace(model, epochs=1), samples, fold, [0])
            started = time.perf_counter()
            fit.train(Path(scratch, "checkpoint"), Metrics(Path(scratch, "metrics")), {}, silent)
            return time.perf_counter() - started

    epoch()
    seconds = []
    while sum(seconds) < TIMED_SECONDS:
        seconds.append(epoch())
    return len(seconds) * fold.train.sum() * model.draws / sum(seconds)


def speed(study: StudyFolder, participant: str, model: str) -> None:
    """Print the speed figures."""
    command = ["train", "affect", str(study.path), "--participant", participant, "--model", model]
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, str(ROOT / "main.py"), *command])
    usage = Usage(process)
    if process.wait():
        raise SystemExit("Training failed.")
    seconds, peak = time.perf_counter() - started, usage.between()[:, 1].max()
    print(f"One participant: {seconds:.0f} s (target 300), peak {peak:.0f} MB (target 2,000)")
    ours, thesis = (frames_a_second(study, participant, name) for name in ("default", "thesis"))
    print(f"Training: {ours:,.0f} frames/s, the thesis CNN {thesis:,.0f}:", end=" ")
    print(f"{ours / thesis:.1f}× (target 10×)")


def scratch_study(source: Path | None, scratch: Path, participants: list[str]) -> StudyFolder:
    """A study without runs or caches."""
    if source:
        same_disk = source.stat().st_dev == scratch.stat().st_dev
        ignore = shutil.ignore_patterns(DERIVED, RUNS, ".*")
        copy = os.link if same_disk else shutil.copy2
        return StudyFolder(shutil.copytree(source, scratch / "study", False, ignore, copy))
    study = StudyFolder.open_or_create(scratch / "study")
    for participant in participants:
        import_source(DATA / f"participant_{participant}", study)
    return study


def main() -> None:
    parts = ("context", "known", "speed", "planted", "shifted", "errors")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=parts, help="default: speed")
    parser.add_argument("--study", type=Path)
    parser.add_argument("--participants", nargs="+", default=["0", "4"], metavar="ID")
    parser.add_argument("--model", default="context", choices=("context", "default"))
    options = parser.parse_args()
    wanted = options.parts or ["speed"]
    people = options.participants[:1] if {*wanted} <= {"speed"} else options.participants
    chosen = {"participants": people, "model": options.model}
    with tempfile.TemporaryDirectory() as scratch:
        study = scratch_study(options.study, Path(scratch), people)
        if "speed" in wanted:
            speed(study, people[0], options.model)
        if "context" in wanted:
            runs = {target: trained(study, target=target, **chosen) for target in TARGETS}
            for target, run in runs.items():
                show(f"{target} (target: a cut of 5% on one of the three, and a verdict)", run)
        if "known" in wanted:
            recover(study, people)
        if "planted" in wanted:
            planted = [(label, "each") for label in (dark_stage, airborne, enemy_near)]
            for label, pooling in planted + [(enemy_near, "all")] * (len(people) > 1):
                title = f"{label.__name__}, a model for {pooling} (target: a cut of 30%)"
                frames = label is dark_stage and options.model == "context"
                evaluate(study, title, label, pooling=pooling, game_frames=frames, **chosen)
        for recipe in ("default", "toadstool") if "shifted" in wanted else ():
            title = f"{recipe} labels, shifted (target: nothing learned)"
            evaluate(study, title, shifted, labels=recipe, **chosen)
        for split in ("paper", "thesis") if "errors" in wanted else ():
            for model in ("default", "thesis"):
                chosen = {
                    "labels": "toadstool",
                    "model": model,
                    "split": split,
                    "guard_seconds": 30,
                }
                chosen["epochs"] = 25 if model == split == "thesis" else 0
                evaluate(study, f"{model}, {split} split", participants=people, **chosen)


if __name__ == "__main__":
    main()
