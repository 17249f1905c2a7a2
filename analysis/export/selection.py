"""Which sessions an export holds, what of them may leave the study, and under which name."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from acquisition.storage.registry import Registry
from acquisition.storage.session import FACE_VIDEO, SessionData, SessionInfo, VideoTrack
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.cores import Work, map_on_cores
from analysis.export.formats import Format
from protocol.errors import LabError
from protocol.games import GAMES
from protocol.progress import Progress, shares
from protocol.study import StudyDetails

FIRST_NUMBER = 9001
"""Stand-in numbers start far above those that a study proposes as IDs."""
MAX_HOURS = 100
"""The longest session, breaks included. Every format fills its whole span at a constant rate."""


@dataclass(frozen=True)
class ExportedSession:
    """A session as a format sees it. Load one at a time, so that memory stays flat."""

    folder: Path
    info: SessionInfo
    label: str
    """The participant's name in the export: the ID, or its number if the format cannot hold it."""
    face: Path | None
    """The face video, only if it may leave the study."""

    def about(self) -> StudyDetails:
        """The study's title, contact and licence as they are now."""
        return StudyFolder(self.folder.parent).definition().study

    def load(self) -> SessionData:
        """The session, without any trace of a face video that may not leave the study."""
        session = load_session(self.folder)
        if self.face is None:
            session.video = VideoTrack()
        return session


def select(
    study: StudyFolder, form: Format, *, include_simulated: bool
) -> tuple[list[ExportedSession], list[str]]:
    """The session that counts for each participant, and notices of what was left out."""
    try:
        listed = study.sessions()
    except LabError as error:
        raise LabError(
            error.cause, f"{error.remedy} To export without it, move its folder out of the study."
        ) from error
    counting = [each for each in listed if each.included and each.info.consent.data]
    counting, notices = _of_its_game(counting, form)
    chosen = [each for each in counting if include_simulated or not each.info.simulated]
    if not chosen:
        if counting:
            raise LabError(
                "The study has only simulated sessions, and an export leaves those out.",
                "Choose to include simulated sessions (--include-simulated).",
            )
        raise LabError("The study has no session to export.", "Record or import one first.")
    for each in chosen:
        if each.info.duration > MAX_HOURS * 3600:
            raise LabError(
                f"{each.folder.name} spans more than {MAX_HOURS} hours, the most that is exported.",
                "Let another session count for that participant, or move it out of the study.",
            )

    if left_out := len(counting) - len(chosen):
        notices.append(f"Simulated sessions left out: {left_out}.")
    if repeats := sum(not each.included for each in listed):
        notices.append(f"Sessions left out because another of the participant's counts: {repeats}.")
    with study.editing_registry() as registry:
        labels = _labels(chosen, listed, registry, form.id_pattern)
    sessions = []
    for each in chosen:
        participant, face = each.info.participant, each.folder / FACE_VIDEO
        label = labels[participant]
        if label != participant:
            notices.append(f"The format cannot hold the ID “{participant}”; it is {label} there.")
        if each.video_on_hold and face.exists() and form.holds_faces:
            notices.append(
                f"The imported face video of {participant} is left out until you confirm that it "
                "may be exported: in the Recordings tab, or with `toadstool sessions STUDY "
                f"--allow-video {each.folder.name}`."
            )
        allowed = each.video_allowed and form.holds_faces
        sessions.append(ExportedSession(each.folder, each.info, label, face if allowed else None))
    return sessions, notices


def one_by_one(
    sessions: list[ExportedSession], progress: Progress
) -> Iterator[tuple[ExportedSession, Progress]]:
    """Each session with its share of the progress."""
    for each, own in shares(sessions, progress):
        own(0, _doing(each))
        yield each, own


def on_every_core[R](
    write: Work[ExportedSession, R], sessions: list[ExportedSession], progress: Progress
) -> list[R]:
    """What `write` returns for each session. It must pickle, and touch only that one's files."""
    return list(map_on_cores(write, sessions, progress, _doing))


def _doing(session: ExportedSession) -> str:
    return f"Exporting participant {session.info.participant}"


def confirm_still_allowed(study: StudyFolder, sessions: list[ExportedSession]) -> None:
    """Raise `LabError` if anything was withdrawn while the export was being written."""
    now = {each.folder: each for each in study.sessions([])}
    for each in sessions:
        if each.folder not in now or (each.face and not now[each.folder].video_allowed):
            raise LabError(
                f"Recordings of {each.info.participant} were withdrawn during the export.",
                "Export again.",
            )


def _of_its_game(
    sessions: list[SessionEntry], form: Format
) -> tuple[list[SessionEntry], list[str]]:
    """The sessions that the format can hold, and a notice of the others."""
    held = [each for each in sessions if form.only_game in (None, each.info.rules.name)]
    others = [each.info for each in sessions if form.only_game not in (None, each.info.rules.name)]
    if not (others and form.only_game):
        return held, []
    only = f"The {form.title} format is for {GAMES[form.only_game].title} only"
    titles = " and ".join(dict.fromkeys(info.rules.about.title for info in others))
    if not held:
        raise LabError(
            f"{only}: its readers replay the presses in that game. These sessions are of {titles}.",
            "Choose another format, such as BIDS, the aligned table or frames.",
        )
    who = ", ".join(info.participant for info in others)
    return held, [f"{only}, so those who played {titles} are left out: {who}."]


def _labels(
    chosen: list[SessionEntry], listed: list[SessionEntry], registry: Registry, id_pattern: str
) -> dict[str, str]:
    """Labels by ID. No two are alike, even on a disk that ignores case."""
    numbers = registry.numbers
    everyone = registry.withdrawn + [each.info.participant for each in listed]
    owners = {str(number): participant for participant, number in numbers.items()}
    for participant in sorted(everyone, key=numbers.__contains__):
        owners.setdefault(participant.casefold(), participant)

    labels = {}
    for participant in (each.info.participant for each in chosen):
        if re.fullmatch(id_pattern, participant) and owners[participant.casefold()] == participant:
            labels[participant] = participant
            continue
        if participant not in numbers:
            after = itertools.count(max(numbers.values(), default=FIRST_NUMBER - 1) + 1)
            numbers[participant] = next(number for number in after if str(number) not in owners)
        labels[participant] = str(numbers[participant])
    return labels
