"""The Toadstool dataset's folders, whole or with any part missing."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from acquisition.csv_file import EARLIEST_UNIX, LATEST_UNIX, unix_time
from acquisition.e4_export import e4_part
from analysis.importing.answers import read_answers
from analysis.importing.formats import e4
from analysis.importing.formats.toadstool_extras import honour_extras
from analysis.importing.json_file import read_json
from analysis.importing.recording import FaceVideo, Found, Play, Recording
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.stages import FRAME_RATE, GameRules
from protocol.study import MAX_PHASE_MINUTES, Study

MAX_FRAMES = 2 * MAX_PHASE_MINUTES * 60 * FRAME_RATE
_PART = re.compile(
    r"participant_([^_]+)_((?:session|gap_info|video_info|lab|gaps)\.json"
    r"|video\.avi|frame_times\.csv|sensor|sensor_raw)",
    re.IGNORECASE,
)

type _Parts = dict[str, list[Path]]
type _Unix = Annotated[
    float,
    BeforeValidator(lambda given: (unix_time(given) or given) if isinstance(given, str) else given),
    Field(gt=EARLIEST_UNIX, lt=LATEST_UNIX),
]


class _Span(BaseModel):
    start_time: _Unix
    stop_time: _Unix | None = None


class _SessionFile(_Span):
    obs: list[Annotated[int, Field(ge=0, le=255)]] = Field(max_length=MAX_FRAMES, fail_fast=True)
    obs_n: int | None = None
    score: int | None = None


class _GapInfo(BaseModel):
    indices: tuple[int, ...] = Field(max_length=10_000)
    missing: float | None = Field(None, allow_inf_nan=False)


def find(files: list[Path]) -> list[Found]:
    """One recording per participant number. A lone JSON file is a session by any name."""
    participants: dict[str, _Parts] = {}
    for file in files:
        folders = file.parents[:3] if e4_part(file) else ()
        names = (file.name, *(folder.name for folder in folders))
        if match := next(filter(None, map(_PART.fullmatch, names)), None):
            participants.setdefault(match[1], {}).setdefault(match[2].lower(), []).append(file)
    if not participants and len(files) == 1 and files[0].suffix.lower() == ".json":
        named = re.match(r"participant_([^_]+)_", files[0].name)
        participants[named[1] if named else files[0].stem] = {"session.json": files}
    tables = [file for file in files if file.name.lower() == "questionnaire_answers.csv"]
    return [
        Found(
            f"participant_{number}",
            [file for part in parts.values() for file in part],
            partial(_read, number, parts, tables),
        )
        for number, parts in participants.items()
    ]


def _read(
    number: str, parts: _Parts, tables: list[Path], study: Study, progress: Progress
) -> Recording:
    for part, files in (*parts.items(), ("questionnaire_answers.csv", tables)):
        if len({file.parent for file in files}) > 1:
            raise LabError(
                f"There is more than one {part} for participant {number}.",
                "Import one dataset at a time.",
            )
    file = {part: files[0] for part, files in parts.items()}
    if "sensor_raw" in parts:
        recording = e4.read(parts["sensor_raw"], study, progress)
        recording.participant = number
    else:
        recording = Recording(number, 0)
        why = "; the files in sensor/ are misaligned and not read" if "sensor" in parts else ""
        recording.notices.append(f"There are no raw wristband files{why}.")
    if "session.json" in file:
        recording.play = _read_play(file["session.json"], file.get("gap_info.json"), recording)
    if "video.avi" in file:
        recording.video = _read_video(file["video.avi"], file.get("video_info.json"), recording)
    honour_extras(recording, file)
    if tables:
        recording.answers, notices = read_answers(tables[0], number, study.questionnaire)
        recording.notices += notices
    return recording


def _read_play(path: Path, gap_info: Path | None, recording: Recording) -> Play | None:
    told = read_json(path, _SessionFile)
    if told.stop_time is not None and told.stop_time < told.start_time:
        raise LabError(f"{path.name} stops before it starts.", "Correct its times.")
    if told.obs_n not in (None, len(told.obs)):
        recording.notices.append(
            f"{path.name} counts {told.obs_n:,} presses but lists {len(told.obs):,}."
        )
    if not told.obs:
        recording.notices.append(f"{path.name} lists no presses.")
        return None
    play = Play(bytes(told.obs), told.start_time, told.stop_time, told.score, GameRules())
    if gap_info:
        try:
            gaps = read_json(gap_info, _GapInfo)
        except LabError as error:
            recording.notices.append(f"{error.cause} The replay gives the stage ends instead.")
        else:
            play.stage_starts = gaps.indices
            play.missing = None if gaps.missing is None else round(gaps.missing)
    return play


def _read_video(path: Path, video_info: Path | None, recording: Recording) -> FaceVideo:
    if video_info:
        span = read_json(video_info, _Span)
        return FaceVideo(path, span.start_time, span.stop_time)
    if recording.play is None:
        raise LabError(
            f"Nothing says when {path.name} was recorded.", "Put its video_info.json beside it."
        )
    recording.notices.append(
        f"There is no video_info.json, so {path.name} is only assumed to start with play."
    )
    return FaceVideo(path, recording.play.start, None)
