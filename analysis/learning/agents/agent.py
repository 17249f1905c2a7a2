"""An agent that plays and learns at the same time, and always with the same result."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import asdict
from typing import Any

import numpy as np

from acquisition.streams import Floats
from analysis.learning.affect.predictor import Predictor
from analysis.learning.agents.buffer import ReplayBuffer
from analysis.learning.agents.environment import Actor, AgentEpisode, Environment
from analysis.learning.agents.network import DoubleDqn
from analysis.learning.agents.settings import AgentSettings, Preset


class Agent:
    """In each round, every emulator takes a step while the learner works on the earlier ones.

    The emulator and PyTorch both let other threads run, so `threads` keeps all its cores busy.
    Nothing that one side of a round writes is read by the other, so their timing changes nothing.
    """

    def __init__(
        self,
        settings: AgentSettings,
        preset: Preset,
        make_environment: Callable[[], Environment],
        emotion: Predictor | None,
        threads: Executor,
    ) -> None:
        self._settings, self._preset = settings, preset
        self._emotion, self._threads = emotion, threads
        size = settings.image_size
        self._actors = [Actor(make_environment(), size) for _ in range(preset.emulators)]
        self._random = np.random.default_rng(settings.seed)
        self.buffer = ReplayBuffer(preset, size)
        self.learner = DoubleDqn(preset, size, settings.seed)
        self.steps = self.episodes = 0
        self._emotional_sum = 0.0

    def play_round(self) -> list[dict[str, Any]]:
        """Return a row for each episode that ended."""
        limit, epsilon = self._settings.steps, self._preset.epsilon(self.learner.updates)
        actors = self._actors[: limit - self.steps if limit else None]
        actions = [
            actor.choose(best, epsilon, self._preset, self._random)
            for actor, best in zip(actors, self.learner.policy.best_actions(actors), strict=True)
        ]
        seen = np.stack([actor.stack[-1] for actor in actors])
        previous = [actor.episode.last_action for actor in actors]
        ages = [len(actor.episode.actions) for actor in actors]

        learning = self._threads.submit(self._learn)
        game = list(self._threads.map(Actor.step, actors, actions))
        emotional = self._feel(actors)
        learning.result()

        if len(actors) == len(self._actors):  # else the run ends here
            step = {"action": actions, "previous": previous, "age": ages}
            over = [actor.episode.over for actor in actors]
            self.buffer.add(seen, **step, over=over, game=game, emotional=emotional)
        self.steps += len(actors)
        self._emotional_sum += sum(emotional)
        return [self._end_episode(actor, epsilon) for actor in actors if actor.episode.over]

    def state_dict(self) -> dict[str, Any]:
        """Everything that further rounds depend on."""
        return {
            "counters": (self.steps, self.episodes, self._emotional_sum),
            "random": self._random.bit_generator.state,
            "episodes": [asdict(actor.episode) for actor in self._actors],
            "learner": self.learner.state_dict(),
            "buffer": self.buffer.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The reverse of `state_dict`."""
        self.steps, self.episodes, self._emotional_sum = state["counters"]
        self._random.bit_generator.state = state["random"]
        self.learner.load_state_dict(state["learner"])
        self.buffer.load_state_dict(state["buffer"])
        episodes = [AgentEpisode(**saved) for saved in state["episodes"]]
        list(self._threads.map(Actor.return_to, self._actors, episodes))

    def _learn(self) -> None:
        preset = self._preset
        due = (self.steps - preset.first_update) // preset.steps_per_update - self.learner.updates
        if due <= 0 or not self.buffer.ready:
            return
        weight = self._settings.weight_after(self.episodes)
        for batch in self.buffer.sample(due, self._random):
            emotional = batch.emotional
            if self._settings.emotion == "constant":
                emotional = np.full_like(emotional, self._emotional_sum / self.steps)
            errors = self.learner.update(batch, mix(batch.game, emotional, weight))
            self.buffer.prioritise(batch.places, errors)

    def _feel(self, actors: list[Actor]) -> list[float]:
        if self._emotion is None:
            return [0] * len(actors)
        size = self._emotion.size
        frames = [
            actor.stack[-1] if size == self._settings.image_size else actor.environment.grey(size)
            for actor in actors
        ]
        rewards = frame_reward(self._emotion.calm(np.stack(frames))).tolist()
        return list(map(Actor.feel, actors, rewards))

    def _end_episode(self, actor: Actor, epsilon: float) -> dict[str, Any]:
        episode, weight = actor.episode, self._settings.weight_after(self.episodes)
        actor.restart()
        self.episodes += 1
        return {
            "episode": self.episodes,
            "steps": self.steps,
            "length": len(episode.actions),
            "reward": episode.reward,
            "cleared": int(episode.cleared),
            "emotional": round(episode.emotional, 3) if self._emotion else None,
            "weight": weight,
            "epsilon": round(epsilon, 5),
        }


def frame_reward(calm: Floats) -> Floats:
    """One frame's part of Ri, from −2.5 when `calm` is 0 to 2.5 when it is 1."""
    return (calm - 0.5) * 5


def mix[T: np.ndarray](game: T, emotional: T, weight: float) -> T:
    """R = (1 − W)·Re + W·Ri."""
    return (1 - weight) * game + weight * emotional  # type: ignore[return-value]
