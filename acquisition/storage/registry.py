"""The study's own book-keeping, in `registry.json`: choices that belong to no one session."""

import uuid

from pydantic import BaseModel, Field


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
    """Sessions are named by their folder, participants by their ID."""

    study_id: str = Field(default_factory=lambda: uuid.uuid4().hex[:8])
    included: dict[str, str] = {}
    """The session that counts for a participant, where the operator has chosen one."""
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
