"""Who was asked, who took part, and why any of them are not in the results."""

from collections import defaultdict
from typing import NamedTuple

from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.registry import Registry


class FlowStep(NamedTuple):
    """So many people, and their IDs where a reader may need them."""

    title: str
    people: int
    who: tuple[str, ...] = ()
    lost: bool = True
    """Whether they leave the study here."""


def participant_flow(registry: Registry, entries: list[SessionEntry]) -> list[FlowStep]:
    """From the readable sessions. Each real person who took part stands once."""
    real = [entry for entry in entries if not entry.info.simulated]
    included = {entry.info.participant for entry in real if entry.included}
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in (entry for entry in real if entry.info.participant not in included):
        reasons[entry.info.participant][entry.reason] = None
    lost: dict[str, list[str]] = defaultdict(list)
    for who, own in reasons.items():
        lost[f"Excluded: {'; '.join(own)}"].append(who)
    withdrawn = set(registry.withdrawn)
    enrolled = {
        enrolment.participant
        for enrolment in registry.enrolments
        if not (enrolment.simulated or enrolment.refused_unix)
    }
    if unread := enrolled - withdrawn - {entry.info.participant for entry in entries}:
        lost["Without a session that can be read"] = sorted(unread)
    took_part = len(included) + len(withdrawn) + sum(map(len, lost.values()))
    return [
        FlowStep("Declined to take part", registry.refusals, lost=False),
        FlowStep("Took part", took_part, lost=False),
        FlowStep("Withdrew", len(withdrawn)),
        *(FlowStep(reason, len(who), tuple(who)) for reason, who in lost.items()),
        FlowStep("Included", len(included), lost=False),
    ]
