"""What can be chosen about an agent's run, and the two presets that it starts from."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from analysis.fields import choice, number
from analysis.learning.learner import RunSettings
from protocol.stages import ALL_STAGES

KIND = "agent"
EMOTIONAL = "emotion", "weight", "decay", "switch_off"
"""The settings that mean something only beside an affect model."""
SMALLEST_BUFFER = 1_000
_OWN = "The preset's own"


@dataclass(frozen=True)
class Preset:
    """A step is one action, held for four frames. An update is one batch of learning."""

    learning_rate: float
    buffer: int
    discount: float
    lookahead: int
    """The n of n-step returns."""
    steps_per_update: int
    first_update: int
    """The step at which learning begins."""
    target_every: int
    """Updates between two moves of the target network."""
    target_share: float
    """How far it moves towards the learning network: 1 is a copy."""
    epsilon_decay: float
    """Per update, from 1."""
    epsilon_floor: float
    batch: int = 32
    emulators: int = 12
    channels: tuple[int, int, int] = (32, 32, 32)
    refined_network: bool = False
    """Centred input, the previous action as an input, layer normalisation and duelling heads."""
    priority: float = 0
    """The exponent α of prioritised replay: 0 samples evenly."""
    reward_scale: float = 1
    huber: bool = False
    """The Huber loss, instead of the squared error."""
    steady_policy: bool = False
    """Play with the target network, whose choices waver less from one update to the next."""
    longest_hold: int = 1
    """The most steps for which one random action is held."""
    stuck_epsilon: float = 0
    """The least ε while Mario gets no farther."""

    def epsilon(self, updates: int) -> float:
        """The chance of a random action after that many updates."""
        return max(self.epsilon_floor, self.epsilon_decay**updates)


PRESETS = {
    "default": Preset(
        learning_rate=3e-4,
        buffer=100_000,
        discount=0.95,
        lookahead=5,
        steps_per_update=3,
        first_update=1_000,
        target_every=4,
        target_share=0.05,
        epsilon_decay=0.999,
        epsilon_floor=0.002,
        refined_network=True,
        priority=0.5,
        reward_scale=0.02,
        huber=True,
        steady_policy=True,
        longest_hold=10,
        stuck_epsilon=0.3,
    ),
    "thesis": Preset(
        learning_rate=5e-5,
        buffer=10_000,
        discount=0.9,
        lookahead=1,
        steps_per_update=3,
        first_update=32,
        target_every=50,
        target_share=1,
        epsilon_decay=0.9999,
        epsilon_floor=0.01,
    ),
}


class AgentSettings(RunSettings):
    """With the same affect model, on the same computer, they determine a run."""

    stage: str = choice(
        "1-1", "Stage", "The stage to learn.", **{stage: stage for stage in ALL_STAGES}
    )
    preset: Literal["default", "thesis"] = choice(
        "default",
        "Preset",
        "default learns in the fewest episodes; thesis has the published settings.",
        default="Default",
        thesis="As in the thesis",
    )
    episodes: int = number(
        0,
        0,
        1_000_000,
        "Episodes",
        "Stop after this many episodes; 0 means 2,000, or no limit if steps are given.",
        zero="2,000",
    )
    steps: int = number(
        0, 0, 10**9, "Most steps", "Stop after this many steps; 0 sets no limit.", zero="No limit"
    )
    affect_model: str = Field(
        "", title="Affect model", description="The affect run or model file that gives the emotion."
    )
    emotion: Literal["predicted", "constant"] = choice(
        "predicted",
        "Emotional reward",
        "predicted follows the affect model; constant is the control with the same mean.",
        predicted="As predicted",
        constant="Constant, with the same mean",
    )
    weight: float = number(
        0.5, 0, 1, "Weight W", "The emotional share of the reward, if there is an affect model."
    )
    decay: float = number(1, 0, 1, "Decay of W", "W is multiplied by this after each episode.")
    switch_off: int = number(
        0,
        0,
        1_000_000,
        "W off after",
        "W is 0 once this many episodes are over; 0 keeps it on.",
        zero="Never",
    )
    learning_rate: float = number(
        0, 0, 0.1, "Learning rate", "Adam's step size; 0 keeps the preset's.", zero=_OWN
    )
    buffer: int = number(
        0, 0, 2_000_000, "Buffer", "Steps kept for replay; 0 keeps the preset's.", zero=_OWN
    )
    image_size: int = number(84, 36, 240, "Image size", "The side of the agent's grey picture.")
    seed: int = number(0, 0, 2**31 - 1, "Seed", "The random seed.")

    @model_validator(mode="after")
    def _workable(self) -> Self:
        if self.stage not in ALL_STAGES:
            raise ValueError("a stage is written as world-stage, from 1-1 to 8-4")
        if 0 < self.buffer < SMALLEST_BUFFER:
            raise ValueError(f"a buffer holds at least {SMALLEST_BUFFER:,} steps")
        return self

    @property
    def values(self) -> Preset:
        """The preset, with what these settings change in it."""
        preset = PRESETS[self.preset]
        return replace(
            preset,
            learning_rate=self.learning_rate or preset.learning_rate,
            buffer=self.buffer or preset.buffer,
        )

    @property
    def buffer_bytes(self) -> int:
        """The memory that the run's frames will take."""
        return min(self.values.buffer, self.steps or 10**9) * self.image_size**2

    @property
    def memory(self) -> int:
        """The buffer, beside PyTorch, the emulators and a checkpoint while it is written."""
        return 1_300_000_000 + self.buffer_bytes

    @property
    def needs_torch(self) -> bool:
        """Every agent does."""
        return True

    def share_done(self, steps: int, episodes: int) -> float:
        """How much of the run lies behind; it ends at 1."""
        most_episodes = self.episodes or (0 if self.steps else 2_000)
        limits = (steps, self.steps), (episodes, most_episodes)
        return min(1, max(done / limit for done, limit in limits if limit))

    def weight_after(self, episodes: int) -> float:
        """W once that many episodes are over."""
        if not self.affect_model or 0 < self.switch_off <= episodes:
            return 0
        return self.weight * self.decay**episodes
