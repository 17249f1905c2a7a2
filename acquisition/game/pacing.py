"""Showing frames on a fixed 60 Hz grid of the host clock."""

import ctypes
import gc
import os
import platform
import struct
import sys
import time
from collections import deque
from contextlib import suppress

import psutil

from acquisition.clock import SHORTEST_TURN, now
from protocol.stages import FRAME_RATE

PERIOD = 1 / FRAME_RATE
_SPIN = 0.0004  # a sleep may overshoot by about this much, so the end of a wait is spun
_MARGIN = 0.001
_MAX_LEAD = PERIOD * 0.6
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # older C libraries have no function for it
_SHORTEST_SLICE_NS = 100_000


def favour_this_process() -> None:
    """Ask for prompt scheduling, as far as this account may, and keep Python's own pauses short."""
    with suppress(psutil.AccessDenied):
        if sys.platform == "win32":
            psutil.Process().nice(psutil.HIGH_PRIORITY_CLASS)
        else:
            psutil.Process().nice(-10)
    _ask_for_short_slices()
    sys.setswitchinterval(SHORTEST_TURN)
    gc.freeze()  # a full collection then has only play's few objects to visit


def _ask_for_short_slices() -> None:
    """From Linux 6.12, a thread with a shorter slice need not wait out another's when it wakes.

    That takes no privilege and gives no more processor time. Earlier kernels ignore it.
    """
    if sys.platform == "linux" and (call := _SCHED_SETATTR.get(platform.machine())):
        policy, niceness, not_inherited = os.sched_getscheduler(0), os.nice(0), 1
        wish = struct.pack("IIQiIQ16x", 48, policy, not_inherited, niceness, 0, _SHORTEST_SLICE_NS)
        ctypes.CDLL(None).syscall(call, 0, wish, 0)


class Pacer:
    """A frame is begun just early enough to be ready, and shown on its tick.

    Ticks are counted from one start, so errors never add up. A late frame takes the nearest tick
    and those before it are skipped, so the game never hurries to catch up.
    """

    def __init__(self, start: float = 0) -> None:
        """The first frame is due at `start`, or at once."""
        self._start = max(start, now())
        self._tick = 0
        self._begun = 0.0
        self._costs = deque([0.004], maxlen=2 * FRAME_RATE)

    @property
    def _due(self) -> float:
        return self._start + self._tick * PERIOD

    def wait_to_begin(self) -> None:
        """Sleep until the last moment at which recent frames would have been ready in time."""
        usual = sorted(self._costs)[len(self._costs) * 98 // 100]
        self._begun = max(now(), self._due - min(usual + _MARGIN, _MAX_LEAD))
        time.sleep(max(0, self._begun - now()))

    def wait_to_show(self) -> None:
        """The frame is ready: wait for its tick."""
        ready, due = now(), self._due
        self._costs.append(ready - self._begun)
        if due - ready > _SPIN:
            time.sleep(due - ready - _SPIN)
        while now() < due:
            pass

    def shown(self, time: float) -> int:
        """Note the host time at which the frame appeared; return the ticks skipped before it."""
        if not self._tick:  # the first frame sets the grid
            self._start = time
        skipped = max(0, round((time - self._due) / PERIOD))
        self._tick += skipped + 1
        return skipped
