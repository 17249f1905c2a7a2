"""What a kind of phase decides, for the study file's checks, the conductor and the screens."""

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
