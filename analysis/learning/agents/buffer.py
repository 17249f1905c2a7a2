"""The replay buffer: each frame once, as bytes, and the two rewards apart."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow
from numpy.typing import ArrayLike, NDArray

from acquisition.streams import Bytes, Floats, Ints
from analysis.learning.agents.environment import STACK
from analysis.learning.agents.settings import Preset

_CORRECTION = 0.5
"""β: how much of prioritised replay's bias is taken out again."""
_LEAST_ERROR = 0.01
_STEP = np.dtype(
    [
        ("action", "u1"),
        ("previous", "u1"),
        ("age", "u1"),
        ("over", "?"),
        ("game", "f4"),
        ("emotional", "f4"),
    ]
)


class States(NamedTuple):
    """What the network is shown."""

    frames: Bytes
    """(STACK, n, size, size)."""
    previous: NDArray[np.uint8]
    """The action before."""


class ReplayBatch(NamedTuple):
    """Steps, each with up to n rewards and the state that follows them."""

    places: Ints
    states: States
    actions: NDArray[np.uint8]
    game: Floats
    """(steps, n), and so is `emotional`."""
    emotional: Floats
    discounts: Floats
    """(steps, n): γ^k for each reward, and 0 past the end of its episode."""
    following: States
    onward: Floats
    """The following state's discount: γ^n, or 0 if the episode has ended by then."""
    weights: Floats


class ReplayBuffer:
    """A ring for each emulator. All of them add a step at once."""

    def __init__(self, preset: Preset, size: int) -> None:
        self._preset = preset
        self._length = preset.buffer // preset.emulators
        shape = preset.emulators, self._length
        self.frames = np.zeros((*shape, size, size), np.uint8)
        self._steps = np.zeros(shape, _STEP)
        self._priorities = np.zeros(shape)  # 0 for a step that lacks its past or its future
        self._added, self._top_priority = 0, 1.0

    @property
    def ready(self) -> bool:
        """Whether there is a step to sample."""
        return self._added > self._preset.lookahead

    def add(self, frames: Bytes, **step: ArrayLike) -> None:
        """Store the newest frame that each agent saw, and what it then did and got.

        `step` gives `action`, `previous`, `age` (the episode's earlier steps), `over`, and the
        rewards `game` and `emotional`.
        """
        now = self._added % self._length
        self.frames[:, now] = frames
        for name, values in (step | {"age": np.minimum(step["age"], STACK - 1)}).items():
            self._steps[name][:, now] = values
        self._priorities[:, (now + np.arange(STACK)) % self._length] = 0
        self._added += 1
        if self.ready:
            self._priorities[:, now - self._preset.lookahead] = self._top_priority

    def sample(self, count: int, random: np.random.Generator) -> list[ReplayBatch]:
        """That many batches, drawn in proportion to priority."""
        sums = np.cumsum(self._priorities)
        draws = random.random((count, self._preset.batch)) * sums[-1]
        return [self.batch(places) for places in np.searchsorted(sums, draws, side="right")]

    def batch(self, places: Ints) -> ReplayBatch:
        """The steps at these places, which count through the first ring, then the second…"""
        rings, times = np.divmod(places, self._length)
        n, discount = self._preset.lookahead, self._preset.discount
        ahead = self._steps[rings[:, None], (times[:, None] + np.arange(n)) % self._length]
        ends = np.cumsum(ahead["over"], axis=1)
        priorities = self._priorities[rings, times]
        return ReplayBatch(
            places,
            self._states(rings, times),
            ahead["action"][:, 0],
            ahead["game"],
            ahead["emotional"],
            (ends - ahead["over"] == 0) * discount ** np.arange(n),
            self._states(rings, (times + n) % self._length),
            (ends[:, -1] == 0) * discount**n,
            (priorities.min() / priorities) ** _CORRECTION,
        )

    def prioritise(self, places: Ints, errors: Floats) -> None:
        """Have the steps that were predicted worst come up most often."""
        priorities = (np.abs(errors) + _LEAST_ERROR) ** self._preset.priority
        self._priorities.flat[places] = priorities
        self._top_priority = max(self._top_priority, float(priorities.max()))

    def state_dict(self) -> dict[str, Any]:
        """Everything, with the frames compressed."""
        rings = (pyarrow.compress(ring[: self._added], "zstd") for ring in self.frames)
        return {
            "frames": [np.frombuffer(packed, np.uint8).copy() for packed in rings],
            "steps": self._steps.view(np.uint8),
            "priorities": self._priorities,
            "counters": (self._added, self._top_priority),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The reverse of `state_dict`."""
        self._added, self._top_priority = state["counters"]
        self._steps, self._priorities = state["steps"].view(_STEP), state["priorities"]
        for ring, packed in zip(self.frames[:, : self._added], state["frames"], strict=True):
            plain = pyarrow.decompress(packed, ring.nbytes, "zstd")
            ring[:] = np.frombuffer(plain, np.uint8).reshape(ring.shape)

    def _states(self, rings: Ints, times: Ints) -> States:
        steps = self._steps[rings, times]
        back = np.minimum(np.arange(STACK)[::-1, None], steps["age"])
        return States(self.frames[rings, times - back], steps["previous"])
