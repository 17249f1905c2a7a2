"""The participant says what may be recorded. Storing begins with their answer."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind(
    "Two answers and a signature.", ends="form", required=True, repeatable=False, skippable=False
)
