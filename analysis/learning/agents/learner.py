"""Double DQN's update."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch.nn.functional import huber_loss, mse_loss

from acquisition.streams import Floats
from analysis.learning.agents.buffer import ReplayBatch
from analysis.learning.agents.network import QNetwork
from analysis.learning.agents.presets import Preset
from analysis.learning.hardware import best_device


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
        self.updates += 1
        if self.updates % preset.target_every == 0:
            with torch.no_grad():
                for old, new in zip(
                    self.target.parameters(), self.online.parameters(), strict=True
                ):
                    old.lerp_(new, preset.target_share)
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
        self.updates = state["updates"]

    def _parts(self) -> dict[str, QNetwork | torch.optim.Adam]:
        return {"online": self.online, "target": self.target, "optimiser": self._optimiser}
