"""The last phase: the equipment comes off."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind(
    "The session is saved.",
    ends="operator",
    required=True,
    repeatable=False,
    skippable=False,
    may_drop_out="anything",
)
