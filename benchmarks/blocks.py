"""What a change of block costs, and how soon play starts after its countdown.

`toadstool record` runs blocks of two conditions with simulated devices, in real time. Half of the
changes go straight from play to play, and the others through a form and a rest that advances by
itself. The wristband plays a made-up E4 export in which no two neighbouring samples are equal, so
any sample that is lost shows. A block's lateness is its first frame's time less the moment at
which its countdown ran out. Run it under `xvfb-run` with `--window` to include the drawing.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from tests.running import toadstool

COUNTDOWN = 2
RATES = {"BVP": 64, "EDA": 4, "TEMP": 4, "ACC": 32}
PLAY = f'kind = "play", title = "Play", minutes = 1, countdown_seconds = {COUNTDOWN}'


def study_text(rounds: int) -> str:
    """A study with four blocks a round."""
    steps = (PLAY, PLAY, 'kind = "questionnaire", title = "Form"')
    steps += ('kind = "rest", title = "Rest", minutes = 1, advance = "automatic"',)
    phases = (
        f'{{ name = "step{number}", {step}, per_condition = true }},'
        for number, step in enumerate(steps * rounds)
    )
    return f"""
    conditions = [{{ name = "easy" }}, {{ name = "hard", game = {{ stages = ["8-1"] }} }}]
    phases = [
        {{ name = "consent", kind = "consent", title = "Consent" }},
        {"".join(phases)}
        {{ name = "end", kind = "wrapup", title = "End" }},
    ]
    """


def write_ramps(folder: Path, seconds: float) -> None:
    """An E4 export whose samples count from 1 to 50, over and over."""
    folder.mkdir()
    for name, rate in RATES.items():
        rows = [time.time() // 1, rate, *(np.arange(int(seconds * rate)) % 50 + 1)]
        columns = np.column_stack([rows] * (3 if name == "ACC" else 1))
        np.savetxt(folder / f"{name}.csv", columns, "%.6f", ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="each has four blocks")
    parser.add_argument("--play-seconds", type=float, default=2)
    parser.add_argument("--window", action="store_true", help="open the game's window")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["TOADSTOOL_HOME"] = str(scratch / "home")
        study = StudyFolder.open_or_create(scratch / "study", study_text(options.rounds))
        write_ramps(scratch / "e4", 60 + options.rounds * 4 * (options.play_seconds + 20))
        how = ["--participant", 1, "--simulate", "--play-seconds", options.play_seconds]
        how += ["--e4", scratch / "e4", *["--headless"] * (not options.window)]
        run = toadstool("record", study.path, *how)
        assert run.returncode == 0, run.stderr
        folder = Path(run.stdout.splitlines()[-1])
        session, verified = load_session(folder), toadstool("verify", folder).returncode == 0

    blocks, events = session.info.blocks, session.events
    ends = np.array([event.time + COUNTDOWN for event in events if event.name == "countdown"])
    late = (session.game.time[[block.first_frame for block in blocks]] - ends) * 1000
    print(f"blocks: {len(blocks)}; verified: {'yes' if verified else 'NO'}")
    print(f"first frame after the countdown, ms: median {np.median(late):.2f}, ", end="")
    print(f"least {late.min():.2f}, most {late.max():.2f} (a frame is 16.67)")
    skipped = sum(int(event.detail) for event in events if event.name == "frames_skipped")
    due = len(blocks) * round(options.play_seconds * 60)
    print(f"game frames: {len(session.game.time)} stored and {skipped} skipped, of {due}")
    print(f"face frames dropped: {session.info.dropped_video_frames}")
    for name in map(str.lower, RATES):
        stream = session.streams[name]
        counts = stream.values.reshape(len(stream.time), -1)[:, 0]
        breaks = np.count_nonzero(np.diff(counts.round()) % 50 != 1)
        print(f"{name}: {len(counts)} samples, {breaks} breaks in them, {len(stream.gaps)} gaps")


if __name__ == "__main__":
    main()
