"""The sessions that a run learns from: which may be used, and how they are found again."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from acquisition.storage.holdings import LeftOut
from acquisition.storage.registry import Use
from acquisition.storage.session import SessionInfo
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.uses import keep_use
from analysis.session import Session
from analysis.study import Study
from protocol.errors import LabError


class RunSource(BaseModel):
    """A session that a run learns from. A model file of unknown origin has one without IDs."""

    participant: str = ""
    visit: int = 1
    session_id: str = ""
    """Empty in a run of version 1, as `enrolment_id` is."""
    enrolment_id: str = ""
    session: str = ""
    """The name that its folder had."""
    study: str = ""
    """The folder of the study that holds it, if that is not the run's own."""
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
    own = (source.participant for source in sources if not source.study)
    return list(dict.fromkeys(filter(None, own)))


def visit_title(visit: SessionInfo | RunSource) -> str:
    """Such as "Participant 7", or "Participant 7 (visit 2)"."""
    return f"Participant {visit.participant}" + f" (visit {visit.visit})" * (visit.visit > 1)


def included_sessions(study: StudyFolder, unreadable: list[LabError]) -> list[Session]:
    """Oldest first, with the simulated ones, so that a learner can say that it left them out."""
    troubles: list[LabError] = []
    sessions = Study(study, include_simulated=True).included(troubles)
    sound = {session.folder for session in sessions}  # one that only lacks a video may still serve
    unreadable += [
        why for why in troubles if not (isinstance(why, LeftOut) and why.folder in sound)
    ]
    return sorted(sessions, key=lambda session: (session.info.start_unix, session.folder.name))


def simulated_refusal(session: Session, *, include_simulated: bool) -> LabError | None:
    """Why it cannot be used, if that is because it is simulated."""
    if include_simulated or not session.info.simulated:
        return None
    remedy = "Include simulated sessions (--include-simulated; include_simulated=True) to use it."
    return LabError(f"{visit_title(session.info)} is simulated.", remedy)


def find_sessions(study: StudyFolder, sources: Sequence[RunSource]) -> list[Session | None]:
    """Each one's session, whatever its folder is called now, or None if it is gone or damaged.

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


def reachable_studies(folders: Iterable[str | Path]) -> list[StudyFolder]:
    """Those of these folders that are studies now, each once."""
    found: dict[Path, StudyFolder] = {}
    for folder in folders:
        with suppress(LabError, OSError):
            study = StudyFolder(Path(folder))
            found.setdefault(study.path, study)
    return list(found.values())


def who_withdrew(study: StudyFolder, sources: Sequence[RunSource]) -> str:
    """The first whose session has been withdrawn, such as "participant 7"; empty if no one's."""
    for holder, theirs in _by_study(study, sources):
        registry = holder.registry()
        for source in sources:  # a merge carries withdrawals into other studies, by identity
            label = source.participant if source in theirs else ""
            if registry.withdrew(label, source.session_id, source.unix):
                where = f" of the study {Path(source.study).name}" * bool(source.study)
                who = f"participant {source.participant}" if source.participant else "someone"
                return who + where
    return ""


def note_sources(study: StudyFolder, kind: str, path: Path, sources: Sequence[RunSource]) -> None:
    """Tell each study which of its sessions are in `path`, so that a withdrawal there lists it."""
    for holder, theirs in _by_study(study, sources):
        if named := [source for source in theirs if source.participant]:
            filmed = [source for source in named if source.with_video]
            use = Use(kind=kind, path=str(path.resolve()), unix=time.time(), participants=[])
            use.participants, use.sessions = _identities(named)
            use.with_video, use.video_sessions = _identities(filmed)
            keep_use(holder, use)


def _identities(sources: Sequence[RunSource]) -> tuple[list[str], list[str]]:
    """Their labels, and their sessions' IDs unless version 1 left one out."""
    sessions = list(dict.fromkeys(source.session_id for source in sources))
    return list(dict.fromkeys(source.participant for source in sources)), sessions * all(sessions)


def _by_study(
    study: StudyFolder, sources: Sequence[RunSource]
) -> list[tuple[StudyFolder, list[RunSource]]]:
    """The run's own study and the others that can be reached, each with its sources."""
    others = reachable_studies({source.study for source in sources if source.study})
    holders = [(study, "")] * bool(sources) + [(other, str(other.path)) for other in others]
    return [
        (holder, [source for source in sources if source.study == name]) for holder, name in holders
    ]
