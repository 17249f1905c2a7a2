"""The participant learns the game."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind("The text, then the controls test.", ends="operator", controls_test=True)
