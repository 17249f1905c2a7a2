"""Endless for the search."""

from collections.abc import Iterable, Iterator

from acquisition.game.endless.picture import draw
from acquisition.streams import Bytes
from analysis.learning.blend.game import Console, Observation
from protocol.endless import (
    ATTACK,
    BEST_SCORE,
    CONTACT,
    DOWN,
    HORIZON,
    RUN_FRAMES,
    UP,
    Endless,
    ThingKind,
)
from protocol.stages import FRAME_RATE

_BAND = (HORIZON + CONTACT) // 3 + 1


def _moment(state: Endless) -> Observation:
    """The paper's cell: the lane, and each lane's near, middle and far as 0, item 1, obstacle 2."""
    bands = [0] * 6
    for at, lane, kind in state.things:
        if (ahead := at - state.distance + CONTACT) > 0:
            band = 3 * lane + ahead // _BAND
            bands[band] = max(bands[band], 1 + (kind is ThingKind.OBSTACLE))
    cell = (state.lane, *bands)
    return Observation(
        cell=cell,
        standing=state.score / BEST_SCORE,
        features=(*cell, state.speed / 8, state.score / 30, 2 * bool(state.hurt)),
        spot=(state.frame / FRAME_RATE, state.score),
        finished=state.over,
    )


class SearchedEndless:
    """A `Game`. Its spots are seconds and points."""

    action_frames, timed, parallel = 15, True, False
    length = RUN_FRAMES // action_frames
    stride = 1 / BEST_SCORE
    scenery: Bytes | None = None

    def __init__(self) -> None:
        self.actions = {steer | attack: 1.0 for steer in (0, UP, DOWN) for attack in (0, ATTACK)}

    def console(self) -> Console:
        """Another run."""
        return _EndlessConsole()

    def watch(self, ram: Iterable[Bytes]) -> Iterator[Observation]:
        """A stored run."""
        return (_moment(Endless.from_bytes(row.data)) for row in ram)


class _EndlessConsole:
    def __init__(self) -> None:
        self._state = Endless()

    def save(self) -> Endless:
        return self._state.copy()

    def load(self, snapshot: Endless) -> None:
        self._state = snapshot.copy()

    def spell(self, action: int) -> bytes:
        return bytes([action]) * SearchedEndless.action_frames

    def press(self, buttons: bytes) -> int:
        buttons, step = buttons[: RUN_FRAMES - self._state.frame], self._state.step
        for byte in buttons:
            step(byte)
        return len(buttons)

    def look(self) -> Observation:
        return _moment(self._state)

    def ram(self) -> bytes:
        return self._state.to_bytes()

    def picture(self) -> Bytes:
        return draw(self._state)
