"""The game's rules: which stage comes next, and what it scores."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

FRAME_RATE = 60
ALL_STAGES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
_OPENING = ("1-1", "1-2", "1-3", "2-2", "1-4", "3-1", "4-1", "2-1")
TOADSTOOL_ORDER = _OPENING + tuple(stage for stage in ALL_STAGES if stage not in _OPENING)

type Stage = Annotated[str, Field(pattern=r"^[1-8]-[1-4]$")]


class GameRules(BaseModel):
    """Stage order and scoring. The defaults are the Toadstool study's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    stages: tuple[Stage, ...] = Field(TOADSTOOL_ORDER, min_length=1, max_length=1000)
    stage_frame_limit: int = Field(16_000, ge=1)
    clear_points: int = Field(1000, ge=0)
    death_penalty: int = Field(100, ge=0)
    minimum_points: int = Field(200, ge=0)

    def stage_at(self, position: int) -> str:
        """The stage played after `position` others; past the list, the game's own order."""
        if position < len(self.stages):
            return self.stages[position]
        return ALL_STAGES[(position - len(self.stages)) % len(ALL_STAGES)]

    def score(self, results: "list[StageResult]") -> int:
        """The points that these finished stages earn."""
        return sum(
            max(self.minimum_points, self.clear_points - self.death_penalty * result.deaths)
            for result in results
            if result.cleared
        )


class StageResult(BaseModel):
    """A stage that was cleared or ran out of frames. `end_frame` counts from 0."""

    stage: str
    end_frame: int
    cleared: bool
    deaths: int


class Standing(BaseModel):
    """Where a player stands. Between two attempts, this is the whole state of the game."""

    frames: int = 0
    """Frames played so far, which is also the index of the next one."""
    finished: list[StageResult] = []
    stage_deaths: int = 0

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
        )
        self.finished.append(result)
        self.stage_deaths = 0
        return result
