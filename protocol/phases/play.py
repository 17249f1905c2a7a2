"""The participant plays. Its time is the game's own, so pauses do not count."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind("The game, and face video.", ends="time", required=True, repeatable=False)
