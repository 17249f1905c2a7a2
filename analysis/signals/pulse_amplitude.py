"""The pulse-amplitude label of the Toadstool paper. A low amplitude is read as high arousal.

This is the published recipe, weaknesses included: it cannot follow a pulse above 96 bpm, and the
largest movement spike sets the scale.
"""

import numpy as np

from acquisition.streams import Floats, Stream

_PEAK_DISTANCE = 40 / 64
"""Seconds: the recipe's 40 samples at 64 Hz."""
_LOWEST_PEAK = 0.1


def pulse_amplitude(bvp: Stream, play: tuple[float, float], times: Floats) -> Floats:
    """The amplitude, from 0.1 to 1, at `times`; all NaN if `play` holds no pulse wave.

    `play` is the start and end of play. All times are seconds on the session clock.
    """
    from scipy.signal import find_peaks

    during = slice(*bvp.time.searchsorted(play))
    wave = np.nan_to_num(bvp.values[during])
    if not len(wave) or wave.max() <= 0:
        return np.full(len(times), np.nan)
    # The recipe scales negative values apart. That keeps their order, so it moves no peak, and a
    # negative peak is below the lowest accepted either way.
    wave = wave / wave.max()
    distance = max(1, round(_PEAK_DISTANCE * bvp.spec.nominal_rate))
    peaks, _ = find_peaks(wave, distance=distance)

    heights = np.r_[_LOWEST_PEAK, wave[peaks]]
    last_accepted = np.maximum.accumulate(np.arange(len(heights)) * (heights >= _LOWEST_PEAK))
    samples = bvp.time[during].searchsorted(times, "right") - 1
    next_peak = np.minimum(peaks.searchsorted(samples) + 1, len(peaks))
    amplitude: Floats = heights[last_accepted][next_peak]
    return amplitude
