"""A study's recordings: which sessions there are, and which of them analyses take."""

import re
from collections.abc import Sequence
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.session import Session
from protocol.errors import LabError
from protocol.progress import Progress, silent


class Study:
    """The sessions in a study's folder, as they are at each call."""

    def __init__(
        self, folder: StudyFolder | str | Path, *, include_simulated: bool = False
    ) -> None:
        self.folder = folder if isinstance(folder, StudyFolder) else StudyFolder(Path(folder))
        self.include_simulated = include_simulated

    def __repr__(self) -> str:
        return f"<Study in {self.folder.path}>"

    def all_sessions(
        self,
        left_out: list[LabError] | None = None,
        videos: Sequence[str] = (),
        progress: Progress = silent,
    ) -> list[Session]:
        """Every session that can be used, by participant, visit and date.

        `left_out` is told of each that is damaged, unsaved or withdrawn; without it, a damaged one
        raises `LabError`. `videos` names the video files that must pass their checksums too.
        """
        sound = self.folder.sound_sessions(left_out, videos, progress)
        return sorted(map(Session, sound), key=_by_participant)

    def included(
        self,
        left_out: list[LabError] | None = None,
        videos: Sequence[str] = (),
        progress: Progress = silent,
    ) -> list[Session]:
        """The sessions that analyses and exports take: at most one for each visit."""
        return [
            session
            for session in self.all_sessions(left_out, videos, progress)
            if session.entry.included and (self.include_simulated or not session.info.simulated)
        ]

    def session(self, participant: str | int, visit: int = 1) -> Session:
        """The included session of a participant's visit."""
        wanted, unreadable = (check_id(str(participant)), visit), list[LabError]()
        for session in self.included(unreadable):
            if (session.info.participant, session.info.visit) == wanted:
                return session
        remedy = "`sessions()` lists every session, with the reason for each that is excluded."
        raise LabError(
            f"Participant “{participant}” has no included session of visit {visit}.",
            " ".join([remedy, *map(str, unreadable)]),
        )


def _by_participant(session: Session) -> tuple[str, int]:
    """Numbers within IDs sort as numbers, so P2 comes before P10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(64), session.info.participant)
    return padded, session.info.visit
