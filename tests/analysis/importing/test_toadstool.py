import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.busy import announce_recording
from acquisition.storage.session_reader import load_session, read_info
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.importing import import_source
from analysis.importing.game import estimate_times
from analysis.importing.recording import SourceGame
from analysis.session import Session
from analysis.verify import verify_session
from analysis.video_reader import VideoReader
from protocol.errors import LabError
from protocol.progress import Cancelled
from protocol.stages import GameRules, Scorecard, StageResult
from tests.sources import START, contents, write_avi, write_participant, zipped
from tests.synthetic import make_session
from tests.two_conditions import two_condition_study


def test_a_dataset_becomes_sessions_that_verify(tmp_path, study):
    dataset = tmp_path / "dataset"
    write_avi(write_participant(dataset, "3"))
    write_participant(dataset, "4", frames=30, start=START + 5000.5)
    (dataset / "questionnaire_answers.csv").write_text(
        "Our answers\n\nID;Age;Sex;Hours per week;Shoe size;Game score\n"
        "3;26;male;4–8;'=44;0\n4;?;Female\n",
        encoding="utf-8",
    )
    imported = import_source(zipped(dataset, tmp_path / "all.zip"), study)
    three, four = map(load_session, imported.sessions)
    assert (three.info.participant, three.info.start_unix) == ("3", START)
    assert three.info.consent.obtained == "elsewhere"
    assert Session.open(imported.sessions[0]).timeline.play[0].spans.tolist() == [[20.25, 22.25]]
    assert three.game.estimated
    assert three.game.time == pytest.approx(20.25 + np.arange(120) / 60)
    assert three.info.blocks[0].scorecard.deaths == 1
    assert three.info.quality["complete"] == pytest.approx(1)
    assert three.info.answers == {
        "age": 26,
        "sex": "Male",
        "hours_per_week": "4-8",
        "shoe_size": "=44",
    }
    assert four.info.answers == {"age": "?", "sex": "Female"}
    assert any("kept as written" in notice for notice in imported.notices)
    assert verify_session(imported.sessions[0]) == []
    assert not study.sessions()[0].video_allowed
    study.confirm_video(imported.sessions[0])
    assert study.sessions()[0].video_allowed


@pytest.mark.parametrize("options", [{}, {"bf": "2"}, {"codec": "mjpeg"}])
def test_each_face_frame_keeps_its_time(tmp_path, study, options):
    folder = tmp_path / "participant_1"
    folder.mkdir()
    write_avi(folder, start=START + 0.5, **options)
    (session,) = import_source(folder, study).sessions
    times = load_session(session).video.time
    assert times == pytest.approx(0.5 + np.arange(60) / 30)
    with VideoReader(session / "face.mkv", times) as video:
        for k in (41, 0, 59, 13, 14):
            assert video.picture(k).mean(axis=(0, 2)).argmax() == k


def test_presses_replay_in_the_toadstool_order_and_score_by_the_study(tmp_path):
    text = '[game]\nstages = ["8-4"]\nclear_points = 50\n'
    study = StudyFolder.open_or_create(tmp_path / "study", text)
    imported = import_source(write_participant(tmp_path, frames=10, score=700), study)
    info = read_info(imported.sessions[0])
    assert (info.rules.stages, info.rules.clear_points) == (GameRules().stages, 50)
    assert info.recorded_score == 700
    assert any("does not give the recorded score of 700" in each for each in imported.notices)


def test_an_import_into_a_study_with_conditions_claims_none(tmp_path):
    study = two_condition_study(tmp_path / "study")
    (folder,) = import_source(write_participant(tmp_path, frames=10), study).sessions
    session = Session.open(folder)
    (play,) = session.timeline.play
    assert (play.phase.key, play.phase.condition, len(play.frames)) == ("play", "", 10)
    assert session.info.order == ()
    assert verify_session(folder) == []


def test_a_second_import_adds_only_what_the_first_lacked(tmp_path, study):
    folder = write_participant(tmp_path, frames=10)
    write_avi(folder)
    (session,) = import_source(folder / "participant_3_session.json", study).sessions
    assert load_session(session).streams == {}
    assert import_source(folder, study).sessions == [session]
    whole = load_session(session)
    assert whole.info.start_unix + whole.streams["bvp"].time[0] == START
    assert len(whole.video.time) == 60
    assert verify_session(session) == []
    before = contents(study)
    for again in (zipped(folder, tmp_path / "again.zip"), folder / "participant_3_sensor_raw"):
        imported = import_source(again, study)
        assert imported.sessions == []
        assert "already in the study" in imported.notices[0]
    assert contents(study) == before


def test_what_was_withdrawn_does_not_come_back(tmp_path, study):
    folder = write_participant(tmp_path, frames=10)
    write_avi(folder)
    (session,) = import_source(folder, study).sessions
    withdraw(study, "3", video_only=True)
    import_source(folder, study)
    assert not (session / "face.mkv").exists()
    withdraw(study, "3")
    assert "has withdrawn" in import_source(folder, study).notices[0]
    assert study.sessions() == []


def test_a_stranger_does_not_share_the_id_of_someone_recorded_here(tmp_path, study):
    make_session(study, "3", frames=2, video=False)
    (session,) = import_source(write_participant(tmp_path, frames=10), study).sessions
    assert read_info(session).participant == "3-imported"


def test_a_participant_can_be_named_or_picked(tmp_path, study):
    one = write_participant(tmp_path / "set", "1", frames=5)
    write_participant(tmp_path / "set", "2", frames=6, start=START + 900)
    with pytest.raises(LabError, match="several recordings"):
        import_source(tmp_path / "set", study, participant="x")
    import_source(tmp_path / "set", study, participant="2")
    (named,) = import_source(one, study, participant="../x").sessions
    assert [each.info.participant for each in study.sessions()] == ["../x", "2"]
    assert named.parent == study.path


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("participant_4_session.json", '{"obs": [1, 2', "participant_4_session.json: Invalid JSON"),
        ("participant_4_session.json", '{"obs": [0, 256], "start_time": 1.6e9}', r"obs\[1\]"),
        ("participant_4_session.json", '{"obs": [0]}', "start_time"),
        ("participant_4_video.avi", "no video", "not a readable AVI"),
        ("questionnaire_answers.csv", "3,26,Male\n", "no header row"),
        ("questionnaire_answers.csv", "ID,Age\n4,26\n4,27\n", "another row on line 2"),
    ],
)
def test_one_faulty_file_leaves_nothing_behind(tmp_path, study, name, text, complaint):
    write_participant(tmp_path / "set", "3")
    (write_participant(tmp_path / "set", "4", start=START + 900) / name).write_text(text)
    before = contents(study)
    with pytest.raises(LabError, match=complaint):
        import_source(tmp_path / "set", study, participant="4")
    assert contents(study) == before


@pytest.mark.parametrize("moment", ["Reading", "Replaying", "Saving"])
def test_cancelling_leaves_nothing_behind(tmp_path, study, moment):
    def cancel(share, text):
        if text.startswith(moment):
            raise Cancelled

    before = contents(study)
    with pytest.raises(Cancelled):
        import_source(write_participant(tmp_path, frames=10), study, progress=cancel)
    assert contents(study) == before


def test_import_waits_for_recording_and_for_the_study(tmp_path, study):
    folder = write_participant(tmp_path)
    with study.locked(), pytest.raises(LabError, match="Another Toadstool Lab"):
        import_source(folder, study)
    recording = announce_recording("test")
    with pytest.raises(LabError, match="is recording"):
        import_source(folder, study)
    recording.release()


def test_an_unreadable_gap_info_or_only_the_misaligned_sensor_files_are_reported(tmp_path, study):
    folder = write_participant(tmp_path, frames=10)
    shutil.move(folder / "participant_3_sensor_raw", folder / "participant_3_sensor")
    (folder / "participant_3_gap_info.json").write_text(json.dumps({"indices": "none"}))
    imported = import_source(folder, study)
    (session,) = imported.sessions
    assert load_session(session).streams == {}
    assert "misaligned" in imported.notices[0]
    assert "gap_info.json, indices" in imported.notices[1]


def ending_at(ends):
    results = [StageResult(stage="1-1", end_frame=end - 1, cleared=True, deaths=0) for end in ends]
    return Scorecard(finished=results)


@given(st.sets(st.integers(1, 599), min_size=1, max_size=9), st.integers(0, 500))
def test_missing_frames_are_spread_evenly_over_the_stage_changes(ends, missing):
    ends = sorted(ends)
    play = SourceGame(
        bytes(600), START, START + (600 + missing) / 60, None, GameRules(), missing=missing
    )
    time, notices = estimate_times(play, ending_at(ends))
    assert notices[0].endswith("no better answer.")  # so it stays true after alignment
    lost = np.rint(np.diff(time, prepend=-1 / 60) * 60) - 1
    assert lost.sum() == lost[ends].sum() == missing
    assert np.ptp(lost[ends]) <= 1


@pytest.mark.parametrize("gap_info", [{}, {"missing": 9000, "stage_starts": (7,)}, {"missing": 0}])
def test_the_replay_and_the_clock_stand_in_for_an_absent_or_wrong_gap_info(gap_info):
    play = SourceGame(bytes(600), START, START + 12.018, None, GameRules(), **gap_info)
    time, notices = estimate_times(play, ending_at([100, 300]))
    assert time[[99, 100, 300]] * 60 == pytest.approx([99, 160, 420])
    assert len(notices) == 1 + len(gap_info)
