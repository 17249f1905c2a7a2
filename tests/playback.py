"""Filling a `Live` with the past, so that checks can be run without waiting."""

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.live import Live


def live_at(streams, moment):
    """What `Live` holds when `moment`, on the streams' own clock, is now."""
    live, shift = Live(), now() - moment
    for stream in streams.values():
        rows = np.flatnonzero((stream.time > moment - 200) & (stream.time <= moment))
        if len(rows):
            for part in [rows] if stream.spec.nominal_rate else rows[:, None]:
                live.samples(Block(stream.spec, stream.values[part], stream.time[part[-1]] + shift))
    return live
