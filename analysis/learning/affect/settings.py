"""What can be chosen about an affect run."""

from typing import Any, Literal

from pydantic import Field, field_validator

from analysis.fields import choice, number
from analysis.learning.affect.models import CONTEXT, MODELS, ZEROR
from analysis.learning.learner import RunSettings

KIND = "affect"
AUTOMATIC = -1
type Split = Literal["guarded", "paper", "thesis"]


class AffectSettings(RunSettings):
    """With the same sessions, they determine a run."""

    participants: tuple[str, ...] = ()
    """Their IDs; none means everyone who has the data."""
    pooling: Literal["each", "all"] = choice(
        "each",
        "Scope",
        "One model for each participant, or one for all.",
        each="One model each",
        all="One model for all",
    )
    inputs: Literal["game", "face", "both"] = choice(
        "game",
        "Inputs",
        "What the model sees. Of the game, the context model reads buttons, events and state, and "
        "the others frames. Faces are used only where consent allows.",
        game="The game",
        face="Face frames",
        both="The game and face frames",
    )
    target: Literal["amplitude", "eda", "heart_rate", "arousal"] = choice(
        "amplitude",
        "Target",
        "What the model predicts.",
        amplitude="Pulse amplitude",
        eda="Skin conductance (EDA)",
        heart_rate="Heart rate",
        arousal="Annotated arousal",
    )
    labels: Literal["default", "toadstool"] = choice(
        "default",
        "Labels",
        "The label recipe: default masks spoiled stretches, toadstool is the published one.",
        default="Default recipe",
        toadstool="Published recipe",
    )
    model: str = choice(CONTEXT, "Model", "The model to train.", **MODELS)
    split: Literal["auto", "guarded", "paper", "thesis"] = choice(
        "auto",
        "Evaluation",
        "guarded: three contiguous folds with a guard interval, or leave one participant out; "
        "paper: three folds with no guard; thesis: every fourth second, which is optimistic; "
        "auto: paper for the published labels, else guarded.",
        auto="As suits the labels",
        guarded="Guarded folds",
        paper="Paper's folds: no guard",
        thesis="Every 4th second: optimistic",
    )
    guard_seconds: int = number(
        AUTOMATIC,
        AUTOMATIC,
        600,
        "Guard, seconds",
        "Seconds left out between data that trains and data that judges; -1 follows the target's "
        "autocorrelation.",
        zero="Automatic",
    )
    epochs: int = number(
        0,
        0,
        10_000,
        "Most epochs",
        "The most epochs of a network for one fold; 0 keeps the model's own limit.",
        zero="The model's own",
    )
    seed: int = number(0, 0, 2**31 - 1, "Seed", "The random seed.")
    game_frames: bool = Field(
        False,
        title="Context: add game frames",
        description="Give the context model the light and detail of the game's frames too.",
    )
    facial_features: bool = Field(
        False,
        title="Context: add facial features",
        description="Give the context model the attached OpenFace or py-feat features too.",
    )
    evaluate_only: bool = Field(
        False,
        title="Evaluate only: keep no weights",
        description="Skip the last fit, on all the data, so that the run keeps no weights.",
    )
    include_simulated: bool = Field(
        False,
        title="Include simulated sessions",
        description="Use simulated sessions too. The run is then marked as simulated.",
    )

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in MODELS:
            raise ValueError(f"the models are {', '.join(MODELS)}")
        return name

    @property
    def videos(self) -> list[str]:
        """Which of "game" and "face" the model looks at."""
        game = self.game_frames if self.model == CONTEXT else self.inputs != "face"
        return (["game"] * game + ["face"] * (self.inputs != "game")) * (self.model != ZEROR)

    @property
    def needs_faces(self) -> bool:
        """Whether it uses face frames or facial features."""
        return self.inputs != "game" or self.facial_features

    @property
    def needs_torch(self) -> bool:
        """ZeroR does not."""
        return self.model != ZEROR

    @property
    def chosen_split(self) -> Split:
        """`split`, with `auto` decided."""
        if self.split != "auto":
            return self.split
        return "paper" if self.labels == "toadstool" else "guarded"

    def title(self, name: str) -> str:
        """One of the choices in words."""
        extra: Any = type(self).model_fields[name].json_schema_extra
        value = self.chosen_split if name == "split" else getattr(self, name)
        return str(extra["titles"][extra["enum"].index(value)])
