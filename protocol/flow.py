"""Where a session stands in its list of phases."""

from typing import Literal

from pydantic import BaseModel

from protocol.phases import ScheduledPhase

type StepOutcome = Literal["done", "skipped"]


class Flow(BaseModel):
    """The state that a session resumes from."""

    outcomes: list[StepOutcome] = []
    """How each earlier phase ended; its length is the index of the current one."""
    elapsed: float = 0
    """Seconds spent in the current phase, pauses not counted."""
    extension: float = 0
    """Seconds that the operator added to it."""
    complete: bool = False
    """Whether its time is up or its form is filled in."""
    coaching_over: bool = False

    def phase(self, phases: tuple[ScheduledPhase, ...]) -> ScheduledPhase:
        """The current phase."""
        return phases[len(self.outcomes)]

    def length(self, phases: tuple[ScheduledPhase, ...]) -> float | None:
        """The current phase's length in seconds, or None if it is not timed."""
        planned = self.phase(phases).seconds
        return None if planned is None else planned + self.extension

    def following(self, outcome: StepOutcome) -> "Flow":
        """The state at the start of the next phase."""
        return Flow(outcomes=[*self.outcomes, outcome])
