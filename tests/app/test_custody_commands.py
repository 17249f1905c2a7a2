import io
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from acquisition.storage.study_folder import StudyFolder
from app.cli import main
from app.cli.custody import offer_to_delete_video
from tests.running import COMMAND
from tests.tiny_sessions import keeping_copies, listed, record, spoil, traces


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def type_in(monkeypatch):
    def type_in(text):
        monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(text))
        keyboard.isatty, keyboard.seekable = lambda: True, lambda: False

    return type_in


def test_repair_withdraw_restore_and_history(run, tmp_path):
    study, disk = keeping_copies(tmp_path / "study", tmp_path / "disk"), tmp_path / "disk"
    first, second = (record(study, label, int(label)) for label in "12")
    spoil(first / "session.h5")
    assert "toadstool repair" in run("sessions", study.path)[1]
    assert run("repair", study.path)[0] == run("sessions", study.path)[0] == 0
    for folder in (second, *disk.glob(f"*/{second.name}")):
        (folder / "face.mkv").unlink()
    status, said = run("repair", study.path)
    assert (status, f"{second.name}: face.mkv is missing" in said) == (1, True)

    disk.rename(tmp_path / "away")
    said = run("withdraw", study.path, "--participant", 2, "--yes")[1]
    assert all(words in said for words in ("data remains", "Out of reach", f"Removed: {second}"))
    lines = run("history", study.path, "--participant", 2)[1].splitlines()
    assert ["recorded" in lines[1], "withdrawn" in lines[2], len(lines)] == [True, True, 3]
    with (study.path / "history.jsonl").open("a") as file:
        file.write('\n{"unix": 17')
    assert "unreadable" in run("history", study.path)[1].splitlines()[-1]
    (tmp_path / "away").rename(disk)
    shutil.rmtree(study.path)
    assert run("restore", disk, study.path)[0] == 0
    assert (listed(study), traces(tmp_path, 2)) == (["1"], [])


@pytest.mark.parametrize("at_a_terminal", [False, True])
def test_merge_stops_for_shared_ids_until_it_is_told(run, type_in, study, tmp_path, at_a_terminal):
    other = StudyFolder.open_or_create(tmp_path / "other")
    for number, (place, label) in enumerate(
        [(study, "1"), (study, "2"), (other, "1"), (other, "2")]
    ):
        record(place, label, number)
    status, said = run("merge", other.path, study.path)
    assert (status, "--same ID" in said, listed(study)) == (1, True, ["1", "2"])
    if at_a_terminal:
        type_in("yes\nno\nb2\n")
    told = [] if at_a_terminal else ["--same", "1", "--rename", "2=b2"]
    assert run("merge", other.path, study.path, *told)[0] == 0
    assert listed(study) == ["1", "2", "1", "b2"]


def test_the_terminal_asks_about_the_video_from_before_a_refusal(study, type_in):
    video = record(study, "1", 1) / "face.mkv"
    study.refuse_video("1", time.time())
    for answer in ("no", "yes"):
        assert video.exists()
        type_in(f"{answer}\n")
        offer_to_delete_video(study, "1")
    assert not video.exists()


KILLED_EXPORT = """
import os, sys, pathlib
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.uses import noted_folder
study, out = map(pathlib.Path, sys.argv[1:])
with noted_folder(StudyFolder(study), "export", out, StudyFolder(study).sessions()) as folder:
    (folder / "data").write_text("of session 1.")
    os._exit(9)
"""


def test_what_a_killed_export_left_goes_at_the_next_start(run, study, tmp_path):
    record(study, "1", 1)
    command = [sys.executable, "-c", KILLED_EXPORT, study.path, tmp_path / "shared" / "out"]
    assert subprocess.run(command, cwd=Path(COMMAND[1]).parent, check=False).returncode == 9
    assert traces(tmp_path / "shared", 1)
    run("history", study.path)
    assert not list((tmp_path / "shared").iterdir())
