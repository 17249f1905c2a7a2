"""How quickly each format is exported, against the plain way to write the same data.

The session has participant 0's real E4 recording and button presses, `--repeat` times in a row,
at even frame times. Nothing is replayed, as no format here reads the RAM or the game's pictures.

- Signals: `export_study` for each format, against pandas (`merge_asof` onto the game frames or the
  table's rows, then `to_csv`). The export also reads the session and writes its other files.
- Video: a second session with `--video-seconds` of a panning, noisy picture, against an OpenCV
  loop that reads `face.mkv` and writes XVID frame for frame, without regard to time.

Each figure is the best of three runs, so imports, checksums and the first deriving of the measures
are not in it. Speed is the baseline's time over the export's.
Quality is the PSNR of the AVI against `face.mkv`.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from acquisition.events import Event
from acquisition.readers.e4_export import read_e4_export
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    FACE_VIDEO,
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    VideoTrack,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.video import Encoder, write_video
from acquisition.streams import Floats
from analysis.export import export_study
from analysis.export.options import ExportOptions
from protocol.forms import Consent
from protocol.games.engine import RAM_BYTES
from protocol.stages import GameRules, Scorecard

REAL = Path(__file__).parents[2] / "shared/data/toadstool/participants/participant_0"


def new_session(path: Path) -> tuple[StudyFolder, Path, SessionData]:
    study = StudyFolder.open_or_create(path)
    (folder := study.new_session_path("0")).mkdir()
    consent = Consent(data=True, video=True)
    info = SessionInfo(participant="0", start_unix=1.6e9, outcome="imported", consent=consent)
    return study, folder, SessionData(info, study.definition(), study.text())


def signal_study(path: Path, repeat: int) -> tuple[StudyFolder, SessionData]:
    study, folder, session = new_session(path)
    e4 = read_e4_export(REAL / "participant_0_sensor_raw")
    for name, stream in e4.streams.items():
        rate = stream.spec.nominal_rate
        length = len(stream.time) / rate if rate else stream.time[-1]
        times = np.concatenate([stream.time + lap * length for lap in range(repeat)])
        values = np.concatenate([stream.values] * repeat)
        session.streams[name] = replace(stream, time=times, values=values)
    played = json.loads((REAL / "participant_0_session.json").read_bytes())
    actions = np.array(played["obs"] * repeat, np.uint8)
    start = played["start_time"] - e4.start_unix
    session.game = GameTrack(start + np.arange(len(actions)) / 60, actions)
    scorecard = Scorecard(frames=len(actions))
    session.info.blocks = [PlayBlock(phase="play", rules=GameRules(), scorecard=scorecard)]
    stop = start + len(actions) / 60
    session.events = [Event(start, "phase_start", "play"), Event(stop, "phase_end", "play")]
    blocks = np.array_split(actions, 100 * repeat)
    write_session(folder, session, (np.zeros((len(b), RAM_BYTES), np.uint8) for b in blocks))
    seal(folder)
    return study, session


def video_study(path: Path, seconds: int) -> tuple[StudyFolder, Path]:
    study, folder, session = new_session(path)
    times, random = np.arange(30 * seconds) / 30, np.random.default_rng(0)
    scene = cv2.resize(random.integers(20, 230, (30, 44, 3), np.uint8), (704, 480))
    noise = random.integers(0, 8, (7, 480, 640, 3), np.uint8)
    lefts = (32 + 32 * np.sin(times)).astype(int)
    pictures = (scene[:, left : left + 640] + noise[k % 7] for k, left in enumerate(lefts))
    packets = map(Encoder.for_face(640, 480, 30).encode, pictures)
    write_video(folder / FACE_VIDEO, zip(times, packets, strict=True))
    session.video = VideoTrack(times)
    write_session(folder, session)
    seal(folder)
    return study, folder / FACE_VIDEO


def with_pandas(session: SessionData, times: Floats, out: Path) -> None:
    table = pd.DataFrame({"time": times})
    for name, stream in session.streams.items():
        signal = pd.DataFrame(stream.values).add_prefix(name).assign(time=stream.time)
        table = pd.merge_asof(table, signal, on="time", direction="nearest")
    table.to_csv(out / "table.csv", index=False)


def with_opencv(face: Path, out: Path) -> None:
    source = cv2.VideoCapture(str(face))
    target = cv2.VideoWriter(str(out / "v.avi"), cv2.VideoWriter.fourcc(*"XVID"), 30, (640, 480))
    while (read := source.read())[0]:
        target.write(read[1])
    target.release()


def best(work: Callable[[Path], object], out: Path) -> tuple[float, float]:
    """The least wall-clock and CPU seconds of three runs. The last run's files stay in `out`."""
    runs = []
    for _ in range(3):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        wall, cpu = time.perf_counter(), time.process_time()
        work(out)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs)


def compare(name: str, ours: tuple[float, float], plain: tuple[float, float], out: Path) -> None:
    megabytes = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
    print(
        f"{name:16} {ours[0]:6.2f} s, {ours[1]:6.2f} s CPU, {megabytes:6.1f} MB; speed "
        f"{plain[0] / ours[0]:.2f}× the baseline's, {plain[1] / ours[1]:.2f}× in CPU time"
    )


def quality(face: Path, folder: Path) -> str:
    avi = next(folder.rglob("*.avi"))
    source, copy, ratios = cv2.VideoCapture(str(face)), cv2.VideoCapture(str(avi)), []
    while (read := source.read())[0]:
        ratios.append(cv2.PSNR(read[1], copy.read()[1]))
    return f"{np.mean(ratios):.1f} dB in {avi.stat().st_size / 1e6:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--video-seconds", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, plain_out = Path(scratch, "out"), Path(scratch, "plain")
        study, session = signal_study(Path(scratch, "signals"), arguments.repeat)
        per_frame = best(partial(with_pandas, session, session.game.time), plain_out)
        rows = np.arange(0, session.info.duration, 1 / ExportOptions().table_rate)
        per_row = best(partial(with_pandas, session, rows), plain_out)
        for name, options, plain in (
            ("toadstool", ExportOptions(), per_frame),
            ("bids", ExportOptions(format="bids"), per_frame),
            ("table, CSV", ExportOptions(format="table"), per_row),
            ("table, Parquet", ExportOptions(format="table", table_file="parquet"), per_row),
        ):
            compare(name, best(partial(export_study, study, options=options), out), plain, out)

        study, face = video_study(Path(scratch, "video"), arguments.video_seconds)
        ours = best(partial(export_study, study, options=ExportOptions()), out)
        compare("video", ours, best(partial(with_opencv, face), plain_out), out)
        print(f"Quality: {quality(face, out)}; the baseline {quality(face, plain_out)}")


if __name__ == "__main__":
    main()
