"""The Toadstool paper's ResNet-50, pretrained on ImageNet, on three pictures of one second."""

import timm
import torch
from torch import nn

from analysis.learning.affect.models import Model
from protocol.errors import LabError

WEIGHTS = "resnet50.a1_in1k"


class ResNet(nn.Module):
    """It scales its input as ImageNet's was."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, channels: tuple[str, ...]) -> None:
        super().__init__()
        self.body = timm.create_model(WEIGHTS, in_chans=len(channels), num_classes=1)
        described = timm.get_pretrained_cfg(WEIGHTS)
        assert described
        self.register_buffer("mean", torch.tensor(described.mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(described.std)[:, None, None])

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """One value for each set of three pictures."""
        values: torch.Tensor = self.body((pictures - self.mean) / self.deviation)
        return values


def _fetch_weights(network: nn.Module) -> None:
    assert isinstance(network, ResNet)
    try:
        network.body = timm.create_model(WEIGHTS, pretrained=True, num_classes=1)
    except Exception as error:  # the hub's client and its HTTP library raise many kinds
        raise LabError(
            f"The pretrained weights timm/{WEIGHTS} could not be fetched ({error}).",
            "Connect to the internet once (100 MB), or set HF_HOME to a cache that holds them.",
        ) from error


MODEL = Model(
    ResNet,
    learning_rate=1e-3,
    patience=10,
    epochs=100,
    size=224,
    whole_second=True,
    prepare=_fetch_weights,
)
