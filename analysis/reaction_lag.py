"""A rater moves a trace some time after what moved them. That lag is taken off as it is read."""

from dataclasses import replace

import numpy as np

from acquisition.streams import Floats
from analysis.annotations import Trace
from protocol.stages import FRAME_RATE
from protocol.study import AnnotationSettings

_LONGEST = 5 * FRAME_RATE
_STILL = FRAME_RATE / 2
"""Frames without a change, after which a change begins a new movement."""
_SMOOTHING = FRAME_RATE / 4
_FEWEST_EVENTS = 5
_CHANCE = 0.02
"""The share of circular shifts that may give as clear a lag."""


def without_lag(trace: Trace, shown: Floats, events: Floats, settings: AnnotationSettings) -> Trace:
    """The trace on the frames that it was a reaction to. `shown` has each frame's time.

    The lag is counted in frames, since the replay that was rated leaves pauses out.
    """
    if not (len(shown) and len(trace.time)):
        return trace
    frames = np.arange(len(shown))
    rated, happened = (np.interp(times, shown, frames) for times in (trace.time, events))
    given = trace.given_lag is not None
    found = (
        _estimated(rated, trace.value, happened) if settings.estimate_lag and not given else None
    )
    seconds = settings.lag_seconds if trace.given_lag is None else trace.given_lag
    if not (lag := round(seconds * FRAME_RATE) if found is None else found):
        return trace
    time = np.interp(rated - lag, frames, shown)
    last = np.diff(time, append=np.inf) > 0
    return replace(trace, time=time[last], value=trace.value[last], lag=lag / FRAME_RATE)


def _estimated(rated: Floats, value: Floats, events: Floats) -> int | None:
    """After how many frames movements most often begin, if that stands out from chance."""
    changes, length = rated[1:][np.diff(value) != 0], int(rated[-1]) + 1
    movements, events = changes[np.diff(changes, prepend=-np.inf) > _STILL], events[events < length]
    if min(len(events), len(movements)) < _FEWEST_EVENTS or length < 2 * _LONGEST:
        return None
    from scipy.ndimage import gaussian_filter1d, maximum_filter1d

    moved, happened = (
        np.fft.rfft(np.bincount(own.astype(int), minlength=length)) for own in (movements, events)
    )
    matches = gaussian_filter1d(
        np.fft.irfft(moved * happened.conj(), length), _SMOOTHING, mode="wrap"
    )
    lag = int(matches[:_LONGEST].argmax())
    elsewhere = maximum_filter1d(matches, _LONGEST, mode="wrap")[2 * _LONGEST : -_LONGEST]
    clear = len(elsewhere) > 10 * _LONGEST and (elsewhere >= matches[lag] - 1e-9).mean() <= _CHANCE
    return lag if clear else None
