"""Trains an agent in one folder, which needs no study around it."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import psutil
import torch

from analysis.learning.affect.predictor import load_predictor
from analysis.learning.agents.agent import Agent
from analysis.learning.agents.environment import MarioStage
from analysis.learning.agents.results import CHECKPOINT, Policy
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint
from analysis.learning.metrics import METRICS, Metrics
from analysis.learning.runs import AFFECT_MODEL
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress

_CHECKPOINT_SECONDS = 120
_POLICIES = 10
"""Kept at even stretches of a run, beside one for each time that it is stopped."""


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
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return {"steps": agent.steps, "episodes": agent.episodes, "seconds": seconds}


def _check_memory(settings: AgentSettings) -> None:
    needed, there = settings.buffer_bytes, psutil.virtual_memory().total
    if needed > 0.8 * there:
        raise LabError(
            f"The buffer needs {needed / 1e9:.1f} GB, and this computer has {there / 1e9:.1f} GB.",
            "Choose a smaller buffer or image size.",
        )
