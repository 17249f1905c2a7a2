"""A game without its engine: what it is, which stage comes next, and what it scores."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import not_
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from protocol.section import Section, one_of

MARIO = "mario"
"""The game of every study and session that names none."""
GAMES: dict[str, Game] = {}
"""By their names in study.toml. The package fills it as it is imported."""

ALL_STAGES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
_OPENING = ("1-1", "1-2", "1-3", "2-2", "1-4", "3-1", "4-1", "2-1")
TOADSTOOL_ORDER = _OPENING + tuple(stage for stage in ALL_STAGES if stage not in _OPENING)

type StageName = Annotated[str, Field(pattern=r"^[1-8]-[1-4]$")]
type AfterLast = Literal["continue", "repeat"]
"""After the listed stages: on from 1-1 in the game's own order, or the list again."""


class EventKind(NamedTuple):
    """One of a game's events, as people read of it."""

    title: str
    plural: str
    role: Literal["setback", "success", "bonus", "other"] = "other"
    """Timelines mark the first three, and responses are averaged around them."""
    ends_attempt: bool = False
    """Whether it is a failure after which the stage, or the next, begins afresh."""


@dataclass(frozen=True, kw_only=True)
class Game:
    """A game is played as one stage after another, with unlimited lives."""

    title: str
    engine: str
    """Its `protocol.games.engine.Engine`, as "module:class"; loaded when it is played."""
    controls: tuple[str, ...]
    """The names of the NES buttons that the controls test asks for."""
    instructions: str
    """For participants. A key of the rules in braces stands for its value."""
    stage_word: str
    """What it calls a stage."""
    death_word: str
    """What it calls the setback that `Scorecard` counts as a death."""
    cleared_word: str
    """What it says of a stage that was played to its goal."""
    events: Mapping[str, EventKind]
    """Every event that replaying the buttons gives, by its name in `/events`."""
    stage_at: Callable[[GameRules, int], str]
    """The name of the stage that is played after this many others."""
    points: Callable[[GameRules, StageResult], int]
    order: Callable[[GameRules], str]
    """How its stages follow one another, in a sentence or two."""
    scoring: Callable[[GameRules], str]
    scenery: Callable[[str], str] = lambda stage: "All play"
    """The group of stages that look like this one."""

    @property
    def key_events(self) -> dict[str, EventKind]:
        """Its setbacks, successes and bonuses."""
        roles = ("setback", "success", "bonus")
        return {name: kind for name, kind in self.events.items() if kind.role in roles}


class GameRules(Section):
    """The game, with Mario's stage order and scoring. The defaults are the Toadstool study's."""

    model_config = ConfigDict(defer_build=True)  # until `GAMES` is filled

    name: Annotated[str, one_of(GAMES)] = MARIO
    stages: tuple[StageName, ...] = Field(TOADSTOOL_ORDER, min_length=1, max_length=1000)
    after_last: AfterLast = "continue"
    stage_frame_limit: int = Field(16_000, ge=1)
    clear_points: int = Field(1000, ge=0)
    death_penalty: int = Field(100, ge=0)
    minimum_points: int = Field(200, ge=0)

    @property
    def about(self) -> Game:
        """The description of the game that it names."""
        return GAMES[self.name]

    def start(self) -> Scorecard:
        """Where a player stands before the first frame."""
        return Scorecard()

    def stage_at(self, position: int) -> str:
        """The stage played after `position` others."""
        return self.about.stage_at(self, position)

    def score(self, results: list[StageResult]) -> int:
        """The points that these finished stages earn."""
        return sum(self.about.points(self, result) for result in results)


class RuleChanges(Section):
    """The rules in which a condition or a phase differs. A study has one game."""

    stages: tuple[StageName, ...] | None = Field(None, min_length=1, max_length=1000)
    after_last: AfterLast | None = None
    stage_frame_limit: int | None = Field(None, ge=1)
    clear_points: int | None = Field(None, ge=0)
    death_penalty: int | None = Field(None, ge=0)
    minimum_points: int | None = Field(None, ge=0)

    def applied_to(self, rules: GameRules) -> GameRules:
        """`rules` with these changes."""
        return rules.model_copy(update=self.model_dump(exclude_none=True))


class StageResult(BaseModel):
    """A stage that was cleared or ran out of frames. `end_frame` counts from 0."""

    stage: str
    end_frame: int
    cleared: bool
    deaths: int
    points: int = Field(0, exclude_if=not_)
    """What a game that keeps its own score had counted."""


class Scorecard(BaseModel):
    """Where a player stands. Between two attempts, this is the whole state of the game."""

    frames: int = 0
    """Frames played so far, which is also the index of the next one."""
    finished: list[StageResult] = []
    stage_deaths: int = 0
    stage_points: int = Field(0, exclude_if=not_)

    @property
    def deaths(self) -> int:
        """Deaths on all stages, the current one included."""
        return self.stage_deaths + sum(result.deaths for result in self.finished)

    @property
    def stage_start(self) -> int:
        """Index of the current stage's first frame."""
        return self.finished[-1].end_frame + 1 if self.finished else 0

    def stage(self, rules: GameRules) -> str:
        """The stage being played."""
        return rules.stage_at(len(self.finished))

    def stages(self, rules: GameRules) -> list[str]:
        """The finished stages, then the one being played."""
        return [rules.stage_at(position) for position in range(len(self.finished) + 1)]

    @property
    def end_frames(self) -> list[int]:
        """Each finished stage's last frame. Bisecting it gives a frame's place in `stages`."""
        return [result.end_frame for result in self.finished]

    def score(self, rules: GameRules) -> int:
        """The points earned so far."""
        return rules.score(self.finished) + self.stage_points

    def end_attempt(self, rules: GameRules, *, cleared: bool) -> StageResult | None:
        """Note that the last frame ended an attempt; return the result if the stage is over."""
        self.stage_deaths += not cleared
        if not cleared and self.frames - self.stage_start < rules.stage_frame_limit:
            return None
        result = StageResult(
            stage=self.stage(rules),
            end_frame=self.frames - 1,
            cleared=cleared,
            deaths=self.stage_deaths,
            points=self.stage_points,
        )
        self.finished.append(result)
        self.stage_deaths = self.stage_points = 0
        return result
