"""An agent's policies, and what it achieved by the thesis's measures. This needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from acquisition.streams import Floats, Ints
from analysis.colours import CURVE_COLOURS
from analysis.learning.runs import Run, RunEntry, RunInfo
from analysis.learning.sweeps.grid import conditions
from analysis.signals.estimates import Estimate, estimate

type CurveAxis = Literal["episode", "step"]

WINDOWS = 1000, 100
"""In episodes. The first is the thesis's."""
MEASURES = {"reward": "Game reward", "cleared": "Finish rate"}
THRESHOLDS = (
    *(("reward", level) for level in (1000, 1500, 2000, 2500)),
    *(("cleared", level) for level in (0.2, 0.4, 0.6, 0.8)),
)
MOST_CURVES = len(CURVE_COLOURS)
"""In one plot."""
CHECKPOINT = "checkpoint.safetensors"
"""All that an unfinished run needs to go on."""


class AgentResults(BaseModel):
    """`RunInfo.results` of an agent's run."""

    steps: int
    episodes: int
    seconds: float


@dataclass(frozen=True)
class TrainingHistory:
    """One run's episodes, in the order in which they ended."""

    run: Run
    info: RunInfo
    columns: dict[str, Floats]

    @property
    def episodes(self) -> int:
        """How many have ended."""
        return len(self.columns["steps"])

    @property
    def steps(self) -> int:
        """All of a finished run's, else those up to the last episode's end."""
        return int(self.info.results.get("steps") or self.columns["steps"][-1:].sum())

    def moving(self, measure: str, window: int) -> Floats:
        """At each episode, the mean of the last `window`, or of all while there are fewer."""
        sums = np.cumsum(self.columns[measure])
        sums[window:] = sums[window:] - sums[:-window]
        return sums / np.minimum(np.arange(1, len(sums) + 1), window)

    def ends(self, axis: CurveAxis) -> Floats:
        """Where on that axis each episode ended."""
        return self.columns["steps"] if axis == "step" else np.arange(1.0, self.episodes + 1)

    def latest(self, measure: str, window: int) -> float:
        """The end of `moving`; NaN before the first episode."""
        return float(self.columns[measure][-window:].mean()) if self.episodes else np.nan

    def reached(self, measure: str, level: float, window: int) -> float:
        """The first episode at which a full window's mean is `level` or more; NaN if none is."""
        above = np.flatnonzero(self.moving(measure, window)[window - 1 :] >= level)
        return float(above[0] + window) if len(above) else np.nan


def history(run: Run, info: RunInfo) -> TrainingHistory:
    """The run as far as it has come."""
    return TrainingHistory(run, info, run.metrics.columns("steps", *MEASURES))


@dataclass(frozen=True)
class AgentCondition:
    """Runs that differ only in their seed."""

    seeds: list[TrainingHistory]

    @property
    def info(self) -> RunInfo:
        """The first run's."""
        return self.seeds[0].info

    def curve(
        self, measure: str, window: int, most_points: int, axis: CurveAxis = "episode"
    ) -> tuple[Ints, Estimate]:
        """Places on the axis that all begun seeds have reached, and their `moving` there."""
        begun = [seed for seed in self.seeds if seed.episodes]
        first = max((int(seed.ends(axis)[0]) for seed in begun), default=1)
        last = min((seed.steps if axis == "step" else seed.episodes for seed in begun), default=0)
        points = np.clip(last - first + 1, 0, most_points)
        places = np.linspace(first, last, points).round().astype(np.int64)
        rows = np.empty((len(begun), points))
        for row, seed in zip(rows, begun, strict=True):
            row[:] = seed.moving(measure, window)[seed.ends(axis).searchsorted(places, "right") - 1]
        return places, estimate(rows)

    def latest(self, window: int) -> Estimate:
        """A column for each of `MEASURES`."""
        return estimate(
            np.array(
                [[seed.latest(measure, window) for measure in MEASURES] for seed in self.seeds]
            )
        )

    def reached(self, window: int) -> Estimate:
        """A column for each of `THRESHOLDS`, over the seeds that reached it."""
        return estimate(
            np.array(
                [[seed.reached(*level, window) for level in THRESHOLDS] for seed in self.seeds]
            )
        )


def axes_of(entries: Sequence[RunEntry]) -> list[CurveAxis]:
    """What to draw their curves against, the fairest first: steps, if that is their budget."""
    budgeted = any(info.settings["steps"] for _, info in entries)
    return ["step", "episode"] if budgeted else ["episode"]


def gather(entries: Sequence[RunEntry]) -> list[AgentCondition]:
    """The runs' histories, by condition."""
    return [AgentCondition([history(*entry) for entry in group]) for group in conditions(entries)]


@dataclass(frozen=True, order=True)
class Policy:
    """The network as it played at one point of training."""

    steps: int
    episodes: int
    folder: Path

    @property
    def file(self) -> Path:
        """Where its weights are."""
        return self.folder / f"policy-{self.steps}-{self.episodes}.safetensors"


def list_policies(folder: Path) -> list[Policy]:
    """A run's policies, earliest first."""
    numbers = (file.stem.split("-")[1:] for file in folder.glob("policy-*-*.safetensors"))
    return sorted(
        Policy(int(pair[0]), int(pair[1]), folder)
        for pair in numbers
        if all(map(str.isdecimal, pair))
    )
