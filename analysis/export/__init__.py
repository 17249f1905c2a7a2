"""Exporting a study. Importing this package loads no heavy library."""

import pkgutil
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from acquisition.busy import refuse_while_recording
from analysis.export.formats import FORMATS, Writer
from analysis.export.options import ExportOptions
from protocol.errors import LabError
from protocol.progress import Progress, part, silent

if TYPE_CHECKING:
    from acquisition.storage.study_folder import StudyFolder
    from analysis.export.selection import ExportedSession

_CHECKING = 0.05
"""The share of the progress that checking the sessions takes."""


@dataclass(frozen=True)
class Exported:
    """A finished export."""

    path: Path
    participants: list[str]
    """Their IDs in the study."""
    notices: list[str]
    damaged: bool
    """Whether a session is damaged. The first notices name those that are."""


class TypedText(NamedTuple):
    """A note, a reason or a free-text answer."""

    participant: str
    visit: int
    what: str
    text: str

    def __str__(self) -> str:
        visit = f", visit {self.visit}" * (self.visit > 1)
        shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", self.text)  # or a terminal could hide some
        return f"Participant {self.participant}{visit}, {self.what.replace('_', ' ')}: {shown}"


def typed_texts(
    study: "StudyFolder", options: ExportOptions, progress: Progress = silent
) -> list[TypedText]:
    """What `include_free_text` adds to an export, for reading first."""
    from analysis.export.selection import select

    return _typed_in(select(study, options, progress).sessions)


def _typed_in(sessions: list["ExportedSession"]) -> list[TypedText]:
    return [
        TypedText(exported.label, exported.info.visit, what, text)
        for exported in sessions
        for what, text in exported.open().typed_texts()
    ]


def _write_face_features(exported: "ExportedSession", folder: Path) -> None:
    """They go only where the face video goes."""
    from analysis.session import Session

    if exported.face and (session := Session(exported.entry)).has_face_features:
        table = session.facial_features()
        table.insert(0, "unix_time", table.index + session.info.start_unix)
        folder.mkdir(exist_ok=True)
        table.to_csv(folder / f"{exported.name}.csv", lineterminator="\n")


def export_study(
    study: "StudyFolder", out: Path, options: ExportOptions, progress: Progress = silent
) -> Exported:
    """Write the included sessions into `out`, a new or empty folder, whole or not at all."""
    from acquisition.storage.uses import noted_folder
    from analysis.export.selection import select
    from analysis.text_files import new_or_empty, write_rows

    refuse_while_recording("An export")
    # Inside the study, recovery and withdrawal clear unfinished folders.
    if out.expanduser().resolve().is_relative_to(study.path):
        raise LabError(f"{out} lies inside the study.", "Name a folder outside it.")
    out, chosen = new_or_empty(out), FORMATS[options.format]
    selection = select(study, options, part(progress, 0, _CHECKING))
    sessions, notices = selection.sessions, selection.faults + selection.notices
    typed = _typed_in(sessions)
    if typed and not options.include_free_text:
        notices.append(
            f"Notes and free-text answers left out: {len(typed)}. Choose to include them "
            "(--include-free-text) if they may be shared."
        )
    write: Writer = pkgutil.resolve_name(f"analysis.export.formats.{chosen.writer}")
    entries = [exported.entry for exported in sessions]
    filmed = [exported.entry for exported in sessions if exported.face]
    with noted_folder(study, f"{options.format} export", out, entries, filmed) as temporary:
        notices += write(sessions, temporary, options, part(progress, _CHECKING, 1))
        for exported in sessions:
            _write_face_features(exported, temporary / "face-features")
        if typed and options.include_free_text:
            (notes := temporary / chosen.notes_file).parent.mkdir(exist_ok=True)
            write_rows(notes, [TypedText._fields, *typed])
        progress(1, "Finishing")
    participants = list(dict.fromkeys(entry.info.participant for entry in entries))
    return Exported(out, participants, notices, bool(selection.faults))
