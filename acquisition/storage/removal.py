"""Removing what has been withdrawn from a study and its second copies, and accounting for it."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from filelock import FileLock

from acquisition.storage.checksums import damage, replace_sealed, sealed_sums, unseal
from acquisition.storage.copying import is_withdrawn_form
from acquisition.storage.files import (
    PARTIAL,
    is_link,
    remove_file,
    remove_folder,
    remove_leftover,
    sweep,
    temporary_beside,
)
from acquisition.storage.holdings import REPORTS, search
from acquisition.storage.identities import (
    Identified,
    documents,
    identify,
    learn,
    sessions_under,
)
from acquisition.storage.registry import Registry, Use, Withdrawal
from acquisition.storage.second_places import SecondPlaces, hold_for_absent_copies, keeper_of
from acquisition.storage.session import DERIVED, FACE_FILES, FACE_VIDEO, SESSION_FILE, VideoTrack
from acquisition.storage.session_reader import load_session, ram_blocks, read_info
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import COPY_LOCK, StudyFolder
from protocol.errors import LabError, explain

_OF_THE_FACE = re.compile(r"(?<![a-z])face(?![a-z])|face.*\.mkv$", re.IGNORECASE)


@dataclass
class RemovalAccount:
    """What became of withdrawn data."""

    removed: list[Path] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    """Places that are not connected. They are dealt with when they next are."""
    left: list[str] = field(default_factory=list)
    """What is not this study's to remove, or may be someone else's."""
    failed: list[str] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    """The exports and models that had included it."""

    @property
    def complete(self) -> bool:
        """Whether no recording or form is known to remain."""
        return not (self.unreached or self.left or self.failed)

    def lines(self) -> list[str]:
        """All of it in words, with what needs attention first."""
        uses = dict.fromkeys(f"{use.kind}: {use.path}" for use in self.uses)
        groups: dict[str, Collection[object]] = {
            "Could not be removed": self.failed,
            "Left": self.left,
            "Out of reach": self.unreached,
            "Yours to delete or call back": uses,
            "Removed": self.removed,
        }
        return [f"{title}: {line}" for title, lines in groups.items() for line in lines]

    def remove(self, path: Path, how: Callable[[Path], object]) -> None:
        """Remove something. If that fails, note why and let the rest go on."""
        try:
            how(path)
        except (LabError, OSError) as error:
            logging.getLogger(__name__).exception("Withdrawn data could not be removed")
            self.failed.append(f"{path}. {explain(error)} Close what has it open, and repeat this.")
        else:
            self.removed.append(path)


def remove_unfinished(root: Path, account: RemovalAccount) -> None:
    """Remove what was killed while it was written or removed. Only runs and caches may be busy."""
    spared = root / "runs", *search(root)[1]
    for leftover in sorted(root.rglob(f"{PARTIAL}*")):
        busy = DERIVED in leftover.relative_to(root).parts[:-1]
        if leftover.exists() and not (busy or any(map(leftover.is_relative_to, spared))):
            account.remove(leftover, remove_leftover)


def purge(study: StudyFolder, account: RemovalAccount | None = None) -> RemovalAccount:
    """Remove all that is surely withdrawn from the study and from its own second copies."""
    account, registry = account or RemovalAccount(), study.registry(with_second_copy=True)
    if not (registry.withdrawals or registry.removals):
        return account
    places, changed = study.second_places(registry), []
    if places.away:
        hold_for_absent_copies(registry)
    with FileLock(study.path / COPY_LOCK):
        for root in (study.path, *places.own):
            for held in sessions_under(root, registry):
                whole, video = _verdict(held, root, registry)
                if whole:
                    account.remove(held.folder, partial(remove_session, account=account))
                elif video and _has_video(held.folder):
                    files = _video_files(held.folder)
                    made = [f for f in files if f.name != FACE_VIDEO and f.parent not in files]
                    account.remove(held.folder / FACE_VIDEO, _remove_video)
                    account.removed += [path for path in made if not path.exists()]
                    changed.append(held.folder)
            for form in documents(root):
                if is_withdrawn_form(form, registry):
                    account.remove(form, remove_file)
            if root != study.path:
                remove_unfinished(root, account)
    if any(path.is_relative_to(study.path) for path in account.removed):
        remove_reports(study, account)
    with study.editing_registry() as registry:
        learn(registry, identify(changed, registry))
        if not account.failed:
            reached = {location.name for location in places.own}
            registry.removals = [
                r for r in registry.removals if Path(r.location).name not in reached
            ]
    return account


def remove_reports(study: StudyFolder, account: RemovalAccount) -> None:
    """Remove the study's reports. Call it after the sessions, so that none is reported on anew."""
    if (study.path / REPORTS).exists():
        account.remove(study.path / REPORTS, remove_folder)


def remove_session(folder: Path, account: RemovalAccount) -> None:
    """Remove a session's folder, but no other session or study that has been put inside it."""
    if is_link(folder):
        account.left.append(f"{folder.resolve()}, to which {folder.name} was only a link.")
    elif inside := [path for paths in search(folder) for path in paths]:
        for path in sorted(folder.iterdir(), key=lambda path: path.suffix == ".sha256"):
            if not any(other.is_relative_to(path) for other in inside):
                remove_folder(path)
        return
    remove_folder(folder)


def list_remains(
    study: StudyFolder, places: SecondPlaces, withdrawals: list[Withdrawal], account: RemovalAccount
) -> None:
    """Add to the account what these withdrawals cannot reach, or must leave."""
    registry = study.registry()
    account.unreached += [
        f"the second copy {location}, until the study is next opened with it connected."
        for location in places.away
    ]
    theirs = registry.model_copy(update={"withdrawals": withdrawals})
    for root in (*search(study.path)[1], *places.others):
        remains = [
            held.folder
            for held in sessions_under(root, registry)
            for withdrawal in withdrawals
            if held.falls_under(withdrawal)
            and (not withdrawal.video_only or _video_files(held.folder))
        ]
        remains += [form for form in documents(root) if is_withdrawn_form(form, theirs)]
        keeper = keeper_of(root)
        whose = f"the study {keeper.whereabouts[-1]}" if keeper else "another study"
        account.left += [
            f"{path}, which belongs to {whose}. Withdraw there too; if it is gone, delete this."
            for path in dict.fromkeys(remains)
        ]


def _verdict(held: Identified, root: Path, registry: Registry) -> tuple[bool, bool]:
    """Whether all of a session is to go, and whether its face video is."""
    parts = {kept.video_only for kept in registry.withdrawals if held.falls_under(kept)}
    for removal in registry.removals:
        named = (Path(removal.location).name, removal.session) == (root.name, held.folder.name)
        if named and (removal.file or held.session_id not in registry.sessions):
            parts.add(bool(removal.file))
    return False in parts, True in parts


def _has_video(folder: Path) -> bool:
    if sealed_sums(folder).keys() & FACE_FILES or _video_files(folder):
        return True
    return not damage(folder, [SESSION_FILE]) and read_info(folder).consent.video


def _video_files(folder: Path) -> list[Path]:
    """The face video, and all that is named after it, such as a copy or OpenFace's output."""
    named = (path for path in folder.rglob("*") if _OF_THE_FACE.search(path.name))
    others = [path for paths in search(folder) for path in paths]
    return [
        path
        for path in sorted(named, reverse=True)
        if not path.is_relative_to(folder / DERIVED)
        and not any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)
    ]


def _remove_video(video: Path) -> None:
    """A damaged `session.h5` is left as it is, since writing it anew would hide the damage."""
    folder = video.parent
    for name in FACE_FILES:
        unseal(folder, name)
    for path in _video_files(folder):
        remove_folder(path)
    remove_folder(folder / DERIVED)
    sweep(folder)
    if damage(folder, [SESSION_FILE], afresh=True) or not read_info(folder).consent.video:
        return
    session, scratch = load_session(folder), temporary_beside(folder / "new")
    session.info.consent = session.info.consent.model_copy(update={"video": False})
    session.info.notices.append("The face video was withdrawn.")
    session.video = VideoTrack()
    scratch.mkdir()
    try:
        write_session(scratch, session, ram_blocks(folder))
        replace_sealed(folder, [scratch / SESSION_FILE])
    finally:
        remove_folder(scratch)
