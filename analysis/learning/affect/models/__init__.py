"""The affect models. To add one, write a file that defines `MODEL` and name it in `MODELS`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn

CONTEXT, ZEROR = "context", "zeror"
MODELS = {
    CONTEXT: "Context: the last 20 s",
    "default": "Small CNN: one frame",
    "thesis": "Thesis CNN: seven layers",
    "resnet50": "Paper's ResNet-50",
    ZEROR: "ZeroR: the training mean",
}
"""Titles by name. A name is also its file's, except that those two have no network."""


@dataclass(frozen=True)
class Model:
    """A network, what it looks at, and how it is trained with Adam on the squared error."""

    build: Callable[[tuple[str, ...]], "nn.Module"]
    """Makes the network for these channels, each "game" or "face". It maps
    (n, channels, size, size), from 0 to 1, to (n, 1)."""
    learning_rate: float
    patience: int
    """Training stops after this many epochs without a better validation error."""
    epochs: int
    batch: int = 32
    size: int = 84
    whole_second: bool = False
    """Whether a sample is three pictures of one second, not the pictures of one moment."""
    draws: int = 1
    """How many of each second's samples an epoch draws."""
    judged_by: str = "mae"
    """The validation error that picks the best epoch: `mae` or `rmse`."""
    averaging: float = 0
    """If not 0, the network that is kept is a moving average over about this many steps."""
    cautious: bool = False
    """Whether predictions are drawn towards the mean as far as the validation data asks."""
    guided: bool = False
    """Whether, training on game frames, the network also takes `sprite_places` and returns a
    second value: a loss of its own."""
    prepare: Callable[["nn.Module"], None] | None = None
    """Gives a new network its pretrained weights."""


def load_model(name: str) -> Model:
    """One of the networks. This loads PyTorch."""
    model: Model = pkgutil.resolve_name(f"{__name__}.{name}:MODEL")
    return model
