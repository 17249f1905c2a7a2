"""The operator gets the equipment ready."""

from protocol.phases.base import PhaseKind

KIND = PhaseKind(
    "Devices are live; before consent nothing is stored.",
    ends="operator",
    before_consent=True,
    for_participant=False,
    controls_test=True,
    may_drop_out="anything",
)
