"""The participant sits still. The first such phase is the baseline of the analysis."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind("A wait in which the participant sees only the phase's text.", ends="time")
