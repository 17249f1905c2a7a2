"""The phases that a session is made of, and what each kind of phase decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from protocol.games.base import GameRules, RuleChanges
from protocol.section import Key, Section, one_of, require

MAX_PHASE_MINUTES = 600


@dataclass(frozen=True)
class PhaseKind:
    """The rules that all phases of one kind share."""

    summary: str
    """What happens, for whoever writes a study."""
    ends: Literal["operator", "time", "form"]
    """What completes it: the operator going on, its `minutes`, or the participant's answers."""
    required: bool = False
    """Whether every study needs one."""
    repeatable: bool = True
    skippable: bool = True
    before_consent: bool = False
    """Whether it may come while nothing is stored yet."""
    for_participant: bool = True
    """Whether the participant gets the screen when there is only one."""
    controls_test: bool = False
    """Whether the game's controls can be tried."""
    may_drop_out: Literal["nothing", "sensors", "anything"] = "nothing"
    """The devices whose silence is shown as normal."""
    cue: Callable[[str, float], str] = lambda text, seconds: text
    """What the participant reads, given the phase's `participant` text and the seconds that a
    timed phase has run. Each change is logged as a `cue` event."""

    @property
    def timed(self) -> bool:
        """Whether a phase of this kind has `minutes`."""
        return self.ends == "time"


PHASE_KINDS = {
    "check": PhaseKind(
        "Devices are live; before consent nothing is stored.",
        ends="operator",
        before_consent=True,
        for_participant=False,
        controls_test=True,
        may_drop_out="anything",
    ),
    "consent": PhaseKind(
        "The answers and a signature.",
        ends="form",
        required=True,
        repeatable=False,
        skippable=False,
    ),
    "questionnaire": PhaseKind("A form.", ends="form"),
    "text": PhaseKind("An information sheet or a debrief.", ends="operator", before_consent=True),
    "warmup": PhaseKind(
        "A wait in which the wristband may go out of range.", ends="time", may_drop_out="sensors"
    ),
    "rest": PhaseKind("A wait in which the participant sees only the phase's text.", ends="time"),
    "instructions": PhaseKind(
        "The text, then the controls test.", ends="operator", controls_test=True
    ),
    "play": PhaseKind("The game, and face video.", ends="time", required=True),
    "wrapup": PhaseKind(
        "The session is saved.",
        ends="operator",
        required=True,
        repeatable=False,
        skippable=False,
        may_drop_out="anything",
    ),
}
"""By their names in study.toml."""


class Phase(Section):
    """One step of a session, as the study file gives it."""

    name: Key
    kind: Annotated[str, one_of(PHASE_KINDS)]
    title: str
    operator: str = ""
    participant: str = ""
    minutes: float | None = Field(None, gt=0, le=MAX_PHASE_MINUTES)
    coaching_minutes: float = Field(0, ge=0)
    advance: Literal["operator", "automatic"] = "operator"
    """Who goes on when a wait is over."""
    baseline: bool = False
    """Whether the analysis compares play with this phase."""
    form: str = ""
    """A questionnaire phase's name in `forms`; empty for the study's `questionnaire`."""
    practice: bool = False
    countdown_seconds: int = Field(0, ge=0, le=60)
    game: RuleChanges = RuleChanges()
    per_condition: bool = False
    only_between: bool = False
    """Whether such a phase is left out after the last condition, as a rest between them is."""
    visits: tuple[PositiveInt, ...] = ()
    """The visits in which it runs; empty for all."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        kind = f"a phase of kind “{self.kind}”"
        require(self.minutes or not self.rules.timed, f"{kind} needs `minutes`", "minutes")
        rule = "`only_between` needs `per_condition`"
        require(self.per_condition or not self.only_between, rule, "only_between")
        for key, field in Phase.model_fields.items():
            given = getattr(self, key) != field.default
            require(takes(self.kind, key) or not given, f"{kind} takes no `{key}`", key)
        return self

    @property
    def rules(self) -> PhaseKind:
        """What its kind decides."""
        return PHASE_KINDS[self.kind]

    @property
    def seconds(self) -> float | None:
        """The planned length, or None for a step that the operator ends."""
        return None if self.minutes is None else self.minutes * 60


class ScheduledPhase(Phase):
    """A phase as one session runs it. Its repeats share its name."""

    condition: str = ""
    position: int = 0
    """The condition's place in the participant's order, from 1; 0 without a condition."""
    game_rules: GameRules
    """The study's, with the condition's changes and then the phase's own."""


def takes(kind: str, key: str) -> bool:
    """Whether a key of `Phase` means anything for a kind."""
    match key:
        case "minutes" | "advance" | "baseline":
            return PHASE_KINDS[kind].timed
        case "practice" | "countdown_seconds" | "game":
            return kind == "play"
        case "form":
            return kind == "questionnaire"
        case "per_condition" | "only_between" | "visits":
            return PHASE_KINDS[kind].repeatable
    return True
