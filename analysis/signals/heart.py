"""Heart rate, its variability and pulse amplitude. Times are seconds on the session clock."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.spans import Spans, as_spans, outside, touching
from acquisition.streams import Floats, Stream
from analysis.signals.beats import Beats, Waves, find_beats, regular
from analysis.signals.quality import Motion
from analysis.signals.recovery import recovered
from analysis.signals.sampling import numbers_only

VARIABILITY_WINDOW = 60
"""Seconds."""
_FEWEST_CHANGES = 10
"""Pairs of usable neighbouring intervals below which there is no variability."""
_FOOT = 0.25
"""How many intervals before its rise a beat's foot may lie."""
_SLACK = 0.15
"""Seconds by which a device's beat times may disagree with its intervals."""
_MILLISECONDS = 10
"""No heart's interval is as many seconds, or as few milliseconds."""


class BeatState(IntEnum):
    """Whether a cycle is used, or why not."""

    USABLE = 0
    UNCLEAR = 1
    MOTION = 2
    MARKED = 3
    RECOVERED_UNCLEAR = 4
    RECOVERED_MOTION = 5
    """Both count for the rate, but are not clean enough for variability or amplitude."""


_RECOVERY = BeatState.RECOVERED_UNCLEAR - BeatState.UNCLEAR


@dataclass(frozen=True)
class Cycles:
    """One row per heart cycle, in order of time, masked ones included."""

    start: Floats
    end: Floats
    interval: Floats
    """Seconds."""
    height: Floats
    """In the pulse wave's unit; NaN for any other source."""
    state: NDArray[np.uint8]

    @classmethod
    def of_pulse(cls, waves: Waves, motion: Motion, marks: Spans) -> Self:
        """The beats in a pulse wave, with those that a second look recovers."""
        beats = find_beats(waves)
        cycles = cls.of_beats(beats, motion.moved, marks)
        moved = cycles.state == BeatState.MOTION
        again = recovered(beats, waves, cycles.usable, moved, motion.acceleration)
        cycles.state[again & (cycles.state != BeatState.MARKED)] += _RECOVERY
        return cycles

    @classmethod
    def of_beats(cls, beats: Beats, motion: Spans, marks: Spans) -> Self:
        """Beats found in a wave, masked where they touch `motion` or `marks`."""
        interval = beats.end - beats.start
        foot = beats.start - _FOOT * interval
        masks = [touching(foot, beats.end, marks), touching(foot, beats.end, motion), ~beats.clear]
        state = np.select(masks, [BeatState.MARKED, BeatState.MOTION, BeatState.UNCLEAR])
        return cls(beats.start, beats.end, interval, beats.height, state.astype(np.uint8))

    @classmethod
    def of_intervals(cls, ibi: Stream, marks: Spans) -> Self:
        """The intervals that a device reported in s or ms, each stamped at its end."""
        ibi = numbers_only(ibi)
        end, interval = ibi.time, np.where(ibi.values > _MILLISECONDS, ibi.values / 1e3, ibi.values)
        start, previous = end - interval, np.r_[-np.inf, end][:-1]
        start = np.where(np.abs(start - previous) <= _SLACK, previous, start)
        masks = [touching(start, end, marks), ~regular(interval)]
        state = np.select(masks, [BeatState.MARKED, BeatState.UNCLEAR]).astype(np.uint8)
        return cls(start, end, interval, np.full(len(end), np.nan), state)

    @classmethod
    def joined(cls, parts: list[tuple[Self, Spans]]) -> Self:
        """Each part's cycles where none before it was recorded; the spans say when each was."""
        none, taken = np.empty(0), as_spans()
        kept = [cls(none, none, none, none, np.empty(0, np.uint8))]
        for cycles, recorded in parts:
            kept.append(cycles._rows(~touching(cycles.start, cycles.end, taken)))
            taken = np.r_[taken, recorded]
        columns = zip(*(vars(cycles).values() for cycles in kept), strict=True)
        whole = cls(*map(np.concatenate, columns))
        return whole._rows(whole.end.argsort(kind="stable"))

    def _rows(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which cycles are not masked."""
        return np.equal(self.state, BeatState.USABLE) | (self.state > BeatState.MARKED)

    def precise(self) -> Self:
        """With the recovered cycles masked again."""
        state = self.state.copy()
        state[state > BeatState.MARKED] -= _RECOVERY
        return replace(self, state=state)

    def within(self, spans: Spans) -> NDArray[np.bool_]:
        """Which cycles are usable and lie wholly in one of `spans`."""
        ends = np.r_[spans[:, 1], -np.inf][spans[:, 0].searchsorted(self.start, "right") - 1]
        within: NDArray[np.bool_] = self.usable & (self.end <= ends)
        return within

    def at(self, values: Floats, times: Floats) -> Floats:
        """At each time, the value of the cycle under way; NaN if that is masked or missing."""
        cycle = self.end.searchsorted(times, "right")
        begun = np.r_[np.where(self.usable, self.start, np.inf), np.inf][cycle] <= times
        found: Floats = np.where(begun, np.r_[values, np.nan][cycle], np.nan)
        return found

    def heart_rate(self, times: Floats) -> Floats:
        """Beats a minute, cycle by cycle."""
        return 60 / self.at(self.interval, times)

    def variability(self, times: Floats, breaks: Spans) -> Floats:
        """The RMSSD in ms of the minute around each time, leaving `breaks` out."""
        active = self.within(outside(breaks))
        pairs, half = self.pairs(active), VARIABILITY_WINDOW / 2
        total = np.r_[0, np.cumsum(np.diff(self.interval)[pairs] ** 2)]
        first = self.start[:-1][pairs].searchsorted(times - half)
        last = self.end[1:][pairs].searchsorted(times + half, "right")
        known = (last - first >= _FEWEST_CHANGES) & (self.at(active * 1.0, times) > 0)
        rmssd: Floats = np.sqrt(
            (total[last] - total[first]) / np.where(known, last - first, np.nan)
        )
        return 1000 * rmssd

    def rmssd(self, spans: Spans) -> float:
        """The RMS change from one usable interval in `spans` to the very next, in ms."""
        changes = np.diff(self.interval)[self.pairs(self.within(spans))]
        enough = len(changes) >= _FEWEST_CHANGES
        return float(1000 * np.sqrt(np.mean(changes**2))) if enough else np.nan

    def sdnn(self, spans: Spans) -> float:
        """The standard deviation of the usable intervals in `spans`, in ms."""
        intervals = self.interval[self.within(spans)]
        return float(1000 * intervals.std(ddof=1)) if len(intervals) > _FEWEST_CHANGES else np.nan

    def pairs(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each cycle but the last, whether it and the very next are both `chosen`."""
        pairs: NDArray[np.bool_] = chosen[:-1] & chosen[1:] & (self.start[1:] == self.end[:-1])
        return pairs

    def scaled(self, spans: Spans) -> Self:
        """With heights of which 0.5 is the median in `spans`; NaN if it has no beat there."""
        heights = self.height[self.within(spans)]
        full = 2 * np.median(heights) if len(heights) else np.nan
        return replace(self, height=self.height / full)
