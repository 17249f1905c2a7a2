"""One stage of Super Mario Bros. for the search."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from acquisition.game.buttons import DOWN, LEFT, RIGHT, A, B
from acquisition.streams import Bytes
from analysis.learning.blend.game import Console, Observation
from protocol.games.engine import HEIGHT, WIDTH
from protocol.stages import ALL_STAGES

TILE = 16
STATUS_BAR = 32
"""Rows of the screen that the map leaves out."""
_GOAL_TILES = (
    *(198, 172, 152, 141),
    *(200, 195, 225, 141),
    *(200, 209, 151, 141),
    *(225, 193, 147, 173),
    *(199, 200, 152, 141),
    *(186, 216, 167, 141),
    *(179, 195, 225, 205),
    *(376, 216, 214, 301),
)
"""Where each stage has its flagpole or axe; where a pipe leads to the flag, that pipe plus 6."""
_ASIDE = 3
"""In a side area, this many pixels count as one, so that no way back to the stage is a loss."""
_LOOP, _LOOP_GRACE = 4 * WIDTH, 4 * TILE
"""A castle's maze puts Mario this far back, unseen. In 8-4 he may go on a little, because it
happens just as he reaches the right pipe."""

# RAM addresses
_HELD, _ENEMY_ALIVE, _IN_AIR, _X_SPEED, _PAGE, _X, _Y_SPEED = 0xD, 0xF, 0x1D, 0x57, 0x6D, 0x86, 0x9F
_Y_SCREEN, _Y, _AREA, _RIGHT_TURNS, _TURNS, _SWIMMING = 0xB5, 0xCE, 0xE7, 0x6D9, 0x6DA, 0x704
_LEFT_PAGE, _LEFT_X, _AREA_TYPE, _SIZE, _COINS, _WORLD = 0x71A, 0x71C, 0x74E, 0x756, 0x75E, 0x75F
_CASTLE = 3


class _Route(NamedTuple):
    """Turns a position in any area into pixels along the stage."""

    main: bytes
    area: bytes
    origin: float = 0
    """Where this area's x = 0 lies along the stage."""
    along: float = 0
    limit: float = math.inf
    """How far along it can get, now that it has taken a wrong turn."""

    def onward(self, ram: bytes) -> "_Route":
        area, x = _area(ram), _x(ram)
        if area != self.main:
            origin = self.origin if area == self.area else self.along - x / _ASIDE
            return _Route(self.main, area, origin, origin + x / _ASIDE)
        if area == self.area and abs(self.origin + x - self.along) < WIDTH:
            return self._replace(along=self.origin + x)
        if area == self.area and abs(x + _LOOP - self.along) < 2 * TILE:
            return _Route(self.main, area, _LOOP, x + _LOOP, self.along + _LOOP_GRACE)
        return _Route(self.main, area, 0, x, -math.inf if x < self.along - WIDTH else math.inf)


def _area(ram: bytes) -> bytes:
    return ram[_AREA : _AREA + 2]  # where the area's layout lies in the ROM


def _x(ram: bytes, slot: int = 0) -> int:
    return _signed(ram[_PAGE + slot]) * 256 + ram[_X + slot]


def _scroll(ram: bytes) -> int:
    return ram[_LEFT_PAGE] * 256 + ram[_LEFT_X]


def _signed(byte: int) -> int:
    return byte - 256 * (byte > 127)


class SearchedMario:
    """A `Game`. Its spots are pixels along the stage, and down from the top of the screen."""

    action_frames, length, timed, parallel = 6, 600, False, True

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.actions = {
            RIGHT | B | A: 8,
            RIGHT | B: 6,
            RIGHT | A: 1,
            RIGHT: 0.5,
            A: 0.3,
            0: 0.5,
            LEFT | A: 0.3,
            LEFT: 0.5,
            DOWN: 0.3,
        }
        self.goal = _GOAL_TILES[ALL_STAGES.index(stage)]
        self.stride = 2 / self.goal
        width = self.goal * TILE + WIDTH // 2
        self._map, self._seen = (
            np.zeros((HEIGHT - STATUS_BAR, width, 3), np.uint8),
            np.zeros(width, bool),
        )
        self.scenery: Bytes | None = self._map
        self._consoles: list[Console] = []  # a snapshot reads the ROM of the one it descends from

    def console(self) -> Console:
        """Another emulator, which lives as long as this does."""
        self._consoles.append(console := _MarioConsole(self))
        return console

    def watch(self, ram: Iterable[Bytes]) -> Iterator[Observation]:
        """A stored attempt."""
        route = None
        for row in map(bytes, ram):
            route = (route or _Route(_area(row), _area(row))).onward(row)
            yield self.moment(row, route, over=False, cleared=False)

    def moment(self, ram: bytes, route: _Route, *, over: bool, cleared: bool) -> Observation:
        """What the RAM says."""
        x, y = _x(ram), (ram[_Y_SCREEN] - 1) * 256 + ram[_Y] + 24
        speed, aside = _signed(ram[_X_SPEED]), route.area != route.main
        # A hidden block, which gives a coin, is the only way on in the last castle.
        coins = ram[_COINS] if ram[_AREA_TYPE] == _CASTLE else 0
        gaps = (abs(_x(ram, 1 + n) - x) for n in range(5) if ram[_ENEMY_ALIVE + n])
        warped = ram[_WORLD] + 1 != int(self.stage[0])
        sent_back = route.along > route.limit if self.stage == "8-4" else route.limit < math.inf
        astray = warped or sent_back or ram[_RIGHT_TURNS] != ram[_TURNS]
        along = x if astray and not aside else route.along
        finished = cleared and not astray
        return Observation(
            cell=(route.area, x // TILE, y // (2 * TILE), (speed > 24) - (speed < -8), coins),
            standing=1 if finished else min(max(0, along // TILE), self.goal - 1) / self.goal,
            features=(
                along / TILE,
                y / TILE,
                speed / 16,
                _signed(ram[_Y_SPEED]) / 4,
                min([128, *gaps]) / 64,
                ram[_SIZE],
                aside * 20,
            ),
            spot=(along, y),
            steady=ram[_IN_AIR] in (0, 3) or bool(ram[_SWIMMING]),
            finished=finished,
            lost=astray or (over and not cleared),
        )

    def paint(self, screen: Bytes, left: int) -> None:
        """Add to the map the columns of this screen that it lacks."""
        (new,) = np.nonzero(~self._seen[left : left + WIDTH])
        if len(new):
            self._map[:, left + new] = screen[STATUS_BAR:, new]
            self._seen[left + new] = True


class _MarioConsole:
    def __init__(self, game: SearchedMario) -> None:
        from acquisition.game.console import Unrewarded, make_stage

        self._game, self._nes = game, make_stage(game.stage, Unrewarded)
        self._ram = self._before = self._nes.ram.tobytes()
        self._route = _Route(_area(self._ram), _area(self._ram))
        self._cleared = False

    def save(self) -> Any:
        return self._nes.dump_state(), self._route

    def load(self, snapshot: Any) -> None:
        state, self._route = snapshot
        self._nes.load_state(state)
        self._ram, self._cleared = self._nes.ram.tobytes(), False

    def spell(self, action: int) -> bytes:
        """A jump or a stroke begins only on a new press of A."""
        ram = self._ram
        again = ram[_HELD] & 0x80 and (ram[_SWIMMING] or not ram[_IN_AIR])
        return bytes(
            [action & ~A if again else action, *[action] * (SearchedMario.action_frames - 1)]
        )

    def press(self, buttons: bytes) -> int:
        played = 0
        while played < len(buttons) and not self._nes.done:
            self._cleared = self._nes.step(buttons[played])[4]["flag_get"]
            self._before, self._ram = self._ram, self._nes.ram.tobytes()
            played += 1
        return played

    def look(self) -> Observation:
        ram, before = self._ram, self._before
        self._route = route = self._route.onward(ram)
        shown = _scroll(before)  # the picture is a frame behind the RAM
        on_map = _area(before) == route.area == route.main and route.limit == math.inf
        if on_map and 0 <= _scroll(ram) - shown < TILE:
            self._game.paint(self._nes.screen, shown)
        return self._game.moment(ram, route, over=self._nes.done, cleared=self._cleared)

    def ram(self) -> bytes:
        return bytes(self._ram)

    def picture(self) -> Bytes:
        picture: Bytes = self._nes.observation("rgb_array_contiguous")
        return picture
