"""The best trajectory to each cell, and how often the search has been there."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from acquisition.streams import Floats
from analysis.learning.blend.rollout import Trajectory

MOST_CELLS = 4_000
"""With a 250 kB snapshot each, they take 1 GB."""
_FIGURES = np.dtype(
    [("reward", float), ("actions", int), ("place", int), ("tries", int), ("spot", float, 2)]
)


class ArchivedCell(NamedTuple):
    """What the archive holds for a cell."""

    key: Hashable
    trajectory: Trajectory
    snapshot: Any


class Archive:
    """Several cells may share a place, whose visits are counted together and never forgotten."""

    def __init__(self) -> None:
        self.entries: list[ArchivedCell] = []
        self._figures = np.zeros(MOST_CELLS, _FIGURES)
        self._rewards, self._actions = self._figures["reward"], self._figures["actions"]
        self._slots: dict[Hashable, int] = {}
        self._places: dict[Hashable, int] = {}
        self._visits = np.zeros(MOST_CELLS)

    @property
    def figures(self) -> np.ndarray:
        """For each entry: its Rλ, length, place and spot, and the tries made from it."""
        return self._figures[: len(self.entries)]

    @property
    def visits(self) -> Floats:
        """For each entry, how often its place was reached or chosen."""
        found: Floats = self._visits[self.figures["place"]]
        return found

    def visit(self, place: Hashable) -> int:
        """Count a visit, and return the place's number."""
        number = self._places.setdefault(place, len(self._places))
        if number == len(self._visits):
            self._visits = np.pad(self._visits, (0, number))
        self._visits[number] += 1
        return number

    def wants(self, key: Hashable, reward: float, actions: int) -> bool:
        """Whether the cell is new, or this is better than its trajectory or equal and shorter."""
        slot = self._slots.get(key)
        return slot is None or (reward, -actions) > (self._rewards[slot], -self._actions[slot])

    def put(self, entry: ArchivedCell, place: int, reward: float) -> None:
        """Add or replace a cell's entry. There must be room for it."""
        slot = self._slots.setdefault(entry.key, len(self.entries))
        self.entries[slot : slot + 1] = [entry]
        trajectory = entry.trajectory
        self._figures[slot] = reward, len(trajectory.rows), place, 0, trajectory.last[:2]

    def take(self, slot: int) -> ArchivedCell:
        """An entry to go on from."""
        self._figures["tries"][slot] += 1
        self._visits[self._figures["place"][slot]] += 1
        return self.entries[slot]

    def forget(self, promise: Floats) -> None:
        """Drop the tenth of the entries with the least `promise`, but never the first."""
        kept = np.r_[0, 1 + np.sort(np.argsort(promise[1:], kind="stable")[len(promise) // 10 :])]
        self._figures[: len(kept)] = self._figures[kept]
        self.entries = [self.entries[slot] for slot in kept]
        self._slots = {entry.key: slot for slot, entry in enumerate(self.entries)}
