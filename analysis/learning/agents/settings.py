"""What can be chosen about an agent's run. The command line and the form are built from this."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from analysis.fields import choice, number
from analysis.learning.agents.presets import PRESETS, Preset
from protocol.stages import ALL_STAGES

KIND = "agent"
SMALLEST_BUFFER = 1_000
_OWN = "The preset's own"


class AgentSettings(BaseModel):
    """With the same affect model, on the same computer, they determine a run."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    stage: str = choice("1-1", "Stage", "The stage to learn.", **{s: s for s in ALL_STAGES})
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
