import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gym_super_mario_bros import SuperMarioBrosEnv
from hatchling.builders.wheel import WheelBuilder

import toadstool
from acquisition.game.console import make_stage
from protocol.games.base import GameRules
from protocol.games.engine import engine_of
from tests.manual import manuals_examples
from tests.physiology import add_session, pulse
from tests.synthetic import make_session, name_game
from tests.two_conditions import make_blocks_session, two_condition_study

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Holds `my-study`, with 10 s blocks of one real and one simulated participant."""
    place = tmp_path_factory.mktemp("notebook")
    study = two_condition_study(place / "my-study")
    make_blocks_session(study, "1", frames=600)
    make_blocks_session(study, "2", order=("hard", "easy"), frames=60, simulated=True)
    return place


@pytest.fixture
def opened(place):
    return toadstool.open_study(str(place / "my-study"))


def test_the_manuals_examples_run(place, monkeypatch, capsys):
    monkeypatch.chdir(place)
    exec(manuals_examples()[0], {})
    printed = capsys.readouterr().out
    assert re.search(r"easy +7[01]\.0\nhard +(89|90)\.0", printed)
    assert "Death in easy: 3.0 µS" in printed and "Death in hard: 5.0 µS" in printed


def test_simulated_sessions_are_listed_but_left_out(opened, place):
    assert opened.sessions()[["included", "reason"]].values.tolist() == [
        [True, ""],
        [False, "simulated"],
    ]
    assert set(opened.measures().participant) == set(opened.answers().participant) == {"1"}
    with pytest.raises(toadstool.LabError, match="no included session"):
        opened.session(2)
    assert toadstool.open_study(place / "my-study", True).session(2).info.simulated


def test_measures_rest_on_active_time_only(opened):
    hard = opened.measures().set_index(["phase", "condition"]).loc["play", "hard"]
    assert (hard.position, hard.seconds) == (2, pytest.approx(10))
    assert hard.heart_rate == pytest.approx(90, abs=1.5)  # 120 in the pause
    assert 0.5 < hard.heart_rate_usable <= 1
    attempts = opened.measures(by="attempt")
    assert attempts.groupby("condition", dropna=False).seconds.sum().round(6).tolist() == [10, 10]
    assert attempts.loc[0, ["stage", "attempt", "outcome"]].tolist() == ["1-1", 1, "died"]
    with pytest.raises(toadstool.LabError, match="phase, stage, attempt"):
        opened.measures(by="level")


def test_signals_are_masked_in_a_pause(opened):
    session = opened.session("1")
    (pause,), signals = session.timeline.breaks, session.signals()
    assert signals.loc[pause.start + 0.01 : pause.end - 0.01].isna().all(axis=None)
    assert signals.loc[30:45, "heart_rate"].mean() == pytest.approx(60, abs=0.5)


def test_answers_have_their_condition_code_and_label(opened):
    answers = opened.answers().query("condition == 'hard'").set_index("key")
    assert answers.value["enjoyment"] == answers.value["fun"] + 4 - answers.value["dull"]
    assert answers.label["fun"] == ["Disagree", "Neither", "Agree"][answers.value["fun"] - 1]


def test_a_stream_is_found_by_kind_or_name_and_a_wrong_one_is_explained(place):
    session = toadstool.open_session(str(place / "my-study/participant-1_session-1/session.h5"))
    assert session.stream("ppg").equals(session.stream("bvp", device="wristband"))
    assert list(session.stream("acc").columns) == ["x", "y", "z"]
    with pytest.raises(toadstool.LabError, match=r"no stream “eda” from “chest”.*eda \(eda, wrist"):
        session.stream("eda", device="chest")


def test_marios_state_is_what_the_environment_reports():
    environment: SuperMarioBrosEnv = make_stage("1-1", SuperMarioBrosEnv)
    rows, told = [], []
    for action in [130] * 60 + [131] * 15 + [64] * 50:
        told.append(environment.step(action)[4])
        rows.append(environment.ram.copy())
    state = engine_of(GameRules()).state(np.array(rows))
    for ours, theirs in {"x": "x_pos", "y": "y_pos", "time_left": "time", "coins": "coins"}.items():
        assert state[ours].tolist() == [info[theirs] for info in told]
    assert state["speed"][:75].sum() == pytest.approx(state["x"][74] - 40, abs=3)
    assert state["speed"][-1] < 0 and state["airborne"][70] and not state["airborne"][50]
    assert np.isnan(state["nearest_enemy"][0]) and state["enemy_dx"][70] > 0


def test_endless_has_its_state_too_and_a_session_without_play_has_empty_tables(study):
    add_session(study, "2", pulse(), baseline=False, game=False)
    make_session(name_game(study, "endless"), frames=120, video=False)
    opened = toadstool.open_study(study.path)
    assert opened.session("1").game().iloc[-1][["x", "time_left"]].tolist() == [180, 118]
    assert opened.session("2").game().empty and opened.session("2").events().empty
    (whole,) = opened.measures().query("participant == '2'").itertuples()
    assert (whole.phase, whole.heart_rate) == ("recording", pytest.approx(72, abs=0.1))


def test_it_works_from_a_wheel_without_qt_or_pytorch_unless_a_script_hides_it(place, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    script = (
        "import sys, toadstool\n"
        f"study = toadstool.open_study({str(place / 'my-study')!r})\n"
        "study.measures(), study.session('1').game()\n"
        "print('site' in toadstool.__file__, {'PySide6', 'torch'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONSAFEPATH": ""}

    def run(name):
        (tmp_path / name).write_text(script, encoding="utf-8")
        command = [sys.executable, "-X", "utf8", tmp_path / name]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")

    mine = run("mine.py")
    assert mine.stdout == "True set()\n", mine.stderr
    assert "analysis.py hides Toadstool Lab's own package" in run("analysis.py").stderr
