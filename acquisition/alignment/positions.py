"""Where each sample lies on its device's sample clock, as far as the device itself tells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Stamps

type Flags = NDArray[np.bool_]

LONGEST_BRIDGED = 5.0
"""Seconds of loss that are taken on the device's word; after more, only the arrivals count."""

_LAST_MOMENT = 1.0  # seconds


@dataclass(frozen=True)
class Positions:
    """What is known from each sample to the next: both arrays are one shorter than the stream."""

    advance: Floats
    """Sample periods that passed: 1, or more where samples are known to be missing."""
    cut: Flags
    """True where the relation between the clocks may have changed, as at a reconnect."""
    counted: bool = False
    """Whether every short loss shows in `advance`."""


def by_order(stamps: Stamps) -> Positions:
    """Nothing is known but the order of the samples."""
    return Positions(np.ones(len(stamps.link) - 1), stamps.reconnects())


def by_counter(stamps: Stamps, counter_period: int, rate: float) -> Positions:
    """Missing packets show in a counter that wraps."""
    change = np.diff(stamps.counter)
    next_packet = (change != 0) | (np.diff(stamps.arrival) != 0)
    packet_samples = np.median(np.diff(np.flatnonzero(np.r_[True, next_packet, True])))
    missing = np.where(next_packet, (change - 1) % counter_period, 0) * packet_samples
    return _bridge(stamps, 1 + missing, missing > LONGEST_BRIDGED * rate, counted=True)


def by_device_time(stamps: Stamps, step: float) -> Positions:
    """Missing samples show in stamps that otherwise lie `step` seconds apart."""
    elapsed = np.diff(stamps.device_time)
    advance = np.rint(elapsed / step)
    on_grid = (advance >= 1) & (np.abs(elapsed / step - advance) < 0.25)
    return _bridge(stamps, advance, ~on_grid | (elapsed > LONGEST_BRIDGED + step), counted=False)


def _bridge(stamps: Stamps, advance: Floats, stepped: Flags, *, counted: bool) -> Positions:
    cut = stepped | stamps.reconnects()
    return Positions(np.where(cut, 1.0, advance), cut, counted)


def even_step(times: Floats) -> float | None:
    """The seconds between evenly spaced stamps, or None if they jitter or come in bursts.

    Loss only ever lengthens an interval, while jitter shortens as many as it lengthens.
    """
    intervals = np.diff(times)
    step = float(np.median(intervals))
    if not step > 1e-5:
        return None
    short = np.count_nonzero(intervals < step - min(step / 4, 0.001))
    return step if short <= len(intervals) * min(step / 30, 0.01) + (len(times) > 100) else None


def late_at_the_end(x: Floats, y: Floats, period: float) -> Flags:
    """Which deliveries, by their newest sample's position and stamp, cannot show a loss.

    A computer that is busy as the recording ends makes the last ones a little late, and nothing
    follows to say that they were no more than that.
    """
    left = period * np.median(np.diff(x, prepend=-1)) * np.arange(len(x))[::-1]
    lateness = y - period * x
    return np.asarray(np.maximum(left, np.diff(lateness, prepend=lateness[0])) < _LAST_MOMENT)
