"""The Toadstool dataset's folders, whole or with any part missing."""

import re
from functools import partial
from pathlib import Path

from acquisition.readers.e4_export import e4_part
from analysis.importing.answers import read_answers
from analysis.importing.formats import e4
from analysis.importing.formats.toadstool_extras import honour_extras
from analysis.importing.formats.toadstool_session import Span, read_play
from analysis.importing.json_file import read_json
from analysis.importing.recording import FaceVideo, Found, Recording
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_PART = re.compile(
    r"participant_([^_]+)_((?:session|gap_info|video_info|lab|gaps)\.json"
    r"|video\.avi|(?:frame_times|timeline)\.csv|sensor|sensor_raw|other)",
    re.IGNORECASE,
)

type _Parts = dict[str, list[Path]]


def find(files: list[Path]) -> list[Found]:
    """One recording per participant number. A lone JSON file is a session by any name."""
    participants: dict[str, _Parts] = {}
    for file in files:
        folders = file.parents[:3] if file.suffix.lower() == ".csv" else ()
        names = (file.name, *(folder.name for folder in folders))
        if match := next(filter(None, map(_PART.fullmatch, names)), None):
            participants.setdefault(match[1], {}).setdefault(match[2].lower(), []).append(file)
    if len(files) == 1 and files[0].suffix.lower() == ".json":
        participants = _lone_session(files[0])
    tables = [file for file in files if file.name.lower() == "questionnaire_answers.csv"]
    return [
        Found(
            f"participant_{number}",
            [file for part in parts.values() for file in part],
            partial(_read, number, parts, tables),
        )
        for number, parts in participants.items()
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
    number: str, parts: _Parts, tables: list[Path], study: StudyDefinition, progress: Progress
) -> Recording:
    for part, files in (*parts.items(), ("questionnaire_answers.csv", tables)):
        if len({file.parent for file in files}) > 1:
            raise LabError(
                f"There is more than one {part} for participant {number}.",
                "Import one dataset at a time.",
            )
    file = {part: files[0] for part, files in parts.items()}
    if raw := list(filter(e4_part, parts.get("sensor_raw", []))):
        recording = e4.read(raw, study, progress)
        recording.participant = number
    else:
        recording = Recording(number, 0)
        why = "; the files in sensor/ are misaligned and not read" if "sensor" in parts else ""
        recording.notices.append(f"There are no raw wristband files{why}.")
    if "session.json" in file:
        recording.play = read_play(file["session.json"], file.get("gap_info.json"), recording)
    if "video.avi" in file:
        recording.video = _read_video(file["video.avi"], file.get("video_info.json"), recording)
    honour_extras(recording, file, parts.get("other", []))
    if tables:
        recording.answers, notices = read_answers(tables[0], number, study.questionnaire)
        recording.notices += notices
    return recording


def _read_video(path: Path, video_info: Path | None, recording: Recording) -> FaceVideo:
    if video_info:
        span = read_json(video_info, Span)
        return FaceVideo(path, span.start_time, span.stop_time)
    if recording.play is None:
        raise LabError(
            f"Nothing says when {path.name} was recorded.", "Put its video_info.json beside it."
        )
    recording.notices.append(
        f"There is no video_info.json, so {path.name} is only assumed to start with play."
    )
    return FaceVideo(path, recording.play.start, None)
