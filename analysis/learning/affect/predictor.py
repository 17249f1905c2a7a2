"""A trained affect model as one self-contained file, and quick predictions from it.

Only a model of frames loads PyTorch.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, ValidationError

from acquisition.streams import Bytes, Floats
from analysis.learning.affect.context.filters import FILTERS, take_in
from analysis.learning.affect.context.inputs import (
    PICTURE_SIZE,
    GameInputs,
    PlaySteps,
    amounts,
    picture_levels,
    picture_titles,
)
from analysis.learning.affect.context.regression import Regression
from analysis.learning.affect.models import CONTEXT, MODELS, Model, load_model
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint
from protocol.errors import LabError
from protocol.games import GAMES, MARIO
from protocol.stages import FRAME_RATE

if TYPE_CHECKING:
    from torch import nn

PUBLISHED_AMPLITUDES = 0.1, 1.0
"""The range of the published pulse-amplitude labels."""
_LEAST_CHANGE = 1e-4
"""As a share of the labels' range."""
_TRAIN_ANOTHER = "Train the context model or a CNN on the game alone, and choose that."


class ModelInfo(BaseModel):
    """A network's prediction is `offset` + `scale` × its output."""

    model: str
    inputs: str
    game_frames: bool = False
    facial_features: bool = False
    game: str = MARIO
    target: str
    recipe: str
    simulated: bool
    offset: float = 0
    scale: float = 1
    mean_prediction: float
    """Over its training data."""
    low: float
    """The 1st percentile of its training labels."""
    high: float
    """Their 99th percentile."""
    sessions: list[str] = []
    """The random IDs of those that it learned from. A model of version 1 has none."""


def save_model(path: Path, network: "nn.Module", about: ModelInfo) -> None:
    """Write a file that needs no study beside it."""
    save_checkpoint(path, {"about": about.model_dump(), "network": network.state_dict()})


def save_context(
    path: Path, regression: Regression, titles: list[str], usual: Floats, about: ModelInfo
) -> None:
    """The same for a context model, with its inputs' titles and their usual amounts."""
    parts = {"regression": vars(regression), "titles": titles, "usual": usual}
    save_checkpoint(path, {"about": about.model_dump(), **parts})


class Predictor(ABC):
    """Follows players step by step. All that it knows of one is in their memory, a vector that the
    caller keeps, so one predictor serves any number of players and threads."""

    about: ModelInfo
    size: int
    """The side of the pictures that it needs in `PlaySteps`, or 0."""

    @abstractmethod
    def start(self) -> Floats:
        """The memory with which an episode begins."""

    @abstractmethod
    def advance(self, memories: Floats, steps: PlaySteps) -> Floats:
        """The memories of several players, a row each, after one step of each."""

    @abstractmethod
    def follow(self, memory: Floats, steps: PlaySteps) -> Floats:
        """One player's memory after each of their successive steps."""

    @abstractmethod
    def is_constant(self) -> bool:
        """Whether very different play all gets the same value, as near as matters."""

    def value(self, memories: Floats) -> Floats:
        """The predicted label for each, which a memory holds first."""
        return memories[:, 0]

    def calm(self, memories: Floats) -> Floats:
        """From 0 (aroused) to 1 (calm).

        A model of the published labels gives the thesis's amp′, which is not clipped. Any other
        is scaled by the range of its training labels, so that W means the same for all.
        """
        about, values = self.about, self.value(memories)
        if (about.target, about.recipe) == ("amplitude", "toadstool"):
            low, high = PUBLISHED_AMPLITUDES
            return (values - low) / (high - low)
        share = np.clip((values - about.low) / ((about.high - about.low) or 1), 0, 1)
        return share if about.target == "amplitude" else 1 - share

    def arousal(self, memories: Floats) -> Floats:
        """From 0 to 1: the opposite of `calm`."""
        return np.clip(1 - self.calm(memories), 0, 1)

    def _hardly(self, change: float) -> bool:
        return bool(change <= _LEAST_CHANGE * (self.about.high - self.about.low))


class FramePredictor(Predictor):
    """Predicts from single game frames, on the CPU, where a few frames are quickest."""

    def __init__(self, about: ModelInfo, model: Model, weights: dict[str, Any]) -> None:
        import torch
        from torch import nn
        from torch.nn.utils.fusion import fuse_conv_bn_eval

        self.about, self.size = about, model.size
        with torch.random.fork_rng([]):  # building draws weights; the caller's seed is theirs
            self._network = network = model.build(("game",)).eval()
        network.load_state_dict(weights)
        for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
            for k in reversed(range(1, len(layers))):
                convolution, norm = layers[k - 1], layers[k]
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    layers[k - 1] = fuse_conv_bn_eval(convolution, norm)
                    del layers[k]
        network.to(memory_format=torch.channels_last)

    def predict(self, frames: Bytes) -> Floats:
        """One value per frame of (n, size, size): the whole screen, grey, shrunk by area."""
        import torch

        if frames.shape[1:] != (self.size, self.size):
            raise ValueError(f"expected (n, {self.size}, {self.size}), not {frames.shape}")
        with torch.inference_mode():
            outputs = self._network(torch.from_numpy(frames[:, None] / np.float32(255)))
        values: Floats = outputs.numpy()[:, 0].astype(np.float64)
        return self.about.offset + self.about.scale * values

    def start(self) -> Floats:
        return np.array([self.about.mean_prediction])

    def advance(self, memories: Floats, steps: PlaySteps) -> Floats:
        assert steps.pictures is not None
        return self.predict(steps.pictures)[:, None]

    def follow(self, memory: Floats, steps: PlaySteps) -> Floats:
        return self.advance(memory, steps)

    def is_constant(self) -> bool:
        random = np.random.default_rng(0)
        tiles = random.random((32, 12, 12)) ** np.geomspace(0.1, 10, 32)[:, None, None]
        pixels = np.arange(self.size) * 12 // self.size
        values = self.predict((255 * tiles[:, pixels][:, :, pixels]).astype(np.uint8))
        return self._hardly(np.ptp(values))


class ContextPredictor(Predictor):
    """A memory is the prediction, the last step's tallies, and the filters' contents.

    They start empty, which stands for average play, and nothing before the first step is an event.
    """

    def __init__(self, about: ModelInfo, saved: dict[str, Any]) -> None:
        self.about, self.size = about, PICTURE_SIZE * about.game_frames
        self._regression, self._usual = Regression(**saved["regression"]), saved["usual"]
        self._inputs = GameInputs(about.game)
        self._tallies = slice(1, 1 + len(self._inputs.events))
        if saved["titles"] != self._inputs.titles + picture_titles("game") * about.game_frames:
            raise LabError("This model is from a version with other inputs.", "Train it again.")

    def start(self) -> Floats:
        tallies = np.full((1, len(self._inputs.events)), np.inf)
        memory: Floats = self._memories(tallies, np.zeros((1, len(self._usual), FILTERS)))[0]
        return memory

    def advance(self, memories: Floats, steps: PlaySteps) -> Floats:
        levels, tallies = self._inputs.read(steps.ram, steps.buttons)
        news = self._news(steps, levels, tallies, memories[:, self._tallies])
        return self._memories(tallies, take_in(self._contents(memories), news, steps.frames))

    def follow(self, memory: Floats, steps: PlaySteps) -> Floats:
        levels, tallies = self._inputs.read(steps.ram, steps.buttons)
        before = np.concatenate([memory[None, self._tallies], tallies[:-1]])
        contents = [self._contents(memory[None])[0]]
        for news in self._news(steps, levels, tallies, before):
            contents.append(take_in(contents[-1], news, steps.frames))
        return self._memories(tallies, np.array(contents[1:]))

    def is_constant(self) -> bool:
        return self._hardly(abs(self._regression.responses()).max())

    def _news(self, steps: PlaySteps, levels: Floats, tallies: Floats, before: Floats) -> Floats:
        found = amounts(levels, tallies, before, steps.frames)
        if self.size:
            assert steps.pictures is not None
            seen = picture_levels(steps.pictures, "game") * steps.frames / FRAME_RATE
            found = np.hstack([found, seen])
        return np.asarray(found - self._usual * steps.frames)

    def _contents(self, memories: Floats) -> Floats:
        return memories[:, self._tallies.stop :].reshape(len(memories), -1, FILTERS)

    def _memories(self, tallies: Floats, contents: Floats) -> Floats:
        values = self._regression.predict(contents)[:, None]
        return np.hstack([values, tallies, contents.reshape(len(contents), -1)])


def load_predictor(file: Path, game: str = MARIO) -> Predictor:
    """Raises `LabError` with the reason if the model cannot follow an agent through `game`."""
    if not file.is_file():
        raise LabError(f"There is no affect model at {file}.", "Check the path.")
    saved = load_checkpoint(file)
    try:
        about = ModelInfo.model_validate(saved.get("about"))
    except ValidationError:
        raise LabError(f"{file} is not an affect model.", _TRAIN_ANOTHER) from None
    if about.model not in MODELS:
        raise LabError(f"{file} holds an unknown model, {about.model}.", "Update Toadstool Lab.")
    if about.inputs != "game" or about.facial_features:
        needs = "facial features" if about.facial_features else "face frames"
        raise LabError(f"This model needs {needs}, and an agent has no face.", _TRAIN_ANOTHER)
    if about.game != game:
        raise LabError(
            f"This model has never seen {GAMES[game].title}: its game is {about.game}.",
            "Train one on sessions of the game that it is to judge.",
        )
    if about.model == CONTEXT:
        return ContextPredictor(about, saved)
    model = load_model(about.model)
    if model.whole_second:
        raise LabError(
            f"This model needs three {model.size} × {model.size} frames of a whole second, and an "
            "agent gives it one small frame at a time.",
            _TRAIN_ANOTHER,
        )
    return FramePredictor(about, model, saved["network"])
