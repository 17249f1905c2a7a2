"""The participant moves about, so that the skin sensor gets a little sweat."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind(
    "A wait in which the wristband may go out of range.", ends="time", may_drop_out="sensors"
)
