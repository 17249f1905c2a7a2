"""Withdrawing a participant, or only their face video, from a study."""

import time
from functools import partial
from pathlib import Path

from acquisition.storage.backup import summary, take_stock
from acquisition.storage.checksums import digest
from acquisition.storage.history import Act, Deed
from acquisition.storage.identities import (
    checksums_of,
    describe,
    documents,
    is_named_for,
    sessions_under,
)
from acquisition.storage.leftovers import remove_leftovers
from acquisition.storage.registry import KnownSession, Registry, Use, Withdrawal
from acquisition.storage.removal import (
    RemovalAccount,
    list_remains,
    purge,
    remove_reports,
    remove_session,
    remove_unfinished,
)
from acquisition.storage.session import new_id
from acquisition.storage.study_folder import (
    SessionEntry,
    StudyFolder,
    check_id,
    slug,
)
from acquisition.storage.unfinished import Unfinished, unfinished_sessions
from acquisition.storage.uses import uses_of
from protocol.errors import LabError

REFUSAL = "Participant {} has since said no to video, so their earlier one is no longer exported."


def withdraw(
    study: StudyFolder, participant: str, *, video_only: bool = False, before: float | None = None
) -> RemovalAccount:
    """Withdraw whoever has this ID, or their video, if need be only of sessions up to `before`.

    It may be repeated, which completes a withdrawal that was cut short.
    """
    participant, account = check_id(participant), RemovalAccount()
    with study.locked():
        places = study.second_places(take_stock(study))
        unsaved = [kept for kept in unfinished_sessions(study) if kept.participant == participant]
        unix = before or time.time()
        withdrawal = Withdrawal(participant=participant, video_only=video_only, unix=unix)
        withdrawal.unsaved = not all(map(_within_reach, unsaved))
        with study.editing_registry() as registry:
            roots = [study.path, *places.own]
            nameless = _find_sessions(withdrawal, registry, roots, account)
            _find_forms(withdrawal, registry, roots, account)
            found = withdrawal.enrolments, withdrawal.sessions, withdrawal.forms, nameless, unsaved
            if any(found):
                registry.absorb(
                    Registry(withdrawals=[withdrawal], withdrawn=[participant] * (not video_only))
                )
            theirs = [kept for kept in registry.withdrawals if kept.participant == participant]
            if not theirs:
                doubts = "".join(f" Left: {line}" for line in account.left)
                raise LabError(
                    f"The study has no participant “{participant}”.{doubts}", "Check the ID."
                )
            remove_unfinished(study.path, account)
        for session in unsaved:
            _drop(session, video_only, account)
        for folder in nameless:
            account.remove(folder, partial(remove_session, account=account))
        purge(study, account)
        remove_reports(study, account)
        conclude(study, [kept for kept in theirs if kept.video_only <= video_only], account)
        action: Deed = "video withdrawn" if video_only else "withdrawn"
        study.note(Act(action=action, participants=(participant,), details=summary(account)))
    return account


def refused_videos(sessions: list[SessionEntry]) -> dict[str, float]:
    """Who has said no to video and still has an earlier one, and when the latest such began."""
    refused = (entry.info for entry in sessions if entry.video_refused_later)
    return {
        info.participant: info.start_unix
        for info in sorted(refused, key=lambda info: info.start_unix)
    }


def conclude(study: StudyFolder, withdrawals: list[Withdrawal], account: RemovalAccount) -> None:
    """Add to an account what remains of these withdrawals, and what was made from their data."""
    remove_leftovers()
    registry = study.registry()
    list_remains(study, study.second_places(registry), withdrawals, account)
    uses = (use for use in uses_of(registry) if any(_has(use, kept) for kept in withdrawals))
    account.uses += {(use.kind, use.path): use for use in uses}.values()


def _find_sessions(
    withdrawal: Withdrawal, registry: Registry, roots: list[Path], account: RemovalAccount
) -> list[Path]:
    """Fill in the enrolments, and the sessions that the registry lacks, such as damaged ones.

    Returns the folders of which only the name is left to tell.
    """
    label, nameless = withdrawal.participant, []
    withdrawal.enrolments = [kept.id for kept in registry.enrolments if kept.participant == label]
    name_tells = label == slug(label) and not _lookalikes(label, registry)
    for held in (held for root in roots for held in sessions_under(root, registry)):
        folder, info = held.folder, held.info
        if held.session_id in registry.sessions or held.is_withdrawn(registry):
            continue
        if info:
            if info.participant == label and registry.is_namesake(info):
                account.left.append(
                    f"{folder}, which was recorded elsewhere under the same ID. If it is theirs, "
                    "delete it."
                )
            elif info.participant == label or info.enrolment_id in withdrawal.enrolments:
                withdrawal.sessions[info.session_id] = describe(folder, info, info.enrolment_id)
        elif not (name_tells and is_named_for(folder.name, label)):
            account.left.append(f"{folder}, which cannot be read, and may or may not be theirs.")
        elif checksums := checksums_of(folder):
            withdrawal.sessions[new_id()] = KnownSession(checksums=checksums)
        elif not withdrawal.video_only:
            nameless.append(folder)
    return nameless


def _find_forms(
    withdrawal: Withdrawal, registry: Registry, roots: list[Path], account: RemovalAccount
) -> None:
    """Fill in the signed forms that only their names tell, since their sessions are not known."""
    label, owned = withdrawal.participant, registry.known_forms()
    for form in (form for root in roots if not withdrawal.video_only for form in documents(root)):
        named = form.stem.rpartition("_")[0] == f"participant-{slug(label)}"
        if (named or is_named_for(form.stem, label)) and digest(form) not in owned:
            if _lookalikes(label, registry):
                account.left.append(f"{form}, which may or may not be theirs.")
            else:
                withdrawal.forms.append(digest(form))


def _lookalikes(label: str, registry: Registry) -> set[str]:
    """Other IDs that give the same names to folders and forms."""
    labels = {kept.participant for kept in registry.enrolments} - {label}
    return {other for other in labels if slug(other) == slug(label)}


def _within_reach(session: Unfinished) -> bool:
    try:
        session.check_reach()
    except LabError:
        return False
    return True


def _drop(session: Unfinished, video_only: bool, account: RemovalAccount) -> None:
    if not _within_reach(session):
        account.unreached.append(
            f"the journal of {session.folder.name}, in {session.journal} on {session.computer}. "
            "Withdraw them there too."
        )
    elif video_only:
        account.left.append(f"any video in {session.folder}, until that session is saved.")
    else:
        account.remove(session.folder, lambda _: session.drop())


def _has(use: Use, withdrawal: Withdrawal) -> bool:
    """Whether something that was made holds what is withdrawn."""
    if use.sessions and withdrawal.sessions:
        used = use.video_sessions if withdrawal.video_only else use.sessions
        return not withdrawal.sessions.keys().isdisjoint(used)
    labels = use.with_video if withdrawal.video_only else use.participants
    return any(withdrawal.followed(label, use.unix) for label in labels)
