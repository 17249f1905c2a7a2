"""Getting back what was damaged or lost: single files, or a whole study."""

import platform
from dataclasses import dataclass, field
from pathlib import Path

from acquisition.storage.backup import catch_up, take_stock
from acquisition.storage.checksums import SEALED, damage, sound_file
from acquisition.storage.copying import copy_forms, copy_session, damaged_annotations, free_name
from acquisition.storage.files import whole_folder, write_text
from acquisition.storage.history import Act, join_history, read_history
from acquisition.storage.holdings import STUDY_FILE, any_damaged, search
from acquisition.storage.identities import arrival, describe, learn, sessions_under
from acquisition.storage.permissions import make_private_folder
from acquisition.storage.registry import Enrolment, Registry
from acquisition.storage.removal import purge
from acquisition.storage.second_places import (
    DATA,
    FORMS,
    absorb_living_withdrawals,
    claim,
    copy_import_choices,
    keeper_of,
    kept_registry,
    kind_of,
)
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.session_reader import load_session, read_info
from acquisition.storage.study_folder import SIGNED_CONSENT, StudyFolder, check_id
from acquisition.storage.whereabouts import REGISTRY_FILE, Whereabouts
from protocol.errors import LabError, explain
from protocol.progress import Progress, part, shares, silent


@dataclass
class Transfer:
    """What a repair, a restoring or a merge did."""

    sessions: list[Path] = field(default_factory=list)
    """Those that were added or mended."""
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What is still damaged, left out or undone."""

    def settle(self, study: StudyFolder, progress: Progress) -> None:
        """Bring the study's second copies up to date, and remove what is withdrawn."""
        try:
            self.notices += catch_up(study, progress).lines()
        except (LabError, OSError) as error:
            self.notices.append(f"The second copy is not up to date. {explain(error)}")


def repair(study: StudyFolder, progress: Progress = silent) -> Transfer:
    """Put back damaged and missing files from the second copy, and remove what is withdrawn."""
    done = Transfer()
    with study.locked():
        registry = take_stock(study)
        places, ours = study.second_places(registry), sessions_under(study.path, registry)
        copies = [held for root in places.own for held in sessions_under(root, registry)]
        for held, own in shares(ours, part(progress, 0, 0.7)):
            own(0, f"Checking {held.folder.name}")
            folder, key = held.folder, held.session_id
            for copy in (copy.folder for copy in (*copies, *ours) if copy.session_id == key):
                hurt = key in registry.sessions and (damage(folder) or damaged_annotations(folder))
                if hurt and (names := copy_session(copy, folder, registry, key)):
                    mended = f"{folder.name}: {', '.join(names)} from {copy}"
                    study.note(Act(action="repaired", details=mended))
                    done.sessions += [folder] * (folder not in done.sessions)
                    done.notices += [f"Repaired {mended}.", *_lost_additions(folder, registry, key)]
        for location in (location for location in places.own if kind_of(location) == FORMS):
            forms = copy_forms(location, study.path / SIGNED_CONSENT, registry)
            done.notices += [f"Put back the signed form {form.name}." for form in forms]
        absent = registry.sessions.keys() - {held.session_id for held in ours}
        done.notices += [
            f"Only the second copy has {copy.folder}. Merge that into the study to get it back."
            for copy in copies
            if copy.session_id in absent
        ]
        done.notices += [f"{location} is not connected." for location in places.away]
        done.settle(study, part(progress, 0.7, 1))
    study.sound_sessions(left_out := list[LabError](), SEALED)
    done.problems += [error.cause if any_damaged([error]) else str(error) for error in left_out]
    done.problems += [
        f"{file} is damaged, and no copy of it is sound. Correct it, or delete it."
        for folder in search(study.path)[0]
        for file in damaged_annotations(folder)
    ]
    return done


def keep(study: StudyFolder, session: Path, participant: str) -> None:
    """Say whose a session is that was left out because its ID is, or was, someone else's too."""
    info, participant = read_info(sound_file(session, SESSION_FILE)), check_id(participant)
    with study.locked():
        with study.editing_registry() as registry:
            withdrawal = registry.withdrawal_of(info)
            if withdrawal.covers(info) if withdrawal else not registry.is_namesake(info):
                raise LabError(
                    f"There is no doubt about whose {session.name} is.",
                    "Name a session that is left out as doubtful.",
                )
            if not info.enrolment_id or not registry.is_unplaced(info):
                owner = registry.enrol(participant)
            else:
                owner = Enrolment(id=info.enrolment_id, participant=participant, order=info.order)
                registry.enrolments.append(owner)
            registry.sessions[info.session_id] = describe(session, info, owner.id)
        study.note(Act(action="kept", participants=(participant,), details=session.name))


def restore(second_copy: Path, path: Path, progress: Progress = silent) -> Transfer:
    """Rebuild a study at `path`, a new or empty folder, from its second copy.

    If the study that the copy was kept for is gone from this computer, the new one takes its place.
    """
    path = path.expanduser().resolve()
    source, done = _the_copy_in(second_copy.expanduser().resolve(), path), Transfer()
    if path.is_relative_to(source) or (path.exists() and any(path.iterdir())):
        raise LabError(
            f"{path} is not empty, or lies inside the second copy.",
            "Name a new folder. To mend an existing study, repair it, or merge the copy into it.",
        )
    if not (registry := kept_registry(source)):
        registry = Registry(study_id=source.name.removeprefix(DATA)[:32])
        (done.problems if keeper_of(source) else done.notices).append(
            "The second copy has no readable registry. Repeat every withdrawal and exclusion."
        )
    keeper, history = keeper_of(source), read_history(source)
    if not (keeper and absorb_living_withdrawals(registry, keeper)):
        done.notices.append(_unknown_withdrawals(history))
    found = sessions_under(source, registry)
    arrivals = [arrival(folder, info, now=False) for folder, info in learn(registry, found)]
    last = keeper.whereabouts[-1] if keeper else None
    succeeds = last and last.computer == platform.node() and not last.twins(path, registry.study_id)
    with whole_folder(path) as new:
        make_private_folder(new)
        write_text(new / STUDY_FILE, _study_file(source))
        copy_import_choices(source, new)
        for held, own in shares(found, part(progress, 0, 0.9)):
            own(0, f"Restoring {held.folder.name}")
            if not held.is_withdrawn(registry):
                target = free_name(new / held.folder.name)
                copy_session(held.folder, target, registry, held.session_id)
                done.problems += [f"{held.folder}: {text}" for text in damage(held.folder)]
                done.sessions.append(path / target.name)
        done.problems += _never_copied(registry, {held.session_id for held in found})
        done.notices += _restore_forms(source, new, registry)
        join_history(new, history + arrivals)
        if keeper and succeeds:
            here = Whereabouts.of(new).model_copy(update={"path": str(path)})
            registry.whereabouts = [*keeper.whereabouts, here]
            registry.backups = list(dict.fromkeys([*registry.backups, str(source)]))
            done.notices.append(f"{last} is gone, so this study takes over its second copy.")
        else:
            registry.whereabouts, registry.relatives = (
                [],
                [*registry.relatives, str(last or source)],
            )
            done.notices.append(f"{source} stays as it is. This study will make its own.")
        write_text(new / REGISTRY_FILE, registry.model_dump_json(indent=1))
    study = StudyFolder(path)
    if succeeds:
        claim(source, registry)
    take_stock(study)
    done.problems += purge(study).failed
    study.note(Act(action="restored", details=f"from {source}; sessions: {len(done.sessions)}"))
    return done


def _the_copy_in(place: Path, study: Path) -> Path:
    """`place` itself, or of the second copies in it the only one, or the one kept for `study`."""
    if keeper_of(place) or place.name.startswith(DATA):
        copies = [place] if place.is_dir() and kind_of(place) == DATA else []
    else:
        copies = sorted(place.glob(f"{DATA}*/"))
    keepers = {copy: keeper.whereabouts[-1] for copy in copies if (keeper := keeper_of(copy))}
    likely = [copy for copy in keepers if keepers[copy].path == str(study)] or copies
    if len(likely) == 1:
        return likely[0]
    if not copies:
        raise LabError(f"{place} holds no second copy.", "Name the study's backup_folder.")
    lines = (f"{copy}, kept for {keepers.get(copy, 'an unknown study')}" for copy in copies)
    raise LabError("\n  ".join([f"{place} holds several second copies:", *lines]), "Name one.")


def _study_file(source: Path) -> str:
    """The second copy's, or else that of its latest sound session."""
    if (source / STUDY_FILE).exists():
        return StudyFolder(source).text()
    sound = [folder for folder in search(source)[0] if not damage(folder, [SESSION_FILE])]
    if not sound:
        raise LabError(f"{source} has no study file and no sound session.", "Name another copy.")
    return load_session(max(sound, key=lambda folder: read_info(folder).start_unix)).study_file


def _unknown_withdrawals(history: list[Act]) -> str:
    since = f"after {history[-1].cells()[0]}" if history else "while it was not connected"
    return (
        f"The second copy knows of nothing that was done {since}. If someone withdrew then, in "
        "another account or on another computer, their data are back: withdraw them again."
    )


def _never_copied(registry: Registry, copied: set[str]) -> list[str]:
    labels = {person.id: person.participant for person in registry.enrolments}
    return [
        f"The second copy lacks a session of participant {labels[known.enrolment_id]}."
        for key, known in registry.sessions.items()
        if key not in copied and known.enrolment_id in labels
    ]


def _restore_forms(source: Path, study: Path, registry: Registry) -> list[str]:
    """From the forms' own places, which may have moved along with the second copy."""
    ours, used = keeper_of(source), map(Path, registry.backups)
    places = {source.parent, *(location.parent for location in used)}
    copied = [
        copy_forms(location, study / SIGNED_CONSENT, registry)
        for location in sorted(path for place in places for path in place.glob(f"{FORMS}*/"))
        if ours
        and (keeper := keeper_of(location))
        and (keeper.precedes(ours) or ours.precedes(keeper))
    ]
    absent = "No second place for the signed forms is within reach, so none is restored."
    return [] if copied else [absent]


def _lost_additions(folder: Path, registry: Registry, session_id: str) -> list[str]:
    if damage(folder, [SESSION_FILE]):
        return []
    lost = set(registry.sessions[session_id].sources) - set(read_info(folder).sources)
    return [f"That copy is older than an import into {folder.name}. Repeat it."] * bool(lost)
