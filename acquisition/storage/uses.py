"""What is made from recordings, noted by identity so that a withdrawal can list it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from acquisition.machine import home, recall, remember
from acquisition.storage.files import temporary_beside, whole_folder
from acquisition.storage.history import Act
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.leftovers import removed_if_killed
from acquisition.storage.registry import Registry, Use
from acquisition.storage.study_folder import StudyFolder
from protocol.errors import LabError

UNFINISHED = "unfinished "
_ELSEWHERE = "uses-of-read-only-studies"


class _UsesElsewhere(BaseModel):
    uses: list[Use] = []


def note_use(
    study: StudyFolder,
    kind: str,
    path: Path,
    sessions: Sequence[SessionEntry],
    with_video: Sequence[SessionEntry] = (),
) -> None:
    """Note that `path` holds something of these sessions, and the face video of `with_video`.

    Raises `LabError` if any of it has been withdrawn since the sessions were listed.
    """
    keep_use(study, _use(kind, path, sessions, with_video), sessions, with_video)


def keep_use(
    study: StudyFolder,
    use: Use,
    sessions: Sequence[SessionEntry] = (),
    with_video: Sequence[SessionEntry] = (),
) -> None:
    """Like `note_use`, for what comes from a model, whose sessions may no longer be at hand."""
    with _editing_uses(study) as uses:
        confirm_use(study, sessions, with_video)
        uses[:] = [*(kept for kept in uses if not _repeats(kept, use)), use]
    if study.writable:
        study.note(act_of(use))


@contextmanager
def noted_folder(
    study: StudyFolder,
    kind: str,
    out: Path,
    sessions: Sequence[SessionEntry],
    with_video: Sequence[SessionEntry] = (),
) -> Iterator[Path]:
    """Yield a folder that becomes `out` if the block succeeds and `note_use` agrees.

    If the process is killed, the folder is removed when the application next starts.
    """
    temporary = temporary_beside(out)
    unfinished = _use(UNFINISHED + kind, temporary, sessions, with_video)
    with removed_if_killed(temporary):
        with _editing_uses(study) as uses:
            uses.append(unfinished)
        try:
            with whole_folder(out, temporary):
                yield temporary
                note_use(study, kind, out, sessions, with_video)
        finally:
            with _editing_uses(study) as uses:
                uses[:] = [kept for kept in uses if kept != unfinished]


def uses_of(registry: Registry) -> list[Use]:
    """A study's uses, with those that this account made while the study was read-only."""
    ours = {*registry.sessions, *(key for gone in registry.withdrawals for key in gone.sessions)}
    elsewhere = recall(_ELSEWHERE, _UsesElsewhere).uses
    return [
        use
        for use in [*registry.uses, *(use for use in elsewhere if ours.intersection(use.sessions))]
        if not use.kind.startswith(UNFINISHED) or Path(use.path).exists()
    ]


def act_of(use: Use) -> Act:
    """A use as the history tells it."""
    inside = use.kind.endswith((" run", "report"))
    video = f", with the face video of {', '.join(use.with_video)}" * bool(use.with_video)
    return Act(
        unix=use.unix,
        action="analysed" if inside else "exported",
        participants=tuple(use.participants),
        details=f"{use.kind}: {use.path}{video}",
    )


def _use(
    kind: str, path: Path, sessions: Sequence[SessionEntry], with_video: Sequence[SessionEntry]
) -> Use:
    return Use(
        kind=kind,
        path=str(path.resolve()),
        unix=time.time(),
        participants=list(dict.fromkeys(entry.info.participant for entry in sessions)),
        with_video=list(dict.fromkeys(entry.info.participant for entry in with_video)),
        sessions=[entry.info.session_id for entry in sessions],
        video_sessions=[entry.info.session_id for entry in with_video],
    )


def _repeats(earlier: Use, use: Use) -> bool:
    """Whether the later one says all that the earlier did."""
    return (
        (earlier.kind, earlier.path) == (use.kind, use.path)
        and set() < set(earlier.sessions) <= set(use.sessions)
        and set(earlier.video_sessions) <= set(use.video_sessions)
    )


def confirm_use(
    study: StudyFolder, sessions: Sequence[SessionEntry], with_video: Sequence[SessionEntry]
) -> None:
    """Raise `LabError` if a session, or a face video of `with_video`, may no longer be used."""
    registry = study.registry()
    barred = [entry for entry in sessions if registry.withdrawal_of(entry.info)]
    refused = {enrolment.id: enrolment.video_refused_unix for enrolment in registry.enrolments}
    barred += [
        entry
        for entry in with_video
        if registry.withdrawal_of(entry.info, video=True)
        or entry.info.start_unix < refused.get(registry.enrolment_of(entry.info), 0)
    ]
    if barred:
        raise LabError(
            f"Recordings of {barred[0].info.participant} were withdrawn meanwhile.",
            "Start again, and they will be left out.",
        )


@contextmanager
def _editing_uses(study: StudyFolder) -> Iterator[list[Use]]:
    if study.writable:
        with study.editing_registry() as registry:
            yield registry.uses
    else:
        with FileLock(home() / f"{_ELSEWHERE}.lock"):
            elsewhere = recall(_ELSEWHERE, _UsesElsewhere)
            yield elsewhere.uses
            remember(_ELSEWHERE, elsewhere)
