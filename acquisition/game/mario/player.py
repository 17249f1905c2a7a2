"""A simulated player of Mario, who plays about as well as a beginner."""

from collections import deque

from acquisition.game.buttons import LEFT, RIGHT, A, B
from protocol.games.engine import SimulatedPlayer

# RAM addresses
_AIRBORNE, _SPEED, _PAGE, _X, _ENEMIES, _SWIMMING = 0x1D, 0x57, 0x6D, 0x86, 0x0F, 0x704
_TILES, _TILES_PER_PAGE, _GROUND_ROW = 0x500, 208, 11


class MarioPlayer(SimulatedPlayer):
    """Runs right, jumps at enemies, pits and walls, and now and then hesitates or misjudges."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._gait = RIGHT
        self._jumped_from: deque[int] = deque(maxlen=4)

    def _plan(self, ram: bytes) -> list[int]:
        chance, between = self._random.random(), self._random.randint
        if ram[_SWIMMING]:
            return [RIGHT | A] * between(4, 8) + [RIGHT] * between(8, 24)
        if ram[_AIRBORNE]:
            return [self._gait]
        x = ram[_PAGE] * 256 + ram[_X]
        if _pit_at(ram, x + 20) or (ram[_SPEED] < 4 and chance < 0.5):
            self._jumped_from.append(x // 16)
            if self._jumped_from.count(x // 16) == 4:  # stuck: back off and try another way
                self._jumped_from.clear()
                return [LEFT] * between(20, 70) + [self._gait] * between(20, 90)
            return [self._gait | A] * between(24, 34) + [self._gait]
        if _enemy_within(ram, x, between(24, 48)):
            return [self._gait | A] * between(6, 22) + [self._gait]
        if chance < 0.01:
            return [self._random.choice((0, 0, LEFT))] * between(8, 30)
        if chance < 0.06:
            self._gait = self._random.choice((RIGHT, RIGHT | B, RIGHT | B))
        return [self._gait] * between(2, 5)


def _pit_at(ram: bytes, x: int) -> bool:
    return not ram[_TILES + x // 256 % 2 * _TILES_PER_PAGE + _GROUND_ROW * 16 + x % 256 // 16]


def _enemy_within(ram: bytes, x: int, reach: int) -> bool:
    return any(
        ram[_ENEMIES + slot] and 0 < ram[_PAGE + 1 + slot] * 256 + ram[_X + 1 + slot] - x < reach
        for slot in range(5)
    )
