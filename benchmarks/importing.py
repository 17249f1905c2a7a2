"""Import of the real Toadstool sessions: is it right, and how quick is it?

Accuracy: stage results, deaths and RAM checksums against `expected.json`, and the F1 of the game
events against the MediaEval lists, where an event counts only on its exact frame.

Speed: the wall time of a whole import (reading, replay, video, session file, checksums) held to
one core and to two, against a bare replay on one core, which only steps and resets the emulator.
Modules are loaded before any clock starts. Holding a process to a core needs Linux.

With --study, only the accuracy of sessions that were already imported there is checked.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from acquisition.events import MEDIAEVAL_EVENTS
from acquisition.game.console import make_stage
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.study_folder import StudyFolder
from analysis.importing import import_source
from protocol.stages import FRAME_RATE, GameRules, Scorecard

DATA = Path(__file__).parents[2] / "shared" / "data" / "toadstool"


def copy_shortened(participant: str, frames: int, dataset: Path) -> list[int]:
    """Copy a participant's folder with the game cut after `frames`; return those presses."""
    name = f"participant_{participant}"
    folder = dataset / name
    shutil.copytree(DATA / "participants" / name, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    session_file, gap_file = folder / f"{name}_session.json", folder / f"{name}_gap_info.json"
    session = json.loads(session_file.read_bytes())
    if frames < session["obs_n"]:
        missing = 0
        if gap_file.exists():
            indices = [i for i in json.loads(gap_file.read_bytes())["indices"] if i < frames]
            missing = 57 * len(indices)
            gap_file.write_text(json.dumps({"indices": indices, "missing": missing}))
        stop = session["start_time"] + (frames + missing) / FRAME_RATE
        session |= {"obs": session["obs"][:frames], "obs_n": frames, "stop_time": stop}
        del session["score"]
        session_file.write_text(json.dumps(session))
    return list(session["obs"])


def bare_replay(games: list[list[int]]) -> None:
    """Step through the presses and keep nothing."""
    rules = GameRules()
    for actions in games:
        scorecard, environment = Scorecard(), make_stage(rules.stage_at(0))
        for frames, action in enumerate(actions, 1):
            _, _, over, _, info = environment.step(action)
            if over:
                scorecard.frames = frames
                if scorecard.end_attempt(rules, cleared=info["flag_get"]):
                    environment.close()
                    environment = make_stage(scorecard.stage(rules))
                else:
                    environment.reset()
        environment.close()


def timed(work: Callable[[], object], cores: list[int]) -> tuple[float, float]:
    """Wall and CPU seconds of `work` on these cores."""
    os.sched_setaffinity(0, cores)
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def accuracy(folder: Path, expected: dict[str, Any]) -> tuple[bool, str]:
    """Whether a session meets the targets as far as it goes, and its figures."""
    session = load_session(folder)
    scorecard, frames = session.info.blocks[0].scorecard, len(session.game.time)
    stages = [each for each in expected["finished_stages"] if each["end_frame"] < frames]
    checks = {"stage results": [each.model_dump() for each in scorecard.finished] == stages}
    if frames == expected["frames"]:
        checks["deaths"] = scorecard.deaths == expected["deaths"]
        checks["recorded score"] = session.info.recorded_score == expected["recorded_score"]
        points = GameRules().score(scorecard.finished)
        checks["points"] = points == expected["score_at_1000_per_clear"]
    sums = {int(k): crc for k, crc in expected["ram_crc32_after_frame"].items() if int(k) < frames}
    checks[f"RAM at {len(sums)} frames"] = all(
        [zlib.crc32(block.tobytes()) for block in ram_blocks(folder, k, k + 1)] == [crc]
        for k, crc in sums.items()
    )
    listing = DATA / "events" / f"participant_{session.info.participant}_events.json"
    if listing.exists() and frames == expected["frames"]:  # the lists' own errors come in clusters
        listed = {(e["event"], e["frame_number"] - 1) for e in json.loads(listing.read_bytes())}
        listed = {(name, frame) for name, frame in listed if frame < frames}
        found = {(e.name, e.frame) for e in session.events if e.name in MEDIAEVAL_EVENTS}
        f1 = 2 * len(found & listed) / max(1, len(found) + len(listed))
        checks[f"event F1 {f1:.3f}"] = f1 >= 0.93
    figures = ", ".join(f"{name} {'ok' if ok else 'WRONG'}" for name, ok in checks.items())
    return all(checks.values()), f"{frames:,} frames: {figures}"


def report_accuracy(study: StudyFolder) -> bool:
    """Print the accuracy of each real session in the study."""
    expected = json.loads((DATA / "expected.json").read_bytes())
    passed = []
    for listed in study.sessions():
        name = f"participant_{listed.info.participant}"
        if name in expected and listed.info.frames:
            ok, figures = accuracy(listed.folder, expected[name])
            passed.append(ok)
            print(f"{name}, {figures}")
    return bool(passed) and all(passed)


def report_speed(participants: list[str], frames: int, scratch: Path) -> StudyFolder:
    """Print the speed ratios, and return the study of the last import."""
    dataset, cores = scratch / "dataset", sorted(os.sched_getaffinity(0))
    games = [copy_shortened(each, frames, dataset) for each in participants]
    bare, bare_cpu = timed(partial(bare_replay, games), cores[:1])
    print(f"bare replay of {sum(map(len, games)):,} frames: {bare:.1f} s")
    study = StudyFolder.open_or_create(scratch / "one")
    one, one_cpu = timed(partial(import_source, dataset, study), cores[:1])
    print(
        f"import on one core: {one:.1f} s, {one / bare:.2f}× the bare replay "
        f"({one_cpu / bare_cpu:.2f}× its CPU time; target at most 1.3×)"
    )
    if len(cores) > 1:
        study = StudyFolder.open_or_create(scratch / "two")
        two, two_cpu = timed(partial(import_source, dataset, study), cores[:2])
        print(
            f"import on two cores: {two:.1f} s, {one / two:.2f}× as fast as on one "
            f"({two_cpu / one_cpu:.2f}× its CPU time; target at least 1.7×)"
        )
    return study


def main() -> int:
    """Run the benchmark; fail if a session is wrong."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", nargs="+", default=["0"], choices=["0", "4", "5", "8"])
    parser.add_argument("--frames", type=int, default=50_000, help="126000 for whole sessions")
    parser.add_argument("--study", type=Path)
    options = parser.parse_args()
    if options.study:
        return not report_accuracy(StudyFolder(options.study))
    with tempfile.TemporaryDirectory() as scratch:
        study = report_speed(options.participants, options.frames, Path(scratch))
        return not report_accuracy(study)


if __name__ == "__main__":
    raise SystemExit(main())
