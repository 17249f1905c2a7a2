"""Heart rate, its variability and pulse amplitude. Times are seconds on the session clock."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.spans import touching
from acquisition.streams import Floats, Stream
from analysis.signals.beats import Beats, regular
from analysis.signals.stretches import numbers_only

VARIABILITY_WINDOW = 60
"""Seconds."""
_FEWEST_CHANGES = 10
"""Pairs of usable neighbouring intervals below which there is no variability."""
_FOOT = 0.25
"""How many intervals before its rise a beat's foot may lie."""
_SLACK = 0.15
"""Seconds by which a device's beat times may disagree with its intervals."""


class State(IntEnum):
    """Whether a cycle is used, or why not."""

    USABLE = 0
    UNCLEAR = 1
    MOTION = 2
    MARKED = 3


@dataclass(frozen=True)
class Cycles:
    """One row per heart cycle, masked ones included."""

    start: Floats
    end: Floats
    interval: Floats
    """Seconds."""
    height: Floats
    """In the pulse wave's unit; NaN for intervals that a device reported."""
    state: NDArray[np.uint8]

    @classmethod
    def of_beats(cls, beats: Beats, motion: Floats, marks: Floats) -> Self:
        """Beats found in a wave, masked where they touch the spans `motion` or `marks`."""
        interval = beats.end - beats.start
        foot = beats.start - _FOOT * interval
        masks = [touching(foot, beats.end, marks), touching(foot, beats.end, motion), ~beats.clear]
        state = np.select(masks, [State.MARKED, State.MOTION, State.UNCLEAR]).astype(np.uint8)
        return cls(beats.start, beats.end, interval, beats.height, state)

    @classmethod
    def of_intervals(cls, ibi: Stream, marks: Floats) -> Self:
        """The intervals that a device reported, each stamped at its end."""
        ibi = numbers_only(ibi)
        end, interval = ibi.time, ibi.values
        start, previous = end - interval, np.r_[-np.inf, end][:-1]
        start = np.where(np.abs(start - previous) <= _SLACK, previous, start)
        masks = [touching(start, end, marks), ~regular(interval)]
        state = np.select(masks, [State.MARKED, State.UNCLEAR]).astype(np.uint8)
        return cls(start, end, interval, np.full(len(end), np.nan), state)

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which cycles are not masked."""
        return np.equal(self.state, State.USABLE)

    def within(self, span: tuple[float, float]) -> NDArray[np.bool_]:
        """Which cycles are usable and lie wholly in `span`."""
        return self.usable & (self.start >= span[0]) & (self.end <= span[1])

    def at(self, values: Floats, times: Floats) -> Floats:
        """At each time, the value of the cycle under way; NaN if that is masked or missing."""
        cycle = self.end.searchsorted(times, "right")
        begun = np.r_[np.where(self.usable, self.start, np.inf), np.inf][cycle] <= times
        found: Floats = np.where(begun, np.r_[values, np.nan][cycle], np.nan)
        return found

    def heart_rate(self, times: Floats) -> Floats:
        """Beats a minute, cycle by cycle."""
        return 60 / self.at(self.interval, times)

    def variability(self, times: Floats) -> Floats:
        """The RMSSD of the minute around each time, in ms; NaN where the heart rate is."""
        half = VARIABILITY_WINDOW / 2
        rmssd = self.rmssd(times - half, times + half)
        return np.where(np.isnan(self.heart_rate(times)), np.nan, rmssd)

    def rmssd(self, start: Floats, end: Floats) -> Floats:
        """For each stretch, the RMS change from one usable interval to the very next, in ms."""
        pairs = self.usable[:-1] & self.usable[1:] & (self.start[1:] == self.end[:-1])
        total = np.r_[0, np.cumsum(np.diff(self.interval)[pairs] ** 2)]
        first = self.start[:-1][pairs].searchsorted(start)
        last = self.end[1:][pairs].searchsorted(end, "right")
        number = np.where(last - first >= _FEWEST_CHANGES, last - first, np.nan)
        changes: Floats = 1000 * np.sqrt((total[last] - total[first]) / number)
        return changes

    def sdnn(self, span: tuple[float, float]) -> float:
        """The standard deviation of the usable intervals in `span`, in ms."""
        intervals = self.interval[self.within(span)]
        return float(1000 * intervals.std(ddof=1)) if len(intervals) > _FEWEST_CHANGES else np.nan

    def full_height(self, play: tuple[float, float]) -> float:
        """The height that is amplitude 1: twice the median in play, or else in the recording."""
        chosen = self.within(play) if self.within(play).any() else self.usable
        return 2 * float(np.median(self.height[chosen])) if chosen.any() else np.nan

    def amplitude(self, play: tuple[float, float], times: Floats) -> Floats:
        """Pulse amplitude, of which 0.5 is the median during `play`. It has no upper limit."""
        return self.at(self.height, times) / self.full_height(play)
