import csv
import json
import subprocess
import sys

import av
import pytest

from acquisition.busy import announce_recording
from app.cli import main
from benchmarks.blend import clears_plainly
from tests.synthetic import name_game

WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None; from app.cli import main; sys.exit(main())"
)


def blend(capsys, study, *options):
    status = main(["train", "blend", str(study), *map(str, options)])
    out, err = capsys.readouterr()
    return status, out.splitlines(), err


def test_it_clears_1_1_in_a_new_study_without_pytorch(tmp_path):
    words = [sys.executable, "-c", WITHOUT_TORCH, "train", "blend", tmp_path / "new", "--json"]
    printed = subprocess.run(words, capture_output=True, check=True).stdout
    found = json.loads(printed.splitlines()[-1])
    assert (found["behaviour"], found["arousal"], found["cleared"]) == (1, None, True)
    assert clears_plainly("1-1", bytes(found["actions"]))


def test_a_sweep_gives_a_table_with_a_random_agent(capsys, study, tmp_path):
    options = "--sweep", 0, "--seeds", 2, "--iterations", 500, "--csv", tmp_path / "table.csv"
    status, out, _ = blend(capsys, name_game(study, "endless").path, *options, "--json")
    runs = json.loads(out[-1])["runs"]
    with (tmp_path / "table.csv").open(encoding="utf-8") as file:
        search, chance = csv.DictReader(file)
    assert (status, len(runs), search["row"], chance["row"]) == (0, 4, "λ = 0", "Random agent")
    scores = [run["behaviour"] for run in runs if run["settings"]["preset"] == "default"]
    assert float(search["behaviour"]) == pytest.approx(sum(scores) / 2, abs=1e-6)
    assert float(search["behaviour"]) > 0.5 > 0.2 > float(chance["behaviour"])
    assert (search["arousal"], search["where"]) == ("", "Endless")
    assert json.loads(blend(capsys, study.path, "--list", "--json")[1][-1])["runs"] == runs[::-1]


def test_a_best_trajectory_is_saved_as_video(capsys, study, tmp_path):
    options = "--game", "endless", "--iterations", 1, "--video", tmp_path / "best.mp4", "--json"
    status, out, _ = blend(capsys, study.path, *options, "--preset", "paper")
    with av.open(tmp_path / "best.mp4") as video:
        assert (status, video.streams.video[0].frames) == (0, len(json.loads(out[-1])["actions"]))


def test_a_stage_means_mario_in_a_study_of_endless_too(capsys, study):
    options = "--stage", "1-2", "--weight", 1
    assert "for Mario 1-2" in blend(capsys, name_game(study, "endless").path, *options)[2]


def test_no_video_is_made_during_a_recording(capsys, study, tmp_path):
    blend(capsys, study.path, "--game", "endless", "--iterations", 1)
    lock = announce_recording("test")
    status, _, err = blend(capsys, study.path, "--show", "blend-1", "--video", tmp_path / "a.mp4")
    lock.release()
    assert status == 1
    assert "is recording" in err


def test_a_decimal_comma_is_explained(capsys, study):
    with pytest.raises(SystemExit):
        blend(capsys, study.path, "--weight", "0,5")
    assert "with a point" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--weight", "0.5"], "needs human arousal traces for Mario 1-1"),
        (["--weight", "nan"], "--weight"),
        (["--sweep", "2"], "weight = 2"),
        (["--sweep", "--seeds", "10000000000"], "at most"),
        (["--seeds", "3"], "needs --sweep"),
        (["--csv", "table.txt"], "new .csv file"),
        (["--game", "endless", "--stage", "1-2"], "Endless has no stages"),
        (["--preset", "random", "--weight", "1"], "takes no --weight"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_run(capsys, study, options, said):
    status, _, err = blend(capsys, study.path, *options)
    assert status == 1
    assert said in err
    assert not (study.path / "runs").exists()
