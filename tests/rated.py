"""Sessions with an annotated arousal trace."""

import numpy as np

from analysis.annotations import Trace, save_trace
from tests.synthetic import PLAY_START, make_session


def add_rated(study, participant, curve, frames=600, **options):
    """`curve` turns seconds of play into the rater's value."""
    folder = make_session(study, participant, frames=frames, video=False, **options)
    seconds = np.arange(frames) / 60
    save_trace(folder, Trace("rater", PLAY_START + seconds, curve(seconds), complete=True))
    return folder
