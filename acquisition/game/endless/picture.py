"""Drawing a state of Endless. The picture never shows the score, which the protocol hides."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from acquisition.game.endless.scenery import LANE_HEIGHT, LENGTH, TRACK_TOP, sky, strips
from acquisition.game.endless.sprites import RUNNER, SWORD, THINGS, Sprite, rgb
from protocol.endless import (
    ATTACK_FRAMES,
    PIXEL,
    REACH,
    RUN_FRAMES,
    SWING_FRAMES,
    Endless,
    ThingKind,
)
from protocol.games.engine import WIDTH

_FRONT = 56
"""The column just before the runner."""
_FADE_FRAMES = 16


def draw(run: Endless) -> NDArray[np.uint8]:
    """A new picture of 240 × 256 × RGB."""
    screen, travelled = sky().copy(), run.distance // PIXEL
    for top, sprite, eighths in strips():
        _put(screen, sprite, -(travelled * eighths // 8 % LENGTH), top + len(sprite.shows))
    for at, lane, kind in run.things:
        poses, left = THINGS[kind], _FRONT + at // PIXEL - travelled
        hover = 0 if kind is ThingKind.OBSTACLE else 5 + abs(run.frame // 8 % 4 - 2)
        _put(screen, _shadow(), left, _ground(lane) + 2)
        _put(screen, poses[run.frame // 8 % len(poses)], left, _ground(lane) - hover)
    _draw_runner(screen, run, travelled)
    screen[7:13, 47:209] = rgb("4d3f80")
    screen[8:12, 48 : 208 - 160 * run.frame // RUN_FRAMES] = rgb("ecd2a8")  # the time left
    if (left := RUN_FRAMES - run.frame) < _FADE_FRAMES:
        return (screen.astype(np.uint16) * (left + 8) // (_FADE_FRAMES + 8)).astype(np.uint8)
    return screen


def middles(run: Endless) -> list[tuple[int, int]]:
    """The x and y in pixels of the runner, then of each obstacle in view, nearest first."""
    rocks = (thing for thing in run.things if thing.kind is ThingKind.OBSTACLE)
    places = [(_FRONT + 8 + (at - run.distance) // PIXEL, lane) for at, lane, _ in rocks]
    return [(x, _ground(lane) - 10) for x, lane in [(_FRONT - 10, run.lane), *places] if x >= 0]


def _draw_runner(screen: NDArray[np.uint8], run: Endless, travelled: int) -> None:
    ground, pose = _ground(run.lane), travelled // 9 % len(RUNNER)
    runner, feet = RUNNER[pose], ground - (2, 1, 0, 1)[pose]
    _put(screen, _shadow(), _FRONT - 18, ground + 2)
    _put(screen, runner.tinted("ff5a5a") if run.hurt else runner, _FRONT - 20, feet)
    if run.striking:
        _put(screen, _slash(ATTACK_FRAMES - run.recovery), _FRONT - 4, ground + 3)
    elif not run.recovery:  # the sword is out only while it can be swung
        _put(screen, SWORD, _FRONT - 5, feet - 6)


def _ground(lane: int) -> int:
    return TRACK_TOP + (lane + 1) * LANE_HEIGHT - 8


def _put(screen: NDArray[np.uint8], sprite: Sprite, left: int, bottom: int) -> None:
    height, width, _ = sprite.shows.shape
    first, last = max(0, -left), min(width, WIDTH - left)
    if first < last:
        place = screen[bottom - height : bottom, left + first : left + last]
        np.copyto(place, sprite.colours[:, first:last], where=sprite.shows[:, first:last])


def _shape(shows: NDArray[np.bool_], colour: str) -> Sprite:
    shows = shows[..., None].repeat(3, 2)
    return Sprite(np.zeros(shows.shape, np.uint8), shows).tinted(colour)


@cache
def _shadow() -> Sprite:
    y, x = np.mgrid[-2:3, -8:8]
    return _shape(((x + 0.5) / 8.5) ** 2 + (y / 2.6) ** 2 < 1, "96694f")


@cache
def _slash(age: int) -> Sprite:
    """A crescent that flies out to the attack's reach, and thins."""
    reach = (REACH // PIXEL + 4) * min(age + 2, 5) // 5
    y, x = np.mgrid[-14:15, :reach]
    inner = reach - 2 - (SWING_FRAMES - age)
    outside = (x / inner) ** 2 + (y / 14) ** 2 > 1
    return _shape(((x / reach) ** 2 + (y / 14) ** 2 < 1) & outside, "ffffff")
