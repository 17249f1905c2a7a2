"""How quickly the Recordings tab lists sessions, opens one and seeks in it.

Everything goes through the real widgets at 1366×768, with clicks, and each time runs until the
result has been painted. The session is a simulated one of full size: 25 minutes of signals, then
35 of play with game video and a 640×480 face video with sensor noise. Ten seconds of each video
are encoded as the recorder does, then repeated. `--session` takes a real session instead.

Baselines, in the same run and with no window:
- list: opening each file with h5py and reading one attribute (the first list also reads checksums);
- open: reading the session and decoding the first frame of each video;
- seek: decoding the same frames of both videos, one after the other.

Files are in the system's cache. Qt draws off screen unless QT_QPA_PLATFORM is set.
"""

import argparse
import itertools
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from acquisition.events import Event
from acquisition.game.mario.engine import Mario
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    FACE_VIDEO,
    GAME_VIDEO,
    SESSION_FILE,
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    VideoTrack,
    new_id,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.video import Encoder, write_video
from acquisition.streams import Stream, StreamSpec
from analysis.session import Session
from analysis.video_reader import VideoReader
from app import theme
from app.recordings.review import ReviewView
from app.recordings.tab import RecordingsTab
from app.recordings.work import videos_of
from protocol.forms import Consent
from protocol.games.engine import RAM_BYTES
from protocol.stages import Scorecard, StageResult

PLAY_START = 25 * 60
LOOP_SECONDS = 10


def make_session(study: StudyFolder, minutes: float) -> Path:
    """A simulated session with this many minutes of play."""
    random, definition = np.random.default_rng(0), study.definition()
    folder = study.new_session_path("1")
    folder.mkdir()
    end = PLAY_START + minutes * 60
    game_time, face_time = np.arange(PLAY_START, end, 1 / 60), np.arange(PLAY_START, end, 1 / 30)

    game, encoder = Mario(definition.game), Encoder.for_game()
    presses = (130 + (frame % 40 < 25) for frame in range(60 * LOOP_SECONDS))
    loop = [encoder.encode(game.step(press).screen) for press in presses]
    write_video(folder / GAME_VIDEO, zip(game_time, itertools.cycle(loop)))
    encoder = Encoder.for_face(640, 480, 30)
    scene = random.integers(40, 200, (12, 16, 3), np.uint8).repeat(40, 0).repeat(40, 1)
    noise = (random.integers(0, 9, (480, 640, 1), np.uint8) for _ in range(30 * LOOP_SECONDS))
    loop = [encoder.encode(np.roll(scene, k, 1) + grain) for k, grain in enumerate(noise)]
    write_video(folder / FACE_VIDEO, zip(face_time, itertools.cycle(loop)))

    streams = {}
    signals = (("bvp", "a.u.", 64), ("eda", "µS", 4), ("acc", "1/64 g", 32), ("temp", "°C", 4))
    for name, unit, rate in signals:
        times = np.arange(0, end, 1 / rate)
        values = random.normal(size=(len(times), 3) if name == "acc" else len(times))
        spec = StreamSpec(name=name, unit=unit, nominal_rate=rate, source="simulated")
        streams[name] = Stream(spec, times, values)
    events = [Event(PLAY_START, "phase_start", "play"), Event(end, "phase_end", "play")]
    events += [Event(at, "life_lost") for at in game_time[::1200]]
    results = [StageResult(stage="1-1", end_frame=k, cleared=True, deaths=5) for k in range(20)]
    scorecard = Scorecard(frames=len(game_time), finished=results)
    info = SessionInfo(
        participant="1",
        start_unix=time.time(),
        simulated=True,
        outcome="completed",
        consent=Consent(data=True, video=True),
        blocks=[PlayBlock(phase="play", rules=definition.game, scorecard=scorecard)],
    )
    track = GameTrack(game_time, np.zeros(len(game_time), np.uint8))
    session = SessionData(
        info, definition, study.text(), streams, track, VideoTrack(face_time), events
    )
    blocks = np.array_split(game_time, 100)
    write_session(folder, session, (np.zeros((len(b), RAM_BYTES), np.uint8) for b in blocks))
    seal(folder)
    return folder


def timed(action: Callable[[], object], done: Callable[[], object] = lambda: True) -> float:
    """Seconds from starting `action` until `done`, and until what it changed is painted."""
    began = time.perf_counter()
    action()
    while not done():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()
    return time.perf_counter() - began


def report(name: str, seconds: float, baseline: float) -> None:
    print(
        f"{name:34}{seconds * 1000:7.0f} ms  {seconds / baseline:5.1f}× ({baseline * 1000:.0f} ms)"
    )


def measure_list(tab: RecordingsTab, folder: Path, study: StudyFolder, sessions: int) -> None:
    files = [study.path / f"copy-{number}" / SESSION_FILE for number in range(sessions)]
    for number, file in enumerate(files):
        file.parent.mkdir()
        shutil.copy(folder / SESSION_FILE, file)
        own = {"participant": str(number), "session_id": new_id(), "enrolment_id": new_id()}
        with h5py.File(file, "r+") as opened:
            opened.attrs["info"] = json.dumps(json.loads(opened.attrs["info"]) | own)
        seal(file.parent)
    with study.editing_registry():  # a real study has one, which saves reading every session twice
        pass

    def read_plainly() -> None:
        for file in files:
            with h5py.File(file) as opened:
                opened.attrs["info"]

    baseline = timed(read_plainly)
    for when in ("first", "again"):
        seconds = timed(lambda: tab.set_study(study, demo=False), lambda: not tab.browser.loading)
        assert len(tab.browser.table.listing.sessions) == sessions
        report(f"List {sessions} sessions, {when}", seconds, baseline)


def measure_review(tab: RecordingsTab, folder: Path, seeks: int) -> None:
    timed(
        lambda: tab.set_study(StudyFolder(folder.parent), demo=False),
        lambda: not tab.browser.loading,
    )
    tab.browser.table.select(folder)

    def settled() -> bool:
        return isinstance(tab.view, ReviewView) and all(pane.settled for pane in tab.view.panes)

    def decode(at: float) -> None:
        for reader, times in readers:
            reader.picture(max(int(times.searchsorted(at, "right")) - 1, 0))

    def read_plainly() -> None:
        session = Session.open(folder)
        session.streams.joined()
        for video in videos_of(session):
            reader = stack.enter_context(VideoReader(video.path, video.stamps))
            readers.append((reader, video.times))
        decode(0)

    with ExitStack() as stack:
        readers = []
        baseline = timed(read_plainly)
        review = tab.browser.details.review
        opening = timed(lambda: QTest.mouseClick(review, Qt.MouseButton.LeftButton), settled)
        report("Open", opening, baseline)
        view, frames = tab.view, readers[0][1]
        assert not view.panes[0].image.isNull()

        def click(at: float) -> None:
            place = QPoint(round(view.timeline.lane.x_of(at)), 100)
            QTest.mouseClick(view.timeline.glass, Qt.MouseButton.LeftButton, pos=place)

        random = np.random.default_rng(1)
        for name, seek in (("whole session", click), ("60 s in view", view.player.seek)):
            times = []
            for at in random.uniform(frames[0], frames[-1], seeks):
                ours = timed(lambda seek=seek, at=at: seek(at), settled)
                times.append((ours, timed(lambda: decode(view.player.position))))
            report(f"Seek, {name}, median", *np.median(times, axis=0))
            report(f"Seek, {name}, worst", *np.max(times, axis=0))
            view.timeline.show_span(frames[0], 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=35, help="minutes of play")
    parser.add_argument("--sessions", type=int, default=500, help="sessions to list")
    parser.add_argument("--seeks", type=int, default=100)
    parser.add_argument("--session", type=Path, help="a session with a game, in its study")
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = QApplication([])
    theme.apply(app)
    with tempfile.TemporaryDirectory() as temporary:
        one, many = (StudyFolder.open_or_create(Path(temporary, n)) for n in ("one", "many"))
        folder = (options.session or make_session(one, options.minutes)).resolve()
        tab = RecordingsTab()
        tab.resize(1366, 768)
        timed(tab.show)
        print(f"{'':34}   time     ratio (baseline)")
        measure_list(tab, folder, many, options.sessions)
        measure_review(tab, folder, options.seeks)
        tab.set_study(None, demo=False)


if __name__ == "__main__":
    main()
