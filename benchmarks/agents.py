"""Agent steps a second, beside Stable-Baselines3's DQN on gym-super-mario-bros.

Both sides get the same network, batch size and updates per step on stage 1-1, in two set-ups: SB3's
usual one (its CNN, an update every 4 steps) and the thesis preset's. SB3 has six environments in
subprocesses, with Gymnasium's wrappers, and the better of one PyTorch thread and all. It computes
in float32, so ours runs in that as well as in its own choice; ours also computes Double DQN's third
forward pass. Timing starts once learning has begun. The runs alternate, and the median of the
repeats is reported.

Then the default preset runs without emotion, with a context model and with a frame model, and a
100,000-step buffer is filled in order to read the memory that it takes.

Needs `uv sync --extra train --group benchmarks`.
"""

import argparse
import math
import os
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import gym_super_mario_bros
import gymnasium.wrappers as wrappers
import numpy as np
import psutil
import torch
from gym_super_mario_bros.actions import SIMPLE_MOVEMENT
from nes_py.wrappers import JoypadSpace
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv
from torch import nn

from analysis.learning.affect.models import load_model
from analysis.learning.affect.predictor import ModelInfo, Predictor, load_predictor, save_model
from analysis.learning.agents import network
from analysis.learning.agents.buffer import ReplayBuffer
from analysis.learning.agents.environment import MarioStage
from analysis.learning.agents.settings import PRESETS, AgentSettings, Preset
from analysis.learning.agents.training import Agent, agent_threads
from tests.agent_runs import context_model

WARM_UP = 120
ENVIRONMENTS = 6
CORES = os.process_cpu_count()
SET_UPS = {
    "SB3's usual": replace(PRESETS["thesis"], channels=(32, 64, 64), steps_per_update=4),
    "thesis": PRESETS["thesis"],
}


class Features(BaseFeaturesExtractor):
    """With 32, 64 and 64 channels, this is SB3's own NatureCNN."""

    def __init__(self, space, channels) -> None:
        super().__init__(space, 512)
        a, b, c = channels
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, a, 8, 4), nn.ReLU(), nn.Conv2d(a, b, 4, 2), nn.ReLU()),
            *(nn.Conv2d(b, c, 3), nn.ReLU(), nn.Flatten(), nn.Linear(49 * c, 512), nn.ReLU()),
        )

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.layers(pictures)


def wrapped_mario():
    game = JoypadSpace(gym_super_mario_bros.make("SuperMarioBros-1-1-v0"), SIMPLE_MOVEMENT)
    game = wrappers.GrayscaleObservation(wrappers.RepeatAction(game, 4))
    return wrappers.FrameStackObservation(wrappers.ResizeObservation(game, (84, 84)), 4)


def baseline(games: SubprocVecEnv, preset: Preset, steps: int, threads: int) -> float:
    torch.set_num_threads(threads)
    together = math.lcm(ENVIRONMENTS, preset.steps_per_update)
    model = DQN(
        "CnnPolicy",
        games,
        buffer_size=preset.buffer,
        learning_starts=preset.first_update,
        batch_size=preset.batch,
        train_freq=together // ENVIRONMENTS,
        gradient_steps=together // preset.steps_per_update,
        target_update_interval=preset.target_every * preset.steps_per_update,
        policy_kwargs={
            "features_extractor_class": Features,
            "features_extractor_kwargs": {"channels": preset.channels},
        },
        device="cpu",
        seed=0,
    )
    model.learn(WARM_UP)
    started = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - started)


def ours(preset: Preset, steps: int, emotion: Predictor | None = None) -> float:
    settings = AgentSettings(affect_model="model" if emotion else "")
    preset = replace(preset, first_update=32)
    with agent_threads(CORES) as threads:
        agent = Agent(settings, preset, partial(MarioStage, "1-1"), emotion, threads)
        while agent.steps < WARM_UP:
            agent.play_round()
        started = time.perf_counter()
        while agent.steps < WARM_UP + steps:
            agent.play_round()
        return (agent.steps - WARM_UP) / (time.perf_counter() - started)


def ours_in_float32(preset: Preset, steps: int) -> float:
    with mock.patch.object(network, "quickest_type", lambda _: torch.float32):
        return ours(preset, steps)


def against_baseline(name: str, games: SubprocVecEnv, steps: int, repeats: int) -> None:
    sides = [partial(side, SET_UPS[name], steps) for side in (ours, ours_in_float32)]
    sides += [
        partial(baseline, games, SET_UPS[name], steps, n) for n in (1, os.process_cpu_count())
    ]
    turns = [[side() for side in sides] for _ in range(repeats)]
    own, plain, *theirs = map(median, zip(*turns, strict=True))
    best = max(theirs)
    print(
        f"{name} set-up, steps/s: SB3 {theirs[0]:.0f} on one thread and {theirs[1]:.0f} on all; "
        f"ours {own:.0f} ({own / best:.2f}×), in float32 {plain:.0f} ({plain / best:.2f}×)",
        flush=True,
    )


def untrained_models(folder: Path) -> dict[str, Predictor]:
    """Their speed does not depend on their weights."""
    words = {"model": "default", "inputs": "game", "target": "amplitude", "recipe": "default"}
    about = ModelInfo(**words, simulated=True, mean_prediction=0.3, low=0, high=1)
    save_model(folder / "default", load_model("default").build(("game",)), about)
    context_model(folder / "context")
    return {name: load_predictor(folder / name) for name in ("context", "default")}


def buffer_megabytes() -> float:
    preset, before = PRESETS["default"], psutil.Process().memory_info().rss
    buffer = ReplayBuffer(replace(preset, buffer=100_000), 84)
    frames = np.ones((preset.emulators, 84, 84), np.uint8)
    for _ in range(100_000 // preset.emulators):
        buffer.add(frames, action=1, previous=1, age=1, over=False, game=1, emotional=1)
    return (psutil.Process().memory_info().rss - before) / 1e6


def cost_of_emotion(steps: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        models = {"no": None} | untrained_models(Path(folder))
    turns = [[ours(PRESETS["default"], steps, m) for m in models.values()] for _ in range(repeats)]
    paces = np.median(turns, axis=0)
    for name, pace in zip(models, paces, strict=True):
        print(f"Default preset, {name} model: {pace:.0f} steps/s, cost {1 - pace / paces[0]:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"A full buffer of 100,000 steps: {buffer_megabytes():.0f} MB")
    with closing(SubprocVecEnv([wrapped_mario] * ENVIRONMENTS)) as games:
        for name in SET_UPS:
            against_baseline(name, games, options.steps, options.repeats)
    cost_of_emotion(options.steps, options.repeats)


if __name__ == "__main__":
    main()
