"""Stretches that analysis leaves out. Spans are rows of (start, end) on the session clock."""

import numpy as np

from acquisition.quality import measures
from acquisition.streams import Floats, Stream
from analysis.signals.sampling import sample_rate
from analysis.signals.stretches import unbroken_stretches

_FEWEST_SAMPLES = 4
"""In each second of acceleration that is judged."""


def motion_spans(acc: Stream | None) -> Floats | None:
    """The seconds in which the wrist moved; None if that cannot be told."""
    if acc is None or acc.values.dtype.kind != "f":
        return None
    size = round(sample_rate(acc))
    if size < _FEWEST_SAMPLES or len(acc.time) < size:
        return None
    spans = [
        (time[first], time[min(first + size, len(time) - 1)])
        for time, values in unbroken_stretches(acc)
        for first in range(0, len(time), size)
        if measures.motion(values[first : first + size + 1]) > measures.STILL
    ]
    return np.array(spans).reshape(-1, 2)
