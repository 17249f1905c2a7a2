"""What an agent's folder holds beside its metrics. Listing it needs no PyTorch."""

from dataclasses import dataclass
from pathlib import Path

AFFECT_MODEL = "affect.safetensors"
"""The run's own copy of its affect model."""
CHECKPOINT = "checkpoint.safetensors"
"""All that an unfinished run needs to go on."""


@dataclass(frozen=True, order=True)
class Policy:
    """The network as it played at one point of training."""

    steps: int
    episodes: int
    folder: Path

    @property
    def file(self) -> Path:
        """Where its weights are."""
        return self.folder / f"policy-{self.steps}-{self.episodes}.safetensors"


def list_policies(folder: Path) -> list[Policy]:
    """A run's policies, earliest first."""
    numbers = (each.stem.split("-")[1:] for each in folder.glob("policy-*-*.safetensors"))
    return sorted(
        Policy(int(each[0]), int(each[1]), folder)
        for each in numbers
        if all(map(str.isdecimal, each))
    )
