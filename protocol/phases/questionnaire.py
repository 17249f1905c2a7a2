"""The participant answers the study's questions."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind("The questions.", ends="form", repeatable=False)
