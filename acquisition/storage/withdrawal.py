"""Removing a participant, or only their face video, from a study."""

import time
from pathlib import Path

from acquisition.storage.backup import back_up, settle_removals
from acquisition.storage.checksums import seal
from acquisition.storage.files import remove_folder, sweep
from acquisition.storage.registry import Removal, Use
from acquisition.storage.session import DERIVED, FACE_VIDEO, SESSION_FILE, VideoTrack
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import REPORTS, StudyFolder, check_id
from acquisition.storage.unfinished import unfinished_sessions
from protocol.errors import LabError


def withdraw(study: StudyFolder, participant: str, *, video_only: bool = False) -> list[Use]:
    """Withdraw, and return the places outside the study's reach that had included them."""
    participant = check_id(participant)
    with study.locked():
        unreadable: list[LabError] = []
        folders = {
            each.folder
            for each in study.sessions(unreadable)
            if each.info.participant == participant
        }
        unfinished = [e for e in unfinished_sessions(study) if e.participant == participant]
        damaged = study.unreadable_folders(participant) if unreadable else set()
        if not (folders or unfinished or damaged):
            raise LabError(f"The study has no participant “{participant}”.", "Check the ID.")
        if unfinished and video_only:
            raise LabError(f"“{participant}” has an interrupted session.", "Recover it first.")
        for session in unfinished:
            session.opening()  # refuses if its journal is out of reach
        everything = folders | damaged | {session.folder for session in unfinished}

        with study.editing_registry() as registry:
            registry.removals += [
                Removal(location=place, session=folder.name, file=FACE_VIDEO if video_only else "")
                for place in registry.backups
                for folder in everything
            ]
            names = {folder.name for folder in everything}
            registry.video_confirmed = [e for e in registry.video_confirmed if e not in names]
            sweep(study.path)  # an import that was killed may hold a copy
            if not video_only:
                registry.included.pop(participant, None)
                registry.withdrawn.append(participant)
        for session in unfinished:
            session.drop()
        for folder in everything:
            if video_only:
                (folder / FACE_VIDEO).unlink(missing_ok=True)
                remove_folder(folder / DERIVED)
                sweep(folder)
            else:
                study.consent_path(folder).unlink(missing_ok=True)
                remove_folder(folder)
        remove_folder(study.path / REPORTS)  # after the sessions, so none is reported on anew
        waiting = {each.location for each in settle_removals(study) if each.session in names}
        for folder in folders if video_only else ():
            _forget_video(folder)
            if not waiting:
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


def _forget_video(folder: Path) -> None:
    session = load_session(folder)
    if session.info.consent.video:
        session.info.consent = session.info.consent.model_copy(update={"video": False})
        session.info.notices.append("The face video was withdrawn.")
        session.video = VideoTrack()
        write_session(folder, session, ram_blocks(folder))
    seal(folder, SESSION_FILE, FACE_VIDEO)
