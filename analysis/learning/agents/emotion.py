"""How calm an affect model finds the game's frames."""

from pathlib import Path

import numpy as np

from acquisition.streams import Floats
from analysis.learning.affect.frames import Bytes
from analysis.learning.affect.predictor import load_predictor
from analysis.learning.agents.rewards import PUBLISHED_AMPLITUDES
from protocol.games import MARIO


class Emotion:
    """Raises `LabError`, with the reason, for a model that an agent cannot use."""

    def __init__(self, file: Path, game: str = MARIO) -> None:
        self._predictor = load_predictor(file, game)
        self.size = self._predictor.size

    def calm(self, frames: Bytes) -> Floats:
        """From 0 (aroused) to 1 (calm), for each grey frame of `size` × `size`.

        A model of the published labels gives the thesis's amp′, which is not clipped. Any other
        is scaled by the range of its training labels, so that W means the same for all.
        """
        about, values = self._predictor.about, self._predictor.predict(frames)
        if (about.target, about.recipe) == ("amplitude", "toadstool"):
            low, high = PUBLISHED_AMPLITUDES
            return (values - low) / (high - low)
        share = np.clip((values - about.low) / ((about.high - about.low) or 1), 0, 1)
        return share if about.target == "amplitude" else 1 - share
