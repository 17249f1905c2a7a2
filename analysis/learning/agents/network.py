"""The Q-network."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import nn

from analysis.learning.agents.buffer import States
from analysis.learning.agents.environment import ACTIONS
from analysis.learning.agents.player import STACK, Actor
from analysis.learning.agents.presets import Preset
from analysis.learning.hardware import mixed_precision, quickest_type

_HIDDEN = 512
_CONVOLUTIONS = (8, 4), (4, 2), (3, 1)
"""Kernel and stride."""


class QNetwork(nn.Module):
    """Three convolutions and a dense layer, as in the thesis; the preset may refine it."""

    def __init__(self, preset: Preset, size: int) -> None:
        super().__init__()
        self._refined = preset.refined_network
        self.convolutions, before = nn.Sequential(), STACK
        for channels, (kernel, stride) in zip(preset.channels, _CONVOLUTIONS, strict=True):
            self.convolutions.extend([nn.Conv2d(before, channels, kernel, stride), nn.ReLU(True)])
            before, size = channels, (size - kernel) // stride + 1
        self.dense = nn.Linear(before * size**2, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, len(ACTIONS) + self._refined)
        if self._refined:
            # Mario jumps only on a new press of A, and no picture shows whether A is down.
            self.previous = nn.Embedding(len(ACTIONS), _HIDDEN)
            self.norm = nn.LayerNorm(_HIDDEN)
            nn.init.normal_(self.previous.weight, std=0.05)
            nn.init.zeros_(self.output.weight)
        self.to(memory_format=torch.channels_last)

    def inputs(self, states: States) -> tuple[torch.Tensor, torch.Tensor]:
        """The arguments of `forward`."""
        device, (stack, count, *size) = self.output.weight.device, states.frames.shape
        merged = cv2.merge(list(states.frames.reshape(stack, count, -1)))
        pixels = torch.from_numpy(merged).to(device).to(quickest_type(device))
        pixels = pixels.sub_(128).mul_(1 / 64) if self._refined else pixels.div_(255)
        previous = torch.from_numpy(states.previous.astype(np.int64)).to(device)
        return pixels.view(count, *size, stack).permute(0, 3, 1, 2), previous

    def forward(self, pixels: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
        """Each action's value, as (states, actions)."""
        with mixed_precision(pixels.device):
            hidden = self.dense(self.convolutions(pixels).permute(0, 2, 3, 1).flatten(1))
        hidden = hidden.float()  # bfloat16 could not tell two actions' values apart
        if self._refined:
            hidden = self.norm(hidden + self.previous(previous))
        values: torch.Tensor = self.output(hidden.relu())
        if not self._refined:
            return values
        state_value, advantages = values[:, :1], values[:, 1:]
        return state_value + advantages - advantages.mean(1, keepdim=True)

    def best_actions(self, players: Sequence[Actor]) -> list[int]:
        """What it would have each player do now."""
        frames = np.stack([each.stack for each in players], 1)
        previous = np.array([each.episode.last_action for each in players], np.uint8)
        with torch.no_grad():
            return list(self(*self.inputs(States(frames, previous))).argmax(1).tolist())
