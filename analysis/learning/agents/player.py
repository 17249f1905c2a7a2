"""One environment, with the episode that is under way in it."""

from dataclasses import dataclass, field

import numpy as np

from analysis.learning.agents.environment import ACTIONS, Environment
from analysis.learning.agents.presets import Preset

STACK = 4
"""Frames that the agent sees at once."""
_STUCK_STEPS = 15


@dataclass
class AgentEpisode:
    """How it has gone so far. Its actions are enough to bring the environment back."""

    actions: list[int] = field(default_factory=list)
    reward: float = 0
    """Re, summed."""
    emotional: float = 0
    """Ri, summed."""
    frame_rewards: list[float] = field(default_factory=list)
    """Each stacked frame's part of Ri."""
    best: float = 0
    steps_since_best: int = 0
    hold: int = 0
    """Further steps for which a random action stays."""
    over: bool = False
    cleared: bool = False

    @property
    def last_action(self) -> int:
        """No button, before the first."""
        return self.actions[-1] if self.actions else 0


class Actor:
    """`stack` holds the newest frames, oldest first; an episode's first frame fills it."""

    def __init__(self, environment: Environment, size: int) -> None:
        self.environment, self._size = environment, size
        self.stack = np.empty((STACK, size, size), np.uint8)
        self.restart()

    def restart(self) -> None:
        """Begin an episode."""
        self.environment.restart()
        self.episode = AgentEpisode()
        self.stack[:] = self.environment.grey(self._size)

    def choose(self, best: int, epsilon: float, preset: Preset, random: np.random.Generator) -> int:
        """The best action, or with a chance of ε a random one, which may then be held."""
        episode = self.episode
        if episode.hold:
            episode.hold -= 1
            return episode.last_action
        if episode.steps_since_best >= _STUCK_STEPS:
            epsilon = max(epsilon, preset.stuck_epsilon)
        if random.random() >= epsilon:
            return best
        episode.hold = min(int(random.zipf(2)), preset.longest_hold) - 1
        return int(random.integers(len(ACTIONS)))

    def step(self, action: int) -> float:
        """Take an action, and return Re."""
        episode = self.episode
        reward, episode.over, episode.cleared = self.environment.act(action)
        episode.actions.append(action)
        episode.reward += reward
        episode.steps_since_best = (
            0 if episode.reward > episode.best else episode.steps_since_best + 1
        )
        episode.best = max(episode.best, episode.reward)
        self.stack[:-1] = self.stack[1:]
        self.stack[-1] = self.environment.grey(self._size)
        return reward

    def feel(self, frame_reward: float) -> float:
        """Take the newest frame's part of Ri, and return Ri: the sum over the stacked frames."""
        episode = self.episode
        earlier = episode.frame_rewards or [frame_reward] * STACK
        episode.frame_rewards = [*earlier[1:], frame_reward]
        episode.emotional += sum(episode.frame_rewards)
        return sum(episode.frame_rewards)

    def return_to(self, episode: AgentEpisode) -> None:
        """Play a saved episode again, up to where it stood."""
        self.restart()
        for action in episode.actions:
            self.step(action)
        self.episode = episode
