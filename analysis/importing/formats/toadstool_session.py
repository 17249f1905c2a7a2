"""A Toadstool participant's `session.json` and `gap_info.json`."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from acquisition.readers.csv_file import EARLIEST_UNIX, LATEST_UNIX, unix_time
from analysis.importing.json_file import read_json
from analysis.importing.recording import Recording, SourceGame
from protocol.errors import LabError
from protocol.stages import FRAME_RATE, GameRules
from protocol.study import MAX_PHASE_MINUTES

MAX_FRAMES = 2 * MAX_PHASE_MINUTES * 60 * FRAME_RATE

type _Unix = Annotated[
    float,
    BeforeValidator(lambda given: (unix_time(given) or given) if isinstance(given, str) else given),
    Field(gt=EARLIEST_UNIX, lt=LATEST_UNIX),
]


class RecordedSpan(BaseModel):
    """When something was recorded, in UNIX seconds."""

    start_time: _Unix
    stop_time: _Unix | None = None


class _Presses(BaseModel):
    obs: list[Annotated[int, Field(ge=0, le=255)]] = Field(max_length=MAX_FRAMES, fail_fast=True)


class _SessionFile(_Presses, RecordedSpan):
    obs_n: int | None = None
    score: int | None = None
    simulated: bool = False


class _GapInfo(BaseModel):
    indices: tuple[int, ...] = Field(max_length=10_000)
    missing: float | None = Field(None, allow_inf_nan=False)


def read_presses(path: Path) -> bytes:
    """A session file's button bytes, one per frame."""
    if presses := bytes(read_json(path, _Presses).obs):
        return presses
    raise LabError(f"{path.name} lists no presses.", "Choose another session file.")


def read_play(path: Path, gap_info: Path | None, recording: Recording) -> SourceGame | None:
    """The game in a session file, if any; what else there is to say goes into `recording`."""
    told = read_json(path, _SessionFile)
    recording.simulated = told.simulated
    if told.stop_time is not None and told.stop_time < told.start_time:
        raise LabError(f"{path.name} stops before it starts.", "Correct its times.")
    if told.obs_n not in (None, len(told.obs)):
        recording.notices.append(
            f"{path.name} counts {told.obs_n:,} presses but lists {len(told.obs):,}."
        )
    if not told.obs:
        recording.notices.append(f"{path.name} lists no presses.")
        return None
    play = SourceGame(bytes(told.obs), told.start_time, told.stop_time, told.score, GameRules())
    if gap_info:
        try:
            gaps = read_json(gap_info, _GapInfo)
        except LabError as error:
            recording.notices.append(f"{error.cause} The replay gives the stage ends instead.")
        else:
            play.stage_starts = gaps.indices
            play.missing = None if gaps.missing is None else round(gaps.missing)
    return play
