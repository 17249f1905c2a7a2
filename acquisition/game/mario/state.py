"""What the RAM says of Mario and his enemies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each of these addresses is Mario's, and the five enemy slots follow it.
_PAGE, _X, _Y_PAGE, _Y = 0x6D, 0x86, 0xB5, 0xCE
_ACTIVE, _KIND, _PLANT_RESTS_AT = slice(0x0F, 0x14), slice(0x16, 0x1B), slice(0x434, 0x439)
_LEFT_PAGE, _LEFT = 0x71A, 0x71C
_IN_AIR, _SPEED, _SIZE, _TIME, _COINS = 0x1D, 0x57, 0x756, slice(0x7F8, 0x7FB), slice(0x7ED, 0x7EF)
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
