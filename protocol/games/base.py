"""What the application must know of a game without running it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from protocol.stages import GameRules, StageResult


class EventKind(NamedTuple):
    """One of a game's events, as people read of it."""

    title: str
    plural: str
    role: Literal["setback", "success", "bonus", "other"] = "other"
    """Timelines mark the first three, and responses are averaged around them."""


@dataclass(frozen=True, kw_only=True)
class Game:
    """A game is played as one stage after another, with unlimited lives."""

    title: str
    engine: str
    """Its `protocol.games.engine.Engine`, as "module:class"; loaded when it is played."""
    controls: tuple[str, ...]
    """The names of the NES buttons that the controls test asks for."""
    instructions: str = ""
    """Takes the place of the default study file's, which are Mario's."""
    stage_word: str
    """What it calls a stage."""
    death_word: str
    """What it calls the setback that `Standing` counts as a death."""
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
