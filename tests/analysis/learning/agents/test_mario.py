from dataclasses import replace

import pytest

from analysis.learning.agents.watching import watch_policy
from analysis.learning.clips import ClipReader
from analysis.learning.runs import create_run
from analysis.learning.sources import RunSource
from tests.agent_runs import logged

pytest.importorskip("torch")

from gym_super_mario_bros.actions import SIMPLE_MOVEMENT
from nes_py.wrappers import JoypadSpace

from acquisition.game.console import make_stage
from analysis.learning.affect.predictor import load_predictor
from analysis.learning.agents.environment import MarioStage
from analysis.learning.agents.results import CHECKPOINT, list_policies
from analysis.learning.agents.settings import PRESETS, AgentSettings
from analysis.learning.agents.training import train_in
from analysis.learning.runs import AFFECT_MODEL
from protocol.errors import LabError
from protocol.progress import Cancelled, silent
from tests.agent_runs import flat_model


def test_a_stage_plays_as_the_plain_environment_does_and_pays_the_original_reward():
    ours, plain = MarioStage("1-1"), JoypadSpace(make_stage("1-1"), SIMPLE_MOVEMENT)
    ours.restart()
    start = info = plain.reset()[1]
    total = 0
    for action in [0, 6, 5, 4, 2, 1] + [3] * 100:
        reward, over, cleared = ours.act(action)
        total += reward
        for _ in range(4):
            before = info
            _, _, ended, _, info = plain.step(action)
            if ended:
                break
        assert (ours.ram == plain.unwrapped.ram).all()
        if over:
            break
    assert ended and not cleared
    assert total == before["x_pos"] - start["x_pos"] + before["time"] - start["time"] - 15


@pytest.mark.parametrize(
    ("target", "recipe", "calm"),
    [
        ("amplitude", "toadstool", 0.2 / 0.9),
        ("amplitude", "default", 0.25),
        ("eda", "default", 0.75),
    ],
)
def test_every_kind_of_model_is_read_as_calm(tmp_path, target, recipe, calm):
    emotion = load_predictor(flat_model(tmp_path / "model", 0.3, target, recipe))
    assert emotion.calm(emotion.start()[None]) == pytest.approx([calm])


def test_a_stopped_run_goes_on_exactly_and_its_policy_plays(study, monkeypatch):
    small = replace(PRESETS["default"], emulators=2, batch=4, first_update=40, epsilon_floor=1)
    monkeypatch.setitem(PRESETS, "default", small)
    chosen = AgentSettings(stage="6-3", steps=201, image_size=40, affect_model="flat", seed=1)
    outside = [RunSource()]
    whole, parted = (create_run(study, "agent", chosen, outside).folder for _ in range(2))
    for folder in whole, parted:
        flat_model(folder / AFFECT_MODEL, 0.28)

    def stop_halfway(share, text):
        if share > 0.5:
            raise Cancelled

    assert train_in(whole, chosen, 2, silent)["steps"] == 201
    with pytest.raises(Cancelled):
        train_in(parted, chosen, 1, stop_halfway)
    assert (parted / CHECKPOINT).exists()
    train_in(parted, chosen, 1, silent)
    assert not (parted / CHECKPOINT).exists()

    first, second = ([row | {"seconds": 0} for row in logged(folder)] for folder in (whole, parted))
    assert first and first == second
    assert first[0]["emotional"] == pytest.approx(first[0]["length"] * 4 * (0.2 - 0.5) * 5)
    policies = [list_policies(folder)[-1] for folder in (whole, parted)]
    assert policies[0].file.read_bytes() == policies[1].file.read_bytes()

    clip = watch_policy(study, policies[0])
    assert ClipReader(clip).picture(0).shape == (240, 256, 3)
    assert [*clip.curves.values()] == [pytest.approx([0.8] * len(clip.packets))]


def test_a_buffer_beyond_the_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], buffer=10**9))
    with pytest.raises(LabError, match="smaller buffer"):
        train_in(tmp_path, AgentSettings(), 1, silent)
