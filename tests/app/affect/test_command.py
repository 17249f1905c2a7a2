import json
import subprocess
import sys

import pytest

from analysis.learning.extra import how_to_install
from app.cli import main
from tests.players import add_player


def affect(capsys, study, *options):
    status = main(["train", "affect", str(study), *options])
    out, err = capsys.readouterr()
    return status, out.splitlines(), err


def test_a_missing_study_is_created_and_says_what_it_lacks(capsys, tmp_path):
    status, _, err = affect(capsys, tmp_path / "new", "--model", "zeror")
    assert status == 1
    assert "Record or import" in err
    assert (tmp_path / "new" / "study.toml").exists()


def test_a_damaged_session_blocks_no_other_but_fails_the_command(capsys, study):
    add_player(study, "a")
    with (add_player(study, "b") / "session.h5").open("ab") as file:
        file.write(b"0")
    status, out, err = affect(
        capsys, study.path, "--model", "zeror", "--labels", "toadstool", "--json"
    )
    assert (status, list(json.loads(out[-1])["participants"])) == (1, ["a"])
    assert "Left out: participant-b" in err


def test_a_session_that_is_merely_unsuitable_does_not_fail_the_command(capsys, study):
    add_player(study, "a")
    add_player(study, "b", simulated=True)
    status, _, err = affect(capsys, study.path, "--model", "zeror", "--labels", "toadstool")
    assert (status, "Participant b is simulated" in err) == (0, True)


def test_it_trains_lists_and_shows_a_run_again(capsys, study, tmp_path):
    pytest.importorskip("torch")
    add_player(study, "a")
    add_player(study, "b")
    options = ["--participant", "a", "--labels", "toadstool", "--epochs", "1", "--seed", "3"]
    status, out, _ = affect(capsys, study.path, *options, "--json")
    figures = json.loads(out[-1])
    assert status == 0
    assert min(figures[key] for key in ("mae", "rmse", "zeror_mae", "zeror_rmse", "ridge_rmse")) > 0
    assert (list(figures["participants"]), figures["settings"]["seed"]) == (["a"], 3)
    assert affect(capsys, study.path, "--resume", "affect-1", "--json")[1] == out
    row = affect(capsys, study.path, "--list")[1][1].split()
    assert row[:7] == ["affect-1", "a", "context", "game", "amplitude", "toadstool", "paper"]
    figure = tmp_path / "curves.svg"
    assert affect(capsys, study.path, "--show", "affect-1", "--responses", str(figure))[0] == 0
    assert "Danger close" in figure.read_text("utf-8")
    assert "\nDeath,Participant a," in (tmp_path / "curves.svg.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--seed", "-1"], "--seed"),
        (["--responses", "curves.txt"], ".svg or .pdf or .png"),
        (["--responses", "curves.svg", "--model", "zeror"], "one context run"),
        (["--game-frames", "--model", "zeror"], "Only the context model"),
        (["--resume", "affect-9"], "no affect run"),
        (["--resume", "affect-1", "--seed", "1"], "Settings are for new runs"),
    ],
)
def test_bad_options_are_named(capsys, study, options, words):
    status, _, err = affect(capsys, study.path, *options)
    assert status == 1
    assert words in err


def test_without_the_extra_zeror_works_and_the_rest_says_how_to_install_it(study):
    add_player(study)
    script = (
        "import sys; sys.modules['timm'] = None\n"
        "from app.cli import main\n"
        "command = ['train', 'affect', sys.argv[1], '--labels', 'toadstool']\n"
        "assert main(command) == 1 and main([*command, '--model', 'zeror', '--json']) == 0\n"
        "assert not {'torch', 'safetensors'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, study.path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    figures = json.loads(done.stdout.splitlines()[-1])
    assert figures["rmse"] == figures["zeror_rmse"] > 0
    assert how_to_install("train") in done.stderr
