"""What our agents play and are paid, behind Gymnasium's interface."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle
from gymnasium.wrappers import HumanRendering

from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Bytes
from analysis.learning.affect.saved_models import SavedModel, choose_model
from analysis.learning.agents.environment import ACTIONS, REPEAT, Actor, MarioStage, feel, mix
from analysis.learning.agents.settings import EMOTIONAL, AgentSettings
from analysis.learning.extra import require_extra
from analysis.learning.notebook.beginning import note_training, settings_for
from analysis.learning.sources import who_withdrew
from protocol.errors import LabError
from protocol.stages import FRAME_RATE

if TYPE_CHECKING:
    from analysis.learning.affect.predictor import Predictor


class MarioEnv(Env[Bytes, np.int64], EzPickle):  # type: ignore[misc]
    """One stage. The reward is (1 − W)·Re + W·Ri, and `info` has its parts.

    An episode is the same whatever the seed. A seed starts W's decay and the constant's mean anew.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": FRAME_RATE // REPEAT}  # noqa: RUF012

    def __init__(
        self,
        settings: AgentSettings,
        study: StudyFolder | None = None,
        model: SavedModel | None = None,
        render_mode: str | None = "rgb_array",
    ) -> None:
        self._settings, self._study, self._model = settings, study, model
        self._emotion: Predictor | None = None
        if model:
            from analysis.learning.affect.predictor import load_predictor

            with _one_thread():
                self._emotion = load_predictor(model.file)
        self.verdict = model.verdict if model else ""
        self.simulated = bool(model and any(source.simulated for source in model.sources))
        self._stage = MarioStage(settings.stage)
        self._actor = Actor(self._stage, settings.image_size)
        self._episodes, self._steps, self._emotional_sum = 0, 0, 0.0
        self.observation_space = Box(0, 255, self._actor.stack.shape, np.uint8)
        self.action_space = Discrete(len(ACTIONS))
        self.render_mode = render_mode
        again = {"settings": settings, "study": study, "model": model, "render_mode": render_mode}
        EzPickle.__init__(self, **again)
        self.spec = EnvSpec("ToadstoolMario-v0", f"{__name__}:MarioEnv", kwargs=again)

    def __str__(self) -> str:
        emotion = f", with {self._settings.affect_model} ({self.verdict})" * bool(self._model)
        simulated = ", simulated" * self.simulated
        return f"<MarioEnv of stage {self._settings.stage}{emotion}{simulated}>"

    __repr__ = __str__

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        """Begin an episode, unless someone whom the model learned from has withdrawn."""
        super().reset(seed=seed)
        if self._study and self._model and (who := who_withdrew(self._study, self._model.sources)):
            raise LabError(
                f"The affect model learned from {who}, who has withdrawn.",
                "Delete it and what was trained with it, and choose another.",
            )
        self._episodes += bool(self._actor.episode.actions)
        if seed is not None:
            self._episodes, self._steps, self._emotional_sum = 0, 0, 0.0
        self._actor.restart()
        return self._actor.stack.copy(), {}

    def step(self, action: np.int64) -> tuple[Bytes, float, bool, bool, dict[str, Any]]:
        """Hold one of the seven actions for four frames."""
        actor = self._actor
        if not self.action_space.contains(np.asarray(action)):
            remedy = f"Give a whole number from 0 to {len(ACTIONS) - 1}."
            raise LabError(f"{action!r:.40} is not an action.", remedy)
        if actor.episode.over:
            raise LabError("The episode is over.", "Call reset() first.")
        game, emotional = actor.step(int(action)), 0.0
        if self._emotion:
            with _one_thread():
                (emotional,) = feel(self._emotion, [actor])
        self._steps += 1
        self._emotional_sum += emotional
        if self._settings.emotion == "constant":
            emotional = self._emotional_sum / self._steps
        weight = self._settings.weight_after(self._episodes)
        info = {"game_reward": game, "emotional_reward": emotional, "weight": weight}
        info["is_success"] = bool(actor.episode.cleared)
        reward = float(mix(np.array(game), np.array(emotional), weight))
        return actor.stack.copy(), reward, actor.episode.over, False, info

    def render(self) -> Any:
        """The screen as 240 × 256 × RGB."""
        return self._stage.observation("rgb_array_contiguous") if self.render_mode else None


def open_environment(
    study: StudyFolder | None,
    name: str,
    chosen: Mapping[str, object],
    reward: Mapping[str, object],
    render_mode: str | None,
) -> Env[Bytes, np.int64]:
    """With the affect model of that name, if an agent of the study could use it."""
    if unknown := reward.keys() - EMOTIONAL:
        remedy = f"Those of the reward are {', '.join(EMOTIONAL)}."
        raise LabError(f"The environment has no setting “{min(unknown)}”.", remedy)
    if reward and not name:
        remedy = "Name one, or leave it out."
        raise LabError(f"{min(reward)} does nothing without an affect model.", remedy)
    if name and not study:
        remedy = "Give the study first, which knows who has withdrawn."
        raise LabError("An affect model needs a study.", remedy)
    if render_mode not in (None, "rgb_array", "human"):
        raise LabError(f"render_mode cannot be {render_mode!r:.40}.", "Choose rgb_array or human.")
    settings, model = settings_for(AgentSettings, {**chosen, **reward}), None
    if study and name:
        require_extra()
        with _one_thread():
            model = choose_model(study, name)
        settings = settings.model_copy(update={"affect_model": model.name})
        note_training(study, model.sources)
    environment = MarioEnv(settings, study, model, render_mode and "rgb_array")
    return HumanRendering(environment) if render_mode == "human" else environment


@contextmanager
def _one_thread() -> Iterator[None]:
    """One frame gains nothing from more, and PyTorch's threads hang in a forked process."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
