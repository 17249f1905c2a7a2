"""The NES with Super Mario Bros. at one stage. Live play, import and the agents all step this."""

import locale
import sys

from gym_super_mario_bros import SuperMarioBrosEnv

if sys.platform == "win32":  # nes-py hands C the ROM's path in UTF-8, and it holds the user's name
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")


class Unrewarded(SuperMarioBrosEnv):  # type: ignore[misc]
    """The same game, without the reward and the details that are worked out at every step."""

    def _get_reward(self) -> int:
        return 0

    def _get_info(self) -> dict[str, bool]:
        return {"flag_get": self.done and self._flag_get}


def make_stage(stage: str, kind: type[SuperMarioBrosEnv] = SuperMarioBrosEnv) -> SuperMarioBrosEnv:
    """A single-stage environment at its first frame. Making one takes about 0.2 s."""
    world, level = stage.split("-")
    environment = kind(target=(int(world), int(level)))
    environment.reset()
    return environment
