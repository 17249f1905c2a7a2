"""The folders that hold second copies, and which study each of them is kept for."""

import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from acquisition.machine import recall, remember
from acquisition.storage.checksums import CHECKSUM_FILE, sealed_sums
from acquisition.storage.files import read_bytes, write_text
from acquisition.storage.history import join_history, read_history
from acquisition.storage.holdings import STUDY_FILE, search
from acquisition.storage.registry import Registry
from acquisition.storage.session import SESSION_FILE
from acquisition.storage.whereabouts import KEEPER_FILE, REGISTRY_FILE, Whereabouts
from protocol.errors import LabError
from protocol.study_file import parse_study

KINDS = DATA, FORMS = "toadstool-study-", "toadstool-forms-"
"""How the names of a study's folders in its second places begin."""
IMPORT_CHOICES = "imports.json"
"""What the study's imports take streams and markers for."""
_UNDELIVERED = "withdrawals-for-second-copies"


class Keeper(BaseModel):
    """The study that last wrote to a second copy."""

    study_id: str
    whereabouts: list[Whereabouts] = Field(min_length=1)
    locations: set[Path]
    """The paths that the second copy has had, such as under another drive letter."""

    def precedes(self, later: "Keeper | Registry") -> bool:
        """Whether `later` is the same study, at the same or at a later time."""
        lineage = set(later.whereabouts)
        return self.study_id == later.study_id and lineage.issuperset(self.whereabouts)


class _Undelivered(BaseModel):
    """Withdrawals that a second copy has missed. They outlive the study's disk."""

    registries: list[Registry] = []


class SecondPlaces(NamedTuple):
    """Second copies, as one study finds them."""

    own: list[Path]
    others: list[Path]
    """Those of other studies, such as the one that it was copied from. They are never changed."""
    away: list[Path]
    """Those that it has used, and that are not connected."""


def survey(study: Path, registry: Registry, named: Iterable[Path]) -> SecondPlaces:
    """The second copies in these places and in earlier ones. The registry has `arrive`d."""
    used, found = list(map(Path, registry.backups)), SecondPlaces([], [], [])
    places = dict.fromkeys([*named, *(location.parent for location in used)])
    for location in (path for place in places for path in _locations(place)):
        with suppress(OSError):  # closed to this account, and so out of reach
            (found.own if _serves(location, study, registry) else found.others).append(location)
    moved = {path for keeper in map(keeper_of, found.own) if keeper for path in keeper.locations}
    served = {(own.parent, kind_of(own)) for own in found.own}
    for location in used:
        known = location in (*found.own, *found.others, *moved)
        if not (known or (location.parent, kind_of(location)) in served):
            found.away.append(location)
    return found


def kind_of(location: Path) -> str:
    """`FORMS` or `DATA`."""
    return FORMS if location.name.startswith(FORMS) else DATA


def keeper_of(location: Path) -> Keeper | None:
    """None for a second copy that Toadstool Lab 1 made."""
    try:
        return Keeper.model_validate_json((location / KEEPER_FILE).read_bytes())
    except (OSError, ValidationError):
        return None


def claim(location: Path, registry: Registry) -> None:
    """Mark a second copy as this study's."""
    been, earlier = registry.whereabouts, keeper_of(location)
    paths = {location, *(earlier.locations if earlier else ())}
    keeper = Keeper(study_id=registry.study_id, whereabouts=been, locations=paths)
    if earlier != keeper:
        write_text(location / KEEPER_FILE, keeper.model_dump_json(indent=1))


def kept_registry(location: Path) -> Registry | None:
    """The registry in a second copy, with the withdrawals that it has missed while it was away."""
    if not ((registry := _stored_registry(location)) and (keeper := keeper_of(location))):
        return registry
    for later in recall(_UNDELIVERED, _Undelivered).registries:
        if _is_kept_for(keeper, later):
            registry.absorb(later)
    return registry


def hold_for_absent_copies(registry: Registry) -> None:
    """Have this account remember a study's withdrawals, in case the study is lost meanwhile."""
    held = recall(_UNDELIVERED, _Undelivered).registries
    held = [kept for kept in held if kept.whereabouts != registry.whereabouts]
    remember(_UNDELIVERED, _Undelivered(registries=[*held, _withdrawals_in(registry)]))


def absorb_living_withdrawals(registry: Registry, keeper: Keeper) -> bool:
    """Give a second copy's registry the withdrawals of its study; False if that is out of reach."""
    living = _stored_registry(Path(keeper.whereabouts[-1].path))
    if not (living and keeper.precedes(living)):
        return False
    registry.absorb(_withdrawals_in(living))
    return True


def _withdrawals_in(registry: Registry) -> Registry:
    fields = registry.model_dump(include={"study_id", "whereabouts", "withdrawals", "withdrawn"})
    return Registry(**fields)


def send_records(study: Path, registry: Registry, location: Path) -> None:
    """Give a second copy the registry, the history and, unless it has a mistake, the study file.

    Whatever only the second copy knows stays there.
    """
    claim(location, registry)
    if kind_of(location) == FORMS:
        return
    registry = registry.model_copy(deep=True)
    if kept := _stored_registry(location):
        registry.absorb_own(kept)
    if registry != kept:
        write_text(location / REGISTRY_FILE, registry.model_dump_json(indent=1))
    join_history(location, read_history(study))
    copy_import_choices(study, location)
    with suppress(LabError, UnicodeDecodeError):
        text, copy = (study / STUDY_FILE).read_text("utf-8-sig"), location / STUDY_FILE
        if not (copy.exists() and copy.read_bytes() == text.encode()):
            parse_study(text)
            write_text(copy, text)


def copy_import_choices(source: Path, target: Path) -> None:
    """Unless there are none, or they are damaged."""
    with suppress(FileNotFoundError, ValueError):
        text, copy = (source / IMPORT_CHOICES).read_text("utf-8"), target / IMPORT_CHOICES
        if json.loads(text) and not (copy.exists() and copy.read_bytes() == text.encode()):
            write_text(copy, text)


def _stored_registry(location: Path) -> Registry | None:
    try:
        return Registry.model_validate_json(read_bytes(location / REGISTRY_FILE))
    except (OSError, ValidationError):
        return None


def _locations(place: Path) -> list[Path]:
    return sorted(path for kind in KINDS for path in place.glob(f"{kind}*/"))


def _serves(location: Path, study: Path, registry: Registry) -> bool:
    """Whether a second copy is this very study's, and not its original's or its copy's."""
    if keeper := keeper_of(location):
        if keeper.whereabouts[-1].same_folder(registry.whereabouts[-1]):
            return keeper.study_id == registry.study_id or _shares_a_session(location, study)
        return _is_kept_for(keeper, registry)
    if (location / STUDY_FILE).exists() and not (location / KEEPER_FILE).exists():
        return False  # someone has made a study of it
    same_id = location.name.startswith(kind_of(location) + registry.study_id)
    if same_id and str(location) not in registry.backups:
        return not registry.relatives
    if not (same_id or _shares_a_session(location, study)) or _is_younger(study, location):
        return False
    twins = registry.whereabouts[-1].twins(study, registry.study_id)
    return all(_is_younger(twin, location) for twin in twins)  # some copying keeps every date


def _is_kept_for(keeper: Keeper, registry: Registry) -> bool:
    """A copy on another computer has its original's past too, so this one must be in the past."""
    seen_here = any(been.computer == platform.node() for been in keeper.whereabouts)
    return seen_here and keeper.precedes(registry)


def _shares_a_session(location: Path, study: Path) -> bool:
    def checksums(root: Path) -> set[str]:
        sums = (sealed_sums(folder).get(SESSION_FILE, ()) for folder in search(root)[0])
        return set().union(*sums)

    return not checksums(study).isdisjoint(checksums(location))


def _is_younger(study: Path, location: Path) -> bool:
    """Whether the study's files were made after the second copy's, as only a copy's are."""

    def made(root: Path) -> list[float]:
        files = [folder / CHECKSUM_FILE for folder in search(root)[0]]
        return [file.stat().st_ctime for file in files if file.exists()]

    ours, theirs = [(study / STUDY_FILE).stat().st_ctime, *made(study)], made(location)
    return bool(theirs) and min(ours) > max(theirs)
