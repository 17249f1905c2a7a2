"""Bringing existing recordings into a study, as the same sessions that recording makes."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from acquisition.busy import refuse_while_recording
from acquisition.readers.archives import unpacked_files
from acquisition.storage.backup import back_up
from acquisition.storage.session_reader import read_info
from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.import_choices import ImportChoices, StreamTaken, Survey
from analysis.importing.batch import Batch, import_scratch, open_batch
from analysis.importing.formats import FORMATS, find_recordings
from analysis.importing.recording import UNDATED, FoundRecording
from analysis.importing.wearers import Devices
from analysis.self_alignment.keeping import alignment_of
from analysis.self_alignment.wording import describe
from protocol.errors import LabError, explain
from protocol.progress import Progress, part, silent

_SURVEYED_BYTES = 2 * 10**9
"""A larger archive is not unpacked twice."""


@dataclass(frozen=True)
class Imported:
    """What an import did."""

    sessions: list[Path]
    """The sessions that it made or added to."""
    notices: list[str]
    failures: list[LabError]
    """Of the recordings that could not be read, which cost the others nothing."""


def import_source(
    source: Path | list[Path],
    study: StudyFolder,
    *,
    participant: str | None = None,
    attach: Path | None = None,
    choices: ImportChoices | None = None,
    progress: Progress = silent,
) -> Imported:
    """Import every recording in a file, folder or zip archive. If all of them fail, so does this.

    A list is of loose files from one folder, which are read as if it held no others.
    `participant` replaces the ID that the source suggests; of several numbered participants, it
    picks one. `attach` names the session that a wristband recording is added to.
    """
    refuse_while_recording("An import")
    participant = None if participant is None else check_id(participant)
    paths = source if isinstance(source, list) else [source]
    place = paths[0] if len(paths) == 1 else paths[0].parent
    given, failures = choices or ImportChoices(), list[LabError]()
    several = LabError(
        f"{place} holds several recordings, which are not pieces of one wearing.",
        "To name a participant or a start, or to attach, choose one recording's own files.",
    )
    with study.locked():
        with open_batch(study) as batch:
            choices, unpacking = given.over(study), part(progress, 0, 0.02)
            files = [
                file
                for path in sorted(paths)
                for file in unpacked_files(path.expanduser(), batch.scratch, unpacking, failures)
            ]
            if not (found := find_recordings(files)):
                failures.append(
                    LabError(
                        f"{place} holds nothing that can be imported.",
                        f"Choose {', or '.join(FORMATS)}.",
                    )
                )
            if participant and any(f.name.startswith("participant_") for f in found[1:]):
                found = [f for f in found if f.name == f"participant_{participant}"]
                failures += [several] * (not found)
            if len(found) > 1 and (attach or choices.start_unix is not None):
                raise several
            unread = len(failures)
            for done, one in enumerate(found):
                share = part(progress, *(0.02 + 0.08 * n / len(found) for n in (done, done + 1)))
                try:
                    _stage(one, batch, participant, attach, choices, share)
                except LabError as error:
                    named = len(found) > 1 and one.name not in error.cause
                    failures.append(LabError(f"{one.name}: " * named + error.cause, error.remedy))
            if len(failures) - unread == len(found):
                causes = "\n".join([*map(str, failures[:-1]), failures[-1].cause])
                raise LabError(causes, failures[-1].remedy)
            if participant and batch.sessions > 1 < len(found):
                raise several
            batch.replay(part(progress, 0.1, 1))
            progress(1, "Saving")
            imported = Imported(batch.commit(), batch.notices, failures)
        given.remember(study)
        for folder in imported.sessions:
            try:
                imported.notices.extend(_align(folder))
                back_up(study, folder)
            except (LabError, OSError) as error:
                imported.notices.append(f"{folder.name} has no second copy yet: {explain(error)}")
    return imported


def survey(
    paths: list[Path], study: StudyFolder, choices: ImportChoices, progress: Progress = silent
) -> Survey:
    """What an import would take the streams for. What cannot be read is left to it to report."""
    choices, markers = choices.over(study), Counter[str]()
    streams: dict[tuple[str, str], StreamTaken] = {}
    wearers: dict[str, str] = {}
    with import_scratch(study) as scratch:
        files = [
            file
            for path in sorted(paths)
            for file in unpacked_files(path.expanduser(), scratch, silent, [], _SURVEYED_BYTES)
        ]
        found = [one for one in find_recordings(files) if one.declares]
        for done, one in enumerate(found):
            with suppress(LabError):
                share = part(progress, done / len(found), (done + 1) / len(found))
                devices = Devices(one.read(study.definition(), share), choices)
                streams |= {(taken.title, taken.device): taken for taken in devices.taken()}
                markers.update(devices.markers())
                # Over several files, one device is worn by many people.
                wearers = devices.suggested_wearers() if len(found) == 1 else {}
    return Survey(list(streams.values()), wearers, list(markers)[:500], choices.intervals)


def _stage(
    found: FoundRecording,
    batch: Batch,
    participant: str | None,
    attach: Path | None,
    choices: ImportChoices,
    progress: Progress,
) -> None:
    """Read one recording, and stage a session for each of its wearers."""
    recording = found.read(batch.definition, part(progress, 0, 0.5))
    if choices.start_unix is not None:
        if not recording.raw:
            raise LabError(f"{found.name} has its own start time.", "Import it without one.")
        recording.start_unix = choices.start_unix
        recording.notices = [told for told in recording.notices if told != UNDATED]
    elif recording.ambiguous_date:
        raise LabError(
            f"{found.name} has dates such as “{recording.ambiguous_date}”, in which the order of "
            "day and month is unclear.",
            "Give its start, in the import dialog or as --start 2025-01-31T13:45:00.",
        )
    wearers = [(participant, recording)]
    if recording.raw:
        wearers = Devices(recording, choices).recordings(participant)
    if attach and len(wearers) != 1:
        raise LabError(
            f"{found.name} holds devices that different people may have worn.",
            "Leave out those of others, in the import dialog or with --wearer DEVICE=.",
        )
    for wearer, own in wearers:
        if attach:
            batch.attach(found.name, own, attach, wearer)
        else:
            batch.add(found.name, own, wearer, part(progress, 0.5, 1))


def _align(folder: Path) -> list[str]:
    """Search a session's jolts before its second copy is made, and say what they give."""
    alignment = alignment_of(folder, info := read_info(folder))
    return [f"{folder.name}: {line}" for line in describe(alignment, info) if alignment.clocks]
