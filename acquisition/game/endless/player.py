"""A simulated player of Endless."""

from protocol.endless import ATTACK, CONTACT, DOWN, REACH, UP, Endless, ThingKind
from protocol.games.engine import SimulatedPlayer

_WORTH = {
    ThingKind.COIN: 2,
    ThingKind.FAST_POTION: 1,
    ThingKind.SLOW_POTION: 1,
    ThingKind.OBSTACLE: -1,
}


class EndlessPlayer(SimulatedPlayer):
    """Takes the better lane for the next row and strikes at walls, but now and then looks away."""

    def _plan(self, ram: bytes) -> list[int]:
        run, between = Endless.from_bytes(ram), self._random.randint
        if self._random.random() < 0.015:
            return [0] * between(20, 60)
        ahead = [thing for thing in run.things if thing.at - run.distance > -CONTACT]
        if not ahead:
            return [0]
        row = {thing.lane: _WORTH[thing.kind] for thing in ahead if thing.at == ahead[0].at}
        here, there = row.get(run.lane, 0), row.get(1 - run.lane, 0)
        if there > here:
            return [UP if run.lane else DOWN] * between(3, 6)
        if here < 0 and ahead[0].at - run.distance < REACH:
            return [ATTACK] * between(3, 6)
        return [0] * between(2, 5)
