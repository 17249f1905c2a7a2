"""The Toadstool dataset's folders, whole or with any part missing."""

import re
from functools import partial
from pathlib import Path

from acquisition.readers.e4_export import e4_part
from analysis.importing.answers import read_answers
from analysis.importing.formats import e4
from analysis.importing.formats.toadstool_extras import honour_block_extras, honour_session_extras
from analysis.importing.formats.toadstool_session import RecordedSpan, read_play
from analysis.importing.json_file import read_json
from analysis.importing.recording import FaceVideo, FoundRecording, Recording
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_PART = re.compile(
    r"participant_([^_]+)_((?:session|gap_info|video_info|lab|gaps|answers)\.json"
    r"|video\.avi|(?:frame_times|timeline)\.csv|sensor|sensor_raw|other)",
    re.IGNORECASE,
)
_BLOCK = re.compile(r"-block\d+$")
"""How our own export tells apart the folders of one session."""

type _Parts = dict[str, list[Path]]


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per participant number, its blocks joined. Any lone JSON file is a session."""
    participants: dict[str, _Parts] = {}
    for file in files:
        folders = file.parents[:3] if file.suffix.lower() == ".csv" else ()
        names = (file.name, *(folder.name for folder in folders))
        if match := next(filter(None, map(_PART.fullmatch, names)), None):
            participants.setdefault(match[1], {}).setdefault(match[2].lower(), []).append(file)
    if len(files) == 1 and files[0].suffix.lower() == ".json":
        participants = _lone_session(files[0])
    tables = [file for file in files if file.name.lower() == "questionnaire_answers.csv"]
    sessions: dict[str, dict[str, _Parts]] = {}
    for number, parts in participants.items():
        sessions.setdefault(_BLOCK.sub("", number), {})[number] = parts
    return [
        FoundRecording(
            f"participant_{number}",
            [file for parts in blocks.values() for part in parts.values() for file in part],
            partial(_read, number, blocks, tables),
        )
        for number, blocks in sessions.items()
    ]


def _lone_session(path: Path) -> dict[str, _Parts]:
    """The file, with those beside it that say how its presses replay."""
    parts = {"session.json": [path]}
    for part in ("gap_info.json", "lab.json", "frame_times.csv"):
        if (beside := path.with_name(path.name.removesuffix("session.json") + part)).is_file():
            parts[part] = [beside]
    named = re.match(r"participant_([^_]+)_", path.name)
    return {named[1] if named else path.stem: parts}


def _read(
    number: str,
    blocks: dict[str, _Parts],
    tables: list[Path],
    study: StudyDefinition,
    progress: Progress,
) -> Recording:
    """Each block's folder repeats what belongs to the whole session, so the first gives that."""
    named = [part for parts in blocks.values() for part in parts.items()]
    for part, files in (*named, ("questionnaire_answers.csv", tables)):
        if len({file.parent for file in files}) > 1:
            raise LabError(
                f"There is more than one {part} for participant {number}.",
                "Import one dataset at a time.",
            )
    first_number, first = next(iter(blocks.items()))
    if raw := list(filter(e4_part, first.get("sensor_raw", []))):
        recording = e4.read(raw, study, progress)
        recording.participant = number
    else:
        recording = Recording(number, 0)
        why = "; the files in sensor/ are misaligned and not read" if "sensor" in first else ""
        recording.notices.append(f"There are no raw wristband files{why}.")
    folders = [{part: files[0] for part, files in parts.items()} for parts in blocks.values()]
    for folder in folders:
        _read_block(recording, folder)
    recording.games.sort(key=lambda game: game.start)
    recording.videos.sort(key=lambda video: video.start)
    honour_session_extras(recording, folders[0], first.get("other", []))
    if tables:
        recording.answers, notices = read_answers(tables[0], first_number, study.questionnaire)
        recording.notices += notices
    return recording


def _read_block(recording: Recording, file: dict[str, Path]) -> None:
    """Add one folder's game and video."""
    presses, gap_info = file.get("session.json"), file.get("gap_info.json")
    if game := presses and read_play(presses, gap_info, recording):
        honour_block_extras(game, file)
        recording.games.append(game)
    if (video := file.get("video.avi")) is None:
        return
    if "video_info.json" in file:
        span = read_json(file["video_info.json"], RecordedSpan)
        recording.videos.append(FaceVideo(video, span.start_time, span.stop_time))
    elif game:
        recording.videos.append(FaceVideo(video, game.start, None))
        recording.notices.append(
            f"There is no video_info.json, so {video.name} is only assumed to start with play."
        )
    else:
        raise LabError(
            f"Nothing says when {video.name} was recorded.", "Put its video_info.json beside it."
        )
