"""A trained affect model as one self-contained file, and quick predictions from it."""

from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, ValidationError
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from acquisition.streams import Bytes, Floats
from analysis.learning.affect.models import MODELS, load_model
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint
from protocol.errors import LabError
from protocol.games import GAMES, MARIO

PUBLISHED_AMPLITUDES = 0.1, 1.0
"""The range of the published pulse-amplitude labels."""
_LEAST_CHANGE = 1e-4
"""As a share of the labels' range."""
_TRAIN_ANOTHER = "Train the default model or the thesis CNN on game frames, and choose that."


class ModelInfo(BaseModel):
    """A prediction is `offset` + `scale` × the network's output."""

    model: str
    inputs: str
    game: str = MARIO
    target: str
    recipe: str
    simulated: bool
    offset: float
    scale: float
    mean_prediction: float
    """Over its training data."""
    low: float
    """The 1st percentile of its training labels."""
    high: float
    """Their 99th percentile."""
    sessions: list[str] = []
    """The random IDs of those that it learned from. A model of version 1 has none."""


def save_model(path: Path, network: nn.Module, about: ModelInfo) -> None:
    """Write a file that needs no study beside it."""
    save_checkpoint(path, {"about": about.model_dump(), "network": network.state_dict()})


class Predictor:
    """Predicts from single game frames, on the CPU, where a few frames are quickest."""

    def __init__(self, about: ModelInfo, network: nn.Module, size: int) -> None:
        self.about, self.size = about, size
        self._network = network.eval()
        for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
            for k in reversed(range(1, len(layers))):
                convolution, norm = layers[k - 1], layers[k]
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    layers[k - 1] = fuse_conv_bn_eval(convolution, norm)
                    del layers[k]
        network.to(memory_format=torch.channels_last)

    def predict(self, frames: Bytes) -> Floats:
        """One value per frame of (n, size, size): the whole screen, grey, shrunk by area."""
        if frames.shape[1:] != (self.size, self.size):
            raise ValueError(f"expected (n, {self.size}, {self.size}), not {frames.shape}")
        with torch.inference_mode():
            outputs = self._network(torch.from_numpy(frames[:, None] / np.float32(255)))
        values: Floats = outputs.numpy()[:, 0].astype(np.float64)
        return self.about.offset + self.about.scale * values

    def is_constant(self) -> bool:
        """Whether very different pictures all get the same value, as near as matters."""
        random = np.random.default_rng(0)
        tiles = random.random((32, 12, 12)) ** np.geomspace(0.1, 10, 32)[:, None, None]
        pixels = np.arange(self.size) * 12 // self.size
        values = self.predict((255 * tiles[:, pixels][:, :, pixels]).astype(np.uint8))
        return bool(np.ptp(values) <= _LEAST_CHANGE * (self.about.high - self.about.low))

    def calm(self, frames: Bytes) -> Floats:
        """From 0 (aroused) to 1 (calm), for each grey frame of `size` × `size`.

        A model of the published labels gives the thesis's amp′, which is not clipped. Any other
        is scaled by the range of its training labels, so that W means the same for all.
        """
        about, values = self.about, self.predict(frames)
        if (about.target, about.recipe) == ("amplitude", "toadstool"):
            low, high = PUBLISHED_AMPLITUDES
            return (values - low) / (high - low)
        share = np.clip((values - about.low) / ((about.high - about.low) or 1), 0, 1)
        return share if about.target == "amplitude" else 1 - share

    def arousal(self, frames: Bytes) -> Floats:
        """From 0 to 1: the opposite of `calm`."""
        return np.clip(1 - self.calm(frames), 0, 1)


def load_predictor(file: Path, game: str = MARIO) -> Predictor:
    """Raises `LabError` with the reason if the model cannot run on single frames of `game`."""
    if not file.is_file():
        raise LabError(f"There is no affect model at {file}.", "Check the path.")
    saved = load_checkpoint(file)
    try:
        about = ModelInfo.model_validate(saved.get("about"))
    except ValidationError:
        raise LabError(f"{file} is not an affect model.", _TRAIN_ANOTHER) from None
    if about.model not in MODELS:
        raise LabError(f"{file} holds an unknown model, {about.model}.", "Update Toadstool Lab.")
    if about.inputs != "game":
        raise LabError("This model needs face frames, and an agent has no face.", _TRAIN_ANOTHER)
    if about.game != game:
        raise LabError(
            f"This model has never seen {GAMES[game].title}: its game is {about.game}.",
            "Train one on sessions of the game that it is to judge.",
        )
    model = load_model(about.model)
    if model.whole_second:
        raise LabError(
            f"This model needs three {model.size} × {model.size} frames of a whole second, and an "
            "agent gives it one small frame at a time.",
            _TRAIN_ANOTHER,
        )
    with torch.random.fork_rng([]):  # building draws random weights; the caller's seed is theirs
        network = model.build(("game",))
    network.load_state_dict(saved["network"])
    return Predictor(about, network, model.size)
