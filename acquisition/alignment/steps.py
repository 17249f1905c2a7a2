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

_TILT = 1e-3  # more than the error of a first estimate of the rate, so drift hides no step


@dataclass(frozen=True)
class Sensitivity:
    """The smallest steps that are believed, in seconds."""

    fine: float
    """With enough deliveries on both sides."""
    coarse: float
    """With only a few."""


def find_steps(
    time: Floats, lateness: Floats, jumped: Flags, starts: Ints, least: Sensitivity
) -> Ints:
    """Split the stretches that begin at `starts` until each has one floor; return all starts.

    `jumped` marks the deliveries before which the device claimed a loss, which may be false.
    """
    found = []
    pending = list(pairwise([*starts, len(time)]))
    while pending:
        start, end = pending.pop()
        t, late = time[start:end], lateness[start:end]
        cuts = [at for at, _ in _rises(t, late, least)]
        if not cuts:
            # A fall is a rise in reverse. A backlog that drains also falls, but never rests.
            falls = [(len(t) - at, rested) for at, rested in _rises(-t[::-1], late[::-1], least)]
            cuts = [at for at, rested in falls[::-1] if rested or jumped[start + at]]
        if cuts:
            pending += pairwise([start, *(start + at for at in cuts), end])
        else:
            found.append(start)
    return np.sort(found)


def _rises(time: Floats, lateness: Floats, least: Sensitivity) -> list[tuple[int, bool]]:
    """Each index from which on the floor stays higher, and whether it then rests for a while."""
    tilted = lateness + _TILT * (time - time[0])
    never_undercut = np.flatnonzero(tilted == np.minimum.accumulate(tilted[::-1])[::-1])
    candidates = never_undercut[:-1][np.diff(lateness[never_undercut]) > least.fine] + 1
    rises, previous = [], 0
    for at, following in pairwise([*candidates, len(time)]):
        before = lateness[max(previous, at - 4 * ENOUGH) : at]
        rested = following - at >= ENOUGH
        needed = least.fine if rested and len(before) >= ENOUGH else least.coarse
        after = lateness[at:following]
        if after[np.argmin(tilted[at:following])] - before.min() > needed:
            rises.append((int(at), bool(rested)))
            previous = at
    return rises
