"""The frames export against replaying to PNG, and how quickly a game video opens and seeks.

A real Toadstool session, cut to its first `--frames` presses, is imported into a temporary study;
that is not timed. The baseline does what the dataset's script does: on one core, step the emulator
and give each full frame to `cv2.imwrite`. It runs over the first `--baseline-frames` presses.

Each export then writes every game frame, with its labels, through `export_study` on all cores.
Times are wall-clock and include the check for room, but not loading Python's libraries. Neither
side waits for the disk's cache to drain. Full-size arrays take 184 kB a frame: 23 GB for a whole
session (`--frames 0`).
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from acquisition.game.console import make_stage
from acquisition.storage.session import GAME_VIDEO
from acquisition.storage.study_folder import StudyFolder
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.session import Session
from analysis.video_reader import VideoReader

PARTICIPANT = Path(__file__).parents[2] / "shared/data/toadstool/participants/participant_0"
SIZES = {"84×84 grey": (84, False), "224×224 grey": (224, False), "256×240 RGB": (0, True)}
TARGETS = {"arrays": 8, "png": 3}


def import_start(source: Path, frames: int, scratch: Path) -> StudyFolder:
    """A study that holds the first `frames` frames of a participant, or all of them for 0."""
    copy = shutil.copytree(source, scratch / source.name, copy_function=shutil.copyfile)
    copy.chmod(0o700)
    if frames:
        path = copy / f"{source.name}_session.json"
        played = json.loads(path.read_text())
        start = {"obs": played["obs"][:frames], "start_time": played["start_time"]}
        path.write_text(json.dumps(start))
        (copy / f"{source.name}_gap_info.json").unlink(missing_ok=True)
    study = StudyFolder.open_or_create(scratch / "study")
    import_source(copy, study)
    return study


def replay_to_png(session: Session, frames: int, out: Path) -> float:
    """The baseline's frames a second."""
    out.mkdir()
    rules, actions = session.info.rules, session.game_track.action[:frames].tolist()
    stage_ends = [result.end_frame for result in session.info.blocks[0].scorecard.finished]
    environment = make_stage(rules.stage_at(0))
    started = time.perf_counter()
    for frame, action in enumerate(actions):
        screen, _, over, _, _ = environment.step(action)
        cv2.imwrite(out / f"{frame}.png", cv2.cvtColor(screen, cv2.COLOR_RGB2BGR))
        if frame in stage_ends:
            environment.close()
            environment = make_stage(rules.stage_at(stage_ends.index(frame) + 1))
        elif over:
            environment.reset()
    seconds = time.perf_counter() - started
    environment.close()
    shutil.rmtree(out)
    return len(actions) / seconds


def export_seconds(study: StudyFolder, out: Path, **chosen: object) -> float:
    """How long one export of game frames takes."""
    options = {f"frames_{name}": value for name, value in chosen.items()}
    started = time.perf_counter()
    export_study(study, out, ExportOptions(format="frames", frames_of="game", **options))
    seconds = time.perf_counter() - started
    shutil.rmtree(out)
    return seconds


def time_seeks(session: Session) -> None:
    """Print the time to the first picture, and that of 300 random seeks."""
    started = time.perf_counter()
    with VideoReader(session.folder / GAME_VIDEO, session.game_track.time) as reader:
        reader.picture(0)
        moments = [time.perf_counter()]
        for frame in np.random.default_rng(0).integers(len(reader), size=300).tolist():
            reader.picture(frame)
            moments.append(time.perf_counter())
    median, worst = 1000 * np.percentile(np.diff(moments), [50, 100])
    opening = 1000 * (moments[0] - started)
    print(f"Game video: opens in {opening:.0f} ms; seeks in {median:.0f} ms, {worst:.0f} at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=PARTICIPANT, help="a participant's folder")
    parser.add_argument("--frames", type=int, default=36_000, help="0 for the whole session")
    parser.add_argument("--baseline-frames", type=int, default=12_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        study, out = import_start(arguments.source, arguments.frames, scratch), scratch / "out"
        (listed,) = study.sessions()
        session = Session(listed)
        frames = len(session.game_track.time)
        time_seeks(session)
        baseline = replay_to_png(session, arguments.baseline_frames, out)
        print(f"Replaying to PNG: {baseline:,.0f} frames/s. Exporting {frames:,} frames:")
        export_seconds(study, out, rate=0.01)  # loads the libraries and derives the measures
        for file, target in TARGETS.items():
            for title, (side, colour) in SIZES.items():
                look = {"width": side, "height": side, "colour": colour}
                rate = frames / export_seconds(study, out, file=file, rate=60, **look)
                print(
                    f"  {file:6} {title:12} {rate:7,.0f} frames/s "
                    f"{rate / baseline:5.1f}× (target {target}×)"
                )


if __name__ == "__main__":
    main()
