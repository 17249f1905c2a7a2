"""A study as version 1.0.0 left it. Every later version must open the fixture unchanged."""

import json
import platform
import shutil
from pathlib import Path

import pytest

import toadstool
from acquisition.storage.study_folder import StudyFolder
from app.cli import main

FIXTURE = Path(__file__).parent / "fixtures" / "study-1.0.0"


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Participant 1 has a retake that was paused, interrupted, marked and annotated, 2 has
    withdrawn, and 3's session is still in its journal."""
    place = Path(shutil.copytree(FIXTURE, tmp_path / "released")).resolve()
    for file in place.rglob("*.json"):
        text = file.read_text("utf-8").replace("PLACE", place.as_posix())
        file.write_text(text.replace('"lab-pc"', json.dumps(platform.node())), "utf-8")
    monkeypatch.setenv("TOADSTOOL_HOME", str(place / "home"))
    return place / "study"


def test_its_sessions_choices_marks_and_traces_open_and_no_recording_is_rewritten(released):
    study = toadstool.open_study(released, include_simulated=True)
    with pytest.warns(UserWarning, match="participant-3_session-1 is not saved"):
        sessions, answers = study.sessions(), study.answers()
    assert sessions[["participant", "reason"]].values.tolist() == [["1", "retake"], ["1", ""]]
    session = study.session("1")
    assert [mark.reason for mark in session.marks()] == ["cough"]
    assert [trace.rater for trace in session.traces()] == ["first rater"]
    assert answers.set_index("key").value["age"] == 30
    assert [stop.cause for stop in session.timeline.breaks] == ["paused", "interrupted", "paused"]
    (play,) = session.timeline.play
    assert play.end - play.start == pytest.approx(11.080 - 2.534, abs=0.002)  # its session.log
    assert play.seconds == pytest.approx(len(session.game()) / 60, abs=0.3)
    assert len(session.signals()) and StudyFolder(released).next_participant() == "4"
    for stored in (FIXTURE / "study").glob("*/session.h5"):
        assert stored.read_bytes() == (released / stored.parent.name / stored.name).read_bytes()


def test_its_journal_is_recovered_and_everything_verifies_and_exports(released, tmp_path):
    assert main(["recover", str(released)]) == 0
    recovered = toadstool.open_study(released, include_simulated=True).session("3")
    assert (recovered.info.outcome, recovered.info.answers["age"]) == ("interrupted", 30)
    assert len(recovered.game()) >= 45 and len(recovered.stream("ppg"))
    for folder in released.glob("participant-*"):
        assert main(["verify", str(folder)]) == 0
    for name in ("toadstool", "bids", "table", "frames"):
        out = str(tmp_path / name)
        assert main(["export", str(released), out, "--format", name, "--include-simulated"]) == 0
    assert main(["report", str(released)]) == main(["signals", str(released)]) == 0


def test_its_run_is_listed_and_shown_until_its_participant_withdraws(released, capsys):
    assert main(["train", "blend", str(released), "--resume", "blend-2"]) == 0
    shown = capsys.readouterr().out
    assert "Rb 0.54, Ra 0.913" in shown
    assert "\nConstant" in shown
    assert main(["withdraw", str(released), "--participant", "1", "--yes"]) == 0
    assert "blend-2" in "".join(capsys.readouterr())
    assert not toadstool.open_study(released).all_sessions()
