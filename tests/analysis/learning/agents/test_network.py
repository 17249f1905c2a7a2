from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from analysis.learning.agents import network
from analysis.learning.agents.buffer import ReplayBuffer, States
from analysis.learning.agents.network import DoubleDqn
from analysis.learning.agents.settings import PRESETS


@pytest.mark.parametrize("size", [36, 47, 84])
@pytest.mark.parametrize(("kind", "within"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-3)])
def test_values_are_those_of_the_plain_layers(monkeypatch, size, kind, within):
    monkeypatch.setattr(network, "quickest_type", lambda _: kind)
    net = DoubleDqn(PRESETS["thesis"], size, seed=0).online.cpu()
    frames = np.random.default_rng(0).integers(0, 256, (4, 3, size, size), np.uint8)
    features = net.convolutions(torch.from_numpy(frames).transpose(0, 1) / 255)
    plain = net.output(net.dense(features.permute(0, 2, 3, 1).flatten(1)).relu())
    assert (net(*net.inputs(States(frames, np.zeros(3, np.uint8)))) - plain).abs().max() < within


def test_both_networks_answer_with_their_newest_weights():
    preset = replace(PRESETS["thesis"], target_every=1, learning_rate=0.01, emulators=1, buffer=50)
    random, buffer = np.random.default_rng(0), ReplayBuffer(preset, 36)
    for frame in random.integers(0, 256, (9, 1, 36, 36), np.uint8):
        buffer.add(frame, action=1, previous=1, age=0, over=False, game=1, emotional=0)
    learner, other = DoubleDqn(preset, 36, seed=0), DoubleDqn(preset, 36, seed=1)
    for batch in buffer.sample(2, random):
        learner.update(batch, batch.game)
        other.load_state_dict(deepcopy(learner.state_dict()))
        nets = learner.online, learner.target, other.online, other.target
        first, *rest = (net(*net.inputs(batch.states)) for net in nets)
        assert all(torch.equal(first, values) for values in rest)
