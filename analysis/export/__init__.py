"""Exporting a study. Importing this package loads no heavy library."""

import pkgutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import whole_folder
from acquisition.storage.registry import Use
from analysis.export.formats import FORMATS, Writer
from analysis.export.options import ExportOptions
from protocol.errors import LabError
from protocol.progress import Progress, silent

if TYPE_CHECKING:
    from acquisition.storage.study_folder import StudyFolder


@dataclass(frozen=True)
class Exported:
    """A finished export."""

    path: Path
    participants: list[str]
    """Their IDs in the study."""
    notices: list[str]


def export_study(
    study: "StudyFolder", out: Path, options: ExportOptions, progress: Progress = silent
) -> Exported:
    """Write the sessions that count into `out`, a new or empty folder, whole or not at all."""
    from analysis.export.selection import confirm_still_allowed, select
    from analysis.text_files import new_or_empty

    refuse_while_recording("An export")
    # Inside the study, recovery and withdrawal clear unfinished folders.
    if out.expanduser().resolve().is_relative_to(study.path):
        raise LabError(f"{out} lies inside the study.", "Name a folder outside it.")
    out, chosen = new_or_empty(out), FORMATS[options.format]
    faces = chosen.holds_faces and (options.format, options.frames_of) != ("frames", "game")
    sessions, notices = select(study, chosen, include_simulated=options.include_simulated)
    participants = [each.info.participant for each in sessions]
    write: Writer = pkgutil.resolve_name(f"analysis.export.formats.{chosen.writer}")
    use = Use(
        kind=f"{options.format} export",
        path=str(out),
        unix=time.time(),
        participants=participants,
        with_video=[each.info.participant for each in sessions if faces and each.face],
    )
    # A folder is noted before it holds data, so that a withdrawal lists it even after a kill.
    unfinished = use.model_copy(update={"kind": f"unfinished {use.kind}"})
    try:
        with whole_folder(out) as temporary:
            unfinished.path = str(temporary)
            with study.editing_registry() as registry:
                registry.uses.append(unfinished)
            notices += write(sessions, temporary, options, progress)
            progress(1, "Finishing")
            with study.editing_registry() as registry:
                confirm_still_allowed(study, sessions)
                registry.uses.append(use)
    finally:
        with study.editing_registry() as registry:
            registry.uses = [each for each in registry.uses if each != unfinished]
    return Exported(out, participants, notices)
