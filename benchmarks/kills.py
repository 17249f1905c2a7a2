"""Kill `toadstool record` at random moments, recover, and measure what was lost.

Each trial records three seconds of scripted play with simulated devices and sends SIGKILL to the
recorder, the game process or both. Half of the trials strike during play, a quarter before it and
a quarter while the session is being saved. The session is then recovered and verified by replay.

A stream's loss is the time from the first delivery that is missing (the last one stored plus the
stream's usual interval) to the kill.
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from acquisition.recording.recovery import find_interrupted, recover
from acquisition.storage.session import SessionData
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.verify import verify_session
from tests.running import COMMAND, interpreter, until

PLAY_SECONDS = 3
VICTIMS = ("recorder", "game", "both")
MOMENTS = ("play", "before play", "play", "saving")


@dataclass
class Trial:
    """What one kill did."""

    victim: str
    moment: str
    outcome: str = "nothing stored yet"
    problems: list[str] = field(default_factory=list)
    losses: dict[str, float] = field(default_factory=dict)


def trial(folder: Path, seed: int) -> Trial:
    """Run, kill, recover and check one session in a new study."""
    chance, study = random.Random(seed), StudyFolder.open_or_create(folder)
    result = Trial(VICTIMS[seed % 3], MOMENTS[seed % 4])
    options = f"--participant 1 --headless --simulate --play-seconds {PLAY_SECONDS}"
    process = subprocess.Popen(
        [*COMMAND, "record", folder, *options.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    if result.moment == "before play":
        until(lambda: list(folder.glob("participant-*")))
        time.sleep(chance.uniform(0, 3.5))
    else:
        assert process.stdout.readline() == "play started\n"
        if result.moment == "play":
            time.sleep(chance.uniform(0, PLAY_SECONDS))
        else:
            while process.poll() is None and not list(folder.glob("*/*game.mkv")):
                time.sleep(0.002)
            time.sleep(1.2 * chance.random() ** 3)  # most of the steps come early
    killed = _kill(process, result.victim)
    process.communicate(timeout=120)

    for interrupted in find_interrupted(study):
        recover(study, interrupted)
    if result.victim == "game" and process.returncode:
        result.problems.append("the recorder did not outlive the game")
    if leftovers := [*folder.rglob(".partial-*"), *folder.glob("*/unfinished.json")]:
        result.problems.append(f"left behind: {leftovers}")
    for listed in study.sessions():
        session = load_session(listed.folder)
        result.outcome = session.info.outcome
        result.problems += verify_session(listed.folder)
        if not study.consent_path(listed.info.participant, listed.info.session_id).exists():
            result.problems.append("the signed consent is missing")
        if result.outcome == "interrupted" and not session.info.notices:
            result.problems.append("the loss is not stated")
        result.losses = _losses(session, killed - session.info.start_unix, result.victim)
    if result.moment != "before play" and not study.sessions():
        result.problems.append("the session is gone")
    return result


def _kill(process: subprocess.Popen, victim: str) -> float:
    doomed = []
    with suppress(psutil.Error):
        recorder = interpreter(process)
        doomed += [recorder] * (victim != "game")
        if victim != "recorder":
            doomed += [each for each in recorder.children() if "spawn_main" in str(each.cmdline())]
    moment = time.time()
    for each in doomed:
        with suppress(psutil.Error):
            each.kill()
    return moment


def _losses(session: SessionData, killed: float, victim: str) -> dict[str, float]:
    deliveries = {}
    if victim != "game" and session.info.outcome == "interrupted":
        deliveries = {name: each.stamps.arrival for name, each in session.streams.items()}
    ends = [e.time for e in session.events if e.name == "phase_end" and e.detail == "play"]
    if not ends or killed < ends[-1]:
        deliveries |= {"game": session.game.time}
        deliveries |= {"face": session.video.arrival} if victim != "game" else {}
    losses = {}
    for name, times in deliveries.items():
        if len(before := np.unique(times[times <= killed])) > 2:
            losses[name] = max(0.0, killed - before[-1] - np.median(np.diff(before)))
    return losses


def _trial_apart(scratch: Path, seed: int) -> Trial:
    os.environ["TOADSTOOL_HOME"] = str(scratch / f"home-{seed}")  # as if on a computer of its own
    return trial(scratch / f"study-{seed}", seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=2, help="trials that run side by side")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.at_once) as pool:
        trials = list(pool.map(partial(_trial_apart, Path(scratch)), range(options.kills)))
    for key, count in sorted(Counter((t.moment, t.victim, t.outcome) for t in trials).items()):
        print(f"{count:4}  {', '.join(key)}")
    failed = [(seed, each) for seed, each in enumerate(trials) if each.problems]
    print(f"{len(trials)} kills, {len(failed)} sessions unreadable or unsound", *failed, sep="\n")
    for name in sorted({name for each in trials for name in each.losses}):
        losses = [each.losses[name] for each in trials if name in each.losses]
        print(f"{name}: median loss {np.median(losses):.3f} s, worst {max(losses):.3f} s")


if __name__ == "__main__":
    main()
