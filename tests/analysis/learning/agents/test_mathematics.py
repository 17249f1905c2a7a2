from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch

from analysis.learning.agents.buffer import ReplayBuffer
from analysis.learning.agents.environment import frame_reward, game_reward, mix
from analysis.learning.agents.network import DoubleDqn, double_target
from analysis.learning.agents.settings import PRESETS, AgentSettings


def test_the_online_network_chooses_and_the_target_network_values():
    online = torch.tensor([[1.0, 5.0, 2.0], [9.0, 0.0, 0.0]])
    target = torch.tensor([[100.0, 10.0, 200.0], [7.0, 8.0, 9.0]])
    wanted = double_target(torch.tensor([1.0, 2.0]), torch.tensor([0.5, 0.0]), online, target)
    assert wanted.tolist() == [1 + 0.5 * 10, 2]


@pytest.mark.parametrize(
    ("moved", "clock", "died", "reward"),
    [(3, 0, 0, 3), (-2, -1, 0, -3), (5, 0, 0, 5), (6, 0, 0, 0), (-900, 0, 0, 0), (1, 300, 0, 1)],
)
def test_the_game_reward(moved, clock, died, reward):
    assert game_reward(moved, clock, died) == reward


def test_a_death_is_clipped():
    assert game_reward(3, 0, True) == -15


def test_the_emotional_reward_and_the_mix():
    assert frame_reward(np.array([0, 0.5, 1])).tolist() == [-2.5, 0, 2.5]
    assert mix(np.array([8.0]), np.array([-4.0]), 0.25).tolist() == [5]


@pytest.mark.parametrize(
    ("decay", "weights"),
    [(1, [0.5] * 4), (0.9998, [0.5, 0.409, 0.184, 0.068]), (0.9996, [0.5, 0.335, 0.068, 0.009])],
)
def test_the_decay_table(decay, weights):
    chosen = AgentSettings(affect_model="affect-1", weight=0.5, decay=decay)
    found = [chosen.weight_after(episodes) for episodes in (0, 1000, 5000, 10_000)]
    assert found == pytest.approx(weights, abs=5e-4)


def test_the_weight_is_zero_once_switched_off_and_without_a_model():
    chosen = AgentSettings(affect_model="affect-1", switch_off=100)
    assert [chosen.weight_after(episodes) for episodes in (99, 100)] == [0.5, 0]
    assert AgentSettings(weight=0.5).weight_after(0) == 0


def test_the_thesis_epsilon_falls_per_update_to_its_floor():
    found = [PRESETS["thesis"].epsilon(updates) for updates in (0, 10_000, 100_000)]
    assert found == pytest.approx([1, 0.368, 0.01], abs=5e-4)


def filled(ends, lookahead, length=16, **changes):
    """One emulator. Step t has the frame t, the game reward t and the emotional reward -t."""
    preset = replace(
        PRESETS["default"], emulators=1, buffer=length, lookahead=lookahead, discount=0.5, **changes
    )
    buffer, age = ReplayBuffer(preset, 36), 0
    for t, over in enumerate(ends):
        frame = np.full((1, 36, 36), t, np.uint8)
        buffer.add(frame, action=t % 7, previous=0, age=age, over=over, game=t, emotional=-t)
        age = 0 if over else age + 1
    return preset, buffer


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.booleans() | st.just(False), min_size=6, max_size=60), st.integers(1, 5))
def test_returns_and_stacks_stop_at_episode_ends_and_at_the_rings_seam(ends, n):
    (batch,) = filled(ends, n)[1].sample(1, np.random.default_rng(0))

    def stack(t):
        first = max([0] + [k + 1 for k in range(t) if ends[k]])
        return [max(first, t - back) for back in (3, 2, 1, 0)]

    for row, t in enumerate(batch.states.frames[-1, :, 0, 0].tolist()):
        ended = True in ends[t : t + n]
        taken = ends.index(True, t) - t + 1 if ended else n
        expected = sum(0.5**k * (t + k) for k in range(taken))
        assert batch.game[row] @ batch.discounts[row] == expected
        assert batch.emotional[row] @ batch.discounts[row] == -expected
        assert batch.onward[row] == (0 if ended else 0.5**n)
        assert batch.actions[row] == t % 7
        assert batch.states.frames[:, row, 0, 0].tolist() == stack(t)
        assert batch.following.frames[:, row, 0, 0].tolist() == stack(t + n)


def test_a_badly_predicted_step_comes_up_more_often_and_weighs_less():
    _, buffer = filled([False] * 3, 1, priority=1, batch=2000)
    buffer.prioritise(np.array([0, 1]), np.array([0.99, -8.99]))
    (batch,) = buffer.sample(1, np.random.default_rng(0))
    assert np.mean(batch.places == 1) == pytest.approx(0.9, abs=0.02)
    assert batch.weights[batch.places == 1] == pytest.approx(1 / 3)


def test_the_thesis_target_is_copied_every_fiftieth_update():
    _, buffer = filled([False] * 9, 1, batch=2)
    learner, same = DoubleDqn(PRESETS["thesis"], 36, seed=0), []
    for batch in buffer.sample(51, np.random.default_rng(0)):
        learner.update(batch, batch.game)
        same.append(torch.equal(learner.online.output.weight, learner.target.output.weight))
    assert np.flatnonzero(same).tolist() == [49]
