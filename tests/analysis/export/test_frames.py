import csv
import json
import shutil
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.game.mario.engine import Mario
from acquisition.storage.checksums import seal
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.video import Encoder, write_video
from analysis.annotations import Mark, Trace, save_marks, save_trace
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.frame_rows import choose_rows
from analysis.session import Session
from analysis.video_reader import VideoReader
from protocol.errors import LabError
from protocol.forms import Consent
from protocol.progress import Cancelled
from protocol.stages import GameRules
from tests.synthetic import PLAY_START, make_session

FULL = {"width": 0, "height": 0, "colour": True, "rate": 60}


@pytest.fixture(scope="module")
def screens():
    game = Mario(GameRules())
    return np.array([game.step(130).screen.copy() for _ in range(240)])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study = StudyFolder.open_or_create(tmp_path_factory.mktemp("recorded") / "study")
    return study, make_session(study)


def export(study, tmp_path, progress=lambda share, text: None, **chosen):
    chosen = {f"frames_{key}": value for key, value in chosen.items()}
    options = ExportOptions(format="frames", include_simulated=True, **chosen)
    return export_study(study, tmp_path / "out", options, progress).path / "participant_1"


def labels(folder):
    with (folder / "labels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] for row in rows] for name in rows[0]}


def numbers(cells):
    return np.array([cell or "nan" for cell in cells], float)


def test_full_size_arrays_are_the_emulators_own_screens(recorded, screens, tmp_path):
    folder = export(recorded[0], tmp_path, of="game", **FULL)
    assert np.array_equal(np.load(folder / "game.npy", mmap_mode="r"), screens)
    assert not (folder / "face.npy").exists()


def test_images_are_the_emulators_own_screens(recorded, screens, tmp_path):
    folder = export(recorded[0], tmp_path, file="png", **FULL | {"rate": 6})
    images = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in sorted(folder.glob("game/*"))]
    assert np.array_equal(images, screens[::10])
    assert cv2.imread(folder / "face" / "0000023.png").shape == (480, 640, 3)


def test_the_default_is_every_second_frame_small_and_grey_with_its_face(
    recorded, screens, tmp_path
):
    folder = export(recorded[0], tmp_path)
    grey = cv2.cvtColor(screens[200], cv2.COLOR_RGB2GRAY)
    game, face = np.load(folder / "game.npy"), np.load(folder / "face.npy")
    assert game.shape == face.shape == (120, 84, 84)
    assert np.array_equal(game[100], cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA))
    assert np.array_equal(numbers(labels(folder)["face_frame"]), np.arange(120))
    with VideoReader(recorded[1] / "face.mkv", Session.open(recorded[1]).face_track.time) as reader:
        greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[0, 0] for picture in reader]
    assert face[:, 0, 0].tolist() == greys[:120]


def test_labels_describe_each_row_and_lose_no_event_at_a_low_rate(recorded, tmp_path):
    table = labels(export(recorded[0], tmp_path, rate=1))
    assert table["frame"] == ["0", "60", "120", "180"]
    assert numbers(table["time"]) == pytest.approx([12, 13, 14, 15])
    assert (table["stage"][0], table["action"][0]) == ("1-1", "130")
    assert [table[f"button_{name}"][0] for name in ("a", "b", "right")] == ["0", "1", "1"]
    deaths = [e.frame // 60 for e in Session.open(recorded[1]).log if e.name == "life_lost"]
    assert [row for row, cell in enumerate(table["events"]) if cell == "life_lost"] == deaths != []
    assert numbers(table["eda"]) == pytest.approx([2.12, 2.13, 2.14, 2.15])
    assert numbers(table["heart_rate"]) == pytest.approx([72] * 4, abs=1)
    assert numbers(table["amplitude"]) == pytest.approx([0.5] * 4, abs=0.02)
    assert table["gap"] == table["marked"] == table["simulated"] == ["0"] * 4


def test_gaps_marks_traces_and_doubts_reach_the_labels(study, tmp_path):
    def edit(session):
        eda, bvp = session.streams["eda"], session.streams["bvp"]
        eda.spec = eda.spec.model_copy(update={"calibrated": False, "unit": "uncalibrated"})
        eda.gaps = bvp.gaps = np.array([[12.5, 13.5]])
        session.game.estimated = True

    session = make_session(study, video=False, edit=edit, simulated=True)
    save_marks(session, [Mark(13.9, 14.1, "sneeze")])
    save_trace(session, Trace("Ada Lovelace", np.array([12, 12.9, 14.2]), np.array([0, -2.5, 1])))
    folder = export(study, tmp_path, rate=1)
    table = labels(folder)
    assert "eda" not in table
    assert table["eda_uncalibrated"][1] == table["amplitude"][1] == ""
    assert (table["gap"], table["marked"]) == (list("0100"), list("0010"))
    assert table["arousal_1"] == ["0", "-2.5", "-2.5", ""]
    about = (folder / "about.json").read_text()
    assert json.loads(about)["simulated"]
    assert json.loads(about)["frame_times_estimated"]
    assert "Ada" not in about


def test_padding_fills_a_pause_with_black_and_keeps_every_frame(study, screens, tmp_path):
    times = PLAY_START + (np.arange(240) + 30 * (np.arange(240) >= 100)) / 60

    def pause(session):
        session.game = replace(session.game, time=times)
        session.streams = {}

    session = make_session(study, edit=pause)
    packets = map(Encoder.for_game().encode, screens)
    write_video(session / "game.mkv", zip(times, packets, strict=True))
    seal(session)
    folder = export(study, tmp_path, pad_black=True, **FULL | {"of": "game"})
    game, table = np.load(folder / "game.npy"), labels(folder)
    assert np.array_equal(np.delete(game, np.s_[100:130], axis=0), screens)
    assert not game[100:130].any()
    assert numbers(table["time"]) == pytest.approx(PLAY_START + np.arange(270) / 60)
    assert [table[name][110] for name in ("frame", "stage", "action")] == ["-1", "", ""]
    assert (table["phase"][99], table["phase"][110]) == ("play", "frozen")
    assert (table["face_frame"][-1], table["face_time"][-1]) == ("-1", "")
    assert set(table["gap"]) == {"1"}


@given(st.integers(0, 10_000), st.floats(0.01, 60))
def test_padded_rows_stay_on_the_grid_despite_jitter_and_pauses(seed, rate):
    random = np.random.default_rng(seed)
    pauses = (random.random(900) < 0.005) * random.uniform(0, 3, 900)
    time = 50 + np.arange(900) / 60 + pauses.cumsum() + random.uniform(0, 0.002, 900)
    every = choose_rows(time, np.empty(0), 60, pad=True)
    assert np.array_equal(every.game[every.game >= 0], np.arange(900))
    rows = choose_rows(time, np.empty(0), rate, pad=True)
    assert np.abs(rows.time - time[0] - np.arange(len(rows.time)) / rate).max() < 1.25 / 60


@pytest.mark.parametrize(
    "consent",
    [Consent(data=True, video=False), Consent(data=True, video=True, obtained="elsewhere")],
)
def test_a_face_that_may_not_leave_leaves_no_trace(study, tmp_path, consent):
    make_session(study, frames=30, consent=consent)
    with pytest.raises(LabError, match="No session has a face video"):
        export(study, tmp_path, of="face")
    folder = export(study, tmp_path)
    assert {path.name for path in folder.iterdir()} == {"about.json", "game.npy", "labels.csv"}
    assert set(labels(folder)["face_frame"]) == {"-1"}


def test_a_session_without_play_is_left_out_with_a_notice(study, tmp_path):
    make_session(study, "2", frames=0, video=False)
    with pytest.raises(LabError, match="No session has game frames"):
        export(study, tmp_path)
    make_session(study, frames=1, video=False)
    exported = export_study(study, tmp_path / "out", ExportOptions(format="frames"))
    assert exported.notices == ["Participant 2 has no game frames, and is left out."]


@pytest.mark.parametrize("file", ["arrays", "png"])
def test_a_disk_without_room_is_refused_before_writing(recorded, tmp_path, monkeypatch, file):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=501_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: nearly_full)
    with pytest.raises(LabError, match="GB free"):
        export(recorded[0], tmp_path, file=file, **FULL)
    assert not list(tmp_path.iterdir())


def test_cancelling_leaves_no_file_and_no_thread(recorded, tmp_path):
    def cancel(share, text):
        if "pictures" in text:
            raise Cancelled

    with pytest.raises(Cancelled):
        export(recorded[0], tmp_path, cancel, file="png")
    assert not list(tmp_path.iterdir())
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("frames")]


def test_a_damaged_video_is_named_and_nothing_is_left(study, tmp_path):
    video = make_session(study, video=False) / "game.mkv"
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    seal(video.parent)
    with pytest.raises(LabError, match=r"game\.mkv"):
        export(study, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
