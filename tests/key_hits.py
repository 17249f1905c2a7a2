"""A wristband on a hand that hits a key, behind a jittery link with a known delay."""

import numpy as np

from acquisition.devices.base import Block
from acquisition.streams import StreamSpec

KEYS = 3 + np.cumsum(np.random.default_rng(0).uniform(1.6, 2.4, 10))


def feel(sink, impacts, *, delay, stored=0.0, start=0.0, end=30.0):
    """Deliver the packets that arrive from `start` to `end`."""
    random = np.random.default_rng(1)
    time = np.arange(1200) / 32.005
    values = np.rint(random.normal((0, 0, 64), 0.6, (len(time), 3)))
    for impact in impacts:
        since = time - impact
        values[:, 2] -= 12 * ((since > -0.12) & (since < 0))  # the hand falls
        values[:, 2] += np.where(since >= 0, 60 * np.exp(-np.abs(since) / 0.04), 0)
    spec = StreamSpec(
        name="acc", unit="1/64 g", nominal_rate=32, source="test", counter_period=255, delay=stored
    )
    for number, last in enumerate(range(5, len(time), 6)):
        arrival = time[last] + delay + random.uniform(0, 0.04)
        if start <= arrival < end:
            sink.samples(Block(spec, values[last - 5 : last + 1], arrival, counter=number))
