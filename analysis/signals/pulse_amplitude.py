"""The pulse-amplitude label of the Toadstool paper. A low amplitude is read as high arousal.

This is the published recipe, weaknesses included: it cannot follow a pulse above 96 bpm, and the
largest movement spike sets the scale.
"""

from dataclasses import dataclass

import numpy as np

from acquisition.streams import Floats, Ints, Stream

LOWEST_PEAK = 0.1
_PEAK_DISTANCE = 40 / 64
"""Seconds: the recipe's 40 samples at 64 Hz."""


@dataclass(frozen=True)
class Published:
    """The recipe's stages. Each has one row per sample of play, except `peaks`."""

    time: Floats
    """Seconds on the session clock."""
    scaled: Floats
    """The wave, from -1 to 1."""
    peaks: Ints
    """Rows of `scaled`."""
    amplitude: Floats


def published_stages(bvp: Stream, play: tuple[float, float]) -> Published | None:
    """The recipe from the start to the end of `play`; None if that holds no pulse wave."""
    from scipy.signal import find_peaks

    during = slice(*bvp.time.searchsorted(play))
    wave = np.nan_to_num(bvp.values[during], posinf=0, neginf=0)
    if not len(wave) or wave.max() <= 0:
        return None
    scaled = wave / np.where(wave < 0, -wave.min(), wave.max())
    distance = max(1, round(_PEAK_DISTANCE * bvp.spec.nominal_rate))
    peaks, _ = find_peaks(scaled, distance=distance)

    heights = np.r_[LOWEST_PEAK, scaled[peaks]]
    last_accepted = np.maximum.accumulate(np.arange(len(heights)) * (heights >= LOWEST_PEAK))
    next_peak = np.minimum(peaks.searchsorted(np.arange(len(wave))) + 1, len(peaks))
    return Published(bvp.time[during], scaled, peaks, heights[last_accepted][next_peak])


def pulse_amplitude(bvp: Stream, play: tuple[float, float], times: Floats) -> Floats:
    """The amplitude, from 0.1 to 1, at `times`; all NaN if `play` holds no pulse wave.

    `play` is the start and end of play. All times are seconds on the session clock.
    """
    stages = published_stages(bvp, play)
    if stages is None:
        return np.full(len(times), np.nan)
    return stages.amplitude[(stages.time.searchsorted(times, "right") - 1).clip(min=0)]
