"""The kinds of phase that a session is made of, and what each kind decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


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
    "questionnaire": PhaseKind("The questions.", ends="form", repeatable=False),
    "warmup": PhaseKind(
        "A wait in which the wristband may go out of range.", ends="time", may_drop_out="sensors"
    ),
    "rest": PhaseKind("A wait in which the participant sees only the phase's text.", ends="time"),
    "instructions": PhaseKind(
        "The text, then the controls test.", ends="operator", controls_test=True
    ),
    "play": PhaseKind("The game, and face video.", ends="time", required=True, repeatable=False),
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
