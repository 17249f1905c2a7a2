"""Joining the study of a second recording computer to this one."""

from collections.abc import Mapping
from pathlib import Path

from acquisition.storage.backup import summary
from acquisition.storage.checksums import damage
from acquisition.storage.copying import copy_forms, copy_session, damaged_annotations, parts_of
from acquisition.storage.history import Act, join_history, read_history
from acquisition.storage.identities import Identified, arrival, learn, learn_forms, sessions_under
from acquisition.storage.people import match_people, people_in
from acquisition.storage.registry import Registry, Withdrawal
from acquisition.storage.removal import purge
from acquisition.storage.restoring import Transfer
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.study_folder import SIGNED_CONSENT, StudyFolder
from acquisition.storage.withdrawal import conclude
from protocol.errors import LabError, explain
from protocol.progress import Progress, part, shares, silent


def merge(
    other: StudyFolder,
    study: StudyFolder,
    answers: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Transfer:
    """Copy into `study` what only `other` has, and carry withdrawals both ways. It may be repeated.

    Raises `SharedIds`, with nothing changed, until `answers` settles each ID that both use.
    """
    if other.path.is_relative_to(study.path) or study.path.is_relative_to(other.path):
        raise LabError("A study cannot be merged with itself, or a part of it.", "Name another.")
    done = Transfer()
    with study.locked():
        progress(0, "Comparing the studies")
        (theirs, found, their_acts), (ours, held, our_acts) = _stock(other), _stock(study)
        known = {withdrawal.id for withdrawal in ours.withdrawals}
        labels = match_people(theirs, ours, answers or {})
        theirs.withdrawals = _as_carried(theirs.withdrawals, ours)
        theirs.withdrawn = _labels_of(theirs.withdrawals)
        with study.editing_registry() as registry:
            registry.absorb_own(ours)
            registry.absorb(theirs)
        account = purge(study)
        conclude(study, [new for new in registry.withdrawals if new.id not in known], account)
        done.notices += account.lines()
        _carry_back(study, other, done)
        _copy_sessions(found, held, study, done, part(progress, 0.05, 0.6))
        copy_forms(other.path / SIGNED_CONSENT, study.path / SIGNED_CONSENT, study.registry())
        join_history(study.path, our_acts)
        join_history(study.path, read_history(other.path) + their_acts, labels)
        renamed = [f"{old} there is {new} here" for old, new in labels.items() if old != new]
        details = [
            f"from {other.path}",
            f"sessions: {len(done.sessions)}",
            *renamed,
            summary(account),
        ]
        if done.sessions or account.removed:
            study.note(Act(action="merged", details="; ".join(filter(None, details))))
        done.notices += [f"Participant {line}." for line in renamed]
        if other.text() != study.text():
            done.notices.append("The study files differ. This study's stays as it is.")
        done.settle(study, part(progress, 0.6, 1))
    other.sessions(left_out := list[LabError]())
    done.problems += [
        f"Not merged: {error.cause}"
        for error in left_out
        if getattr(error, "trouble", "") in ("unsaved", "doubtful")
    ]
    return done


def _stock(study: StudyFolder) -> tuple[Registry, list[Identified], list[Act]]:
    """A study's registry with all its sessions entered, those, and what its history lacks of them.

    Nothing is written.
    """
    registry = study.registry(with_second_copy=True)
    new = learn(registry, found := sessions_under(study.path, registry))
    learn_forms(registry, study.path)
    return registry, found, [arrival(folder, info, now=False) for folder, info in new]


def _as_carried(withdrawals: list[Withdrawal], to: Registry) -> list[Withdrawal]:
    """Another study's withdrawals, whose labels say nothing where someone else has them."""
    carried = [withdrawal.model_copy(deep=True) for withdrawal in withdrawals]
    living = {person.label: person for person in people_in(to) if not person.withdrawn}
    for withdrawal in carried:
        namesake = living.get(withdrawal.participant)
        withdrawal.by_label &= not namesake or namesake.falls_under(withdrawal)
        withdrawal.unsaved = True  # a journal of theirs may be waiting there
    return carried


def _labels_of(withdrawals: list[Withdrawal]) -> list[str]:
    whole = (kept for kept in withdrawals if kept.by_label and not kept.video_only)
    return list(dict.fromkeys(withdrawal.participant for withdrawal in whole))


def _carry_back(study: StudyFolder, other: StudyFolder, done: Transfer) -> None:
    def reach(registry: Registry) -> dict[str, set[str]]:
        return {kept.id: {*kept.enrolments, *kept.sessions} for kept in registry.withdrawals}

    ours, before = study.registry(), reach(other.registry())
    new = [
        key for key, covered in reach(ours).items() if key not in before or covered - before[key]
    ]
    if not new:
        return
    try:
        with other.locked():
            with other.editing_registry() as registry:
                carried = _as_carried(ours.withdrawals, registry)
                registry.absorb(Registry(withdrawals=carried, withdrawn=_labels_of(carried)))
            account = purge(other)
            conclude(other, [kept for kept in carried if kept.id in new], account)
            told = "; ".join(filter(None, (f"withdrawn in {study.path}", summary(account))))
            people = _labels_of([kept for kept in carried if kept.id in new])
            other.note(Act(action="removed", participants=tuple(people), details=told))
    except (LabError, OSError) as error:
        done.problems.append(f"Withdrawals were not carried to {other.path}. {explain(error)}")
    else:
        done.notices += [f"Withdrawals were carried to {other.path}.", *account.lines()]
        done.problems += account.failed


def _copy_sessions(
    found: list[Identified],
    held: list[Identified],
    study: StudyFolder,
    done: Transfer,
    progress: Progress,
) -> None:
    registry = study.registry()
    labels = {person.id: person.participant for person in registry.enrolments}
    folders: dict[str, Path] = {kept.session_id: kept.folder for kept in held}
    for session, own in shares(found, progress):
        source, key = session.folder, session.session_id
        own(0, f"Merging {source.name}")
        if session.is_withdrawn(registry):
            continue
        sound = key in registry.sessions and not damage(source, [SESSION_FILE])
        if sound and key not in folders:
            folders[key] = study.new_session_path(labels[registry.sessions[key].enrolment_id])
        target = folders.get(key) if key in registry.sessions else None
        if target and copy_session(source, target, registry, key) and target not in done.sessions:
            done.sessions.append(target)
        done.problems += [f"Not merged: {file} is damaged." for file in damaged_annotations(source)]
        if not target or damage(target):
            done.problems += [f"Not merged: {source}: {text}" for text in damage(source)]
        elif sound and not parts_of(source) <= parts_of(target):
            done.problems.append(f"Not merged: what was added to {source}. Import it here too.")
