"""Mario's stages in the study's order."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv

from acquisition.game.console import Unrewarded, make_stage
from acquisition.game.mario.player import MarioPlayer
from acquisition.game.mario.state import find_sprites, read_cues, read_state, read_tallies
from protocol.games.engine import HEIGHT, WIDTH, Engine, Step
from protocol.stages import GameRules, Scorecard

_WORLD, _STATUS = 0x075F, 0x0756  # RAM addresses


class Mario(Engine):
    """With `preload`, the next stage is made ready on another thread."""

    player = MarioPlayer
    sprites = staticmethod(find_sprites)
    own_state = staticmethod(read_state)
    cues = staticmethod(read_cues)
    tallies = staticmethod(read_tallies)

    def __init__(
        self, rules: GameRules, scorecard: Scorecard | None = None, *, preload: bool = False
    ) -> None:
        super().__init__(rules, scorecard)
        self._loader = ThreadPoolExecutor(1, "next-stage") if preload else None
        self._next: Future[SuperMarioBrosEnv] | None = None
        self._environment: SuperMarioBrosEnv | None = None
        self._screen = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        if preload:
            self._enter_stage()

    def step(self, action: int) -> Step:
        scorecard, stage = self.scorecard, self.stage
        environment = self._environment or self._enter_stage()
        frame = scorecard.frames
        events = (
            [("new_stage", stage)] if scorecard.finished and frame == scorecard.stage_start else []
        )
        status, world = int(environment.ram[_STATUS]), int(environment.ram[_WORLD])

        _, _, over, _, info = environment.step(action)
        scorecard.frames += 1
        ram = environment.ram.tobytes()
        environment.observation("rgb_array_contiguous", self._screen)

        if ram[_STATUS] != status:
            events.append(("status_up" if ram[_STATUS] > status else "status_down", ""))
        if ram[_WORLD] != world:
            events.append(("warp", f"from {stage} to world {ram[_WORLD] + 1}"))
        if over:
            cleared = bool(info["flag_get"])
            events.append(("flag_reached" if cleared else "life_lost", stage))
            if scorecard.end_attempt(self.rules, cleared=cleared) is None:
                environment.reset()
            else:
                if not cleared:
                    events.append(("stage_timed_out", stage))
                environment.close()
                self._environment = None
        return Step(frame, ram, self._screen, events, over)

    def close(self) -> None:
        if self._environment:
            self._environment.close()
        if self._loader:
            self._loader.shutdown()

    def _enter_stage(self) -> SuperMarioBrosEnv:
        self._environment = (
            self._next.result() if self._next else make_stage(self.stage, Unrewarded)
        )
        if self._loader:
            following = self.rules.stage_at(len(self.scorecard.finished) + 1)
            self._next = self._loader.submit(make_stage, following, Unrewarded)
        return self._environment
