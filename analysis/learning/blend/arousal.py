"""The arousal reward: how well h, an agent's arousal, follows a, the mean of people's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from acquisition.streams import Bytes, Floats, Ints
from analysis.learning.affect.context.inputs import PlaySteps
from analysis.learning.blend.game import Console, Observation, SearchedGame
from protocol.stages import FRAME_RATE


@dataclass(frozen=True)
class HumanTrace:
    """A player or a visit. All but `behaviour` have a row per window, attempt after attempt."""

    window: Ints
    """Counted from 0 in each attempt, in actions' worth of frames."""
    arousal: Floats
    """From 0 to 1 over each whole session; NaN where it is masked."""
    features: Floats
    behaviour: Floats
    """Rb of each attempt that the end of play did not cut off."""

    def attempts(self) -> list[Floats]:
        """The arousal of each."""
        return np.split(self.arousal, np.flatnonzero(self.window == 0)[1:])


def mean_trace(traces: Sequence[HumanTrace]) -> Floats:
    """a: in each window, the mean over the players of the mean over their attempts."""
    length = max(trace.window.max() for trace in traces) + 1
    total, players = np.zeros(length), np.zeros(length)
    for trace in traces:
        known = np.isfinite(trace.arousal)
        counts = np.bincount(trace.window[known], minlength=length)
        total += np.bincount(trace.window[known], trace.arousal[known], length) / counts.clip(min=1)
        players += counts > 0
    return total / np.where(players, players, np.nan)


class Feeling[Seen](Protocol):
    """A source of h. It keeps nothing, so that it serves any thread and any cell."""

    def see(self, console: Console, moment: Observation, held: int) -> Seen:
        """Take what `arousal` needs from this moment, at which these buttons are held."""

    def arousal(self, seen: Sequence[Seen], memory: Floats | None) -> tuple[Floats, Floats]:
        """h, from 0 to 1, and the memory after each of these successive moments.

        `memory` is the one before them, or None at an attempt's start.
        """


class NearestHuman:
    """h is the arousal of the nearest human state, from any time. Equal states share their mean."""

    def __init__(self, traces: Sequence[HumanTrace]) -> None:
        from scipy.spatial import KDTree

        arousal = np.concatenate([trace.arousal for trace in traces])
        known = np.isfinite(arousal)
        states = np.concatenate([trace.features for trace in traces])[known]
        states, which = np.unique(states, axis=0, return_inverse=True)
        self._arousal: Floats = np.bincount(which, arousal[known]) / np.bincount(which)
        self._index = KDTree(states)

    def see(self, console: Console, moment: Observation, held: int) -> tuple[float, ...]:
        """The state."""
        return moment.features

    def arousal(
        self, seen: Sequence[tuple[float, ...]], memory: Floats | None
    ) -> tuple[Floats, Floats]:
        """Look them up. There is nothing to remember."""
        return self._arousal[self._index.query(seen)[1]], np.empty((len(seen), 0))


class AffectModel:
    """h is what an affect model makes of the play so far."""

    def __init__(self, file: Path, game: str, action_frames: int) -> None:
        from analysis.learning.affect.predictor import FramePredictor, load_predictor

        self._predictor, self._frames = load_predictor(file, game), action_frames
        if isinstance(self._predictor, FramePredictor):
            import torch

            torch.set_num_threads(1)  # the explorers have the cores

    def see(self, console: Console, moment: Observation, held: int) -> tuple[Bytes, int, Bytes]:
        """The RAM, the buttons, and the screen, grey and shrunk by area, if the model has eyes."""
        picture = np.empty(0, np.uint8)
        if size := self._predictor.size:
            import cv2

            grey = cv2.cvtColor(console.picture(), cv2.COLOR_RGB2GRAY)
            picture = np.asarray(cv2.resize(grey, (size, size), interpolation=cv2.INTER_AREA))
        return np.frombuffer(console.ram(), np.uint8), held, picture

    def arousal(
        self, seen: Sequence[tuple[Bytes, int, Bytes]], memory: Floats | None
    ) -> tuple[Floats, Floats]:
        """Predict them."""
        predictor = self._predictor
        ram, buttons, pictures = (np.array(part, np.uint8) for part in zip(*seen, strict=True))
        steps = PlaySteps(ram, buttons, self._frames, pictures if predictor.size else None)
        memories = predictor.follow(predictor.start() if memory is None else memory, steps)
        return predictor.arousal(memories), memories


class ArousalTarget:
    """The human mean a, by window of an attempt, and the rule by which h is held against it."""

    def __init__(self, game: SearchedGame, traces: Sequence[HumanTrace], *, ordinal: bool) -> None:
        self.mean = mean_trace(traces)
        """NaN where no one has data."""
        self._back = FRAME_RATE // game.action_frames if ordinal else 0
        longest = np.median([trace.window.max() + 1 for trace in traces])
        self.length = game.length if game.timed else int(longest)
        """The windows that a trajectory should last: the players' longest attempts' median."""
        self.level = float(np.nanmedian(self.mean))
        """The constant that is nearest to a."""

    def rewards(self, felt: Floats, first: int = 0) -> Floats:
        """The reward in each window from `first` on, given h in all; NaN where a is unknown.

        It is 1 − |h − a|. The ordinal one compares their changes over the last second: 1 if both
        rose or both fell, 0 if they went opposite ways, and ½ if just one stood still.
        """
        now = np.arange(first, len(felt))
        mean = self.mean_at(now)
        if not self._back:
            return np.asarray(1 - np.abs(felt[now] - mean))
        then = np.maximum(now - self._back, 0)
        ways = np.sign(felt[now] - felt[then]) - np.sign(mean - self.mean_at(then))
        return np.asarray(np.where(now > 0, 1 - np.abs(ways) / 2, np.nan))

    def mean_at(self, windows: Ints) -> Floats:
        """a, which is NaN past the longest attempt too."""
        return np.where(windows < len(self.mean), self.mean.take(windows, mode="clip"), np.nan)
