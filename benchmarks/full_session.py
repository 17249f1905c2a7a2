"""Participant 0's real presses and real E4 export through `toadstool record`, in real time.

The session is compared with the dataset's expected replay and with the export that was played,
verified, exported as a Toadstool folder and read back. Memory and CPU are those of all processes.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from acquisition.readers.e4_export import read_e4_export
from acquisition.storage.session_reader import load_session, ram_blocks
from benchmarks.usage import Usage, as_ordinary_user
from tests.running import COMMAND, toadstool

DATA = Path(__file__).parents[2] / "shared" / "data"
PRESSES = DATA / "toadstool/participants/participant_0/participant_0_session.json"
E4 = DATA / "e4/toadstool-participant-0.zip"
SIGNALS = ("bvp", "eda", "acc", "temp")


def record(scratch: Path, frames: int | None) -> tuple[Path, dict[str, float]]:
    """Record the first `frames` presses, or all; return the session's folder and the figures."""
    presses = json.loads(PRESSES.read_text())
    presses["obs"] = presses["obs"][:frames]
    presses["obs_n"] = len(presses["obs"])
    (scratch / "presses.json").write_text(json.dumps(presses))
    command = [*COMMAND, "record", scratch / "study", "--participant", "0", "--headless"]
    command += ["--simulate", "--actions", scratch / "presses.json", "--e4", E4]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    usage = Usage(process)
    folder = Path(process.communicate()[0].splitlines()[-1])
    exited = time.time()
    assert process.returncode == 0

    session = load_session(folder)
    shown = session.info.start_unix + session.game.time
    play = usage.between(shown[0], shown[-1])
    ticks = np.round(np.diff(session.game.time) * 60) - 1  # frames lost after each one

    def lost_around(*names: str) -> float:
        frames = [event.frame for event in session.events if event.name in names]
        return max((ticks[max(k - 1, 0) : k + 1].sum() for k in frames), default=0)

    skipped = sum(int(e.detail) for e in session.events if e.name == "frames_skipped")
    return folder, {
        "frames": len(shown),
        "frames skipped, as logged": skipped,
        "frames that the time between first and last holds": (shown[-1] - shown[0]) * 60 + 1,
        "most frames lost at a stage change": lost_around("flag_reached", "stage_timed_out"),
        "most frames lost at a death": lost_around("life_lost"),
        "interval error p99, ms": np.percentile(abs(np.diff(shown) - 1 / 60), 99) * 1000,
        "face frames": len(session.video.time),
        "face frames dropped": session.info.dropped_video_frames,
        "MB after a tenth of play": play[len(play) // 10, 1],
        "MB half way": play[len(play) // 2, 1],
        "MB at the end of play": play[-1, 1],
        "MB at the peak, saving included": usage.between()[:, 1].max(),
        "cores used during play": (play[-1, 2] - play[0, 2]) / (play[-1, 0] - play[0, 0]),
        "seconds from the last frame to exit": exited - shown[-1],
    }


def compare(folder: Path, out: Path) -> dict[str, bool]:
    """Whether each thing that was stored, and then exported, equals what it should."""
    session, played = load_session(folder), read_e4_export(E4).streams
    expected = json.loads((DATA / "toadstool/expected.json").read_text())["participant_0"]
    frames, scorecard = len(session.game.time), session.info.blocks[0].scorecard
    checks = {
        "presses": session.game.action.tolist() == json.loads(PRESSES.read_text())["obs"][:frames],
        "RAM checksums": all(
            zlib.crc32(next(ram_blocks(folder, int(frame), int(frame) + 1)).tobytes()) == checksum
            for frame, checksum in expected["ram_crc32_after_frame"].items()
            if int(frame) < frames
        ),
        "stage results": [each.model_dump() for each in scorecard.finished]
        == [each for each in expected["finished_stages"] if each["end_frame"] < frames],
        "verify": toadstool("verify", folder).returncode == 0,
    }
    if frames == expected["frames"]:
        checks["score"] = session.info.score == expected["score_at_1000_per_clear"]
        checks["deaths"] = scorecard.deaths == expected["deaths"]

    toadstool("export", folder.parent, out, "--include-simulated").check_returncode()
    exported = out / "participants/participant_0/participant_0"
    written = json.loads(Path(f"{exported}_session.json").read_text())
    checks["exported presses and score"] = (written["obs"], written["score"]) == (
        session.game.action.tolist(),
        session.info.score,
    )
    raw = read_e4_export(Path(f"{exported}_sensor_raw")).streams
    for name in SIGNALS:
        stream = session.streams[name]
        whole = np.array_equal(stream.values, played[name].values[: len(stream.values)])
        checks[f"{name}: every sample from the export's first"] = whole
        checks[f"{name}: up to the last frame"] = stream.time[-1] > session.game.time[-1] - 0.5
        checks[f"{name}: no gap listed"] = not len(stream.gaps)
        checks[f"{name}: export equal"] = np.array_equal(raw[name].values, stream.values)
        per_frame = np.loadtxt(f"{exported}_sensor/{name.upper()}.csv")
        after = np.searchsorted(stream.time, session.game.time).clip(1, len(stream.time) - 1)
        near = [
            (per_frame == stream.values[k]).reshape(frames, -1).all(1) for k in (after - 1, after)
        ]
        checks[f"{name}: each frame has a neighbouring sample"] = bool((near[0] | near[1]).all())
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, help="stop early; all take 35 minutes")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the results")
    options = parser.parse_args()
    as_ordinary_user()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = options.keep or Path(temporary)
        os.environ["TOADSTOOL_HOME"] = str(scratch / "home")
        folder, figures = record(scratch, options.frames)
        print(*(f"{name}: {value:.6g}" for name, value in figures.items()), sep="\n", flush=True)
        for name, equal in compare(folder, scratch / "export").items():
            print(f"{name}: {'yes' if equal else 'NO'}")


if __name__ == "__main__":
    main()
