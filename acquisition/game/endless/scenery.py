"""The dusk behind Endless: a still sky, and strips that pass at different speeds."""

from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.game.endless.sprites import Sprite, rgb
from protocol.games.engine import HEIGHT, WIDTH

LENGTH = 512
"""Pixels after which a strip repeats."""
TRACK_TOP, LANE_HEIGHT = 140, 36
_SKY = ("1b1740", "251c52", "362465", "4d2c75", "6d367f", "954582", "c05a80", "e6787c", "f9a07e")


class Strip(NamedTuple):
    """A band of the picture. Its start is repeated at its end, so that any view is one slice."""

    top: int
    sprite: Sprite
    eighths: int
    """How far it moves while the track moves 8 pixels."""


class _Band:
    """Rows `top` to `bottom` of the picture, painted with masks over `x` and `y`."""

    def __init__(self, top: int, bottom: int) -> None:
        self.top = top
        self.y, self.x = np.mgrid[top:bottom, :LENGTH]
        self.colours = np.zeros((bottom - top, LENGTH, 3), np.uint8)
        self.shows = np.zeros(self.colours.shape, bool)

    def paint(self, where: NDArray[np.bool_], colour: str) -> None:
        self.colours[where], self.shows[where] = rgb(colour), True

    def oval(self, x: float, y: float, across: float, up: float) -> NDArray[np.bool_]:
        aside = (self.x - x + LENGTH / 2) % LENGTH - LENGTH / 2
        return np.asarray((aside / across) ** 2 + ((self.y - y) / up) ** 2 < 1)

    def zigzag(self, period: int, height: int, shift: int = 0) -> NDArray[np.int64]:
        return np.asarray(abs((self.x + shift) % period * 2 - period) * height // period)

    def strip(self, eighths: int) -> Strip:
        colours, shows = (np.hstack([e, e[:, :WIDTH]]) for e in (self.colours, self.shows))
        return Strip(self.top, Sprite(colours, shows), eighths)


@cache
def sky() -> NDArray[np.uint8]:
    """The whole picture before anything that moves."""
    band, draw = _Band(0, HEIGHT), Random(1).random
    for number, colour in enumerate(_SKY):
        edge = 13 * number + 8 * bool(number)
        band.paint((band.y >= edge) | ((band.y >= edge - 2) & ((band.x + band.y) % 2 == 0)), colour)
    for _ in range(36):
        band.colours[int(18 + draw() ** 2 * 56), int(draw() * WIDTH)] = rgb("d9ccf5")
    band.paint(band.oval(204, 46, 13, 13) & ~band.oval(198, 42, 12, 12), "fff1cf")
    return band.colours[:, :WIDTH].copy()


@cache
def strips() -> tuple[Strip, ...]:
    """From the farthest to the nearest."""
    return _hills(), _toadstools(), _track(), _bushes()


def _hills() -> Strip:
    band = _Band(80, TRACK_TOP)
    band.paint(band.y > 82 + band.zigzag(128, 24) + band.zigzag(256, 12, 90), "7c4384")
    band.paint(band.y > 104 + band.zigzag(64, 9, 20) + band.zigzag(256, 12), "573572")
    return band.strip(1)


def _toadstools() -> Strip:
    band, draw = _Band(70, TRACK_TOP), Random(5).random
    for place in range(0, LENGTH, 64):
        x, size = place + 30 * draw(), 9 + 15 * draw()
        brim = 128 - 1.7 * size
        band.paint(band.oval(x, 140, size / 4, 150 - brim) & (band.y > brim), "3d2c5e")
        cap = band.oval(x, brim, size, 0.7 * size) & (band.y <= brim)
        band.paint(band.oval(x, brim, size, 0.18 * size), "2a2148")
        band.paint(cap, "47306b")
        for across, up, spot in ((-0.5, 0.22, 0.14), (0.05, 0.48, 0.17), (0.55, 0.18, 0.12)):
            dot = band.oval(x + across * size, brim - up * size, spot * size, 0.8 * spot * size)
            band.paint(cap & dot, "8a5fa8")
    band.paint(band.y > 128 + band.zigzag(32, 4), "27305a")
    return band.strip(3)


def _track() -> Strip:
    bottom = TRACK_TOP + 2 * LANE_HEIGHT
    band, draw = _Band(TRACK_TOP - 8, HEIGHT), Random(2).random
    band.paint(band.y >= TRACK_TOP - 7 + band.zigzag(8, 3), "2e7a68")
    band.paint(band.y >= TRACK_TOP - 2, "1f584f")
    band.paint(band.y >= TRACK_TOP, "c79b72")
    band.paint(band.y >= TRACK_TOP + LANE_HEIGHT, "b98a66")
    for _ in range(70):
        x, y = draw() * LENGTH, TRACK_TOP + 3 + draw() * (2 * LANE_HEIGHT - 6)
        band.paint(band.oval(x, y, 1.5 + 2 * draw(), 1), "ad7f5e")
    dashes = (band.y // 2 == (TRACK_TOP + LANE_HEIGHT) // 2) & (band.x % 32 < 18)
    band.paint(dashes, "ecd2a8")
    band.paint(band.y >= bottom + band.zigzag(8, 3), "2e7a68")
    band.paint(band.y >= bottom + 8 + band.zigzag(16, 3), "1f584f")
    return band.strip(8)


def _bushes() -> Strip:
    band, draw = _Band(HEIGHT - 20, HEIGHT), Random(3).random
    for x in range(0, LENGTH, 16):
        band.paint(band.oval(x + 8 * draw(), HEIGHT, 10 + 10 * draw(), 6 + 12 * draw()), "15333c")
    return band.strip(11)
