"""Telling which participants of two studies are the same people."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from acquisition.storage.registry import KnownSession, Registry, Withdrawal
from acquisition.storage.study_folder import MAX_ID_LENGTH, check_id
from protocol.errors import LabError


@dataclass
class Person:
    """All that one registry knows as one participant."""

    label: str
    identities: set[str]
    """Of their enrolments, their sessions and their withdrawal."""
    enrolments: list[str] = field(default_factory=list)
    sessions: list[KnownSession] = field(default_factory=list)
    withdrawn: bool = False

    def is_surely(self, other: "Person") -> bool:
        """Whether both have an enrolment, a session or an imported recording in common."""
        pairs = itertools.product(self.sessions, other.sessions)
        return bool(self.identities & other.identities) or any(a.repeats(b) for a, b in pairs)

    def falls_under(self, withdrawal: Withdrawal) -> bool:
        """Whether that withdrawal is theirs."""
        theirs = withdrawal.id, *withdrawal.enrolments, *withdrawal.sessions
        return not self.identities.isdisjoint(theirs)

    def __str__(self) -> str:
        times = sorted(known.start_unix for known in self.sessions if known.start_unix)
        days = dict.fromkeys(f"{datetime.fromtimestamp(unix):%Y-%m-%d %H:%M}" for unix in times)
        recorded = f"recorded {', '.join(days)}" if days else "no session known"
        return recorded + "; has withdrawn" * self.withdrawn


class SharedId(NamedTuple):
    """An ID that both studies use, for people of whom nothing says that they are the same."""

    key: str
    """What the answer is given under: the ID, unless the other study has used it twice."""
    label: str
    there: str
    here: str
    proposal: str
    """A free ID for the other study's participant."""
    withdraws: bool
    """Whether one has withdrawn, so that "the same person" removes the other's data too."""

    def lines(self) -> list[str]:
        """What the operator needs in order to decide."""
        warning = "If it is the same person, all their data is removed from both studies."
        return [f"There: {self.there}.", f"Here: {self.here}.", *[warning] * self.withdraws]


class SharedIds(LabError):
    """A merge cannot go on until the operator has said who is who."""

    def __init__(self, shared: list[SharedId]) -> None:
        lines = (f"{one.key}. {' '.join(one.lines())}" for one in shared)
        super().__init__(
            "\n  ".join(["Both studies use these IDs, so nothing was merged:", *lines]),
            "For each, say --same ID if it is one person, or --rename ID=NEW if they are two.",
        )
        self.args, self.shared = (shared,), shared


def people_in(registry: Registry) -> list[Person]:
    """Those who take part, then those who have withdrawn."""
    living: dict[str, Person] = {}
    by_enrolment = {}
    for enrolment in registry.enrolments:
        person = living.setdefault(enrolment.participant, Person(enrolment.participant, set()))
        person.identities.add(enrolment.id)
        person.enrolments.append(enrolment.id)
        by_enrolment[enrolment.id] = person
    for key, known in registry.sessions.items():
        if owner := by_enrolment.get(known.enrolment_id):
            owner.identities.add(key)
            owner.sessions.append(known)
    people = list(living.values())
    for gone in (kept for kept in registry.withdrawals if not kept.video_only):
        identities, sessions = {gone.id, *gone.enrolments, *gone.sessions}, gone.sessions.values()
        people.append(Person(gone.participant, identities, [*gone.enrolments], [*sessions], True))
    return people


def match_people(theirs: Registry, ours: Registry, answers: Mapping[str, str]) -> dict[str, str]:
    """Give the other registry's people their IDs here, and extend the withdrawals of both to all
    that is known of each person. Return the IDs here by those there.

    An answer is the ID here: the same one for the same person, or else a free one.
    """
    here, there = people_in(ours), people_in(theirs)
    taken = {person.label for person in (*here, *there)}
    labels, pairs, unsettled, keys = {}, [], [], set[str]()
    for person in there:
        same = [local for local in here if local.is_surely(person)]
        namesakes = [local for local in here if local.label == person.label]
        label = next((local.label for local in same if not local.withdrawn), person.label)
        if namesakes and not same and not (person.withdrawn and namesakes[0].withdrawn):
            key = _unused(person.label, keys, "#")
            keys.add(key)
            if key not in answers:
                proposal, local = _unused(person.label, taken, "-"), namesakes[0]
                withdraws = person.withdrawn or local.withdrawn
                unsettled.append(SharedId(key, label, str(person), str(local), proposal, withdraws))
                taken.add(proposal)
            elif (label := check_id(answers[key])) == person.label:
                same = namesakes[:1]
            elif label in taken:
                raise LabError(f"The ID {label} is taken too.", "Choose one that nobody has.")
            else:
                taken.add(label)
        pairs += [(person, local) for local in same]
        if not person.withdrawn:
            labels[person.label] = label
    if unsettled:
        raise SharedIds(unsettled)
    for enrolment in theirs.enrolments:
        enrolment.participant = labels[enrolment.participant]
    for withdrawal in (*theirs.withdrawals, *ours.withdrawals):
        for pair in (pair for pair in pairs if any(one.falls_under(withdrawal) for one in pair)):
            enrolments = (key for one in pair for key in one.enrolments)
            withdrawal.enrolments = list(dict.fromkeys([*withdrawal.enrolments, *enrolments]))
    return labels


def _unused(label: str, taken: set[str], joint: str) -> str:
    numbered = (f"{label[: MAX_ID_LENGTH - 4]}{joint}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([label], numbered) if name not in taken)
