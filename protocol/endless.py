"""Endless, a two-lane runner, as pure rules: one button byte in, one 60 Hz frame on.

Lengths are whole sixteenths of a pixel and speeds are those per frame, so every computer plays the
same game. Stored runs replay only while these values stay as they are.
"""

import struct
from collections.abc import Buffer
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from random import Random
from typing import NamedTuple, Self

from protocol.stages import FRAME_RATE

ATTACK, UP, DOWN = 1, 16, 32
"""The NES buttons A, up and down. The others do nothing."""
RUN_FRAMES = 120 * FRAME_RATE
PIXEL = 16

HORIZON = 200 * PIXEL
"""How far ahead of the runner's front things appear."""
REACH = 40 * PIXEL
"""An attack clears an obstacle this near, and a collision everything this near."""
CONTACT = 20 * PIXEL
"""A thing touches the runner from a gap of 0 until it is this far past."""
BEHIND = 72 * PIXEL
"""A thing this far past has left the picture."""

START_SPEED, LOWEST_SPEED, HIGHEST_SPEED = 24, 16, 72
SPEED_RISE, POTION_SPEED = 3, 8
POINT_FRAMES, RISE_FRAMES = 3 * FRAME_RATE, 10 * FRAME_RATE
COIN_POINTS, COLLISION_POINTS = 3, 10
SWING_FRAMES, ATTACK_FRAMES, HURT_FRAMES = 10, 60, 30
"""An attack strikes for `SWING_FRAMES`, and the next can start `ATTACK_FRAMES` after it did."""


class ThingKind(IntEnum):
    """What lies on the track."""

    COIN = 1
    FAST_POTION = 2
    SLOW_POTION = 3
    OBSTACLE = 4


class Thing(NamedTuple):
    """Something on the track. Its gap to the runner's front is `at` minus the distance run."""

    at: int
    lane: int
    kind: ThingKind


def _spawns() -> dict[int, tuple[tuple[int, ThingKind], ...]]:
    """What appears on which frame, as (lane, kind). Rows come every 0.8 s, in the end 0.5 s."""
    draw = Random(2021).random  # the one method whose sequence Python keeps between versions
    rows: dict[int, tuple[tuple[int, ThingKind], ...]] = {}
    frame, last_wall = FRAME_RATE, 0
    while frame < RUN_FRAMES - HORIZON // LOWEST_SPEED:
        lane, share = int(draw() * 2), draw()
        if share < 0.30:
            rows[frame] = ((lane, ThingKind.COIN),)
        elif share < 0.55:
            rows[frame] = (lane, ThingKind.COIN), (1 - lane, ThingKind.OBSTACLE)
        elif share < 0.65:
            rows[frame] = (
                (lane, ThingKind.FAST_POTION if share < 0.61 else ThingKind.SLOW_POTION),
            )
        elif share < 0.85 or frame - last_wall < 3 * ATTACK_FRAMES:
            rows[frame] = ((lane, ThingKind.OBSTACLE),)
        else:
            rows[frame], last_wall = ((0, ThingKind.OBSTACLE), (1, ThingKind.OBSTACLE)), frame
        frame += 48 - 18 * frame // RUN_FRAMES
    return rows


SPAWNS = _spawns()
COINS = sum(kind is ThingKind.COIN for row in SPAWNS.values() for _, kind in row)
BEST_SCORE = RUN_FRAMES // POINT_FRAMES + COINS * COIN_POINTS
"""The passive points and every coin."""

_HEAD, _THING, _MOST_THINGS = struct.Struct("<HBBIHHHBBB"), struct.Struct("<IBB"), 32
STATE_BYTES = _HEAD.size + _MOST_THINGS * _THING.size


@dataclass(slots=True)
class Endless:
    """One run. A new one stands before its first frame."""

    frame: int = 0
    """Frames played so far."""
    lane: int = 0
    """0 is the upper lane, 1 the lower."""
    speed: int = START_SPEED
    distance: int = 0
    score: int = 0
    """It never falls below 0."""
    coins: int = 0
    collisions: int = 0
    recovery: int = 0
    """Frames until the next attack can start."""
    hurt: int = 0
    """Frames for which the last collision still shows. It protects from nothing."""
    things: tuple[Thing, ...] = ()
    """Nearest first."""

    @property
    def over(self) -> bool:
        """Whether the two minutes are up."""
        return self.frame >= RUN_FRAMES

    @property
    def striking(self) -> bool:
        """Whether an attack is under way."""
        return self.recovery > ATTACK_FRAMES - SWING_FRAMES

    def step(self, buttons: int) -> tuple[str, ...]:
        """Play one frame of a run that is not over, and name what happened on it.

        The names are coin, fast_potion, slow_potion, obstacle_cleared, collision and speed_up.
        """
        events: tuple[str, ...] = ()
        self.frame = frame = self.frame + 1
        self.distance = distance = self.distance + self.speed
        if (steer := buttons & (UP | DOWN)) in (UP, DOWN):
            self.lane = int(steer == DOWN)
        if self.hurt:
            self.hurt -= 1
        if self.recovery:
            self.recovery -= 1
        if buttons & ATTACK and not self.recovery:
            self.recovery = ATTACK_FRAMES
        for thing in self.things:
            gap = thing.at - distance
            if gap > REACH:
                break
            if thing.lane == self.lane and gap > -CONTACT and (events := self._meet(thing, gap)):
                break
        if frame in SPAWNS:
            self.things = (
                *(thing for thing in self.things if thing.at > distance - BEHIND),
                *(Thing(distance + HORIZON, lane, kind) for lane, kind in SPAWNS[frame]),
            )
        if frame % POINT_FRAMES == 0:
            self.score += 1
        if frame % RISE_FRAMES == 0 and frame < RUN_FRAMES:
            self._speed_up(SPEED_RISE)
            events += ("speed_up",)
        return events

    def copy(self) -> Self:
        """The same run, to go on separately."""
        other = type(self)(*_numbers(self))
        other.things = self.things
        return other

    def to_bytes(self) -> bytes:
        """The whole state in `STATE_BYTES`: the numbers in order, then the things, then zeros."""
        things = b"".join(_THING.pack(*thing) for thing in self.things)
        return (_HEAD.pack(*_numbers(self), len(self.things)) + things).ljust(STATE_BYTES, b"\0")

    @classmethod
    def from_bytes(cls, data: Buffer) -> Self:
        """The state that `to_bytes` stored at the start of `data`."""
        *numbers, count = _HEAD.unpack_from(data)
        rows = (_THING.unpack_from(data, _HEAD.size + n * _THING.size) for n in range(count))
        state = cls(*numbers)
        state.things = tuple(Thing(at, lane, ThingKind(kind)) for at, lane, kind in rows)
        return state

    def _meet(self, thing: Thing, gap: int) -> tuple[str, ...]:
        if thing.kind is ThingKind.OBSTACLE and self.striking:
            event = "obstacle_cleared"
        elif gap > 0:
            return ()
        elif thing.kind is ThingKind.OBSTACLE:
            self.score = max(0, self.score - COLLISION_POINTS)
            self.speed, self.hurt = START_SPEED, HURT_FRAMES
            self.collisions += 1
            self.things = tuple(other for other in self.things if other.at - self.distance > REACH)
            return ("collision",)
        else:
            event = thing.kind.name.lower()
            if thing.kind is ThingKind.COIN:
                self.score += COIN_POINTS
                self.coins += 1
            else:
                self._speed_up(
                    POTION_SPEED if thing.kind is ThingKind.FAST_POTION else -POTION_SPEED
                )
        self.things = tuple(other for other in self.things if other is not thing)
        return (event,)

    def _speed_up(self, change: int) -> None:
        self.speed = min(HIGHEST_SPEED, max(LOWEST_SPEED, self.speed + change))


_numbers = attrgetter(
    "frame", "lane", "speed", "distance", "score", "coins", "collisions", "recovery", "hurt"
)
