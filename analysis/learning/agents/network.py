"""The Q-network, and Double DQN's update."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from itertools import batched
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import conv2d, huber_loss, linear, mse_loss

from acquisition.streams import Floats
from analysis.learning.agents.buffer import ReplayBatch, States
from analysis.learning.agents.environment import ACTIONS, STACK, Actor
from analysis.learning.agents.settings import Preset
from analysis.learning.hardware import best_device, quickest_type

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
        self._rounded: list[torch.Tensor] = []

    def inputs(self, states: States) -> tuple[torch.Tensor, torch.Tensor]:
        """The arguments of `forward`. The pixels are (states, rows, columns, STACK)."""
        device, (stack, count, *size) = self.output.weight.device, states.frames.shape
        kind = quickest_type(device)
        merged = cv2.merge(list(states.frames.reshape(stack, count, -1))).reshape(count, -1)
        pixels = torch.from_numpy(cv2.LUT(merged, _levels(self._refined, kind))).view(kind)
        previous = torch.from_numpy(states.previous.astype(np.int64)).to(device)
        return pixels.to(device).view(count, *size, stack), previous

    def changed(self) -> None:
        """Call this whenever the weights have changed: passes in between share one rounded copy."""
        self._rounded = []

    def forward(self, pixels: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
        """Each action's value, as (states, actions)."""
        if not self._rounded:
            with torch.enable_grad():
                large = *self.convolutions.parameters(), *self.dense.parameters()
                self._rounded = [weights.to(pixels.dtype) for weights in large]
        *layers, dense = batched(self._rounded, 2, strict=True)
        for (weight, bias), (_, stride) in zip(layers, _CONVOLUTIONS, strict=True):
            pixels = _convolve(pixels, weight, bias, stride)
        # bfloat16 could not tell two actions' values apart.
        hidden = linear(pixels.flatten(1), *dense).float()
        if self._refined:
            hidden = self.norm(hidden + self.previous(previous))
        values: torch.Tensor = self.output(hidden.relu())
        if not self._refined:
            return values
        state_value, advantages = values[:, :1], values[:, 1:]
        return state_value + advantages - advantages.mean(1, keepdim=True)

    def best_actions(self, actors: Sequence[Actor]) -> list[int]:
        """What it would have each actor do now."""
        frames = np.stack([actor.stack for actor in actors], 1)
        previous = np.array([actor.episode.last_action for actor in actors], np.uint8)
        with torch.no_grad():
            return list(self(*self.inputs(States(frames, previous))).argmax(1).tolist())


@cache
def _levels(centred: bool, kind: torch.dtype) -> NDArray[Any]:
    """The input for each grey level, as whole numbers with the same bits: NumPy lacks bfloat16."""
    grey = torch.arange(256)
    levels = ((grey - 128) / 64 if centred else grey / 255).to(kind)
    return levels.view(torch.int16 if kind == torch.bfloat16 else torch.int32).numpy()


def _convolve(
    pixels: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, stride: int
) -> torch.Tensor:
    """A convolution and its ReLU, with channels last.

    `stride` neighbouring columns are taken as the channels of one. The result is the same, and
    its gradient is quicker to find.
    """

    def widened(rows: torch.Tensor) -> torch.Tensor:
        columns = rows.shape[2] // stride
        whole = rows if columns * stride == rows.shape[2] else rows[:, :, : columns * stride]
        return whole.reshape(*rows.shape[:2], columns, -1).permute(0, 3, 1, 2)

    sums = conv2d(widened(pixels), widened(weight.permute(0, 2, 3, 1)), bias, (stride, 1))
    return sums.relu_().permute(0, 2, 3, 1)


def double_target(
    returns: torch.Tensor, onward: torch.Tensor, online: torch.Tensor, target: torch.Tensor
) -> torch.Tensor:
    """The learning network picks the following state's action; the target network values it."""
    return returns + onward * target.gather(1, online.argmax(1, keepdim=True))[:, 0]


class DoubleDqn:
    """The learning network, its target network and its optimiser."""

    def __init__(self, preset: Preset, size: int, seed: int) -> None:
        self._preset, self._device = preset, best_device()
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.online = QNetwork(preset, size).to(self._device)
        self.target = deepcopy(self.online).requires_grad_(False)
        self.policy = self.target if preset.steady_policy else self.online
        self._optimiser = torch.optim.Adam(
            self.online.parameters(), preset.learning_rate, fused=True
        )
        self.updates = 0

    def update(self, batch: ReplayBatch, rewards: Floats) -> Floats:
        """Learn from a batch, given its (steps, n) rewards. Return each step's error."""
        preset = self._preset
        returns = (rewards * batch.discounts).sum(1) * preset.reward_scale
        columns = np.array([returns, batch.onward, batch.weights, batch.actions], np.float32)
        sums, onward, weights, actions = torch.from_numpy(columns).to(self._device)
        with torch.no_grad():
            following = self.online.inputs(batch.following)
            wanted = double_target(sums, onward, self.online(*following), self.target(*following))
        values = self.online(*self.online.inputs(batch.states))
        values = values.gather(1, actions.long()[:, None])[:, 0]
        losses = (huber_loss if preset.huber else mse_loss)(values, wanted, reduction="none")
        self._optimiser.zero_grad()
        (losses * weights).mean().backward()
        self._optimiser.step()
        self.online.changed()
        self.updates += 1
        if self.updates % preset.target_every == 0:
            with torch.no_grad():
                for old, new in zip(
                    self.target.parameters(), self.online.parameters(), strict=True
                ):
                    old.lerp_(new, preset.target_share)
            self.target.changed()
        errors: Floats = (values.detach() - wanted).cpu().numpy()
        return errors

    def state_dict(self) -> dict[str, Any]:
        """Everything that further updates depend on."""
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"updates": self.updates}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The reverse of `state_dict`."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.online.changed()
        self.target.changed()
        self.updates = state["updates"]

    def _parts(self) -> dict[str, QNetwork | torch.optim.Adam]:
        return {"online": self.online, "target": self.target, "optimiser": self._optimiser}
