"""Removing a participant, or only their face video, from a study."""

import time
from contextlib import suppress
from pathlib import Path

from acquisition.storage.backup import back_up, copies_of, settle_removals
from acquisition.storage.checksums import seal
from acquisition.storage.files import remove_folder, sweep
from acquisition.storage.registry import KnownSession, Removal, Use, Withdrawal
from acquisition.storage.session import DERIVED, FACE_VIDEO, SESSION_FILE, VideoTrack
from acquisition.storage.session_reader import load_session, ram_blocks, read_info
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import REPORTS, SIGNED_CONSENT, StudyFolder, check_id, slug
from acquisition.storage.unfinished import unfinished_sessions
from protocol.errors import LabError


def withdraw(study: StudyFolder, participant: str, *, video_only: bool = False) -> list[Use]:
    """Withdraw, and return the places outside the study's reach that had included them.

    It may be repeated, which completes a withdrawal that was cut short.
    """
    participant = check_id(participant)
    with study.locked():
        owners = {each.folder: each.info.participant for each in study.sessions([])}
        saved = {folder for folder, owner in owners.items() if owner == participant}
        interrupted = unfinished_sessions(study)
        owners |= {each.folder: each.participant for each in interrupted}
        unfinished = [each for each in interrupted if each.participant == participant]
        everything = _folders_of(study, participant, owners)
        copies = copies_of(study, participant)
        if not (everything or copies or participant in study.registry().withdrawn):
            raise LabError(f"The study has no participant “{participant}”.", "Check the ID.")
        if unfinished and video_only:
            raise LabError(f"“{participant}” has an interrupted session.", "Recover it first.")
        for session in unfinished:
            session.check_reach()

        with study.editing_registry() as registry:
            names, file = {folder.name for folder in everything}, FACE_VIDEO if video_only else ""
            copies |= {Path(place, name) for place in registry.backups for name in names}
            registry.removals += [
                Removal(location=str(each.parent), session=each.name, file=file) for each in copies
            ]
            ids = {read_info(folder).session_id for folder in saved}
            registry.video_confirmed = [e for e in registry.video_confirmed if e not in ids]
            registry.withdrawals.append(
                Withdrawal(
                    participant=participant,
                    video_only=video_only,
                    sessions=dict.fromkeys(ids, KnownSession(enrolment_id="")),
                )
            )
            sweep(study.path)  # an import that was killed may hold a copy
            sweep(study.path / SIGNED_CONSENT)
            if not video_only:
                registry.inclusion = {k: v for k, v in registry.inclusion.items() if k not in ids}
                registry.enrolments = [
                    e for e in registry.enrolments if e.participant != participant
                ]
                registry.withdrawn = list(dict.fromkeys([*registry.withdrawn, participant]))
        for session in unfinished:
            session.drop()
        for folder in everything:
            if video_only:
                (folder / FACE_VIDEO).unlink(missing_ok=True)
                remove_folder(folder / DERIVED)
                sweep(folder)
            else:
                (study.path / SIGNED_CONSENT / f"{folder.name}.pdf").unlink(missing_ok=True)
                for form in (study.path / SIGNED_CONSENT).glob(
                    f"participant-{slug(participant)}_*"
                ):
                    if len(form.stem) == len(f"participant-{slug(participant)}_") + 32:
                        form.unlink()
                remove_folder(folder)
        remove_folder(study.path / REPORTS)  # after the sessions, so none is reported on anew
        waiting = {each.location for each in settle_removals(study) if each.session in names}
        for folder in saved if video_only else ():
            _forget_video(folder)
            with suppress(LabError, OSError):  # its video is dealt with; `catch_up` does the rest
                back_up(study, folder)

    uses = [
        use
        for use in study.registry().uses
        if participant in (use.with_video if video_only else use.participants)
    ]
    kind = "second copy, out of reach; removed when it is next connected"
    return uses + [
        Use(kind=kind, path=place, unix=time.time(), participants=[participant])
        for place in sorted(waiting)
    ]


def _folders_of(study: StudyFolder, participant: str, owners: dict[Path, str]) -> set[Path]:
    """Their session folders. A damaged one counts only if its name leaves no doubt."""
    damaged = study.unreadable_folders(participant) - owners.keys()
    alike = {owner for owner in owners.values() if slug(owner) == slug(participant)}
    if damaged and {participant, *alike} != {slug(participant)}:
        raise LabError(
            f"{min(damaged)} cannot be read, and may or may not be “{participant}”'s.",
            "Restore it, or delete it if it is theirs; then withdraw again.",
        )
    return damaged | {folder for folder, owner in owners.items() if owner == participant}


def _forget_video(folder: Path) -> None:
    session = load_session(folder)
    if session.info.consent.video:
        session.info.consent = session.info.consent.model_copy(update={"video": False})
        session.info.notices.append("The face video was withdrawn.")
        session.video = VideoTrack()
        write_session(folder, session, ram_blocks(folder))
    seal(folder, SESSION_FILE, FACE_VIDEO)
