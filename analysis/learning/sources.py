"""The sessions that a run learns from: which may be used, and how they are found again."""

import time
from collections.abc import Iterable, Sequence
from typing import Self

from pydantic import BaseModel

from acquisition.storage.session import SessionInfo
from acquisition.storage.study_folder import StudyFolder
from analysis.session import Session
from analysis.study import Study
from protocol.errors import LabError


class RunSource(BaseModel):
    """A session that a run learns from. Data from another study has no participant."""

    participant: str = ""
    visit: int = 1
    session_id: str = ""
    """Empty in a run of version 1, as `enrolment_id` is."""
    enrolment_id: str = ""
    session: str = ""
    """The name that its folder had."""
    unix: float = 0
    """When a run first took it."""
    simulated: bool = False
    with_video: bool = False

    @classmethod
    def of(cls, session: Session, *, with_video: bool = False) -> Self:
        """This session, as it is taken now."""
        known = session.info.model_dump(include=set(cls.model_fields))
        return cls(**known, session=session.folder.name, unix=time.time(), with_video=with_video)


def participants_of(sources: Iterable[RunSource]) -> list[str]:
    """The IDs of this study's participants among these, each once."""
    return list(dict.fromkeys(source.participant for source in sources if source.participant))


def visit_title(visit: SessionInfo | RunSource) -> str:
    """Such as "Participant 7", or "Participant 7 (visit 2)"."""
    return f"Participant {visit.participant}" + f" (visit {visit.visit})" * (visit.visit > 1)


def included_sessions(study: StudyFolder, unreadable: list[LabError]) -> list[Session]:
    """Oldest first, with the simulated ones, so that a learner can say that it left them out."""
    sessions = Study(study, include_simulated=True).included(unreadable)
    return sorted(sessions, key=lambda session: (session.info.start_unix, session.folder.name))


def simulated_refusal(session: Session, *, include_simulated: bool) -> LabError | None:
    """Why it cannot be used, if that is because it is simulated."""
    if include_simulated or not session.info.simulated:
        return None
    remedy = "Include simulated sessions (--include-simulated) to use it."
    return LabError(f"{visit_title(session.info)} is simulated.", remedy)


def find_sessions(study: StudyFolder, sources: Sequence[RunSource]) -> list[Session | None]:
    """Each one's session, whatever its folder is called now, or None if it has gone.

    Version 1 noted only the folder. After a renaming, a participant's only earlier session is it.
    """
    sessions = Study(study).all_sessions([]) if sources else []
    by_id = {session.info.session_id: session for session in sessions}

    def by_folder(source: RunSource) -> Session | None:
        theirs = [session for session in sessions if session.info.participant == source.participant]
        earlier = [session for session in theirs if session.info.start_unix <= source.unix]
        named = [session for session in earlier if session.folder.name == source.session]
        return found[0] if len(found := named or earlier) == 1 else None

    return [
        by_id.get(source.session_id) if source.session_id else by_folder(source)
        for source in sources
    ]


def who_withdrew(study: StudyFolder, sources: Sequence[RunSource]) -> list[str]:
    """The participants among these whose session has been withdrawn."""
    withdrawn = study.registry().withdrawn if sources else []
    theirs = (source for source in sources if source.participant in withdrawn)
    return participants_of(
        source for source in theirs if not (study.path / source.session).exists()
    )
