"""Finding where the floor under a stream's lateness steps up (a loss) or down (a clock step).

Lateness is a stamp less the time that its position on the sample clock stands for. Transport only
adds to it, so jitter and stalls leave its floor alone; a lasting change of the floor is a step.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from acquisition.alignment.positions import Flags
from acquisition.streams import Floats, Ints

ENOUGH = 16
"""Deliveries that show a floor well."""

TILT = 1e-3  # more than the error of a first estimate of the rate, so drift hides no step


@dataclass(frozen=True)
class Sensitivity:
    """The smallest steps that are believed, in seconds."""

    fine: float
    """With enough deliveries on both sides."""
    coarse: float
    """With only a few."""


def find_steps(
    time: Floats, lateness: Floats, jumped: Flags, starts: Ints, up: Sensitivity, down: Sensitivity
) -> Ints:
    """Split the stretches that begin at `starts` until each has one floor; return all starts.

    `jumped` marks the deliveries before which the device claimed a loss, which may be false.
    """
    found = []
    pending = list(pairwise([*starts, len(time)]))
    while pending:
        first, last = pending.pop()
        rises = [first + at for at, _ in _rises(time[first:last], lateness[first:last], up)]
        for start, end in pairwise([first, *rises, last]):
            # A fall is a rise in reverse. A backlog that drains also falls, but never rests.
            falls = _rises(-time[start:end][::-1], lateness[start:end][::-1], down)
            cuts = [end - at for at, rested in falls[::-1] if rested or jumped[end - at]]
            if cuts:  # a fall hides the rises before it, so look again
                pending += pairwise([start, *cuts, end])
            else:
                found.append(start)
    return np.sort(found)


def _rises(time: Floats, lateness: Floats, least: Sensitivity) -> list[tuple[int, bool]]:
    """Each index from which on the floor stays higher, and whether it then rests for a while."""
    tilted = lateness + TILT * (time - time[0])
    waits = tilted - np.minimum.accumulate(tilted[::-1])[::-1]
    never_undercut = np.flatnonzero(waits == 0)
    candidates = never_undercut[:-1][np.diff(lateness[never_undercut]) > least.fine] + 1
    ordinary = np.median(waits)
    rises: list[tuple[int, bool]] = []
    for at, following in pairwise([*candidates, len(time)]):
        before = lateness[max(rises[-1][0] if rises else 0, at - 4 * ENOUGH) : at]
        rise = lateness[at + np.argmin(tilted[at:following])] - before.min()
        # A computer that gets busy raises the floor too, but the waits above it far more.
        rise -= 2 * max(0, np.median(waits[max(0, at - ENOUGH) : at + 2 * ENOUGH]) - ordinary)
        rested = bool(following - at >= ENOUGH)
        if rise > least.coarse or (rise > least.fine and rested and len(before) >= ENOUGH):
            rises.append((int(at), rested))
        elif rise > least.fine and rested and rises:
            # The few deliveries that lay half way up were late ones from before the step.
            rises[-1] = (int(at), rested)
    return rises
