"""What can be chosen about a search."""

from types import MappingProxyType
from typing import Literal, Self

from pydantic import Field, model_validator

from analysis.fields import choice, number
from analysis.learning.learner import RunSettings
from protocol.games import GAMES, MARIO
from protocol.stages import ALL_STAGES

KIND = "blend"
PAPER_WEIGHTS = 0, 0.25, 0.5, 0.75, 1
PAPER_SEEDS = 5
PAPER_ITERATIONS = 4_000
SEARCHED = MARIO, "endless"


class BlendSettings(RunSettings):
    """With the same sessions and affect model, they determine a run on any number of cores."""

    formerly = MappingProxyType({"follow_all": True})

    game: str = choice(
        MARIO,
        "Game",
        "The game to search; without this or a stage, the one that the study names.",
        **{name: GAMES[name].title for name in SEARCHED},
    )
    stage: str = choice("1-1", "Stage", "Mario's stage.", **{stage: stage for stage in ALL_STAGES})
    weight: float = number(
        0, 0, 1, "Weight λ", "The arousal reward's share. Above 0 it needs human traces."
    )
    preset: Literal["default", "paper", "random"] = choice(
        "default",
        "Search",
        "default favours promising, little-visited cells and sticky actions; paper chooses both "
        "uniformly; random is no search, but one attempt with random actions.",
        default="Default",
        paper="As in the paper",
        random="Random agent",
    )
    iterations: int = number(
        0,
        0,
        1_000_000,
        "Iterations",
        "Each takes up to 20 actions. 0 means 4,000, or for the default search on Mario 10,000 at "
        "λ = 0 and 1,000 above. A search ends early once its reward is 1.",
        zero="Automatic",
    )
    signal: Literal["auto", "arousal", "amplitude", "eda", "none"] = choice(
        "auto",
        "Human arousal",
        "What stands for people's arousal; auto takes the first of these that the sessions have.",
        auto="The first available",
        arousal="Annotated arousal",
        amplitude="Inverted pulse amplitude",
        eda="Skin conductance (EDA)",
        none="None",
    )
    reward: Literal["auto", "ordinal", "level"] = choice(
        "auto",
        "Arousal reward",
        "ordinal rewards rising and falling with people; level is the paper's 1 − |h − a|, on "
        "which a constant is hard to beat. auto is ordinal, or level with the paper's search.",
        auto="Automatic",
        ordinal="Match rises and falls",
        level="Match the level",
    )
    follow_all: bool = Field(
        False,
        title="Follow all players",
        description="Hold no player out to judge the search. There is then no verdict.",
    )
    affect_model: str = Field(
        "",
        title="Agent's arousal",
        description="An affect run, RUN:ID or model file that gives the agent's arousal h, in "
        "place of the nearest human state. No one whom it learned from is held out.",
    )
    include_simulated: bool = Field(
        False,
        title="Include simulated sessions",
        description="Use simulated sessions' traces too. The run is then marked as simulated.",
    )
    explorers: int = number(
        3, 1, 64, "Explorers", "Iterations under way at once on Mario: the most cores it can use."
    )
    seed: int = number(0, 0, 2**31 - 1, "Seed", "The random seed.")

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.game not in SEARCHED:
            raise ValueError(f"the games are {' and '.join(SEARCHED)}")
        if self.stage not in ALL_STAGES:
            raise ValueError("a stage is written as world-stage, from 1-1 to 8-4")
        return self

    @property
    def budget(self) -> int:
        """The most iterations."""
        if self.game != MARIO or self.preset != "default":
            return self.iterations or PAPER_ITERATIONS
        return self.iterations or (1_000 if self.weight else 10_000)

    @property
    def ordinal(self) -> bool:
        """Whether the arousal reward is that for rises and falls."""
        return self.preset != "paper" if self.reward == "auto" else self.reward == "ordinal"

    @property
    def memory(self) -> int:
        """The archive, and PyTorch."""
        archive = 1_400_000_000 if self.game == MARIO else 400_000_000
        return archive + 400_000_000 * self.needs_torch

    @property
    def needs_torch(self) -> bool:
        """Only for an affect model."""
        return bool(self.affect_model)

    @property
    def where(self) -> str:
        """Such as "Mario 1-1"."""
        return f"Mario {self.stage}" if self.game == MARIO else GAMES[self.game].title
