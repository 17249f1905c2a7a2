"""What a finished session consists of. All times are seconds on the session clock."""

import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, computed_field

from acquisition.events import Event
from acquisition.storage.earlier_formats import lift_answers
from acquisition.streams import Floats, Stream
from protocol.forms import Answer, Consent
from protocol.stages import GameRules, Scorecard
from protocol.study import Phase, StudyDefinition

SESSION_FILE = "session.h5"
FACE_VIDEO = "face.mkv"
FACE_FEATURES = "face-features.npy"
FACE_FILES = (FACE_VIDEO, FACE_FEATURES)
"""What consent to video covers."""
GAME_VIDEO = "game.mkv"
LOG_FILE = "session.log"
DERIVED = "derived"
"""A session's sub-folder for caches and predictions. Any withdrawal removes it."""


FORMAT = 3


def new_id() -> str:
    """A random identity for a study, an enrolment or a session."""
    return uuid.uuid4().hex


class PlannedPhase(BaseModel):
    """A phase as one session was to run it."""

    name: str
    key: str = Field(default_factory=lambda phase: phase["name"])
    """What events, blocks and answers call it: `name`, or `name/condition` if it repeats."""
    kind: str
    title: str
    condition: str = ""
    position: int = 0
    """The condition's place in the participant's order, from 1; 0 without one."""
    baseline: bool = False
    practice: bool = False
    seconds: float | None = None

    @property
    def is_play(self) -> bool:
        """Whether it is play that counts."""
        return self.kind == "play" and not self.practice


def plan_phases(phases: Sequence[Phase]) -> list[PlannedPhase]:
    """What a session stores of the phases that it runs."""
    planned = [PlannedPhase.model_validate(phase, from_attributes=True) for phase in phases]
    repeats = Counter(phase.name for phase in planned)
    for phase in planned:
        phase.key = f"{phase.name}/{phase.condition}" if repeats[phase.name] > 1 else phase.name
    return planned


class ScreenLayout(BaseModel):
    """The participant's display and the game's picture on it, in pixels from its top left."""

    width: int
    height: int
    game_left: int
    game_top: int
    game_width: int
    game_height: int


class PlayBlock(BaseModel):
    """One phase of play: a game of its own, whose `scorecard` counts frames from `first_frame`."""

    phase: str
    """The `key` of its phase."""
    first_frame: int = 0
    rules: GameRules
    """The rules under which its button presses replay."""
    scorecard: Scorecard
    screen: ScreenLayout | None = None
    """None if it was played without a window, or imported."""

    @property
    def frames(self) -> range:
        """Its rows in the game track."""
        return range(self.first_frame, self.first_frame + self.scorecard.frames)

    @property
    def score(self) -> int:
        """The points earned under its own rules."""
        return self.scorecard.score(self.rules)


class StoredAnswer(BaseModel):
    """The answer to one question, or a score made from answers."""

    phase: str = ""
    """The `key` of the phase in which it was given."""
    form: str = ""
    """Empty for the study's `[questionnaire]`."""
    key: str
    value: Answer
    label: str = ""
    """The words of a choice."""
    seconds: float | None = None
    """From when the form appeared until this answer was given."""
    free_text: bool = False
    score: bool = False


def questionnaire_answers(
    answers: Mapping[str, Answer], study: StudyDefinition
) -> list[StoredAnswer]:
    """Answers to the study's `[questionnaire]` of which only the keys and values are known."""
    return list(map(StoredAnswer.model_validate, lift_answers(answers, study.model_dump())))


class SessionInfo(BaseModel):
    """A session in brief: all that a list of sessions needs."""

    session_id: str = Field(default_factory=new_id)
    enrolment_id: str = ""
    """Empty in a session of format 1 or 2, as `study_id` is."""
    study_id: str = ""
    participant: str
    """A label: people reuse it, so it is no identity."""
    visit: int = 1
    order: tuple[str, ...] = ()
    """The participant's order of conditions."""
    operator: str = ""
    start_unix: float
    """The UNIX time of 0 s."""
    simulated: bool = False
    outcome: Literal["completed", "aborted", "interrupted", "imported"]
    abort_reason: str = ""
    consent: Consent
    """For an import, `video` says whether the source had one; exporting it needs confirming."""
    duration: float = 0
    """The time of the last thing stored. `SessionData.settle` fills it in."""
    phases: list[PlannedPhase] = []
    form_answers: list[StoredAnswer] = []
    rules: GameRules = GameRules()
    """The game, and the rules of whatever sets none of its own."""
    blocks: list[PlayBlock] = []
    recorded_score: int | None = None
    """The score that an imported session came with."""
    quality: dict[str, float] = {}
    """Shares from 0 to 1; `complete` is how much of play the wristband covers."""
    notices: list[str] = []
    """What was lost, repaired or doubtful, in words."""
    sources: list[str] = []
    """Fingerprints of what was imported or attached."""
    dropped_video_frames: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def answers(self) -> dict[str, Answer]:
        """The answers to the study's `[questionnaire]`, by key."""
        return {answer.key: answer.value for answer in self.form_answers if not answer.form}

    @property
    def frames(self) -> int:
        """How many game frames there are, practice included."""
        return sum(block.scorecard.frames for block in self.blocks)

    @property
    def counted_blocks(self) -> list[PlayBlock]:
        """The blocks that are no practice."""
        practice = {phase.key for phase in self.phases if phase.practice}
        return [block for block in self.blocks if block.phase not in practice]

    @property
    def score(self) -> int:
        """The points earned under the session's own rules, practice left out."""
        return sum(block.score for block in self.counted_blocks)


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
    """All of `session.h5` but the RAM, for writing it. Analysis reads through `Session`."""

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

    def settle(self) -> None:
        """Sort the events, and fill in the duration and, if there are none, the planned phases."""
        self.events.sort(key=lambda event: event.time)
        tracks = [self.game.time, self.video.time, *(part.time for part in self.streams.values())]
        ends = [float(time[-1]) for time in tracks if len(time)]
        self.info.duration = max(ends + [event.time for event in self.events[-1:]], default=0.0)
        self.info.phases = self.info.phases or plan_phases(self.study.phases)


type RamBlocks = Iterable[NDArray[np.uint8]]
"""The RAM of consecutive frames, in arrays of shape (any number of frames, 2048)."""
