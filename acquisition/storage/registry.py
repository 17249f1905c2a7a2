"""The study's own book-keeping, in `registry.json`: who is who, and what was decided."""

import hashlib
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from acquisition.storage.earlier_formats import is_lifted
from acquisition.storage.session import FORMAT, SessionInfo, new_id
from acquisition.storage.whereabouts import Whereabouts


class Enrolment(BaseModel):
    """One person's taking part. Their participant ID is a label, and `id` is who they are.

    A person who was enrolled on two computers has two, under one label.
    """

    id: str = Field(default_factory=new_id)
    participant: str
    unix: float = Field(default_factory=time.time)
    order: tuple[str, ...] = ()
    """Their order of conditions."""
    simulated: bool = False
    """Whether only simulated sessions have gone by this label."""
    refused_unix: float = 0
    """When they last declined to take part. No earlier consent is reused."""
    video_refused_unix: float = 0
    """When they last said no to video. No earlier video of theirs leaves the study."""
    forms: list[str] = []
    """The checksums of their signed forms."""


class PlayPrint(BaseModel):
    """What tells a game's button presses when an export of them is imported."""

    digest: str
    start_unix: float
    end_unix: float

    @classmethod
    def of(cls, actions: bytes, start_unix: float, end_unix: float) -> Self | None:
        """That of these presses, if there are any."""
        digest = hashlib.sha256(actions).hexdigest()
        return cls(digest=digest, start_unix=start_unix, end_unix=end_unix) if actions else None

    def matches(self, other: Self | None) -> bool:
        """Whether both have the same presses at the same time."""
        if not other or self.digest != other.digest:
            return False
        return self.start_unix <= other.end_unix and other.start_unix <= self.end_unix


class KnownSession(BaseModel):
    """What tells a session and its owner, even when its file is damaged or its folder gone."""

    enrolment_id: str = ""
    start_unix: float = 0
    checksums: list[str] = []
    """Those that its `session.h5` has had."""
    sources: list[str] = []
    origin: str = ""
    """The fingerprint of what it was imported from. An attached file may serve several people."""
    play: PlayPrint | None = None

    def repeats(self, other: Self) -> bool:
        """Whether one is an import of the other, or both are of the same files."""
        if not (self.origin or other.origin):
            return False
        return self.origin == other.origin or bool(self.play and self.play.matches(other.play))


def origin_of(info: SessionInfo) -> str:
    """A session's `KnownSession.origin`."""
    return "".join(info.sources[:1]) if info.outcome == "imported" else ""


class Inclusion(BaseModel):
    """The operator's choice for one session. The latest counts among a visit's sessions."""

    included: bool
    pilot: bool = False
    reason: str = ""
    unix: float = 0


class Use(BaseModel):
    """An export, a table, a report or a model that was made from recordings."""

    kind: str
    path: str
    unix: float
    participants: list[str]
    with_video: list[str] = []
    """The participants whose face video it includes."""
    sessions: list[str] = []
    """Empty in a use that Toadstool Lab 1 noted, which names people only by their labels."""
    video_sessions: list[str] = []


class Withdrawal(BaseModel):
    """What was withdrawn, by identity. It is kept for good, so that nothing comes back."""

    id: str = Field(default_factory=new_id)
    participant: str
    unix: float = Field(default_factory=time.time)
    video_only: bool = False
    by_label: bool = True
    """Whether `participant` named this person here. If not, it came from another study."""
    enrolments: list[str] = []
    sessions: dict[str, KnownSession] = {}
    forms: list[str] = []
    """The checksums of their signed forms."""
    unsaved: bool = False
    """Whether a journal of theirs was out of reach, and may yet be saved under their label."""

    def covers(self, info: SessionInfo) -> bool:
        """Whether it is surely of this session. Video may be allowed again in a later one."""
        later = self.video_only and info.start_unix > self.unix
        theirs = info.enrolment_id in self.enrolments and not later
        origin = origin_of(info)
        again = any(known.origin == origin for known in self.sessions.values() if origin)
        return theirs or again or info.session_id in self.sessions

    def holds(self, recording: KnownSession) -> bool:
        """Whether a recording is one of the withdrawn ones, or has a part of one."""
        return any(
            known.repeats(recording) or not set(known.sources).isdisjoint(recording.sources)
            for known in self.sessions.values()
        )

    def followed(self, participant: str, unix: float) -> bool:
        """Whether it is of whoever had this label at that time."""
        return self.by_label and participant == self.participant and unix < self.unix


class Removal(BaseModel):
    """A removal from a second copy that Toadstool Lab 1 had yet to make."""

    location: str
    session: str
    file: str = ""


class Registry(BaseModel):
    """Sessions are named by their `session_id`."""

    format: int = FORMAT
    study_id: str = Field(default_factory=new_id)
    whereabouts: list[Whereabouts] = []
    """Where this very study has lain. A copy forgets its original's."""
    relatives: list[str] = []
    """The studies that it was copied from or merged with, in words."""
    enrolments: list[Enrolment] = []
    sessions: dict[str, KnownSession] = {}
    inclusion: dict[str, Inclusion] = {}
    numbers: dict[str, int] = {}
    """The stable numbers of IDs that an export format cannot hold."""
    video_confirmed: list[str] = []
    """Imported sessions whose video the operator has confirmed may be exported."""
    refusals: int = 0
    """How many people declined to take part. Nothing else is kept about them."""
    refusal_marks: list[str] = []
    """A random mark for each, so that merging counts none twice."""
    withdrawn: list[str] = []
    """IDs that were withdrawn, and are not proposed again."""
    withdrawals: list[Withdrawal] = []
    uses: list[Use] = []
    backups: list[str] = []
    """Every folder that has been given second copies, of sessions or of signed forms."""
    removals: list[Removal] = []

    def enrol(self, participant: str) -> Enrolment:
        """The enrolment that goes by this participant ID, which is added if there is none."""
        for enrolment in self.enrolments:
            if enrolment.participant == participant:
                return enrolment
        self.enrolments.append(Enrolment(participant=participant))
        return self.enrolments[-1]

    def enrolment_of(self, info: SessionInfo) -> str:
        """Whose session it is; empty for one of an earlier format that is not yet known."""
        known = self.sessions.get(info.session_id)
        return known.enrolment_id if known else info.enrolment_id

    def known_forms(self) -> set[str]:
        """The checksums of the signed forms whose owner is known."""
        forms = [kept.forms for kept in self.enrolments] + [kept.forms for kept in self.withdrawals]
        return set().union(*forms)

    def is_unplaced(self, info: SessionInfo) -> bool:
        """Whether a session was enrolled where this registry has no knowledge of it."""
        if info.session_id in self.sessions or info.session_id in self.inclusion:
            return False
        if not info.enrolment_id:
            return is_lifted(info.session_id)
        return all(kept.id != info.enrolment_id for kept in self.enrolments)

    def is_namesake(self, info: SessionInfo) -> bool:
        """Whether a session was enrolled elsewhere, under a label that someone has here."""
        elsewhere = bool(info.enrolment_id) and self.is_unplaced(info)
        return elsewhere and any(kept.participant == info.participant for kept in self.enrolments)

    def withdrawal_of(self, info: SessionInfo, *, video: bool = False) -> Withdrawal | None:
        """What bars a session, or with `video` its face video, from any use.

        One that does not cover it has only the label and the date to go by.
        """
        withdrawals = [kept for kept in self.withdrawals if video or not kept.video_only]
        sure = (kept for kept in withdrawals if kept.covers(info))
        likely = (
            kept
            for kept in withdrawals
            if kept.followed(info.participant, info.start_unix)
            and info.session_id not in self.sessions
            and ((kept.unsaved and info.outcome != "imported") or self.is_unplaced(info))
        )
        return next(sure, None) or next(likely, None)

    def withdrew(
        self, participant: str, session_id: str, used_unix: float, *, video: bool = False
    ) -> bool:
        """Whether a session that was used at that time has been withdrawn since, or with `video`
        its face video. Without `session_id`, as in a run of Toadstool Lab 1, the label decides."""
        return any(
            session_id in withdrawal.sessions
            or (
                (not withdrawal.sessions or not session_id)
                and withdrawal.followed(participant, used_unix)
            )
            for withdrawal in self.withdrawals
            if video or not withdrawal.video_only
        )

    def arrive(self, folder: Path) -> None:
        """Note where the study now lies. A copy thereby gives up its original's second copies."""
        here = Whereabouts.of(folder)
        local = [been for been in self.whereabouts if been.computer == here.computer]
        if local[-1:] == [here]:
            return
        if local and not local[-1].leads_to(here, self.study_id):
            self.relatives = _joined(self.relatives, [str(local[-1])])
            self.whereabouts = []
        self.whereabouts = [*(been for been in self.whereabouts if been != here), here]

    def absorb(self, other: Self) -> None:
        """Take in what another registry knows of people and sessions. Where both have a say, this
        one's labels and orders stay, and the later choice counts."""
        self._absorb_withdrawals(other.withdrawals)
        self.withdrawn = _joined(self.withdrawn, other.withdrawn)
        twins = {kept.id: kept for kept in other.enrolments}
        self.enrolments = _joined(self.enrolments, other.enrolments, lambda kept: kept.id)
        for enrolment in self.enrolments:
            same = twins.get(enrolment.id, enrolment)
            enrolment.refused_unix = max(enrolment.refused_unix, same.refused_unix)
            enrolment.video_refused_unix = max(
                enrolment.video_refused_unix, same.video_refused_unix
            )
            enrolment.forms = _joined(enrolment.forms, same.forms)
        for session_id, theirs in other.sessions.items():
            ours = self.sessions.setdefault(session_id, theirs.model_copy())
            ours.checksums = _joined(ours.checksums, theirs.checksums)
            ours.sources = _joined(ours.sources, theirs.sources)
        for session_id, choice in other.inclusion.items():
            if choice.unix > self.inclusion.setdefault(session_id, choice).unix:
                self.inclusion[session_id] = choice
        self.video_confirmed = _joined(self.video_confirmed, other.video_confirmed)
        self.refusal_marks = _joined(self.refusal_marks, other.refusal_marks)
        self.refusals = max(self.refusals, len(self.refusal_marks))
        self.uses = _joined(self.uses, other.uses, lambda use: (use.kind, use.path, use.unix))
        self.forget_withdrawn()

    def _absorb_withdrawals(self, others: list[Withdrawal]) -> None:
        """Take in withdrawals, and all that is known to fall under those that are here already."""
        self.withdrawals = _joined(self.withdrawals, others, lambda kept: kept.id)
        twins = {twin.id: twin for twin in others}
        for withdrawal in self.withdrawals:
            twin = twins.get(withdrawal.id, withdrawal)
            withdrawal.enrolments = _joined(withdrawal.enrolments, twin.enrolments)
            withdrawal.forms = _joined(withdrawal.forms, twin.forms)
            withdrawal.sessions = twin.sessions | withdrawal.sessions

    def absorb_own(self, other: Self) -> None:
        """Take in another state of this very study's registry, such as its spare."""
        self.absorb(other)
        self.numbers = other.numbers | self.numbers
        self.backups = self.backups or other.backups

    def forget_withdrawn(self) -> None:
        """Let each withdrawal name what it is of, and keep nothing else of those who withdrew."""
        gone = set[str]()
        for withdrawal in self.withdrawals:
            theirs = set(withdrawal.enrolments)
            for key, known in self.sessions.items():
                later = withdrawal.video_only and known.start_unix > withdrawal.unix
                if known.enrolment_id in theirs and not later:
                    withdrawal.sessions.setdefault(key, known)
            if withdrawal.video_only:
                continue
            for enrolment in (kept for kept in self.enrolments if kept.id in theirs):
                withdrawal.forms = _joined(withdrawal.forms, enrolment.forms)
            gone |= theirs | withdrawal.sessions.keys()
        self.enrolments = [kept for kept in self.enrolments if kept.id not in gone]
        self.sessions = {key: kept for key, kept in self.sessions.items() if key not in gone}
        self.inclusion = {key: kept for key, kept in self.inclusion.items() if key not in gone}
        self.video_confirmed = [key for key in self.video_confirmed if key not in gone]


def _joined[T](ours: list[T], theirs: list[T], key: Callable[[T], Hashable] = str) -> list[T]:
    held = set(map(key, ours))
    return [*ours, *(item for item in theirs if key(item) not in held)]
