"""Which of a study's sessions are included, and why the others are not."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from acquisition.storage.checksums import sealed_sums
from acquisition.storage.registry import Inclusion, Registry
from acquisition.storage.session import FACE_VIDEO, SessionInfo
from acquisition.storage.session_reader import read_definition
from protocol.errors import LabError

type Exclusion = Literal["retake", "aborted", "pilot", "operator"]


@dataclass(frozen=True)
class SessionEntry:
    """A finished session as a list shows it."""

    folder: Path
    info: SessionInfo
    """As stored, but under the participant's present ID, and without a video that was withdrawn."""
    exclusion: Exclusion | None
    reason: str
    """Why it is excluded, in words; empty if it is included."""
    video_allowed: bool
    """Whether it has a face video that may leave the study."""
    video_refused_later: bool = False
    """Whether it has a face video, and the participant said no to video in a later session."""
    listed_alone: bool = False
    """Whether the participant's other sessions were not read."""

    @property
    def included(self) -> bool:
        """Whether analyses and exports take it for its participant's visit."""
        return self.exclusion is None

    @property
    def video_on_hold(self) -> bool:
        """Whether it has an imported face video that `confirm_video` has yet to release."""
        consent = self.info.consent
        held = consent.video and not (self.video_allowed or self.video_refused_later)
        return consent.obtained == "elsewhere" and held


def list_sessions(infos: dict[Path, SessionInfo], registry: Registry) -> list[SessionEntry]:
    """The sessions in these folders, oldest first.

    Of a visit's sessions, the operator's latest choice is included. Without one, it is the first
    that is real, has play and ran to its end, or the nearest to that, but never an aborted one.
    """
    labels = {enrolment.id: enrolment.participant for enrolment in registry.enrolments}
    infos = {folder: _as_decided(info, registry, labels) for folder, info in infos.items()}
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
    entries, refusals = [], _video_refusals(infos, registry)
    for folder in folders:
        exclusion, reason = excluded[folder] or (None, "")
        info = infos[folder]
        filmed = info.consent.video and _was_filmed(folder)
        refused = filmed and info.start_unix < refusals.get(info.participant, 0)
        confirmed = info.consent.obtained == "here" or info.session_id in registry.video_confirmed
        allowed = filmed and confirmed and not refused
        entries.append(SessionEntry(folder, info, exclusion, reason, allowed, refused))
    return entries


def _excluded(info: SessionInfo, choice: Inclusion | None) -> tuple[Exclusion, str] | None:
    if choice is None and info.outcome == "aborted":
        return "aborted", ": ".join(filter(None, ("aborted", info.abort_reason)))
    if choice is None or choice.included:
        return None
    if choice.pilot:
        return "pilot", ": ".join(filter(None, ("pilot", choice.reason)))
    return "operator", choice.reason


def _as_decided(info: SessionInfo, registry: Registry, labels: dict[str, str]) -> SessionInfo:
    enrolment_id = registry.enrolment_of(info)
    consent = info.consent
    if consent.video and registry.withdrawal_of(info, video=True):
        consent = consent.model_copy(update={"video": False})
    label = labels.get(enrolment_id, info.participant)
    return info.model_copy(
        update={"participant": label, "enrolment_id": enrolment_id, "consent": consent}
    )


def _was_filmed(folder: Path) -> bool:
    return (folder / FACE_VIDEO).exists() or FACE_VIDEO in sealed_sums(folder)


def _video_refusals(infos: dict[Path, SessionInfo], registry: Registry) -> dict[str, float]:
    """By participant: when they last said no to video, in a session that asked."""
    latest = dict.fromkeys((info.participant for info in infos.values() if info.consent.video), 0.0)
    for enrolment in registry.enrolments:
        if (label := enrolment.participant) in latest:
            latest[label] = max(latest[label], enrolment.video_refused_unix)
    for folder, info in infos.items():
        if (
            info.participant in latest
            and info.consent.obtained == "here"
            and not info.consent.video
        ):
            asked = True
            with suppress(LabError):
                asked = read_definition(folder).devices.camera
            latest[info.participant] = max(latest[info.participant], asked * info.start_unix)
    return latest
