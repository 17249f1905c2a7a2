"""Whether a source's stamps keep time, judged by when their samples arrived.

A stamp less its arrival varies with the transport, but its floor stays where it is as long as the
stamps are on the clock that they claim.
"""

from itertools import pairwise

import numpy as np

from acquisition.alignment.positions import Flags
from acquisition.streams import Floats, Stamps

_LONGEST_BUFFER = 3600.0
_FROZEN_SECONDS = 1.0
_LASTING_SECONDS = 5.0
_LASTING_SAMPLES = 3
_SPANS = 8
_SMALLEST_DRIFT = 0.002


def believable(stamps: Stamps, ahead: float, behind: float) -> Flags:
    """Which stamps are on the session clock once their offset is added.

    A stamp may lie up to `ahead` seconds after its arrival, and step back by up to `behind`.
    """
    sent, arrival = stamps.device_time + stamps.clock_offset, stamps.arrival
    possible = (sent < arrival + ahead) & (sent > arrival - _LONGEST_BUFFER)
    if not possible.any():
        return possible
    lateness = np.where(possible, arrival - sent, np.inf)
    latest = np.maximum.accumulate(np.where(possible, sent, -np.inf))
    # Unlike a stall, a step back leaves every later stamp late. The last few cannot show that.
    floor_to_come = np.minimum.accumulate(lateness[::-1])[::-1]
    end = min(
        np.searchsorted(arrival, arrival[-1] - _LASTING_SECONDS), len(sent) - _LASTING_SAMPLES
    )
    floor_to_come[max(end, 0) :] = floor_to_come[max(end, 0)]
    stepped = (latest - sent > behind) | (floor_to_come - lateness.min() > behind)
    return np.asarray(possible & ~stepped & ~frozen(stamps))


def frozen(stamps: Stamps) -> Flags:
    """Which stamps repeat one that stood still while samples kept arriving."""
    repeats = np.r_[False, np.diff(stamps.device_time) == 0]
    if not repeats.any():
        return repeats
    first = np.flatnonzero(~repeats)
    sizes = np.diff(first, append=len(repeats))
    lasted = stamps.arrival[first + sizes - 1] - stamps.arrival[first]
    return np.repeat(lasted > _FROZEN_SECONDS, sizes) & repeats


def drifts(stamps: Stamps) -> bool:
    """Whether the floor moves by clearly more than it scatters, in the course of any link."""
    lateness = stamps.arrival - stamps.device_time - stamps.clock_offset
    for start, end in pairwise(np.flatnonzero(np.r_[True, stamps.reconnects(), True])):
        if _floor_moves(stamps.arrival[start:end], lateness[start:end]):
            return True
    return False


def _floor_moves(arrival: Floats, lateness: Floats) -> bool:
    if np.ptp(arrival) < _SPANS * _LASTING_SECONDS:
        return False
    edges = np.linspace(arrival[0], arrival[-1], _SPANS, endpoint=False)
    changes = np.diff(np.minimum.reduceat(lateness, np.searchsorted(arrival, edges)))
    scatter = np.median(np.abs(changes - np.median(changes)))
    return bool(abs(changes.sum()) > _SMALLEST_DRIFT + 6 * scatter)
