"""Who takes part in a study, in which order of conditions, and which of their visits is next."""

import random
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from acquisition.storage.holdings import UNFINISHED_MARKER
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.registry import Enrolment, Registry
from acquisition.storage.session_reader import read_definition
from acquisition.storage.study_folder import StudyFolder, slug
from acquisition.storage.unfinished import SessionHeader
from protocol.design import Design, Order
from protocol.forms import Consent
from protocol.roles import CAMERA
from protocol.study import StudyDefinition, assign_order

_DAY = 86_400


@dataclass(frozen=True)
class RosterRow:
    """One participant."""

    participant: str
    order: Order
    visits_done: tuple[int, ...]
    """Those with an included session that was not broken off."""
    next_visit: int | None
    """None after the last."""
    due_unix: float | None
    """From when the next visit is due, once there has been one."""
    counts: bool
    """Whether they hold their place in the design: not if all their sessions are excluded."""
    simulated: bool
    sessions: tuple[SessionEntry, ...]


class PlannedVisit(NamedTuple):
    """What a participant's next session is to be."""

    visit: int
    order: Order
    consent: Consent | None
    """An earlier visit's, if it still stands."""


@dataclass(frozen=True)
class Roster:
    """A study's participants, in the order in which they were enrolled."""

    rows: tuple[RosterRow, ...]
    target: int
    """How many the study wants; 0 if it does not say."""
    visits: int
    proposed: str
    """The next free participant ID."""
    simulated: bool
    """Whether it is the simulated sessions that count, and not the real ones."""

    @property
    def counted(self) -> int:
        """How many hold a place."""
        return sum(row.counts for row in self.rows)

    @property
    def complete(self) -> int:
        """How many of them have done every visit."""
        return sum(row.counts and len(row.visits_done) >= self.visits for row in self.rows)

    def row(self, participant: str) -> RosterRow | None:
        """A participant's row, if they have one."""
        return next((row for row in self.rows if row.participant == participant), None)

    def next_visit(self, participant: str) -> int:
        """The visit that is due. After the last, a further session is a retake of it."""
        row = self.row(participant)
        return (row.next_visit or self.visits) if row and row.simulated == self.simulated else 1


def read_roster(
    study: StudyFolder, *, simulated: bool = False, definition: StudyDefinition | None = None
) -> Roster:
    """The roster as it stands. Real and `simulated` sessions never count for one another."""
    definition = definition or study.definition()
    people: dict[str, Enrolment] = {}
    for enrolment in study.registry().enrolments:
        people.setdefault(enrolment.participant, enrolment)
    sessions = defaultdict[str, list[SessionEntry]](list)
    for entry in (listed := study.sessions([])):
        label = entry.info.participant
        sessions[label].append(entry)
        people.setdefault(label, Enrolment(participant=label))
    unsaved = {
        marker.parent.name.removeprefix("participant-").rpartition("_session-")[0]
        for marker in study.path.glob(f"*/{UNFINISHED_MARKER}")
    }
    rows = (
        _row(person, sessions[label], definition.design, simulated, slug(label) in unsaved)
        for label, person in people.items()
    )
    target, visits = definition.study.target_participants, definition.design.visits
    return Roster(tuple(rows), target, visits, study.next_participant(listed), simulated)


def plan_visit(
    study: StudyFolder,
    definition: StudyDefinition,
    participant: str,
    visit: int | None,
    *,
    simulated: bool,
) -> PlannedVisit:
    """Settle a new session. The caller holds the study's lock, and enrols once there is consent."""
    if not definition.conditions and definition.design.visits == 1:
        return PlannedVisit(1 if visit is None else visit, (), None)
    roster = read_roster(study, simulated=simulated, definition=definition)
    visit = roster.next_visit(participant) if visit is None else visit
    row = roster.row(participant)
    order = row.order if row and (simulated or not row.simulated) else ()
    if not (order and definition.conditions):
        in_use = (other.order for other in roster.rows if other.counts)
        order = assign_order(definition, in_use, random.Random())
    if visit > 1 and row and row.sessions and row.simulated == simulated:
        return PlannedVisit(visit, order, _standing_consent(study, definition, row.sessions[-1]))
    return PlannedVisit(visit, order, None)


def enrol(registry: Registry, header: SessionHeader) -> Enrolment:
    """Enrol a session's participant with its order. A simulated session moves no real one's."""
    new = all(known.participant != header.participant for known in registry.enrolments)
    enrolment = registry.enrol(header.participant)
    if new or (enrolment.simulated and not header.simulated):
        enrolment.order, enrolment.simulated = header.order, header.simulated
    elif enrolment.simulated == header.simulated:
        enrolment.order = enrolment.order or header.order
    return enrolment


def note_refusal(registry: Registry, participant: str, unix: float) -> None:
    """Count a refusal. If it is an enrolled participant's, no earlier consent stands any more."""
    registry.refusals += 1
    for enrolment in registry.enrolments:
        if enrolment.participant == participant:
            enrolment.refused_unix = unix


def _row(
    person: Enrolment, sessions: list[SessionEntry], design: Design, simulated: bool, unsaved: bool
) -> RosterRow:
    own = [entry for entry in sessions if entry.info.simulated == simulated] or sessions
    made_up = own[0].info.simulated if own else person.simulated
    included = [entry.info for entry in own if entry.included]
    done = {info.visit: info.start_unix for info in included if info.outcome != "interrupted"}
    last = max(done, default=0)
    more = last < design.visits
    return RosterRow(
        participant=person.participant,
        order=person.order or next((entry.info.order for entry in own if entry.info.order), ()),
        visits_done=tuple(sorted(done)),
        next_visit=last + 1 if more else None,
        due_unix=done[last] + design.days_between_visits * _DAY if done and more else None,
        counts=made_up == simulated and (bool(included) or unsaved),
        simulated=made_up,
        sessions=tuple(own),
    )


def _recorded(definition: StudyDefinition) -> set[str]:
    roles = definition.devices.all_roles
    sound = [f"sound of {role.role}" for role in roles if role.audio]
    return {*(role.role for role in roles), *sound, *[CAMERA] * definition.devices.camera}


def _standing_consent(
    study: StudyFolder, definition: StudyDefinition, latest: SessionEntry
) -> Consent | None:
    """What the latest session had, unless it was refused since or the form asks something else."""
    info, signed = latest.info, read_definition(latest.folder)
    theirs = [e for e in study.registry().enrolments if e.participant == info.participant]
    refused = any(enrolment.refused_unix > info.start_unix for enrolment in theirs)
    asks_more = _recorded(definition) - _recorded(signed)
    if refused or asks_more or signed.consent != definition.consent:
        return None
    if info.consent.obtained != "here":
        return None
    video = info.consent.video and all(e.video_refused_unix < info.start_unix for e in theirs)
    return info.consent.model_copy(update={"video": video})
