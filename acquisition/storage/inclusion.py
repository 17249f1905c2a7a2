"""Which of a study's sessions are included, and why the others are not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from acquisition.storage.registry import Inclusion, Registry
from acquisition.storage.session import FACE_VIDEO, SessionInfo

type Exclusion = Literal["retake", "aborted", "pilot", "operator"]


@dataclass(frozen=True)
class SessionEntry:
    """A finished session as a list shows it."""

    folder: Path
    info: SessionInfo
    exclusion: Exclusion | None
    reason: str
    """Why it is excluded, in words; empty if it is included."""
    video_allowed: bool
    """Whether it has a face video that may leave the study."""

    @property
    def included(self) -> bool:
        """Whether analyses and exports take it for its participant's visit."""
        return self.exclusion is None

    @property
    def video_on_hold(self) -> bool:
        """Whether it has an imported face video that `confirm_video` has yet to release."""
        consent = self.info.consent
        return consent.obtained == "elsewhere" and consent.video and not self.video_allowed


def list_sessions(infos: dict[Path, SessionInfo], registry: Registry) -> list[SessionEntry]:
    """The sessions in these folders, oldest first.

    Of a visit's sessions, the operator's latest choice is included. Without one, it is the first
    that is real, has play and ran to its end, or the nearest to that, but never an aborted one.
    """
    folders = sorted(infos, key=lambda folder: (infos[folder].start_unix, folder.name))
    choices = {folder: registry.inclusion.get(infos[folder].session_id) for folder in folders}
    excluded = {folder: _excluded(infos[folder], choices[folder]) for folder in folders}

    def rank(folder: Path) -> tuple[float, ...]:
        info, choice = infos[folder], choices[folder]
        chosen = -choice.unix if choice else 1
        return chosen, info.simulated, not info.frames, info.outcome == "interrupted"

    visits = set()
    for folder in sorted((folder for folder in folders if not excluded[folder]), key=rank):
        if (visit := (infos[folder].participant, infos[folder].visit)) in visits:
            excluded[folder] = "retake", "retake"
        visits.add(visit)
    entries = []
    for folder in folders:
        exclusion, reason = excluded[folder] or (None, "")
        video_allowed = _video_allowed(folder, infos[folder], registry)
        entries.append(SessionEntry(folder, infos[folder], exclusion, reason, video_allowed))
    return entries


def _excluded(info: SessionInfo, choice: Inclusion | None) -> tuple[Exclusion, str] | None:
    if choice is None and info.outcome == "aborted":
        return "aborted", ": ".join(filter(None, ("aborted", info.abort_reason)))
    if choice is None or choice.included:
        return None
    if choice.pilot:
        return "pilot", ": ".join(filter(None, ("pilot", choice.reason)))
    return "operator", choice.reason


def _video_allowed(folder: Path, info: SessionInfo, registry: Registry) -> bool:
    confirmed = info.consent.obtained == "here" or info.session_id in registry.video_confirmed
    return info.consent.video and confirmed and (folder / FACE_VIDEO).exists()
