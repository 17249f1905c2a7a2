"""Carrying sessions and signed forms from one folder to another, so that nothing sound is lost."""

import itertools
import json
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from acquisition.storage.checksums import (
    CHECKSUM_FILE,
    SEALED,
    copy_file,
    digest,
    sealed_sums,
    write_sums,
)
from acquisition.storage.deletions import DELETIONS_FILE, deleted_in, key_of
from acquisition.storage.files import remove_file, whole_folder, write_text
from acquisition.storage.holdings import UNFINISHED_MARKER
from acquisition.storage.identities import documents
from acquisition.storage.registry import Registry
from acquisition.storage.session import FACE_FILES, SESSION_FILE
from acquisition.storage.session_reader import read_info
from protocol.errors import LabError

SET_ASIDE = ".damaged-session.h5"
"""A damaged file that only another version of the session could replace."""


def free_name(path: Path) -> Path:
    """`path`, or the first numbered variant of it that is not taken."""
    numbered = (path.with_name(f"{path.stem}-{n}{path.suffix}") for n in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())


def copy_session(
    source: Path, target: Path, registry: Registry, session_id: str, *, leads: bool = False
) -> list[str]:
    """Give `target` those of a session's sound files that it lacks, and return their names.

    A sound file is replaced only by that of a fuller version. A source that `leads` also replaces
    an equally full `session.h5`, and annotations. Any other adds its own, and what is deleted in
    either stays deleted.
    """
    video = not any(session_id in withdrawal.sessions for withdrawal in registry.withdrawals)
    if target.exists():
        return _copy_sealed(source, target, video, leads) + _copy_added(source, target, leads)
    with whole_folder(target) as new:
        return _copy_sealed(source, new, video, leads) + _copy_added(source, new, leads)


def added_files(folder: Path) -> list[Path]:
    """What people have added to a session, such as its annotations."""
    own = {*SEALED, UNFINISHED_MARKER, CHECKSUM_FILE}
    return sorted(path for path in folder.glob("[!.]*") if path.is_file() and path.name not in own)


def damaged_annotations(folder: Path) -> list[Path]:
    """Those of `added_files` that can no longer be read."""
    return [file for file in added_files(folder) if _content(file) is None]


def copy_forms(source: Path, target: Path, registry: Registry) -> list[Path]:
    """Copy the signed forms that `target` lacks, but no withdrawn one. None is ever replaced."""
    held, copies = set(map(digest, documents(target))), []
    for form in documents(source):
        if digest(form) not in held and not is_withdrawn_form(form, registry):
            target.mkdir(exist_ok=True)
            copies.append(free_name(target / form.name))
            copy_file(form, copies[-1])
            held.add(digest(form))
    return copies


def is_withdrawn_form(form: Path, registry: Registry) -> bool:
    """Whether a file is the signed form of someone who has withdrawn, by its content or name."""
    return any(
        any(key in form.name for key in withdrawal.sessions) or digest(form) in withdrawal.forms
        for withdrawal in registry.withdrawals
        if not withdrawal.video_only
    )


def _copy_sealed(source: Path, target: Path, video: bool, leads: bool) -> list[str]:
    theirs, ours, copied = sealed_sums(source), sealed_sums(target), []
    valid = {name: [*ours.get(name, ()), *theirs.get(name, ())] for name in SEALED}
    offered = {name: _digest(source / name) for name in SEALED}
    fuller = level = False
    if offered[SESSION_FILE] != _digest(target / SESSION_FILE):
        with suppress(LabError):
            new, old = parts_of(source), parts_of(target)
            fuller, level = new > old and offered[SESSION_FILE] in valid[SESSION_FILE], new == old
    for name in (*SEALED[1:], SESSION_FILE):
        if not valid[name] or (name in FACE_FILES and not video):
            continue
        held, wins = _digest(target / name), fuller or (leads and level and name == SESSION_FILE)
        if held != offered[name] in valid[name] and (wins or held not in valid[name]):
            another = offered[name] not in ours.get(name, ())
            if name == SESSION_FILE and held and held not in valid[name] and another:
                copy_file(target / name, target / SET_ASIDE)
            if name in ours and another:
                write_sums(target, ours | {name: [*ours[name], offered[name]]})
            copy_file(source / name, target / name, [held := offered[name]])
            copied.append(name)
        ours[name] = [held] if held in valid[name] else ours.get(name) or theirs[name]
    if ours != sealed_sums(target):
        write_sums(target, ours)
        copied = copied or ["checksums"]
    return copied


def _copy_added(source: Path, target: Path, leads: bool) -> list[str]:
    copied = [DELETIONS_FILE] * _join(source / DELETIONS_FILE, target / DELETIONS_FILE, leads, ())
    gone = () if leads else deleted_in(target)
    for name in sorted({file.name for file in (*added_files(source), *added_files(target))}):
        if key_of(copy := target / name) in gone:
            copied += [name] * copy.exists()
            remove_file(copy)
        elif _join(source / name, copy, leads, gone):
            copied.append(name)
    return copied


def _join(file: Path, copy: Path, leads: bool, gone: Container[str]) -> bool:
    """Give `copy` what `file` has, less the rows that are `gone`; return whether it changed."""
    if _digest(copy) == _digest(file):
        return False
    new, old = _content(file), _content(copy)
    replaced = new is not None and (old is None or leads)
    if replaced:
        copy_file(file, copy)
        old = new
    if not isinstance(old, list):
        return replaced
    more = [row for row in new if row not in old] if isinstance(new, list) else []
    rows = [row for row in old + more if key_of(copy, row) not in gone]
    if rows != old:
        write_text(copy, json.dumps(rows, indent=1))
    return replaced or rows != old


def parts_of(folder: Path) -> set[str]:
    """What a version of a session was made of. An import may add to it."""
    info = read_info(folder)
    return {*info.sources, *(f"answer:{answer.key}" for answer in info.form_answers)}


def _content(file: Path) -> object:
    """None if it is missing, or damaged JSON."""
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes()) if file.suffix == ".json" else file.stat()
    return None


def _digest(file: Path) -> str:
    try:
        return digest(file)
    except OSError:
        return ""
