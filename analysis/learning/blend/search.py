"""Go-Explore's exploration phase with the blended reward."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue

import numpy as np

from analysis.learning.blend.archive import MOST_CELLS, Archive, ArchivedCell
from analysis.learning.blend.game import Console
from analysis.learning.blend.rollout import (
    STANDING,
    Objective,
    Rollout,
    Trajectory,
    arousal_reward,
    blend,
)
from analysis.learning.blend.strategies import Strategy


class Search:
    """`explorers` rollouts are under way at a time, and each is taken into the archive in the order
    of its start. So the result depends on their number, but not on cores or timing."""

    def __init__(
        self, objective: Objective, strategy: Strategy, budget: int, seed: int, explorers: int
    ) -> None:
        self.objective, self.budget = objective, budget
        self.archive, self.best = Archive(), Trajectory()
        self.iterations = self.frames = 0
        self._strategy, self._random = strategy, np.random.default_rng(seed)
        self._explorers = explorers if objective.game.parallel else 1
        self._rank: tuple[bool, float, int] = False, -1, 0
        self._improved_at = 0
        self._idle: SimpleQueue[Console] = SimpleQueue()
        console = objective.game.console()
        self.archive.put(ArchivedCell(None, self.best, console.save()), self.archive.visit(None), 0)
        self._idle.put(console)

    def run(self, cores: int) -> Generator[None]:
        """Yield after each iteration, until the budget is spent or nothing can be better."""
        waiting: deque[Callable[[], Rollout]] = deque()
        pool = ThreadPoolExecutor(min(cores, self._explorers), "explorer")
        try:
            while self.iterations < self.budget and self._rank[1] < 1:
                while len(waiting) < min(self._explorers, self.budget - self.iterations):
                    work = self._plan()
                    waiting.append(pool.submit(work).result if self._explorers > 1 else work)
                self.take_in(waiting.popleft()())
                yield
        finally:
            pool.shutdown(cancel_futures=True)

    def take_in(self, rollout: Rollout) -> None:
        """Count an iteration, and keep what it found."""
        self.iterations += 1
        self.frames += rollout.frames
        objective, archive, trajectory = self.objective, self.archive, rollout.trajectory
        new = trajectory.rows[rollout.first :]
        if not len(new):
            return
        if len(archive.entries) + len(rollout.stops) > MOST_CELLS:
            archive.forget(self._strategy.promise(archive, self.iterations / self.budget))
        rewards = blend(objective.weight, arousal_reward(new), new[:, STANDING]).tolist()
        counted = {}
        for stop in rollout.stops:
            key, place = self._strategy.name(stop)
            if place not in counted:
                counted[place] = archive.visit(place)
            reward = rewards[stop.actions - rollout.first - 1]
            if archive.wants(key, reward, stop.actions):
                way = objective.upto(trajectory, stop.actions, stop.memory)
                archive.put(ArchivedCell(key, way, stop.snapshot), counted[place], reward)

        worth = objective.worth(trajectory, rollout.first)
        whole = self._strategy.picky and objective.game.timed and trajectory.finished
        row = len(worth) - 1 if whole else int(worth.argmax())
        rank = whole, float(worth[row]), -(rollout.first + row + 1)
        if rank > self._rank:
            if rank[:2] > self._rank[:2]:
                self._improved_at = self.iterations
            self._rank, self.best = rank, objective.upto(trajectory, -rank[2])

    def _plan(self) -> Callable[[], Rollout]:
        share, stall = self.iterations / self.budget, self.iterations - self._improved_at
        slot, actions = self._strategy.plan(self.archive, share, stall, self._random)
        return partial(self._explore, self.archive.take(slot), actions)

    def _explore(self, entry: ArchivedCell, actions: list[int]) -> Rollout:
        try:
            console = self._idle.get_nowait()
        except Empty:
            console = self.objective.game.console()
        console.load(entry.snapshot)
        rollout = self.objective.roll(
            console, entry.trajectory, actions, picky=self._strategy.picky
        )
        self._idle.put(console)
        return rollout
