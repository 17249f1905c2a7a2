"""Fitting a sample clock to stamps that are late by varying amounts, but never early."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from acquisition.alignment.positions import LONGEST_BRIDGED, Flags, Positions, late_at_the_end
from acquisition.alignment.steps import ENOUGH, Sensitivity, find_steps
from acquisition.alignment.timer import count_by_timer, on_a_timer
from acquisition.streams import Floats, Ints

_CRYSTAL_TOLERANCE = 3e-4
_PLAUSIBLE = 0.15  # the share by which a first estimate may miss a rate that is rightly declared
_WANDER_SECONDS = 30
_WANDER_DELIVERIES = 60


@dataclass(frozen=True)
class Envelope:
    """A fitted sample clock, in seconds on the clock of the stamps."""

    time: Floats
    period: float
    stretches: int
    newest: Ints
    """The last sample of each delivery: the one that waited least for its stamp."""


@dataclass(frozen=True)
class _Points:
    """One point for each delivery: the position and stamp of its newest sample."""

    x: Floats
    y: Floats
    first: Flags
    """Whether it follows a cut."""
    jumped: Flags
    """Whether the device claimed a loss before it."""
    counted: bool
    jitter: float
    """The width of the ordinary jitter, in seconds."""
    burst: float
    """The usual number of samples in a delivery."""


def fit_envelope(stamps: Floats, positions: Positions, nominal: float) -> Envelope | None:
    """Lay a line under each stretch of the stamps; None if they follow no steady clock.

    The stretches share one rate, since they share one crystal, and nothing else.
    `nominal` is the declared sample period.
    """
    position = np.r_[0, np.cumsum(positions.advance)]
    deliveries = _deliveries(stamps, nominal)
    newest = np.union1d(deliveries, np.flatnonzero(positions.cut | (positions.advance > 1)))
    sizes = np.diff(newest, prepend=-1)
    x, y = position[newest], stamps[newest]
    first = np.r_[True, positions.cut[newest[:-1]]]
    jumped = np.r_[False, positions.advance[newest[:-1]] > 1]
    rough, jitter = _rough_period(x, y, ~first[1:], nominal)
    timed = None if positions.counted or jumped.any() else on_a_timer(x, y, first)
    rough, jitter = timed or (rough, jitter)
    if not rough > 0:
        return None
    # Where a jump splits a delivery, its first part was waiting for the rest to be sampled.
    whole = deliveries[np.searchsorted(deliveries, newest)]
    y = np.minimum(y, stamps[whole] - rough * (whole - newest))
    points = _Points(x, y, first, jumped, positions.counted, jitter, float(np.median(sizes)))

    if timed:
        period, lost, starts = count_by_timer(x, y, first, rough, jitter)
    else:
        period, lost, starts = _count_by_packets(points, rough, nominal)
    x = x + lost

    time = period * (position + np.repeat(lost, sizes))
    lateness = y - time[newest]
    beat = jitter if timed else 0
    for start, end in pairwise([*starts, len(x)]):
        samples = time[newest[start] + 1 - sizes[start] : newest[end - 1] + 1]
        samples += _floor(period * x[start:end], lateness[start:end], samples, beat)
    # Where samples come one by one, their stamps are nearer the truth than a line that fits badly.
    if points.burst == 1 and np.median(y - time[newest]) > jitter + 0.005:
        return None
    return Envelope(time, period, len(starts), deliveries)


def _count_by_packets(points: _Points, rough: float, nominal: float) -> tuple[float, Floats, Ints]:
    """The period, the samples lost up to each point and the stretches' starts."""
    # Regrouping on the way can bias the rough period, so a plausible declared one goes first.
    plausible = abs(rough / nominal - 1) < _PLAUSIBLE
    period, starts = _settle(points, nominal if plausible else rough, nominal)
    if abs(period / nominal - 1) > 3 * _CRYSTAL_TOLERANCE:
        period, starts = _settle(points, rough, nominal)
    lost, starts = _count_lost(points, period, starts)
    period = _best_period(points.x + lost, points.y, starts, period, points.jitter, nominal)
    return period, lost, starts


def _settle(points: _Points, period: float, nominal: float) -> tuple[float, Ints]:
    """The period, and where each stretch starts: each shows best when the other is known."""
    x, y = points.x, points.y
    for _ in range(2):
        lateness = y - period * x
        up = down = _sensitivity(lateness, period, points.jitter, points.burst)
        if points.counted:
            down = Sensitivity(down.coarse, down.coarse)
            up = Sensitivity(down.coarse, max(down.coarse, LONGEST_BRIDGED))
        cuts = np.flatnonzero(points.first)
        starts = find_steps(period * x, lateness, points.jumped, cuts, up, down)
        period = _best_period(x, y, starts, period, points.jitter, nominal)
    return period, starts


def _count_lost(points: _Points, period: float, starts: Ints) -> tuple[Floats, Ints]:
    """Turn steps of whole packets into the count that a packet counter would have given.

    Returns the samples lost before each point, and the starts of the stretches that remain.
    """
    steps = np.diff(np.minimum.reduceat(points.y - period * points.x, starts))
    later = starts[1:]
    packet = points.burst * period
    packets = np.rint(steps / packet)
    short = (steps > 0) & (steps < LONGEST_BRIDGED) & ~points.first[later]
    tolerance = min(points.jitter + 0.002, packet / 4)
    whole = short & (packets > 0) & (np.abs(steps - packets * packet) < tolerance)
    # Nothing follows a link's last delivery to show that it was only late, or cut off in
    # mid-packet, which makes it look late by what it lacks.
    last = np.r_[points.first, True][later + 1]
    full = (points.x[later] - points.x[later - 1]) % points.burst == 0
    whole &= ~last | (full & (points.burst > 1))
    ending = late_at_the_end(points.x, points.y, period)[later]
    whole &= ~ending
    late = short & ~whole & (last | ending)
    if whole.sum() < 0.8 * (short & ~late).sum():  # then this link does not lose whole packets
        whole[:] = False
    lost = np.zeros(len(points.x))
    lost[later[whole]] = packets[whole] * points.burst
    return np.cumsum(lost), starts[np.r_[True, ~(whole | late)]]


def _deliveries(stamps: Floats, period: float) -> Ints:
    """The last sample of each burst, backlog or chunk."""
    waits = np.diff(stamps)
    # Given one stamp for a chunk, LSL counts the others back from it at the nominal rate.
    counted_back = np.abs(waits - period) < 1e-7
    packet_ends = np.flatnonzero(np.r_[(waits != 0) & ~counted_back, True])
    waited = np.diff(stamps[packet_ends]) > 0.5 * period * np.diff(packet_ends)
    return packet_ends[np.r_[waited, True]]


def _rough_period(x: Floats, y: Floats, joined: Flags, nominal: float) -> tuple[float, float]:
    """The period from the ordinary intervals alone, and the width of their jitter in seconds."""
    dx, dy = np.diff(x)[joined], np.diff(y)[joined]
    if len(dx) < 4:
        return nominal, float(np.abs(dy - nominal * dx).min()) if len(dx) else 0.0
    if len(dx) < 2 * ENOUGH and abs(dy.sum() / dx.sum() / nominal - 1) < _PLAUSIBLE:
        # Stalls can spoil most of a few intervals, but not their sum.
        return nominal, 4 * float(np.median(np.abs(dy - nominal * dx)))
    period = float(np.median(dy / dx))
    for _ in range(3):
        error = np.abs(dy - period * dx)
        jitter = 4 * float(np.median(error))
        ordinary = error <= 1.5 * jitter
        period = float(dy[ordinary].sum() / dx[ordinary].sum())
    return period, jitter


def _sensitivity(lateness: Floats, period: float, jitter: float, burst: float) -> Sensitivity:
    smallest = float(np.clip(period / 2, 0.004, 0.05))
    coarse = max(smallest, jitter, 0.6 * burst * period)
    if len(lateness) < 8 * ENOUGH:
        return Sensitivity(coarse, coarse)
    floors = np.minimum.reduceat(lateness, np.arange(0, len(lateness), ENOUGH))
    noise = 12 * float(np.median(np.abs(np.diff(floors))))
    return Sensitivity(float(np.clip(noise, smallest, coarse)), coarse)


def _best_period(
    x: Floats, y: Floats, starts: Ints, rough: float, jitter: float, nominal: float
) -> float:
    """The slope of the parallel lines that lie under the stretches and closest to them."""
    sizes = np.diff(starts, append=len(x))
    if sizes.max() < 4:
        return rough
    centred = x - np.repeat(np.add.reduceat(x, starts) / sizes, sizes)
    low, high = 0.9 * rough, 1.1 * rough
    for _ in range(36):
        # Lines that touch their stamps before the middle can be steeper, and the reverse.
        period = (low + high) / 2
        lateness = y - period * centred
        touching = lateness == np.repeat(np.minimum.reduceat(lateness, starts), sizes)
        touches = np.maximum.reduceat(np.where(touching, centred, -np.inf), starts)
        low, high = (period, high) if np.sum(touches * sizes) < 0 else (low, period)
    # A few seconds of stamps say less about the rate than the crystal's data sheet does.
    uncertainty = 8 * jitter / (sizes.max() * np.ptp(centred) * period)
    if uncertainty > _CRYSTAL_TOLERANCE and abs(period / nominal - 1) < 2 * uncertainty:
        return nominal
    return period


def _floor(time: Floats, lateness: Floats, at: Floats, beat: float) -> Floats | float:
    """The floor under one stretch: level, unless the clock's rate clearly wanders.

    `beat` is how far a send timer that slides past the samples can move the floor by itself.
    """
    blocks = int(min(len(time) / _WANDER_DELIVERIES, (time[-1] - time[0]) / _WANDER_SECONDS))
    if blocks >= 8:
        edges = np.linspace(0, len(time), blocks + 1).astype(int)
        lowest = [start + np.argmin(lateness[start:end]) for start, end in pairwise(edges)]
        floors = lateness[lowest]
        # Independent noise would make the first variance twice the second.
        if np.ptp(floors) > 0.002 + beat and np.var(np.diff(floors)) < 0.5 * np.var(floors):
            return np.interp(at, time[lowest], floors)
    return float(lateness.min())
