"""Trains an agent in one folder, which needs no study around it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import torch

from acquisition.storage.files import remove_file
from analysis.learning.affect.predictor import Predictor, load_predictor
from analysis.learning.agents.buffer import ReplayBuffer
from analysis.learning.agents.environment import (
    Actor,
    AgentEpisode,
    Environment,
    MarioStage,
    feel,
    mix,
)
from analysis.learning.agents.network import DoubleDqn
from analysis.learning.agents.results import CHECKPOINT, Policy
from analysis.learning.agents.settings import AgentSettings, Preset
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint
from analysis.learning.hardware import note_device
from analysis.learning.run_files import METRICS, Metrics
from analysis.learning.runs import AFFECT_MODEL
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress

_CHECKPOINT_SECONDS = 120
_POLICIES = 10
"""Kept at even stretches of a run, beside one for each time that it is stopped."""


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
        emotional = feel(self._emotion, actors) if self._emotion else [0.0] * len(actors)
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


@contextmanager
def agent_threads(cores: int) -> Iterator[Executor]:
    """Threads for an `Agent`. The learner may use half of the cores."""
    before = torch.get_num_threads(), cv2.getNumThreads()
    limit = partial(torch.set_num_threads, max(1, cores // 2))
    limit()
    cv2.setNumThreads(1)
    try:
        with ThreadPoolExecutor(cores, "agent", limit) as threads:
            yield threads
    finally:
        torch.set_num_threads(before[0])
        cv2.setNumThreads(before[1])


def train_in(
    folder: Path, settings: AgentSettings, cores: int, progress: Progress
) -> dict[str, Any]:
    """Train to the end, going on from the folder's checkpoint if it has one.

    It appends a row to metrics.jsonl for each episode. `Cancelled` from `progress` saves a
    checkpoint first, from which the run goes on exactly as if it had never stopped.
    """
    preset, metrics = settings.values, Metrics(folder / METRICS)
    _check_memory(settings)
    emotion = load_predictor(folder / AFFECT_MODEL) if settings.affect_model else None
    note_device(folder)
    with agent_threads(cores) as threads:
        agent = Agent(settings, preset, partial(MarioStage, settings.stage), emotion, threads)
        state = load_checkpoint(folder / CHECKPOINT) if (folder / CHECKPOINT).exists() else {}
        if state:
            agent.load_state_dict(state.pop("agent"))
        metrics.rewind(state.get("metrics", 0))
        saved_at = time.monotonic()
        started = saved_at - state.get("seconds", 0)

        def save_policy() -> None:
            file = Policy(agent.steps, agent.episodes, folder).file
            save_checkpoint(file, {"network": agent.learner.policy.state_dict()})

        def save_all() -> None:
            extra = {"metrics": metrics.mark(), "seconds": time.monotonic() - started}
            save_checkpoint(folder / CHECKPOINT, {"agent": agent.state_dict()} | extra)

        while (share := settings.share_done(agent.steps, agent.episodes)) < 1:
            try:
                progress(share, f"Episode {agent.episodes + 1:,}, step {agent.steps:,}")
            except Cancelled:
                save_all()
                save_policy()
                raise
            for row in agent.play_round():
                metrics.append(**row, seconds=round(time.monotonic() - started, 2))
            if (
                int(settings.share_done(agent.steps, agent.episodes) * _POLICIES)
                > share * _POLICIES
            ):
                save_policy()
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                save_all()
                saved_at = time.monotonic()
    seconds = time.monotonic() - started
    remove_file(folder / CHECKPOINT)
    return {"steps": agent.steps, "episodes": agent.episodes, "seconds": seconds}


def _check_memory(settings: AgentSettings) -> None:
    needed, there = settings.buffer_bytes, psutil.virtual_memory().total
    if needed > 0.8 * there:
        raise LabError(
            f"The buffer needs {needed / 1e9:.1f} GB, and this computer has {there / 1e9:.1f} GB.",
            "Choose a smaller buffer or image size.",
        )
