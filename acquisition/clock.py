"""The host clock, which stamps every arrival.

It is monotonic, the same in every process on this computer, and runs on while the computer sleeps,
which `time.monotonic` does only on Windows. The session clock is this less the session's origin.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

now: Callable[[], float]
"""Seconds on the host clock."""
if sys.platform == "linux":
    now = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
elif sys.platform == "darwin":
    now = partial(time.clock_gettime, time.CLOCK_MONOTONIC_RAW)
else:
    now = time.monotonic

SHORTEST_TURN = 0.001 if sys.platform == "win32" else 0.0005
"""For `sys.setswitchinterval`. Windows rounds a wait down to milliseconds, so less would spin."""


def host_less(clock: Callable[[], float]) -> float:
    """Seconds to add to another of this computer's clocks to give the host clock, at present."""
    # A thread switch between the readings would spoil one try, so keep the tightest.
    tries = [(now(), clock(), now()) for _ in range(3)]
    before, other, after = min(tries, key=lambda reading: reading[2] - reading[0])
    return (before + after) / 2 - other
