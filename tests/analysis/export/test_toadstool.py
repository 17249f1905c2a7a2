import csv
import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from acquisition.events import Event
from acquisition.readers.e4_export import read_e4_export
from acquisition.storage.checksums import seal
from acquisition.storage.session import FACE_VIDEO, VideoTrack
from acquisition.storage.video import Encoder, write_video
from protocol.stages import GameRules, StageResult
from tests.awkward import cut, oddities
from tests.synthetic import PLAY_START, make_session

ZERO = 1_700_000_000.25


def part(exported, name):
    return exported.path / "participants" / "participant_1" / f"participant_1_{name}"


def content(exported, name):
    return json.loads(part(exported, name).read_text(encoding="utf-8"))


def readme(exported):
    return " ".join((exported.path / "README.txt").read_text(encoding="utf-8").split())


def pictures(exported):
    """As the dataset's own scripts read them."""
    video = cv2.VideoCapture(str(part(exported, "video.avi")))
    while (read := video.read())[0]:
        yield read[1]
    video.release()


def test_the_folder_is_complete(study, export):
    def clear_a_stage(session):
        cleared = StageResult(stage="1-1", end_frame=99, cleared=True, deaths=1)
        session.info.blocks[0].scorecard.finished.append(cleared)
        session.game.time[100:] += 0.5

    make_session(study, edit=clear_a_stage)
    (study.path / "study.toml").write_text('[study]\nlicense = "Chosen later"')
    exported = export()

    assert exported.notices[1:] == ["Participant 1: Gaps, listed in gaps.json: 1 in video.avi."]
    assert (exported.path / "LICENSE").read_text() == "Chosen later\n"
    for form in ("protocol", "questionnaire", "consent"):
        assert (exported.path / f"{form}.pdf").read_bytes().startswith(b"%PDF")
    assert (exported.path / "questionnaire_answers.csv").read_text().splitlines() == [
        "ID,Age,Sex,Dominant hand,Hours per week,Years active,Prior experience,Game score,"
        "Excitability",
        "1,30,Undisclosed,,,,,900,",
    ]
    assert content(exported, "session.json") == {
        "obs": [130] * 240,
        "obs_n": 240,
        "start_time": ZERO + PLAY_START,
        "stop_time": ZERO + PLAY_START + 4.5,
        "score": 900,
    }
    assert content(exported, "gap_info.json") == {"indices": [100], "missing": 30}
    assert content(exported, "events.json")[0]["event"] == "life_lost"
    signals = {f"{name}.csv" for name in ("ACC", "BVP", "EDA", "HR", "IBI", "TEMP")} | {"info.txt"}
    assert {path.name for path in part(exported, "sensor").iterdir()} == signals
    assert {path.name for path in part(exported, "sensor_raw").iterdir()} == signals | {"tags.csv"}
    assert np.loadtxt(part(exported, "sensor/ACC.csv"), delimiter=" ")[-1].tolist() == [16, 0, 64]

    assert "Computed from BVP with NeuroKit2" in part(exported, "sensor_raw/info.txt").read_text(
        "utf-8"
    )
    assert np.loadtxt(part(exported, "sensor/HR.csv")) == pytest.approx([72] * 240, abs=0.5)
    header, *beats = csv.reader(part(exported, "sensor/IBI.csv").read_text().splitlines())
    assert (float(header[0]), header[1]) == (ZERO + PLAY_START, "IBI")
    crests = np.arange(15.25, 20) / 1.2 - PLAY_START
    assert np.array(beats, float) == pytest.approx(np.c_[crests, [1 / 1.2] * 5], abs=0.02)


def test_a_drifting_wristband_is_right_to_the_last_frame(study, export):
    def drift(session):
        time = np.arange(64 * 2200) / 64.05
        session.streams["bvp"] = replace(session.streams["bvp"], time=time, values=time.copy())
        session.game.time[-30:] += 2100

    make_session(study, frames=60, video=False, edit=drift)
    exported = export()

    frames = np.loadtxt(part(exported, "frame_times.csv")) - ZERO
    assert frames[-1] == pytest.approx(PLAY_START + 2100 + 59 / 60)
    assert np.loadtxt(part(exported, "sensor/BVP.csv")) == pytest.approx(frames, abs=0.5 / 64)
    raw = read_e4_export(part(exported, "sensor_raw")).streams["bvp"]
    assert np.abs(raw.values - raw.time).max() <= 0.5 / 64


def test_a_gap_holds_the_last_value_and_is_listed(study, export):
    def lose(session):
        session.streams["eda"] = cut(session.streams["eda"], 12.5, 13.5)
        temp = session.streams["temp"]
        session.streams["temp"] = replace(temp, time=temp.time[:52], values=temp.values[:52])

    make_session(study, frames=120, video=False, edit=lose)
    exported = export()

    raw = np.loadtxt(part(exported, "sensor_raw/EDA.csv"), skiprows=2)
    assert raw[48:55].tolist() == [2.12, *[2.1225] * 5, 2.135]
    gaps = content(exported, "gaps.json")
    assert gaps["EDA.csv"] == [{"start": ZERO + 12.25, "stop": ZERO + 13.5, "frames": [23, 60]}]
    assert set(np.loadtxt(part(exported, "sensor/EDA.csv"))[23:83]) == {2.1225}
    assert [sum(gap["frames"]) for gap in gaps["TEMP.csv"]] == [120]
    assert gaps["BVP.csv"] == []
    assert "1 in EDA.csv" in readme(exported)


def test_a_real_recording_goes_out_byte_for_byte(study, export, data):
    source = data / "toadstool/participants/participant_0/participant_0_sensor_raw"
    real = read_e4_export(source)

    def attach(session):
        session.streams, session.info.start_unix = real.streams, real.start_unix

    make_session(study, frames=0, video=False, edit=attach)
    exported = export()
    for file in source.glob("*.csv"):
        assert part(exported, f"sensor_raw/{file.name}").read_bytes() == file.read_bytes()


def test_other_signals_are_named_and_keep_out_of_empaticas_files(study, export):
    make_session(study, frames=6, video=False, edit=oddities)
    exported = export()

    for folder in ("sensor", "sensor_raw"):
        assert part(exported, f"{folder}/EDA_uncalibrated.csv").exists()
        assert not part(exported, f"{folder}/EDA.csv").exists()
        assert "Other band. Not Empatica’s" in part(exported, f"{folder}/info.txt").read_text(
            "utf-8"
        )
    assert "TEMP.csv: Other band. Not Empatica’s" in readme(exported)
    raw = read_e4_export(part(exported, "sensor_raw"))
    assert raw.tags.tolist() == [3]
    assert raw.streams["temp"].values.tolist() == [31.5]
    assert raw.streams["hr"].values.tolist() == [70, 71, *[72] * 7, 80, 81]
    assert np.isfinite(raw.streams["bvp"].values).all()
    assert len(content(exported, "gaps.json")["BVP.csv"]) == 2
    assert "0.900000" in part(exported, "other/stream.battery.csv").read_text()


@pytest.mark.parametrize("size", [(640, 480), (320, 180)])
def test_the_video_has_a_constant_rate_by_true_times(study, export, size):
    """The camera starts late, slows to 10 frames a second, and stalls for half a second."""
    times = PLAY_START + np.r_[0.2 + np.arange(12) / 30, 0.61 + np.arange(4) / 10, 1.5, 1.95]

    def use_camera(session):
        session.video = VideoTrack(times, times)

    folder = make_session(study, frames=120, edit=use_camera)
    encoder = Encoder.for_face(*size, 30)
    greys = (np.full((*size[::-1], 3), 30 + 12 * k, np.uint8) for k in range(len(times)))
    write_video(folder / FACE_VIDEO, zip(times, map(encoder.encode, greys), strict=True))
    seal(folder)
    exported = export()

    with av.open(part(exported, "video.avi")) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.codec_tag, stream.average_rate) == ("XVID", 30)
    frames = list(pictures(exported))
    assert frames[0].shape == (480, 640, 3)
    assert (frames[0][10].mean() < 5) == (size != (640, 480))
    shown = [round((frame[200:280].mean() - 30) / 12) for frame in frames]
    assert shown == [
        *[0] * 6,
        *range(12),
        12,
        12,
        *[13] * 3,
        *[14] * 3,
        *[15] * 19,
        *[16] * 13,
        17,
        17,
    ]
    start = ZERO + PLAY_START
    assert content(exported, "video_info.json") == {"start_time": start, "stop_time": start + 2}
    assert len(content(exported, "gaps.json")["video.avi"]) == 3


def test_the_readme_says_what_the_original_scripts_cannot_do(study, export):
    def pause(session):
        session.events.append(Event(PLAY_START + 0.05, "paused"))

    make_session(study, frames=6, video=False, edit=pause, rules=GameRules(stages=("2-1",)))
    exported = export()
    for said in (readme(exported), " ".join(exported.notices)):
        assert "scripts cannot replay" in said
        assert "use frame_times.csv" in said


def test_sessions_with_different_questionnaires_share_a_table_but_not_a_form(study, export):
    make_session(study, frames=0, video=False)
    (study.path / "study.toml").write_text(
        '[questionnaire]\nquestions = [{key = "mood", column = "Age", text = "?", kind = "text"}]'
    )
    make_session(study, "2", frames=0, video=False, answers={"mood": "calm"})
    exported = export(include_free_text=True)

    with (exported.path / "questionnaire_answers.csv").open() as file:
        rows = [(row["Age"], row["Age_2"], row["Questionnaire"]) for row in csv.DictReader(file)]
    assert rows == [("30", "", "1"), ("", "calm", "2")]
    assert sorted(path.name for path in exported.path.glob("*_2.pdf")) == ["questionnaire_2.pdf"]
    assert "questionnaire_2.pdf: 2" in readme(exported)
