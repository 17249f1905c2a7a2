"""A study's recordings: which sessions there are, and which of them analyses take."""

import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.segments import Level
from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.session import Session
from protocol.errors import LabError
from protocol.progress import Progress, silent

if TYPE_CHECKING:
    from pandas import DataFrame

_SESSION_COLUMNS = "participant visit outcome included reason folder simulated game session_id"
_ANSWER_COLUMNS = "participant visit phase condition key value label position form seconds"
_LEVEL_COLUMNS = {"phase": "", "stage": "stage outcome", "attempt": "stage attempt outcome"}
_LEVEL_COLUMNS["interval"] = "name start"


class Study:
    """The sessions in a study's folder, as they are at each call."""

    def __init__(
        self, folder: StudyFolder | str | Path, *, include_simulated: bool = False
    ) -> None:
        self.folder = folder if isinstance(folder, StudyFolder) else StudyFolder(Path(folder))
        self.include_simulated = include_simulated

    def __repr__(self) -> str:
        return f"<Study in {self.folder.path}>"

    def sessions(self) -> "DataFrame":
        """A row per session, with the reason for each that is not included."""
        from analysis.dataframes import table_of

        rows = (
            _who(session)
            | {"outcome": session.info.outcome, "included": self._takes(session)}
            | {"reason": session.entry.reason or ("" if self._takes(session) else "simulated")}
            | {"folder": str(session.folder), "simulated": session.info.simulated}
            | {"game": session.info.rules.name, "session_id": session.info.session_id}
            for session in _warning_of_failures(self.all_sessions)
        )
        return table_of(rows, _SESSION_COLUMNS.split())

    def answers(self) -> "DataFrame":
        """A row per answer or score of the included sessions."""
        from analysis.dataframes import describe_phase, table_of

        rows = []
        for session in _warning_of_failures(self.included):
            phases = {phase.key: phase for phase in session.info.phases}
            for answer in session.info.form_answers:
                given = phases.get(answer.phase)
                place = describe_phase(given) if given else {"phase": None}
                rows.append(answer.model_dump() | _who(session) | place)
        return table_of(rows, _ANSWER_COLUMNS.split())

    def measures(self, by: Level = "phase") -> "DataFrame":
        """A row per phase, stage or attempt of the included sessions, over its active time."""
        from analysis.dataframes import LEVELS, describe_segment, table_of
        from analysis.signals.derive import MEASURES
        from analysis.signals.summary import measures_of

        if by not in LEVELS:
            raise LabError(f"Measures cannot be given by “{by}”.", f"Choose {', '.join(LEVELS)}.")
        rows = []
        for session in _warning_of_failures(self.included):
            signals, info = session.derived(), session.info
            about = {"eda_unit": signals.unit("eda_tonic"), "game": info.rules.name}
            for segment in session.timeline.segments(by):
                if by == "phase" or not segment.phase.practice:
                    row = _who(session) | describe_segment(segment) | about
                    for name, (value, usable) in measures_of(signals, segment.spans).items():
                        row |= {name: value, f"{name}_usable": usable}
                    rows.append(row | {"simulated": info.simulated})
        columns = f"participant visit phase condition position {_LEVEL_COLUMNS[by]} seconds".split()
        columns += [f"{name}{suffix}" for name in MEASURES for suffix in ("", "_usable")]
        return table_of(rows, [*columns, "eda_unit", "game", "simulated"])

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
        return list(filter(self._takes, self.all_sessions(left_out, videos, progress)))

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

    def _takes(self, session: Session) -> bool:
        return session.entry.included and (self.include_simulated or not session.info.simulated)


def open_study(path: str | Path, include_simulated: bool = False) -> Study:
    """The study in this folder. Simulated sessions are left out of its tables unless asked for."""
    return Study(path, include_simulated=include_simulated)


def _warning_of_failures(find: Callable[[list[LabError]], list[Session]]) -> list[Session]:
    failures: list[LabError] = []
    sessions = find(failures)
    for failure in failures:
        warnings.warn(f"A session is left out. {failure}", stacklevel=3)
    return sessions


def _who(session: Session) -> dict[str, Any]:
    return {"participant": session.info.participant, "visit": session.info.visit}


def _by_participant(session: Session) -> tuple[str, int]:
    """Numbers within IDs sort as numbers, so P2 comes before P10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(64), session.info.participant)
    return padded, session.info.visit
