"""Endless, run after run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.game.endless.picture import draw, middles
from acquisition.game.endless.player import EndlessPlayer
from protocol.endless import HIGHEST_SPEED, PIXEL, RUN_FRAMES, Endless
from protocol.games.engine import RAM_BYTES, Engine, Step
from protocol.stages import FRAME_RATE, GameRules, Scorecard


class EndlessRuns(Engine):
    """A run is one stage and one attempt. Its RAM is `Endless.to_bytes`, padded with zeros."""

    player = EndlessPlayer

    def __init__(
        self, rules: GameRules, scorecard: Scorecard | None = None, *, preload: bool = False
    ) -> None:
        super().__init__(rules, scorecard)
        self._run: Endless | None = None
        draw(Endless())  # paints the scenery, which would make the first frame late

    def step(self, action: int) -> Step:
        scorecard, frame, events = self.scorecard, self.scorecard.frames, []
        if self._run is None:
            self._run = Endless()
            events += [("new_run", self.stage)] if scorecard.finished else []
        run = self._run
        events += [(name, "") for name in run.step(action)]
        scorecard.frames += 1
        scorecard.stage_deaths, scorecard.stage_points = run.collisions, run.score
        if run.over:
            events.append(("run_finished", self.stage))
            scorecard.end_attempt(self.rules, cleared=True)
            self._run = None
        return Step(frame, run.to_bytes().ljust(RAM_BYTES, b"\0"), draw(run), events, run.over)

    @staticmethod
    def sprites(ram: NDArray[np.uint8]) -> NDArray[np.float32]:
        places = Engine.sprites(ram)
        for found, row in zip(places, ram, strict=True):
            seen = middles(Endless.from_bytes(row.tobytes()))[: len(found)]
            found[: len(seen)] = seen
        return places

    @staticmethod
    def own_state(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        runs = [Endless.from_bytes(row.tobytes()) for row in ram]

        def column(name: str) -> NDArray[np.int64]:
            return np.array([getattr(run, name) for run in runs], np.int64)

        return {
            "x": column("distance") / PIXEL,
            "y": 1 - column("lane"),
            "speed": column("speed") / PIXEL,
            "coins": column("coins"),
            "time_left": (RUN_FRAMES - column("frame")) / FRAME_RATE,
            "score": column("score"),
        }

    @staticmethod
    def cues(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        state = EndlessRuns.own_state(ram)
        return {
            "Speed": state["speed"] * PIXEL / HIGHEST_SPEED,
            "Time running out": state["time_left"] < 20,
        }

    @staticmethod
    def tallies(ram: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        runs = [Endless.from_bytes(row.tobytes()) for row in ram]
        counts = np.array([(run.collisions, run.coins, run.over) for run in runs])
        return dict(zip(("Collision", "Coin", "Run finished"), counts.T, strict=True))
