"""The study's own book-keeping, in `registry.json`: choices that belong to no one session."""

import time

from pydantic import BaseModel, Field

from acquisition.storage.session import FORMAT, new_id


class Enrolment(BaseModel):
    """One person's taking part. Their participant ID is a label, and `id` is who they are."""

    id: str = Field(default_factory=new_id)
    participant: str
    unix: float = Field(default_factory=time.time)
    order: tuple[str, ...] = ()
    """Their order of conditions."""


class Inclusion(BaseModel):
    """The operator's choice for one session. The latest counts among a visit's sessions."""

    included: bool
    pilot: bool = False
    reason: str = ""
    unix: float = 0


class Use(BaseModel):
    """An export, a report or a model that was made from recordings."""

    kind: str
    path: str
    unix: float
    participants: list[str]
    with_video: list[str] = []
    """The participants whose face video it includes."""


class Removal(BaseModel):
    """A withdrawn session, or one file of it, that a second location may still hold."""

    location: str
    session: str
    file: str = ""


class Registry(BaseModel):
    """Sessions are named by their `session_id`."""

    format: int = FORMAT
    study_id: str = Field(default_factory=new_id)
    enrolments: list[Enrolment] = []
    inclusion: dict[str, Inclusion] = {}
    numbers: dict[str, int] = {}
    """The stable numbers of IDs that an export format cannot hold."""
    video_confirmed: list[str] = []
    """Imported sessions whose video the operator has confirmed may be exported."""
    refusals: int = 0
    """How many people declined to take part. Nothing else is kept about them."""
    withdrawn: list[str] = []
    """IDs that were withdrawn, and are not proposed again."""
    uses: list[Use] = []
    backups: list[str] = []
    """Every second location that has been given a copy."""
    removals: list[Removal] = []

    def enrol(self, participant: str) -> Enrolment:
        """The enrolment that goes by this participant ID, which is added if there is none."""
        for enrolment in self.enrolments:
            if enrolment.participant == participant:
                return enrolment
        self.enrolments.append(Enrolment(participant=participant))
        return self.enrolments[-1]
