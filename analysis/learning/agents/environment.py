"""One stage of Mario as the thesis's agent meets it, and the episode that is under way in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv

from acquisition.game.buttons import LEFT, RIGHT, A, B
from acquisition.game.console import Unrewarded, make_stage
from acquisition.streams import Bytes, Floats
from analysis.learning.affect.context.inputs import PlaySteps
from analysis.learning.agents.settings import Preset

if TYPE_CHECKING:
    from analysis.learning.affect.predictor import Predictor

ACTIONS = 0, RIGHT, RIGHT | A, RIGHT | B, RIGHT | A | B, A, LEFT
"""The button bytes of gym-super-mario-bros's SIMPLE_MOVEMENT."""
REPEAT = 4
"""Frames to a step."""
STACK = 4
"""Frames that the agent sees at once."""
_STUCK_STEPS = 15


class Environment(Protocol):
    """What an agent can learn to play. The same actions must always give the same episode."""

    ram: Bytes

    def restart(self) -> None:
        """Begin an episode."""

    def act(self, action: int) -> tuple[float, bool, bool]:
        """Take one of `ACTIONS`; return the reward, and whether the episode is over and won."""

    def grey(self, size: int) -> Bytes:
        """The picture, shrunk to `size` × `size`."""


@cache
def _original(stage: str) -> SuperMarioBrosEnv:
    """It is never closed: a snapshot goes on reading the ROM of the emulator that it came from."""
    return make_stage(stage, Unrewarded)


class MarioStage(Unrewarded):
    """An `Environment`. `on_frame` is given every frame as RGB."""

    def __init__(self, stage: str, on_frame: Callable[[Bytes], None] | None = None) -> None:
        self._name, self._on_frame = stage, on_frame
        super().__init__(target=tuple(map(int, stage.split("-"))))

    def restart(self) -> None:
        """Begin an episode."""
        self.reset()

    def act(self, action: int) -> tuple[float, bool, bool]:
        """Hold the buttons for `REPEAT` frames, or until the episode ends."""
        total = 0.0
        for _ in range(REPEAT):
            _, reward, over, _, info = self.step(ACTIONS[action])
            total += reward
            if self._on_frame:
                self._on_frame(self.observation("rgb_array_contiguous"))
            if over:
                break
        return total, over, info["flag_get"]

    def grey(self, size: int) -> Bytes:
        """The whole screen, shrunk by area as the affect models' frames are."""
        small = cv2.resize(
            self.observation("grayscale"), (size, size), interpolation=cv2.INTER_AREA
        )
        return np.asarray(small, np.uint8)

    def _skip_start_screen(self) -> None:
        self.load_state(_original(self._name).dump_state())

    def _did_reset(self) -> None:
        self._before = self._x_position, self._time

    def _get_reward(self) -> int:
        (x, clock), self._before = self._before, (self._x_position, self._time)
        died = self._is_dying or self._is_dead
        return game_reward(self._before[0] - x, self._before[1] - clock, died)


def game_reward(moved: int, clock_change: int, died: bool) -> int:
    """Re for one frame. A move of over 5 pixels is a pipe or a loop, and earns nothing."""
    reward = (moved if abs(moved) <= 5 else 0) + min(clock_change, 0) - 25 * died
    return max(-15, min(15, reward))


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
    memory: Floats | None = None
    """The affect model's, once it has followed a step."""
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

    def picture(self, size: int) -> Bytes:
        """The newest frame at this size."""
        return self.stack[-1] if size == self._size else self.environment.grey(size)

    def return_to(self, episode: AgentEpisode) -> None:
        """Play a saved episode again, up to where it stood."""
        self.restart()
        for action in episode.actions:
            self.step(action)
        self.episode = episode


def feel_steps(emotion: "Predictor", actors: Sequence[Actor]) -> Floats:
    """Show the affect model the step that each has just taken, and return their memories."""
    steps = PlaySteps(
        np.stack([actor.environment.ram for actor in actors]),
        np.array([ACTIONS[actor.episode.last_action] for actor in actors], np.uint8),
        REPEAT,
        np.stack([actor.picture(emotion.size) for actor in actors]) if emotion.size else None,
    )
    kept = [actor.episode.memory for actor in actors]
    before = np.stack([emotion.start() if memory is None else memory for memory in kept])
    memories = emotion.advance(before, steps)
    for actor, memory in zip(actors, memories, strict=True):
        actor.episode.memory = memory
    return memories


def feel(emotion: "Predictor", actors: Sequence[Actor]) -> list[float]:
    """Each one's Ri for the step that it has just taken."""
    rewards = frame_reward(emotion.calm(feel_steps(emotion, actors))).tolist()
    return list(map(Actor.feel, actors, rewards))


def frame_reward(calm: Floats) -> Floats:
    """One frame's part of Ri, from −2.5 when `calm` is 0 to 2.5 when it is 1."""
    return (calm - 0.5) * 5


def mix[T: np.ndarray](game: T, emotional: T, weight: float) -> T:
    """R = (1 − W)·Re + W·Ri."""
    return (1 - weight) * game + weight * emotional  # type: ignore[return-value]
