from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

from analysis.learning.agents.settings import PRESETS, AgentSettings
from analysis.learning.agents.training import Agent, agent_threads

CODE = 3, 1, 5


class Lock:
    """It pays only for three right actions in a row: once in 343 tries at random."""

    def restart(self):
        self.place = 0

    def act(self, action):
        right = action == CODE[self.place]
        self.place += right
        won = self.place == len(CODE)
        return 15 * won, won or not right, won

    def grey(self, size):
        picture = np.zeros((size, size), np.uint8)
        picture[self.place * 9 : self.place * 9 + 9] = 255
        return picture


class Doors:
    """The game pays 2 for the first door. The second is bright, and pays nothing."""

    ram = np.zeros(1, np.uint8)

    def restart(self):
        self.bright = False

    def act(self, action):
        self.bright = action == 1
        return 2 * (action == 0), True, self.bright

    def grey(self, size):
        return np.full((size, size), 255 * self.bright, np.uint8)


class CalmInTheLight:
    size = 36

    def start(self):
        return np.zeros(1)

    def advance(self, memories, steps):
        return steps.pictures.mean((1, 2))[:, None]

    def calm(self, memories):
        return memories[:, 0] / 255


def finish_rate(task, name, steps, model=None, **chosen):
    preset = replace(
        PRESETS[name],
        buffer=6000,
        learning_rate=1e-3,
        first_update=steps // 3,
        steps_per_update=steps // 750,
        epsilon_decay=0.99,
        target_every=min(10, PRESETS[name].target_every),
        longest_hold=1,
    )
    with agent_threads(1) as threads:
        agent = Agent(AgentSettings(image_size=36, **chosen), preset, task, model, threads)
        rows = [row for _ in range(steps // preset.emulators) for row in agent.play_round()]
    return np.mean([row["cleared"] for row in rows[-40:]])


@pytest.mark.parametrize("preset", PRESETS)
def test_the_learner_opens_a_combination_lock(preset):
    assert finish_rate(Lock, preset, 9000) > 0.8


@pytest.mark.parametrize(
    ("chosen", "bright"),
    [({}, 1), ({"emotion": "constant"}, 0), ({"switch_off": 400}, 0)],
)
def test_only_the_predicted_emotion_changes_the_choice(chosen, bright):
    rate = finish_rate(Doors, "default", 750, CalmInTheLight(), affect_model="light", **chosen)
    assert rate == pytest.approx(bright, abs=0.2)
