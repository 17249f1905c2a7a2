"""Finding interrupted sessions, and saving or resuming them."""

import time
from dataclasses import dataclass

from acquisition.clock import now
from acquisition.recording.finish import Saved, finish
from acquisition.recording.losses import describe_break, last_heartbeat
from acquisition.recording.recorder import Recorder
from acquisition.recording.records import HEARTBEAT, Heartbeat
from acquisition.storage.files import sweep
from acquisition.storage.journal import last_records
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import SessionHeader, Unfinished, unfinished_sessions
from protocol.errors import LabError
from protocol.flow import Flow
from protocol.progress import Progress, silent


@dataclass(frozen=True)
class Interrupted:
    """A session that was not saved."""

    session: Unfinished
    header: SessionHeader | None
    """Its participant, definition and consent; None if it has a `problem`."""
    step: str
    """The title of the step it had reached."""
    can_resume: bool
    problem: str = ""
    """Why it cannot be recovered here."""

    @property
    def participant(self) -> str:
        """Whose session it is."""
        return self.session.participant


def find_interrupted(study: StudyFolder) -> list[Interrupted]:
    """The study's interrupted sessions. What a crash left without any data is cleared away.

    Raises `LabError` while another instance holds the study.
    """
    found = []
    with study.locked():
        for session in unfinished_sessions(study):
            try:
                header = session.header()
                beat = last_heartbeat(last_records(session.streams_path))
            except LabError as error:
                found.append(Interrupted(session, None, "", False, str(error)))
                continue
            if header is None:
                session.drop()
                continue
            step = (beat.flow if beat else Flow()).phase(header.schedule).title
            found.append(Interrupted(session, header, step, bool(beat and not beat.outcome)))
        with study.editing_registry():  # so that no other instance is half way through saving it
            sweep(study.path)
    return found


def recover(
    study: StudyFolder, interrupted: Interrupted, progress: Progress = silent
) -> Saved | None:
    """Save an interrupted session as it is. None if it has been dealt with meanwhile."""
    with study.locked():
        return finish(study, interrupted.session, progress)


def pick_up(session: Unfinished, simulated: bool) -> tuple[SessionHeader, Heartbeat, Recorder]:
    """Reopen a session's journal, continue its clock and log the break."""
    header, last = session.header(), last_records(session.streams_path)
    beat = last_heartbeat(last)
    if not header or not beat or beat.outcome:
        raise LabError(f"{session.folder.name} cannot be resumed.", "Save it as it is.")
    if simulated and not header.simulated:
        raise LabError(
            "A real session cannot go on with simulated devices.",
            "Leave the demo or the rehearsal.",
        )
    broke_off = describe_break(last, resumed=True)
    origin, detail = beat.origin, broke_off.detail
    by_wall_clock = last[HEARTBEAT].time + time.time() - beat.unix
    if abs(now() - origin - by_wall_clock) > 1:  # a restart, sleep or a change of the date
        origin = now() - max(by_wall_clock, broke_off.time)
        detail += " The length of the break was taken from the computer's date and time."
    recorder = Recorder(origin, beat.run + 1, beat.stored_bytes)
    recorder.doubts.recall(session.streams_path)
    recorder.start_storing(session.streams_path)
    resumed = now()
    detail += f" It was taken up again at {resumed - origin:.2f} s."
    recorder.event(broke_off.name, detail, origin + broke_off.time)
    recorder.event("recording_resumed", "", resumed)
    return header, beat, recorder
