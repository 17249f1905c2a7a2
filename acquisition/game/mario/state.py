"""What the RAM says of Mario and his enemies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each of these addresses is Mario's, and the five enemy slots follow it.
_PAGE, _X, _Y_PAGE, _Y = 0x6D, 0x86, 0xB5, 0xCE
_ACTIVE, _KIND, _PLANT_RESTS_AT = slice(0x0F, 0x14), slice(0x16, 0x1B), slice(0x434, 0x439)
_LEFT_PAGE, _LEFT = 0x71A, 0x71C
_IN_AIR, _SPEED, _SIZE, _TIME, _COINS = 0x1D, 0x57, 0x756, slice(0x7F8, 0x7FB), slice(0x7ED, 0x7EF)
_DOING, _STAR, _SWIMMING, _MODE, _POINTS_SHOWN = 0x0E, 0x79F, 0x704, 0x770, slice(0x110, 0x115)
_DEAD, _DYING, _ON_POLE, _WORLD_WON, _FLAGPOLE = 0x06, 0x0B, 3, 2, 0x31
_TILES, _TILES_PER_PAGE, _GROUND_ROW = 0x500, 208, 12
_SIZES = np.array(["small", "big", "fire"])
_PLANT = 0x0D
_CREATURES = (*range(0x15), 0x2D, 0x33)
"""The common enemies, Bowser and fired bullets. Lifts, flags and power-ups use the slots too."""
_TO_MIDDLE = ((8, 22), *[(8, 16)] * 5)


def find_sprites(ram: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(frames, 6, 2): x and y in pixels of Mario, then of each enemy; NaN for an absent one."""

    def word(page: int, low: int, count: int = 6) -> NDArray[np.float32]:
        pages = ram[:, page : page + count].astype(np.float32)
        return np.asarray(256 * pages + ram[:, low : low + count], np.float32)

    x, y = word(_PAGE, _X) - word(_LEFT_PAGE, _LEFT, 1), word(_Y_PAGE, _Y) - 256
    places: NDArray[np.float32] = np.stack([x, y], -1) + np.array(_TO_MIDDLE, np.float32)
    in_pipe = (ram[:, _KIND] == _PLANT) & (y[:, 1:] + 8 >= ram[:, _PLANT_RESTS_AT])
    present = (ram[:, _ACTIVE] == 1) & np.isin(ram[:, _KIND], _CREATURES) & ~in_pipe
    places[:, 1:][~present] = np.nan
    return places


def read_state(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """Named columns, as docs/python.md defines them."""
    pixel = ram[:, _Y].astype(int) + 256 * (ram[:, _Y_PAGE].astype(np.int8).astype(int) - 1)
    return {
        "x": 256 * ram[:, _PAGE].astype(int) + ram[:, _X],
        "y": 255 - pixel,
        "speed": ram[:, _SPEED].astype(np.int8) / 16,
        "airborne": np.isin(ram[:, _IN_AIR], (1, 2)),
        "size": _SIZES[ram[:, _SIZE].clip(max=2)],
        "coins": ram[:, _COINS] @ [10, 1],
        "time_left": ram[:, _TIME] @ [100, 10, 1],
    }


def read_cues(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """See `Engine.cues`."""
    state = read_state(ram)
    ahead = state["x"][:, None] + [8, 24, 40, 56]
    ground = _TILES + ahead // 256 % 2 * _TILES_PER_PAGE + _GROUND_ROW * 16 + ahead % 256 // 16
    return {
        "Speed": abs(state["speed"]) / 2.5,
        "Standing still": state["speed"] == 0,
        "In the air": state["airborne"] & (ram[:, _SWIMMING] == 0),
        "Height": state["y"].clip(80, 240) / 160 - 0.5,
        "Pit ahead": (np.take_along_axis(ram, ground, 1) == 0).mean(1),
        "Big": ram[:, _SIZE] > 0,
        "Star": ram[:, _STAR] > 0,
        "Way into the stage": state["x"].clip(max=3200) / 3200,
        "Time running out": state["time_left"] < 100,
    }


def read_tallies(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """See `Engine.tallies`. The next stage starts with the flag, so it is no event of its own."""
    doing, size = ram[:, _DOING], ram[:, _SIZE].astype(int)
    on_pole = (ram[:, _IN_AIR] == _ON_POLE) & (ram[:, _KIND] == _FLAGPOLE).any(1)
    return {
        "Death": (doing == _DEAD) | (doing == _DYING) | (ram[:, _Y_PAGE].astype(np.int8) > 1),
        "Flag": on_pole | (ram[:, _MODE] == _WORLD_WON),
        "Power-up": size,
        "Power lost": -size,
        "Coin": ram[:, _COINS] @ [10, 1],
        "Enemy beaten": (ram[:, _POINTS_SHOWN] > 0).sum(1),
    }
