"""A chain of leaky integrators, each of which remembers an input for longer than the one before.

Any smooth response of up to about 20 s is a weighted sum of theirs. They are defined in seconds, so
steps of any length give the same response.
"""

from functools import lru_cache

import numpy as np

from acquisition.streams import Floats
from protocol.stages import FRAME_RATE

_LEAKS = np.array([0.25, 0.5, 0.6, 0.7, 0.8, 1, 1.3, 1.7, 2.2, 3, 4, 5])
"""Each one's time constant in seconds. Their running sum is how far back each looks."""
FILTERS = len(_LEAKS)
_INLET = np.eye(FILTERS)[0] / _LEAKS[0]


@lru_cache(256)
def _fading(frames: float) -> Floats:
    from scipy.linalg import expm

    flow = (np.eye(FILTERS, k=-1) - np.eye(FILTERS)) / _LEAKS[:, None]
    return np.ascontiguousarray(expm(flow * frames / FRAME_RATE).T)


def fade(contents: Floats, frames: float) -> Floats:
    """Their contents, as (..., inputs, filters), after so many frames without input."""
    return np.asarray(contents @ _fading(frames))


def take_in(contents: Floats, amounts: Floats, frames: int) -> Floats:
    """Their contents after a step in whose middle these amounts of each input arrive."""
    return fade(contents, frames) + amounts[..., None] * fade(_INLET, frames / 2)


def after_one(seconds: Floats) -> Floats:
    """(seconds, filters): their contents so long after one unit of an input."""
    return np.array([fade(_INLET, after * FRAME_RATE) for after in seconds.tolist()])
