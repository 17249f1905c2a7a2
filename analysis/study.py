"""A study's recordings: which sessions there are, and which of them analyses take."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from acquisition.segments import Level
from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.cells import LEVELS, describe_phase
from analysis.session import Session, sessions_in
from protocol.errors import LabError
from protocol.progress import Progress, silent

if TYPE_CHECKING:
    from pandas import DataFrame

_SESSION_COLUMNS = "participant visit outcome included reason folder simulated game session_id"
_ANSWER_COLUMNS = "participant visit phase condition key value label position form seconds"

type Events = str | Sequence[str] | None


class Window(TypedDict, total=False):
    """The seconds before and after each event, and whether only isolated events count."""

    before: float
    after: float
    isolated: bool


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
        from analysis.dataframes import table_of

        rows = []
        for session in _warning_of_failures(self.included):
            phases = {phase.key: phase for phase in session.info.phases}
            for answer in session.info.form_answers:
                given = phases.get(answer.phase)
                place = describe_phase(given) if given else {"phase": None}
                rows.append(answer.model_dump() | _who(session) | place)
        return table_of(rows, _ANSWER_COLUMNS.split())

    def measures(self, by: Level = "phase") -> "DataFrame":
        """A row per phase, stage, attempt or interval of the included sessions, with answers."""
        if by not in LEVELS:
            raise LabError(f"Measures cannot be given by “{by}”.", f"Choose {', '.join(LEVELS)}.")
        return self._table(by, {})

    def responses(self, events: Events = None, **window: Unpack[Window]) -> "DataFrame":
        """A row per event and measure. What is not given is as the study's `[responses]` say."""
        return self._table("event", {"events": events, **window})

    def response_curves(self, events: Events = None, **window: Unpack[Window]) -> "DataFrame":
        """A row per event, measure and moment: over everybody, then for each participant."""
        return self._table("curves", {"events": events, **window})

    def response_tests(self, events: Events = None, **window: Unpack[Window]) -> "DataFrame":
        """A row per curve, with its test against circular shifts."""
        return self._table("response_tests", {"events": events, **window})

    def contrasts(self, by: str = "condition") -> "DataFrame":
        """A row per measure and pair of conditions; or by "rating", "phase" or "stage"."""
        from analysis.measures.contrasts import FACTORS

        if by not in FACTORS:
            raise LabError(f"There are no contrasts by “{by}”.", f"Choose {', '.join(FACTORS)}.")
        table = self._table("contrasts", {})
        return table[table["by"] == by].reset_index(drop=True)

    def codebook(self) -> "DataFrame":
        """A row per column of `measures` and `responses`, with its unit and meaning."""
        return self._table("codebook", {})

    def _table(self, name: str, changes: dict[str, Any]) -> "DataFrame":
        from analysis.dataframes import table_of
        from analysis.measures.study import measure, signals_of
        from analysis.measures.tables import statistics_table
        from analysis.measures.wording import settings_facts

        definition = self.folder.definition()
        settings = definition.responses.changed(**changes)
        definition = definition.model_copy(update={"responses": settings})
        failures: list[LabError] = []
        entries = [session.entry for session in self.included(failures)]
        measured = measure(entries, "default", settings, failures)
        result = signals_of(
            self.folder, definition, "default", measured, name not in (*LEVELS, "event", "codebook")
        )
        for failure in failures:
            warnings.warn(f"A session is left out. {failure}", stacklevel=3)
        columns, rows = statistics_table(result, name)
        table = table_of(rows, columns)
        table.attrs = {"settings": settings_facts(result), "notices": result.excluded}
        return table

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
        return sessions_in(self.folder, left_out, videos, progress)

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
