"""Finding the lag of a wrist's jolts behind the game, and deciding whether it is unmistakable.

The lag is a staircase on a slope. The slope is drift. It has steps only where frame times are
estimated: at stage changes, and where the game stalled. docs/timing.md gives the method.
"""

from bisect import bisect
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from acquisition.streams import Floats, Ints
from analysis.self_alignment.jolts import RATE, Jolts
from protocol.stages import FRAME_RATE

MOST_DRIFT = 500e-6
_UNMISTAKABLE, _PER_STEP = 7, 3.5
"""The least height of the whole fit. Each further step that was free to move raises it."""
_BY_HALVES = 3.5
"""The least that alternate runs of presses must reach by themselves."""
_RUN = 20
_RUNNER_UP = 0.6
"""The share of the height that no other lag may reach."""
_CLEAR_STAGE, _FAINT_STAGE, _FAINT_SECONDS = 4.5, 3, 0.6
_CLEAR_STALL = 10
"""The least log-likelihood that a stall must add."""
_PEAK_SECONDS = 0.3
"""Lags this near to a peak are part of it."""
_SHORTEST_STALL, _LONGEST_STALL = 3, 5 * RATE
"""In points."""
_FEWEST_BESIDE_STALL, _LARGEST_JOLT = 8, 2
"""So that a few large movements make no stall."""
_NEAR_PIPE = 5 * FRAME_RATE
_STRETCH_SECONDS, _CHUNK_SECONDS = 10, 60
_ROUGH_SECONDS = 2
"""By how much the lags of different chunks may differ and still back each other."""
_STAGE_SECONDS = 60
"""How far from the rough lag a stage is looked for."""
_NEAR = 0.06
"""How far from the fit a stretch's own peak is looked for."""


class Stages(NamedTuple):
    """The frames before which a game whose times are estimated is known to have lost time."""

    starts: list[int]
    pipes: list[int]
    """Those before which the console ran frames that were not shown."""


@dataclass
class Match:
    """Where a game's frames lie on a wristband's clock."""

    time: Floats
    """Of each frame, as it is stored."""
    starts: list[int] = field(default_factory=lambda: [0])
    """The first frame of each step."""
    steps: list[float] = field(default_factory=lambda: [0.0])
    """Each step's lag, in seconds, taken along the slope to the first frame."""
    slope: float = 0
    placed: list[bool] = field(default_factory=lambda: [True])
    """For each step, whether its own presses gave its lag."""
    height: float = 0
    scatter: float = 0
    """Seconds by which the stretches' own peaks miss the fit, as a root mean square."""

    def lag(self, frames: Ints) -> Floats:
        """The seconds by which the wristband's stamps are ahead of these frames' times."""
        step = np.searchsorted(self.starts, frames, "right") - 1
        lag: Floats = np.array(self.steps)[step] + self.slope * (self.time[frames] - self.time[0])
        return lag

    def on_wrist(self, frames: Ints) -> Floats:
        """The wristband's stamps at these frames."""
        return self.time[frames] + self.lag(frames)

    def by_step(self, presses: Ints) -> list[Ints]:
        """The frames of the presses in each step."""
        return np.split(presses, np.searchsorted(presses, self.starts[1:]))

    def split(self, step: int, frame: int, earlier: float, later: float) -> None:
        """Part a step at a frame, adding these seconds to the lags on either side."""
        self.starts.insert(step + 1, frame)
        self.steps[step : step + 1] = [self.steps[step] + earlier, self.steps[step] + later]
        self.placed[step : step + 1] = [True, True]

    def gapless(self) -> Floats:
        """For each step, what turns its lag into the time lost before it, which never falls."""
        starts = np.array(self.starts)
        lost: Floats = self.time[starts] - starts / FRAME_RATE
        return lost


def find_match(
    jolts: Jolts,
    time: Floats,
    presses: Ints,
    lags: tuple[float, float],
    stages: Stages | None = None,
    *,
    drifts: bool = True,
) -> Match | None:
    """The fit, if it is unmistakable among the `lags` from the lowest to the highest.

    `presses` are frames. Give `stages` if the frames' `time` is estimated.
    """
    low = max(lags[0], jolts.start - time[presses[-1]])
    high = min(lags[1], jolts.end - time[presses[0]])
    if low >= high:
        return None
    match = Match(time, list(stages.starts) if stages else [0])
    rough = _rough_lag(jolts, time, match.by_step(presses), low, high)
    if stages:
        _place_stages(jolts, match, presses, rough)
    else:
        _place_whole(jolts, match, presses, rough, MOST_DRIFT * drifts)
    if not any(match.placed):
        return None
    _refine(jolts, match, presses, drifts=drifts)
    if stages:
        _find_stalls(jolts, match, presses, stages.pipes)
        _place_faint(jolts, match, presses)
        _refine(jolts, match, presses, drifts=drifts)
        _stall_at_exits(match, stages)
    met = match.on_wrist(presses)
    met = met[jolts.covers(met)]
    return match if _unmistakable(jolts, match, met, low - rough, high - rough) else None


def _stretches(time: Floats, seconds: float) -> list[Floats]:
    """These times, parted into equal stretches of at most so many seconds."""
    if not len(time):
        return []
    edges = np.linspace(time[0], time[-1], int((time[-1] - time[0]) / seconds) + 2)[1:-1]
    return [part for part in np.split(time, time.searchsorted(edges)) if len(part)]


def _rough_lag(jolts: Jolts, time: Floats, stages: list[Ints], low: float, high: float) -> float:
    """Where most chunks of play have a peak, to within `_ROUGH_SECONDS`."""
    backing = np.zeros(round((high - low) * RATE) + 1)
    for stage in stages:
        for chunk in _stretches(time[stage], _CHUNK_SECONDS):
            heights = jolts.heights(chunk, low, high)
            backing += maximum_filter1d(heights, 2 * _ROUGH_SECONDS * RATE + 1).clip(min=0) ** 2
    return low + int(backing.argmax()) / RATE


def _place_whole(jolts: Jolts, match: Match, presses: Ints, rough: float, drift: float) -> None:
    """Try every slope that moves the last press by two more points."""
    since = match.time[presses] - match.time[0]
    reach = 2 * _ROUGH_SECONDS + drift * since[-1]
    chunks = _stretches(match.time[presses], max(_STRETCH_SECONDS, since[-1] / 100))
    low, high = rough - 2 * reach, rough + 2 * reach
    sums = [jolts.heights(chunk, low, high) * np.sqrt(len(chunk)) for chunk in chunks]
    middles = np.array([chunk.mean() - match.time[0] for chunk in chunks])
    tries, best = int(drift * since[-1] * RATE / 2), -np.inf
    for slope in np.arange(-tries, tries + 1) * 2 / RATE / since[-1]:
        total = np.sum(list(map(np.roll, sums, -np.rint(slope * middles * RATE).astype(int))), 0)
        if total.max() > best:
            best, match.slope, match.steps = total.max(), slope, [low + total.argmax() / RATE]


def _place_stages(jolts: Jolts, match: Match, presses: Ints, rough: float) -> None:
    """The clearest stage goes first, and each leaves the others only the room beside it."""
    stages, gapless = [match.time[stage] for stage in match.by_step(presses)], match.gapless()
    widest = (rough - _STAGE_SECONDS, rough + _STAGE_SECONDS)
    heights = {n: jolts.peak(stage, *widest).height for n, stage in enumerate(stages) if len(stage)}
    match.steps, match.placed = [rough] * len(stages), [False] * len(stages)
    for n in sorted(heights, key=heights.__getitem__, reverse=True):
        low, high = _room(match, gapless, n)
        low, high = max(low - _PEAK_SECONDS, widest[0]), min(high + _PEAK_SECONDS, widest[1])
        if low < high and (peak := jolts.peak(stages[n], low, high)).height >= _CLEAR_STAGE:
            match.steps[n], match.placed[n] = peak.lag, True


def _room(match: Match, gapless: Floats, step: int) -> tuple[float, float]:
    """The lags at which a step overlaps none that is placed."""
    lost = np.where(match.placed, match.steps + gapless, np.nan) - gapless[step]
    return np.nanmax([-np.inf, *lost[:step]]), np.nanmin([np.inf, *lost[step + 1 :]])


def _find_stalls(jolts: Jolts, match: Match, presses: Ints, pipes: list[int]) -> None:
    """Split each step in two for as long as a later lag suits its end clearly better."""
    n = 0
    while n < len(match.starts):
        own = match.by_step(presses)[n]
        low, high = (np.array(_room(match, match.gapless(), n)) - match.steps[n]) * RATE
        before, after = np.clip([-low, high], 0, _LONGEST_STALL).astype(int)
        least = 0 if match.placed[n] else _CLEAR_STAGE * np.sqrt(2)  # a stall halves its peak
        if not (stall := _stall(jolts, match.on_wrist(own), before, after, least)):
            n += 1
            continue
        first, earlier, later = stall
        frame = int(own[first - 1] + own[first] + 1) // 2
        near = [p for p in pipes if own[0] < p <= own[-1] and abs(p - frame) < _NEAR_PIPE]
        match.split(n, min(near, key=lambda pipe: abs(pipe - frame), default=frame), earlier, later)


def _place_faint(jolts: Jolts, match: Match, presses: Ints) -> None:
    """Near to where its neighbours put it, a lower peak is enough to place a stage."""
    for n, own in enumerate(match.by_step(presses)):
        if len(own) and not match.placed[n]:
            peak = jolts.peak(match.on_wrist(own), -_FAINT_SECONDS, _FAINT_SECONDS)
            low, high = _room(match, match.gapless(), n)
            if peak.height >= _FAINT_STAGE and low <= match.steps[n] + peak.lag <= high:
                match.steps[n], match.placed[n] = match.steps[n] + peak.lag, True


def _stall(
    jolts: Jolts, met: Floats, before: int, after: int, least_height: float
) -> tuple[int, float, float] | None:
    """The first press after the clearest stall, and by how much the lags on its sides differ."""
    if len(met) < 2 * _FEWEST_BESIDE_STALL:
        return None
    sums = jolts.around(met, before, after).clip(max=_LARGEST_JOLT).cumsum(axis=0)
    whole, left = sums[-1].max(), sums[_FEWEST_BESIDE_STALL - 1 : -_FEWEST_BESIDE_STALL]
    right = sums[-1] - left
    earlier, later = left.argmax(axis=1), right.argmax(axis=1)
    gain = np.where(later - earlier >= _SHORTEST_STALL, left.max(1) + right.max(1) - whole, 0)
    best = int(gain.argmax())
    joined, parted = np.array([max(whole, 0), whole + gain[best]]) / jolts.chance(met)
    if parted < least_height or (parted**2 - joined**2) / 2 < _CLEAR_STALL:
        return None
    first = best + _FEWEST_BESIDE_STALL
    return first, (earlier[best] - before) / RATE, (later[best] - before) / RATE


def _stall_at_exits(match: Match, stages: Stages) -> None:
    """A pipe just before a stage's end leaves too few presses to place what follows it.

    But the stage change then seems longer than the others, by the stall.
    """
    changes = dict(zip(match.starts[1:], np.diff(match.steps + match.gapless()), strict=True))
    usual = np.median([changes[start] for start in stages.starts[1:]] or [0])
    for pipe in reversed(stages.pipes):
        n = bisect(match.starts, pipe)
        if pipe in match.starts or n == len(match.starts) or match.starts[n] not in stages.starts:
            continue
        stall = changes[match.starts[n]] - usual
        if stall > _PEAK_SECONDS / 2 and match.placed[n - 1] and match.placed[n]:
            match.split(n - 1, pipe, 0, stall)


def _refine(jolts: Jolts, match: Match, presses: Ints, *, drifts: bool) -> None:
    """Fit the slope to the stretches' own peaks, then each step to its presses."""
    steps = {n: own for n, own in enumerate(match.by_step(presses)) if match.placed[n]}
    rows = []
    for own in steps.values():
        parts = _stretches(match.on_wrist(own), _STRETCH_SECONDS)
        misses, heights = np.array([jolts.peak(part, -_NEAR, _NEAR) for part in parts]).T
        weight, when = heights.clip(min=1e-3) ** 2, np.array([part.mean() for part in parts])
        rows.append([weight, *(x - np.average(x, weights=weight) for x in (when, misses))])
    weight, when, misses = np.concatenate(rows, axis=1)
    free, spread = len(weight) - len(steps) - 1, weight @ when**2
    if drifts and free > 3:
        tilt = weight @ (when * misses) / spread
        misses -= tilt * when
        error = np.sqrt(weight @ misses**2 / free / spread)
        slope = np.clip(match.slope + tilt, -MOST_DRIFT, MOST_DRIFT)
        slope *= abs(slope) > 2 * error
        for n, own in steps.items():
            match.steps[n] -= (slope - match.slope) * (match.time[own].mean() - match.time[0])
        match.slope = float(slope)
    match.scatter = float(np.sqrt(weight @ misses**2 / weight.mean() / max(free, 1)))
    for n, own in steps.items():
        match.steps[n] += jolts.peak(match.on_wrist(own), -_NEAR, _NEAR).lag
    # Between placed stages the lost time is spread evenly, and no step may overlap the one before.
    lags = np.interp(range(len(match.steps)), list(steps), [match.steps[n] for n in steps])
    lost = lags + match.gapless()
    for earlier, later in pairwise(steps):
        lost[earlier:later] = lost[earlier:later].clip(lost[earlier], lost[later])
    match.steps = (np.maximum.accumulate(lost) - match.gapless()).tolist()


def _unmistakable(jolts: Jolts, match: Match, met: Floats, low: float, high: float) -> bool:
    """Whether the fit stands far above chance and every other lag, and each half backs it."""
    odd = np.arange(len(met)) // _RUN % 2 == 1
    if not odd.any():
        return False
    low, high = min(low, -_STRETCH_SECONDS), max(high, _STRETCH_SECONDS)
    heights = jolts.heights(met, low, high)
    apart = np.abs(low + np.arange(len(heights)) / RATE) > _PEAK_SECONDS
    match.height, *halves = (jolts.peak(part, 0, 0).height for part in (met, met[odd], met[~odd]))
    alone = bool(heights[apart].max() < _RUNNER_UP * match.height)
    needed = np.sqrt(_UNMISTAKABLE**2 + _PER_STEP**2 * (sum(match.placed) - 1))
    return bool(match.height >= needed) and min(halves) >= _BY_HALVES and alone
