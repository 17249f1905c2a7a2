"""Bringing existing recordings into a study, as the same sessions that recording makes."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.busy import refuse_while_recording
from acquisition.readers.archives import unpacked_files
from acquisition.storage.backup import back_up
from acquisition.storage.session_reader import read_info
from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.importing.batch import open_batch
from analysis.importing.formats import FORMATS, find_recordings
from analysis.self_alignment.keeping import alignment_of
from analysis.self_alignment.wording import describe
from protocol.errors import LabError, explain
from protocol.progress import Progress, part, silent


@dataclass(frozen=True)
class Imported:
    """What an import did."""

    sessions: list[Path]
    """The sessions that it made or added to."""
    notices: list[str]


def import_source(
    source: Path | list[Path],
    study: StudyFolder,
    *,
    participant: str | None = None,
    attach: Path | None = None,
    progress: Progress = silent,
) -> Imported:
    """Import every recording in a file, folder or zip archive, or none if anything fails.

    A list is of loose files from one folder, which are read as if it held no others.
    `participant` replaces the ID that the source suggests; of several numbered participants, it
    picks one. `attach` names the session that a wristband recording is added to.
    """
    refuse_while_recording("An import")
    participant = None if participant is None else check_id(participant)
    paths = source if isinstance(source, list) else [source]
    place = paths[0] if len(paths) == 1 else paths[0].parent
    with study.locked():
        with open_batch(study) as batch:
            files = [
                file
                for path in sorted(paths)
                for file in unpacked_files(
                    path.expanduser(), batch.scratch, part(progress, 0, 0.02)
                )
            ]
            found = find_recordings(files)
            if not found:
                raise LabError(
                    f"{place} holds nothing that can be imported.",
                    f"Choose {', or '.join(FORMATS)}.",
                )
            if participant and len(found) > 1:
                found = [each for each in found if each.name == f"participant_{participant}"]
            if len(found) != 1 and (participant or attach):
                raise LabError(
                    f"{place} holds several recordings.",
                    "To name a participant or to attach, choose one recording's own files.",
                )
            for done, each in enumerate(found):
                start, size = 0.02 + 0.08 * done / len(found), 0.04 / len(found)
                recording = each.read(batch.definition, part(progress, start, start + size))
                if attach:
                    batch.attach(each.name, recording, attach, participant)
                else:
                    staging = part(progress, start + size, start + 2 * size)
                    batch.add(each.name, recording, participant, staging)
            batch.replay(part(progress, 0.1, 1))
            progress(1, "Saving")
            imported = Imported(batch.commit(), batch.notices)
        for folder in imported.sessions:
            try:
                imported.notices.extend(_align(folder))
                back_up(study, folder)
            except (LabError, OSError) as error:
                imported.notices.append(f"{folder.name} has no second copy yet: {explain(error)}")
    return imported


def _align(folder: Path) -> list[str]:
    """Search a session's jolts before its second copy is made, and say what they give."""
    alignment = alignment_of(folder, info := read_info(folder))
    return [f"{folder.name}: {line}" for line in describe(alignment, info) if alignment.clocks]
