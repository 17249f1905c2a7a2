"""The pulse-amplitude label of the Toadstool paper. A low amplitude is read as high arousal.

This is the published recipe, weaknesses included: it cannot follow a pulse above 96 bpm, and the
largest movement spike sets the scale.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from acquisition.spans import as_spans, union
from acquisition.streams import Floats, Ints, Stream
from analysis.signals.sampling import uncovered

LOWEST_PEAK = 0.1
_PEAK_DISTANCE = 40 / 64
"""Seconds: the recipe's 40 samples at 64 Hz."""


@dataclass(frozen=True)
class Published:
    """The recipe's steps. `time` and `scaled` have one row per sample of play."""

    time: Floats
    """Seconds on the session clock."""
    scaled: Floats
    """The wave, from -1 to 1."""
    peaks: Ints
    """Rows of `scaled`."""
    upcoming: Floats
    """The amplitude up to and including each peak, and then after the last."""

    def at(self, times: Floats) -> Floats:
        """The amplitude at the latest sample of play, or else at the first."""
        rows = (self.time.searchsorted(times, "right") - 1).clip(min=0)
        return self.upcoming[self.peaks.searchsorted(rows)]


def published_stages(bvp: Stream, play: ArrayLike) -> Published | None:
    """The recipe over the spans of `play`; None if they hold no pulse wave."""
    from scipy.signal import find_peaks

    during = [slice(*rows) for rows in bvp.time.searchsorted(union([as_spans(play)]))]
    scaled = np.concatenate([np.empty(0), *(bvp.values[rows] for rows in during)])
    scaled[~np.isfinite(scaled)] = 0
    if not len(scaled) or (highest := scaled.max()) <= 0:
        return None
    np.divide(scaled, -scaled.min(), out=scaled, where=scaled < 0)
    np.divide(scaled, highest, out=scaled, where=scaled > 0)
    time = (
        np.concatenate([bvp.time[rows] for rows in during]) if during[1:] else bvp.time[during[0]]
    )
    distance = max(1, round(_PEAK_DISTANCE * bvp.spec.nominal_rate))
    peaks, _ = find_peaks(scaled, distance=distance)

    heights = np.r_[LOWEST_PEAK, scaled[peaks]]
    last_accepted = np.maximum.accumulate(np.arange(len(heights)) * (heights >= LOWEST_PEAK))
    upcoming = heights[last_accepted][np.minimum(np.arange(len(heights)) + 1, len(peaks))]
    return Published(time, scaled, peaks, upcoming)


def published_changes(bvp: Stream, play: ArrayLike) -> Floats:
    """Rows of (time, the amplitude from then on), which is NaN where no wave was recorded."""
    if (stages := published_stages(bvp, play)) is None:
        return np.empty((0, 2))
    changed = stages.time[stages.peaks[np.diff(stages.upcoming) != 0] + 1]
    stops = np.r_[bvp.gaps[:, 0], bvp.time[-1] + 1 / (bvp.spec.nominal_rate or np.inf)]
    time = np.unique(np.r_[bvp.time[0], changed, bvp.gaps[:, 1], np.nextafter(stops, np.inf)])
    return np.c_[time, np.where(uncovered(bvp, time), np.nan, stages.at(time))]


def pulse_amplitude(bvp: Stream, play: ArrayLike, times: Floats) -> Floats:
    """The amplitude, from 0.1 to 1, at `times`; all NaN if `play` holds no pulse wave.

    `play` is the spans of play. All times are seconds on the session clock.
    """
    stages = published_stages(bvp, play)
    if stages is None:
        return np.full(len(times), np.nan)
    return stages.at(times)
