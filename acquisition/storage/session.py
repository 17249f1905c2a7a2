"""What a finished session consists of. All times are seconds on the session clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, Field

from acquisition.events import Event
from acquisition.streams import Floats, Stream
from protocol.forms import Answer, Consent
from protocol.games import MARIO
from protocol.stages import GameRules, Scorecard
from protocol.study import StudyDefinition

SESSION_FILE = "session.h5"
FACE_VIDEO = "face.mkv"
GAME_VIDEO = "game.mkv"
LOG_FILE = "session.log"
DERIVED = "derived"
"""A session's sub-folder for caches and predictions. Any withdrawal removes it."""


def format_version(game: str) -> int:
    """The format that holds a session of this game. A reader of format 1 takes it for Mario."""
    return 1 if game == MARIO else 2


class SessionInfo(BaseModel):
    """A session in brief: all that a list of sessions needs."""

    participant: str
    start_unix: float
    """The UNIX time of 0 s."""
    simulated: bool = False
    outcome: Literal["completed", "aborted", "interrupted", "imported"]
    consent: Consent
    """For an import, `video` says whether the source had one; exporting it needs confirming."""
    answers: dict[str, Answer] = {}
    duration: float = 0
    """The time of the last thing stored. `write_session` fills it in."""
    rules: GameRules = GameRules()
    """The rules under which the button presses replay."""
    scorecard: Scorecard = Field(
        Scorecard(), validation_alias=AliasChoices("scorecard", "standing")
    )
    recorded_score: int | None = None
    """The score that an imported session came with."""
    quality: dict[str, float] = {}
    """Shares from 0 to 1; `complete` is how much of play the wristband covers."""
    notices: list[str] = []
    """What was lost, repaired or doubtful, in words."""
    sources: list[str] = []
    """Fingerprints of what was imported or attached."""
    dropped_video_frames: int = 0

    @property
    def score(self) -> int:
        """The points earned under the session's own rules."""
        return self.scorecard.score(self.rules)

    def rules_in(self, study: StudyDefinition) -> GameRules:
        """What a study scores it by: the study's rules, or its own if they are another game's."""
        return study.game if study.game.name == self.rules.name else self.rules


@dataclass
class GameTrack:
    """One row per game frame. `game.mkv` holds the pictures in the same order."""

    time: Floats = field(default_factory=lambda: np.empty(0))
    """When each frame was shown."""
    action: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    estimated: bool = False
    """Whether the times were reconstructed, not measured."""


@dataclass
class VideoTrack:
    """One row per frame of `face.mkv`."""

    time: Floats = field(default_factory=lambda: np.empty(0))
    arrival: Floats = field(default_factory=lambda: np.empty(0))
    """When each frame reached the application; empty for an import."""


@dataclass
class Packets:
    """A device's raw packets on one channel."""

    arrival: Floats
    data: list[bytes]


@dataclass
class SessionData:
    """Everything in `session.h5` except the RAM, which is read and written in blocks."""

    info: SessionInfo
    study: StudyDefinition
    """The definition that it ran under, with every default filled in."""
    study_file: str
    """The text of `study.toml` at the time."""
    streams: dict[str, Stream] = field(default_factory=dict)
    game: GameTrack = field(default_factory=GameTrack)
    video: VideoTrack = field(default_factory=VideoTrack)
    events: list[Event] = field(default_factory=list)
    packets: dict[str, Packets] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    """The packages that made it. If empty, `write_session` notes the running ones."""

    def phases(self) -> dict[str, tuple[float, float]]:
        """The start and end of each phase that was begun, by name."""
        spans: dict[str, tuple[float, float]] = {}
        for event in self.events:
            if event.name == "phase_start":
                spans.setdefault(event.detail, (event.time, self.info.duration))
            elif event.name == "phase_end" and event.detail in spans:
                spans[event.detail] = (spans[event.detail][0], event.time)
        return spans


type RamBlocks = Iterable[NDArray[np.uint8]]
"""The RAM of consecutive frames, in arrays of shape (any number of frames, 2048)."""
