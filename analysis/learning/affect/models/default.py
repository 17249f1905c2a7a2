"""A small network that finds the player and the dangers, and predicts from what is around them.

One number a second is too little to learn to see from: a network then learns the background. So
while it trains, this one is also shown where the RAM puts the player and the dangers. It predicts
from the picture alone.
"""

import torch
from torch import nn

from analysis.learning.affect.models import Model
from protocol.games.engine import HEIGHT, WIDTH

_SIZE = 84
_STATUS_ROWS = 12
"""The top of the picture shows the score and the stage. They would tell the network the time."""
_CELL = 8
"""Pixels of the picture to one cell of a tower's output."""
_FEATURES = 32
_GUIDE_WEIGHT = 50


def _tower() -> nn.Sequential:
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

    def __init__(self, channels: tuple[str, ...]) -> None:
        super().__init__()
        self.channels = channels
        self.towers = nn.ModuleList(_tower() for _ in channels)
        self.finder = nn.Conv2d(_FEATURES, 2, 1)
        self.neighbours = nn.Sequential(nn.Conv2d(2, _FEATURES, 7, padding=3), nn.ReLU())
        self.output = nn.Linear(_FEATURES * (len(channels) + 2 * ("game" in channels)), 1)
        nn.init.zeros_(self.output.weight)  # it starts as ZeroR
        nn.init.zeros_(self.output.bias)
        assert self.finder.bias is not None
        nn.init.constant_(self.finder.bias, -4)  # most cells are empty

    def forward(
        self, pictures: torch.Tensor, places: torch.Tensor | None = None
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        """The prediction and, if it is given the sprites' places, its loss in finding them."""
        pooled = []
        for k, tower in enumerate(self.towers):
            if self.channels[k] == "game":
                features = tower(pictures[:, k : k + 1, _STATUS_ROWS:] - 0.5)
                found = self.finder(features).float()
                at_player = found[:, 0].flatten(1).softmax(1)[:, None]
                local = torch.cat([features, self.neighbours(found.sigmoid())], 1)
                pooled.append((local.flatten(2) * at_player).sum(2))
            else:
                features = tower(pictures[:, k : k + 1] - 0.5)
            pooled.append(features.mean((2, 3), dtype=torch.float32))
        values: torch.Tensor = self.output(torch.cat(pooled, 1))
        return values if places is None else (values, _GUIDE_WEIGHT * _missed(found, places))


def _missed(found: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """How far the maps of the player and of dangers are from a spot at each one's place."""
    cells = (places.nan_to_num(-1000) * _SIZE / places.new_tensor((WIDTH, HEIGHT))) / _CELL
    rows, columns = (torch.arange(side, device=found.device) for side in found.shape[2:])
    across = torch.exp(-2 * (cells[..., :1] - columns) ** 2)
    down = torch.exp(-2 * (cells[..., 1:] - _STATUS_ROWS / _CELL - rows) ** 2)
    spots = down[..., None] * across[..., None, :]
    wanted = torch.stack([spots[:, 0], spots[:, 1:].amax(1)], 1)
    return nn.functional.binary_cross_entropy_with_logits(found, wanted)


MODEL = Model(
    Small,
    learning_rate=5e-3,
    patience=5,
    epochs=20,
    batch=64,
    size=_SIZE,
    draws=6,
    judged_by="rmse",
    averaging=50,
    cautious=True,
    guided=True,
)
