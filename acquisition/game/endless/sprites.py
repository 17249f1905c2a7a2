"""The pixel art of Endless's runner and of what lies on the track."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.endless import ThingKind

_PALETTE = {
    "k": "1a1426",
    "w": "fff6e8",
    "r": "e8403c",
    "R": "a82638",
    "s": "f7cfa0",
    "t": "2fbfa7",
    "T": "1b7f7c",
    "b": "6b4030",
    "y": "ffd84a",
    "Y": "d9921e",
    "g": "8d86b8",
    "G": "554f80",
    "d": "37325a",
    "c": "58c4ff",
    "C": "2a6fdb",
    "m": "dfe9f5",
}


class Sprite(NamedTuple):
    """A small picture, and which of its pixels show."""

    colours: NDArray[np.uint8]
    shows: NDArray[np.bool_]

    def tinted(self, colour: str) -> "Sprite":
        """Its shape in one colour."""
        return Sprite(np.broadcast_to(rgb(colour), self.colours.shape), self.shows)


def rgb(colour: str) -> NDArray[np.uint8]:
    """A colour from its six hexadecimal digits."""
    return np.frombuffer(bytes.fromhex(colour), np.uint8)


def _sprite(art: str) -> Sprite:
    """One letter of the palette per pixel; a dot is clear."""
    rows = art.split()
    colours = [[rgb(_PALETTE.get(letter, "000000")) for letter in row] for row in rows]
    return Sprite(np.array(colours), np.array([[[c != "."] * 3 for c in row] for row in rows]))


_BODY = """
    ......kkkkkkkk......
    ....kkrrwwwrrrkk....
    ...krrrrwwwrrrrrk...
    ..kwwrrrrrrrrrwwrk..
    .krwwrrrrrwwrrwwrrk.
    .krrrrrrrrwwrrrrrrk.
    kRRrrwwrrrrrrrrrrRRk
    kRRRRRRRRRRRRRRRRRRk
    .kkkkwwwwwwwwwwkkkk.
    ....kwssssksssksk...
    ....kwssssksssksk...
    ....kwssssssssssk...
    .yy..kkssssRRssk....
    yYYyykyyyyyyyyk.....
    .y.YYkttyyttttk.....
    ....kTttttttttsk....
    ....kTtssttttTsk....
    ....kTTssTyyTTk.....
    .....kTTTTTTTTk.....
"""
_LEGS = (
    """
    ....kbbkk..kkbbk....
    ..kkbbk......kbbkk..
    .kbbbk........kbbbk.
    ..kkk..........kkk..
    """,
    """
    ......kbbkkbbk......
    .....kbbk.kbbk......
    .....kbbk.kbbbk.....
    ......kk..kkkkk.....
    """,
    """
    .......kbbbbk.......
    .......kbbbbk.......
    .......kbbbbbk......
    .......kkkkkkk......
    """,
)
RUNNER = tuple(_sprite(_BODY + _LEGS[pose]) for pose in (0, 1, 2, 1))
SWORD = _sprite("""
    ....k.
    ...kmk
    ...kmk
    ..kmwk
    ..kmk.
    .kmwk.
    .kmk..
    YyyyY.
    kbk...
""")

_COINS = (
    """
    .....kkkkkk.....
    ...kkyyyyyykk...
    ..kyywwyyyyyYk..
    ..kywyyYYyyyYk..
    .kyywyyYwyyyyYk.
    .kyyyyyYwyyyyYk.
    .kyyyyyYwyyyyYk.
    .kyyyyyYwyyyyYk.
    ..kyyyyYwyyyYk..
    ..kYyyyyyyyYYk..
    ...kkYYYYYYkk...
    .....kkkkkk.....
    """,
    """
    ......kkkk......
    .....kyyyyk.....
    ....kywyyyYk....
    ....kywYyyYk....
    ....kyyYwyYk....
    ....kyyYwyYk....
    ....kyyYwyYk....
    ....kyyYwyYk....
    ....kyyyyyYk....
    ....kYyyyYYk....
    .....kYYYYk.....
    ......kkkk......
    """,
)
_FAST_POTION = """
    ......kkkk......
    ......kbbk......
    .....kmmmmk.....
    ......kmmk......
    .....kmrrmk.....
    ....krrrrrrk....
    ...krwrrwrrRk...
    ..krrrwrrwrrRk..
    ..krrrrwrrwrRk..
    ..krrrwrrwrrRk..
    ..krrwrrwrrRRk..
    ...kRRRRRRRRk...
    ....kkkkkkkk....
"""
_SLOW_POTION = """
    ......kkkk......
    ......kbbk......
    .....kmmmmk.....
    ...kkkkmmkkkk...
    ..kmccccccccmk..
    ..kcccccccccCk..
    ..kcccwccwccCk..
    ..kccwccwcccCk..
    ..kcwccwccccCk..
    ..kccwccwcccCk..
    ..kcccwccwcCCk..
    ..kCCCCCCCCCCk..
    ...kkkkkkkkkk...
"""
_ROCK = """
    .......k........
    ......kgk.......
    ......kgk.......
    .....kgwGk......
    .....kggGk...k..
    ..k..kggGk..kgk.
    .kgkkggGGGk.kgk.
    .kgkkggGGdkkgGk.
    .kwGkggGGdkkgGdk
    kggGkgGGGddkgGdk
    kggGGgGGGddggGdk
    kgGGggGGGGdgGGdk
    kgGGgGGGGGdGGddk
    kgGGGGGdGGGGGddk
    kgGGGGGddGGGdddk
    kGGGdGGGdGGGdddk
    kGGdddGGGGGddddk
    kGdddddddddddddk
    kddddddddddddddk
    .kkkkkkkkkkkkkk.
"""
THINGS = {
    ThingKind.COIN: tuple(map(_sprite, (_COINS[0], *_COINS))),
    ThingKind.FAST_POTION: (_sprite(_FAST_POTION),),
    ThingKind.SLOW_POTION: (_sprite(_SLOW_POTION),),
    ThingKind.OBSTACLE: (_sprite(_ROCK),),
}
"""Each kind's poses, in turn."""
