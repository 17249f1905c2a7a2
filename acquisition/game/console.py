"""The NES with Super Mario Bros. at one stage. Live play, import and the agents all step this."""

from gym_super_mario_bros import SuperMarioBrosEnv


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
