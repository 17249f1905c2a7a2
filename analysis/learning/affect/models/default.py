"""A small network that looks for what is on the screen, wherever it is."""

import torch
from torch import nn

from analysis.learning.affect.models import Model

_STATUS_ROWS = 12
"""The top of the picture shows the score and the stage. They would tell the network the time."""
_FEATURES = 32


def _tower() -> nn.Sequential:
    """Each output sees 32 × 32 pixels: about six tiles of the game each way."""
    layers: list[nn.Module] = []
    for ins, outs, kernel, stride in (
        (1, 16, 4, 2),
        (16, 32, 3, 2),
        (32, 32, 3, 2),
        (32, _FEATURES, 3, 1),
    ):
        convolution = nn.Conv2d(ins, outs, kernel, stride, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class Small(nn.Module):
    """One tower per channel, since a game frame and a face do not line up."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.towers = nn.ModuleList(_tower() for _ in range(channels))
        self.output = nn.Linear(_FEATURES * channels, 1)
        nn.init.zeros_(self.output.weight)  # it starts as ZeroR
        nn.init.zeros_(self.output.bias)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """The strongest response of each feature, weighted and summed."""
        pictures = pictures[:, :, _STATUS_ROWS:] - 0.5
        maps = (tower(pictures[:, k : k + 1]) for k, tower in enumerate(self.towers))
        values: torch.Tensor = self.output(torch.cat([each.amax((2, 3)) for each in maps], 1))
        return values


MODEL = Model(
    Small,
    learning_rate=3e-3,
    patience=6,
    epochs=25,
    draws=6,
    judged_by="rmse",
    averaging=100,
    cautious=True,
)
