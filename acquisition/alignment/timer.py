"""Counting the losses of a device that sends whatever it has on a timer, as an EmotiBit does.

Its deliveries vary in size, and even their newest sample may have waited for a whole period. The
jitter is thus as large as a lost packet, which shows only as a silence after which the lateness
stays higher. Rates and counts come from the mean lateness: its floor creeps and snaps back as the
samples slide past the frames of the program that relays them.
"""

from itertools import pairwise

import numpy as np

from acquisition.alignment.positions import LONGEST_BRIDGED, Flags, late_at_the_end
from acquisition.alignment.steps import ENOUGH, TILT
from acquisition.streams import Floats, Ints

_MEMORY = 8 * ENOUGH
_LAG = 2 * ENOUGH
_BUSY = 0.025  # seconds by which a busy computer can raise the floor for a while
_SHORTEST_PERIOD = 0.006  # a faster stream's newest sample barely waits


def on_a_timer(x: Floats, y: Floats, first: Flags) -> tuple[float, float] | None:
    """A rough period and the width of the jitter, or None if deliveries follow the samples.

    `x` and `y` are the position and stamp of each delivery's newest sample, and `first` marks
    those that follow a cut.
    """
    link = np.cumsum(first)
    within = link[_LAG:] == link[:-_LAG]
    if within.sum() < ENOUGH:
        return None
    # From one delivery to the next, the stamps show only the timer. Loss only raises a slope.
    slopes = (y[_LAG:] - y[:-_LAG]) / (x[_LAG:] - x[:-_LAG])
    period = float(np.percentile(slopes[within], 30))
    jitter, sizes = 4 * float(np.median(np.abs(np.diff(y - period * x)))), np.diff(x)
    small, usual = np.percentile(sizes, [10, 50], method="lower")
    if small > 1 and np.mean(sizes % small == 0) > 0.95:
        return None  # whole packets, however late a busy computer reads them
    uneven = jitter > 0.5 * usual * period or np.mean(sizes % usual != 0) > 0.05
    return (period, jitter) if uneven and jitter and period > _SHORTEST_PERIOD else None


def count_by_timer(
    x: Floats, y: Floats, first: Flags, period: float, jitter: float
) -> tuple[float, Floats, Ints]:
    """The period, the samples lost up to each delivery, and where the stretches start."""
    links = [slice(*ends) for ends in pairwise([*np.flatnonzero(first), len(x)])]
    only_late = late_at_the_end(x, y, period) & ~first
    for _ in range(4):
        suspect = np.concatenate([_suspects(x[link], y[link], period, jitter) for link in links])
        suspect &= ~only_late
        period = _mean_period(x, y, np.flatnonzero(suspect), period, jitter)
    for _ in range(2):
        lateness = y - period * x
        lost = np.concatenate([_count(lateness[k], suspect[k], period, jitter) for k in links])
        starts = np.flatnonzero(first | (period * lost > LONGEST_BRIDGED))
        period = _mean_period(x + np.cumsum(lost), y, starts, period, jitter)
    return period, np.cumsum(lost), starts


def _suspects(x: Floats, y: Floats, period: float, jitter: float) -> Flags:
    """A link's first delivery, and those that may follow a loss."""
    lateness, tilt = y - period * x, TILT * (y - y[0])
    to_come = np.minimum.accumulate((lateness + tilt)[::-1])[::-1] - tilt
    waits, sizes = np.diff(y, prepend=y[0]), np.diff(x, prepend=x[0])
    small, usual = period * np.percentile(sizes, [10, 50])
    unexplained = waits - np.maximum(period * sizes - usual, 0)  # a backlog explains its silence
    lost, start = np.zeros(len(x)), 0
    for at in np.flatnonzero(waits[:-1] > 1.45 * np.percentile(waits, 30)):
        if at <= start:
            continue
        recent = slice(max(0, at - _MEMORY), at)
        floor = np.min(lateness[recent] + lost[recent].sum() - np.cumsum(lost[recent]))
        if to_come[at] - floor < (max(0.4 * small, _BUSY) if len(x) - at > 4 else 1.5 * jitter):
            continue
        # The deliveries just before a loss can be as late as those after it.
        could_precede = lateness[at:-1][: ENOUGH // 2] - floor < jitter + period / 4
        near = slice(at, at + 1 + np.argmin(np.r_[could_precede[:-1], False]))
        start = int(at + np.argmax(unexplained[near] + to_come[near]))
        lost[start] = period * max(1, np.floor((to_come[start] - floor) / period + 0.4))
    return np.r_[True, lost[1:] > 0]


def _count(lateness: Floats, suspect: Flags, period: float, jitter: float) -> Floats:
    """The samples lost just before each delivery of a link."""
    starts = np.flatnonzero(suspect)
    sizes = np.diff(starts, append=len(lateness))
    means = np.add.reduceat(_clipped(lateness, starts, jitter), starts) / sizes
    level, known, totals = means[0], 0, []
    for mean, size in zip(means, sizes, strict=True):
        totals.append(round((mean - level) / period))
        known = min(known, _MEMORY) + int(size)
        level += (mean - period * totals[-1] - level) * size / known
    # A short stretch's mean may be one off, but no later total is smaller than its true one.
    lost = np.zeros(len(lateness))
    lost[starts[1:]] = np.diff(np.minimum.accumulate(totals[::-1])[::-1])
    return lost


def _mean_period(x: Floats, y: Floats, starts: Ints, period: float, jitter: float) -> float:
    """The slope of the parallel lines that fit the stretches by least squares."""
    sizes = np.diff(starts, append=len(x))
    centred = x - np.repeat(np.add.reduceat(x, starts) / sizes, sizes)
    lateness = y - period * x
    lateness -= np.repeat(lateness[starts], sizes)
    spread = np.sum(centred**2)
    return period + float(np.sum(centred * _clipped(lateness, starts, jitter)) / (spread or 1))


def _clipped(lateness: Floats, starts: Ints, jitter: float) -> Floats:
    """The lateness without its stalls, which would pull a mean up."""
    blocks = np.union1d(starts, np.arange(0, len(lateness), _LAG))
    floors = np.repeat(np.minimum.reduceat(lateness, blocks), np.diff(blocks, append=len(lateness)))
    return np.minimum(lateness, floors + 1.5 * jitter)
