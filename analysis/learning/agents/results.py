"""What agents achieved, by the thesis's measures, over seeds. Reading it needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.json

from acquisition.streams import Floats, Ints
from analysis.learning.metrics import METRICS
from analysis.learning.runs import Run, RunEntry, RunInfo
from analysis.learning.sweeps.grid import MOST_RUNS, conditions
from analysis.signals.estimates import Estimate, estimate
from protocol.errors import LabError

WINDOWS = 1000, 100
"""In episodes. The first is the thesis's."""
MEASURES = {"reward": "Game reward", "cleared": "Finish rate"}
THRESHOLDS = (
    *(("reward", level) for level in (1000, 1500, 2000, 2500)),
    *(("cleared", level) for level in (0.2, 0.4, 0.6, 0.8)),
)
MOST_CURVES = 6
"""In one plot: as many as there are colours."""
_COLUMNS = pyarrow.schema([(name, pyarrow.float64()) for name in ("steps", *MEASURES)])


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

    def latest(self, measure: str, window: int) -> float:
        """The end of `moving`; NaN before the first episode."""
        return float(self.columns[measure][-window:].mean()) if self.episodes else np.nan

    def reached(self, measure: str, level: float, window: int) -> float:
        """The first episode at which a full window's mean is `level` or more; NaN if none is."""
        above = np.flatnonzero(self.moving(measure, window)[window - 1 :] >= level)
        return float(above[0] + window) if len(above) else np.nan


def history(run: Run, info: RunInfo) -> TrainingHistory:
    """The run as far as it has come. A file that has not changed is not read again."""
    file = run.folder / METRICS
    stamp = (stat.st_size, stat.st_mtime_ns) if (stat := file.exists() and file.stat()) else None
    return TrainingHistory(run, info, _read(file, stamp))


@lru_cache(2 * MOST_RUNS)
def _read(file: Path, stamp: tuple[int, int] | None) -> dict[str, Floats]:
    lines = file.read_bytes().rpartition(b"\n")[0] if stamp else b""  # the last may be half written
    options = pyarrow.json.ParseOptions(_COLUMNS, unexpected_field_behavior="ignore")
    try:
        table = (
            pyarrow.json.read_json(BytesIO(lines), None, options)
            if lines
            else _COLUMNS.empty_table()
        )
    except pyarrow.ArrowInvalid:
        raise LabError(f"{file} is damaged.", "Restore it, or delete the run's folder.") from None
    return {name: table[name].to_numpy() for name in _COLUMNS.names}


@dataclass(frozen=True)
class Condition:
    """Runs that differ only in their seed."""

    seeds: list[TrainingHistory]

    @property
    def info(self) -> RunInfo:
        """The first run's."""
        return self.seeds[0].info

    def curve(self, measure: str, window: int, most_points: int) -> tuple[Ints, Estimate]:
        """Episode numbers, and `History.moving` there over the seeds that have come so far."""
        longest = max(each.episodes for each in self.seeds)
        numbers = np.linspace(1, longest, min(longest, most_points)).round().astype(np.int64)
        rows = np.full((len(self.seeds), len(numbers)), np.nan)
        for row, seed in zip(rows, self.seeds, strict=True):
            played = numbers[numbers <= seed.episodes]
            row[: len(played)] = seed.moving(measure, window)[played - 1]
        return numbers, estimate(rows)

    def latest(self, window: int) -> Estimate:
        """A column for each of `MEASURES`."""
        return estimate(np.array([[e.latest(m, window) for m in MEASURES] for e in self.seeds]))

    def reached(self, window: int) -> Estimate:
        """A column for each of `THRESHOLDS`, over the seeds that reached it."""
        return estimate(np.array([[e.reached(*t, window) for t in THRESHOLDS] for e in self.seeds]))


def gather(entries: Sequence[RunEntry]) -> list[Condition]:
    """Runs with the same seed too are no independent evidence, so only the longest counts."""
    found = []
    for group in conditions(entries):
        histories = sorted((history(*each) for each in group), key=lambda each: each.episodes)
        by_seed = {each.info.seed: each for each in histories}
        found.append(Condition([by_seed[seed] for seed in sorted(by_seed)]))
    return found
