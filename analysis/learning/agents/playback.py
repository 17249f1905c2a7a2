"""One episode of a saved policy, frame by frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.learning.affect.frames import Bytes
from analysis.learning.agents.emotion import Emotion
from analysis.learning.agents.environment import MarioStage
from analysis.learning.agents.files import Policy
from analysis.learning.agents.network import QNetwork
from analysis.learning.agents.player import Actor
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.checkpoints import load_checkpoint


class PlayedFrame(NamedTuple):
    """A frame of the game. The figures are those at the end of its step."""

    picture: Bytes
    """240 × 256 × RGB."""
    reward: float
    """The game reward so far."""
    arousal: float | None
    """From 0 to 1, if there is an affect model."""
    cleared: bool


def play_policy(
    policy: Policy, settings: AgentSettings, affect_model: Path | None, seed: int = 0
) -> Iterator[PlayedFrame]:
    """Play as at the end of training: with the least ε, whose draws follow `seed`."""
    preset, random = settings.values, np.random.default_rng(seed)
    network = QNetwork(preset, settings.image_size)
    network.load_state_dict(load_checkpoint(policy.file)["network"])
    emotion = Emotion(affect_model) if affect_model else None
    pictures: list[Bytes] = []
    player = Actor(MarioStage(settings.stage, pictures.append), settings.image_size)
    while not (episode := player.episode).over:
        (best,) = network.best_actions([player])
        player.step(player.choose(best, preset.epsilon_floor, preset, random))
        arousal = None
        if emotion:
            (calm,) = emotion.calm(player.environment.grey(emotion.size)[None])
            arousal = float(np.clip(1 - calm, 0, 1))
        yield from (
            PlayedFrame(each, episode.reward, arousal, episode.cleared) for each in pictures
        )
        pictures.clear()
