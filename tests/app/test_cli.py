import json
import os
import subprocess
from pathlib import Path

import pytest

from acquisition.devices.simulators.e4_server import SimulatedE4Server
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from app.cli.terminal import can_ask
from app.studies import recent_studies
from benchmarks import full_session
from tests.running import COMMAND, OWN_CONSOLE, interpreter, press_ctrl_c, toadstool, until
from tests.synthetic import make_session

SIMULATED = ("--participant", "7", "--headless", "--simulate")


def folder_of(result):
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.splitlines()[-1])


def test_the_command_opens_the_window_on_a_study(tmp_path):
    study = StudyFolder.open_or_create(tmp_path / "study")
    with subprocess.Popen([*COMMAND, study.path]) as window:
        try:
            until(lambda: recent_studies() or window.poll() is not None)
        finally:
            if window.poll() is None:
                interpreter(window).kill()
    assert recent_studies() == [study.path]


def test_record_export_report_and_withdraw(tmp_path):
    study, out = tmp_path / "study", tmp_path / "out"
    result = toadstool("record", study, *SIMULATED, "--play-seconds", 1)
    folder = folder_of(result)
    assert result.stdout.splitlines()[0] == "play started"
    assert toadstool("verify", folder).returncode == 0

    refused = toadstool("export", study, out, "--format", "toadstool")
    assert (refused.returncode, out.exists()) == (1, False)
    assert "--include-simulated" in refused.stderr
    assert folder_of(toadstool("export", study, out, "--include-simulated")) == out
    written = json.loads(
        (out / "participants/participant_7/participant_7_session.json").read_text()
    )
    assert written["obs"] == load_session(folder).game.action.tolist()
    assert folder_of(toadstool("report", study)).suffix == ".html"

    with (folder / "game.mkv").open("ab") as video:
        video.write(b"x")
    assert "game.mkv has changed" in toadstool("verify", folder).stderr

    assert toadstool("withdraw", study, "--participant", 7, input="no\n").returncode == 1
    assert str(out) in toadstool("withdraw", study, "--participant", 7, "--yes").stdout
    assert not folder.exists()


def test_real_presses_and_a_real_export_come_out_as_they_went_in(data, tmp_path):
    folder, figures = full_session.record(tmp_path, 2100)  # past the first flag and a death
    assert figures["frames"] == 2100
    checks = full_session.compare(folder, tmp_path / "out")
    # Gaps are inferred from arrivals, so they depend on how busy this computer is.
    assert [name for name, ok in checks.items() if not ok and "gap" not in name] == []


def test_a_person_runs_a_real_session_from_the_terminal(study):
    phases = """phases = [
        {name = "consent", kind = "consent", title = "Consent"},
        {name = "questions", kind = "questionnaire", title = "Questions"},
        {name = "play", kind = "play", title = "Play", minutes = 0.01},
        {name = "end", kind = "wrapup", title = "End"},
    ]
    questionnaire.questions = [{key = "age", text = "Age?", kind = "number"}]
    design.visits = 2
    devices.camera = false
    """
    typed = ["perhaps", "YES", "", "Zoë", "old", "31", *["go on"] * 6]
    with SimulatedE4Server() as server:
        (study.path / "study.toml").write_text(f"{phases}devices.e4_server = '{server.address}'")
        arguments = (
            "--participant",
            7,
            "--wristband",
            "e4-server",
            "--operator",
            "Op",
            "--visit",
            2,
        )
        result = toadstool("record", study.path, *arguments, input="\n".join(typed))
    info = load_session(folder_of(result)).info
    assert (info.outcome, info.simulated, info.answers) == ("completed", False, {"age": 31})
    assert (info.consent.data, info.consent.video) == (True, False)
    assert info.frames and (info.visit, info.operator) == (2, "Op")


def test_redirected_output_names_a_folder_in_any_script(tmp_path):
    folder = tmp_path / "Пользователь 参加者"
    as_installed = os.environ | {"PYTHONUTF8": "0", "TOADSTOOL_HOME": str(folder / "home")}
    session = folder_of(
        toadstool("record", folder / "s", *SIMULATED, "--play-seconds", 1, env=as_installed)
    )
    assert load_session(session).info.outcome == "completed"
    assert str(folder / "none") in toadstool("recover", folder / "none", env=as_installed).stderr


def test_no_question_is_put_to_the_null_device(monkeypatch):
    with Path(os.devnull).open() as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert not can_ask()


def test_a_console_that_lacks_the_letters_of_an_id_is_no_failure(study):
    make_session(study, "参加者", frames=0, video=False)
    western = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = toadstool("withdraw", study.path, "--participant", "参加者", "--yes", env=western)
    assert (result.returncode, result.stderr) == (0, "")


def test_an_export_with_33_samples_still_gives_a_session(data, tmp_path):
    e4 = data / "e4/e4tools-short.zip"
    result = toadstool("record", tmp_path / "s", *SIMULATED, "--play-seconds", 1, "--e4", e4)
    assert load_session(folder_of(result)).info.outcome == "completed"


@pytest.mark.parametrize(
    ("stop", "outcome"), [(press_ctrl_c, "aborted"), (subprocess.Popen.kill, "interrupted")]
)
def test_a_stopped_recording_is_kept(tmp_path, stop, outcome):
    study = tmp_path / "study"
    command = [*COMMAND, "record", study, *SIMULATED, "--play-seconds", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **OWN_CONSOLE) as process:
        assert process.stdout.readline() == "play started\n"
        stop(process)
        process.wait()
    assert toadstool("recover", study).returncode == 0
    (folder,) = study.glob("participant-*")
    assert load_session(folder).info.outcome == outcome


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recrod"], "neither a folder nor a command"),
        (["recover", "nowhere"], "not a study"),
        (["verify", "nowhere"], "no session"),
        (["import", "nowhere", "study"], "nothing at"),
        (["export", "study", "out", "--table-rate", "0"], "--table-rate"),
        (["record", "study", *SIMULATED, "--play-seconds", "nan"], "number of seconds"),
        (["record", "study", *SIMULATED, "--actions", "nowhere.json"], "nowhere.json"),
    ],
)
def test_a_failure_names_its_cause_without_a_traceback(tmp_path, arguments, message):
    result = toadstool(*arguments, cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert "Unexpected" not in result.stderr


def test_a_failed_import_leaves_no_study_behind(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "theirs").mkdir()
    for study in ("new", "theirs"):
        assert toadstool("import", "source", study, cwd=tmp_path).returncode == 1
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["source", "theirs"]
