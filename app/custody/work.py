"""What looking after a study's data does away from the window's thread. It loads no Qt."""

from pathlib import Path
from typing import NamedTuple

from acquisition.busy import refuse_while_recording
from acquisition.storage import merging, restoring
from acquisition.storage.people import SharedId, SharedIds
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.formatting import count
from app.outcome import Outcome
from protocol.progress import Progress


class Unsettled(NamedTuple):
    """A merge that waits for the operator."""

    shared: list[SharedId]


def withdraw_participant(
    study: StudyFolder, participant: str, video_only: bool, before: float | None = None
) -> Outcome:
    """Withdraw, and say what was removed and what remains."""
    account = withdraw(study, participant, video_only=video_only, before=before)
    who = f"{'The face video of participant' if video_only else 'Participant'} {participant}"
    title, lines = f"{who} was withdrawn", account.lines()
    if not account.complete:
        return Outcome(
            f"{title}, but some data remains", lines, "fail" if account.failed else "warn"
        )
    if account.uses:
        return Outcome(f"{title}. Delete or remake what had included it", lines, "warn")
    return Outcome(title, ["No export or model had included it.", *lines])


def repair(study: StudyFolder, progress: Progress) -> Outcome:
    """Mend the study from its second copy."""
    refuse_while_recording("A repair")
    return _outcome("Repaired", restoring.repair(study, progress))


def keep(study: StudyFolder, session: Path, participant: str) -> Outcome:
    """Say whose a doubtful session is."""
    restoring.keep(study, session, participant)
    return Outcome(f"{session.name} is participant {participant}'s")


def restore(second_copy: Path, path: Path, progress: Progress) -> Outcome:
    """Rebuild a study."""
    refuse_while_recording("Restoring")
    return _outcome("Restored", restoring.restore(second_copy, path, progress))


def merge(
    other: Path, study: StudyFolder, answers: dict[str, str], progress: Progress
) -> Outcome | Unsettled:
    """Merge, or return the IDs that the operator must first decide about."""
    refuse_while_recording("A merge")
    try:
        return _outcome("Merged", merging.merge(StudyFolder(other), study, answers, progress))
    except SharedIds as question:
        return Unsettled(question.shared)


def _outcome(verb: str, done: restoring.Transfer) -> Outcome:
    title = f"{verb} {count(len(done.sessions), 'session')}"
    if done.problems:
        title += f"; {count(len(done.problems), 'problem')} left"
    return Outcome(title, done.problems + done.notices, "warn" if done.problems else "info")
