"""A saved policy's play as a clip, with its predicted arousal."""

from collections.abc import Iterator

import numpy as np

from acquisition.storage.study_folder import StudyFolder
from analysis.formatting import count
from analysis.learning.affect.saved_models import choose_model
from analysis.learning.agents import tables
from analysis.learning.agents.results import Policy
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.clips import Clip, record_clip
from analysis.learning.extra import require_extra
from analysis.learning.runs import AFFECT_MODEL, Run
from analysis.learning.sources import who_withdrew
from analysis.video_reader import Picture
from protocol.progress import Progress, silent

_LONGEST_STEPS = 400 * 6
"""The game's clock counts down from 400, once in six steps."""


def watch_policy(
    study: StudyFolder, policy: Policy, model: str = "", progress: Progress = silent
) -> Clip:
    """One episode as at the end of training, with the least ε.

    Arousal is by `model`, as `choose_model` reads it, or else by the run's own, unless that
    learned from someone who has withdrawn.
    """
    require_extra()
    from analysis.learning.affect.predictor import load_predictor
    from analysis.learning.agents.environment import Actor, MarioStage, feel_steps
    from analysis.learning.agents.network import QNetwork
    from analysis.learning.checkpoints import load_checkpoint

    run = Run(policy.folder)
    info, file = run.info(), run.folder / AFFECT_MODEL
    settings = AgentSettings(**info.settings)
    if model:
        chosen = choose_model(study, model)
        file, info.sources, info.settings["affect_model"] = chosen.file, chosen.sources, chosen.name
    elif who_withdrew(study, info.sources):
        info.sources = []
    predictor = load_predictor(file) if info.sources else None
    preset, random, arousal = settings.values, np.random.default_rng(0), list[float]()
    network = QNetwork(preset, settings.image_size)
    network.load_state_dict(load_checkpoint(policy.file)["network"])

    def frames() -> Iterator[tuple[Picture, str]]:
        pictures: list[Picture] = []
        actor = Actor(MarioStage(settings.stage, pictures.append), settings.image_size)
        while not (episode := actor.episode).over:
            progress(min(1, len(episode.actions) / _LONGEST_STEPS), "Playing an episode")
            (best,) = network.best_actions([actor])
            actor.step(actor.choose(best, preset.epsilon_floor, preset, random))
            caption = f"Reward {episode.reward:,.0f}" + ", flag reached" * episode.cleared
            if predictor:
                (felt,) = predictor.arousal(feel_steps(predictor, [actor]))
                arousal.extend([felt] * len(pictures))
                caption += f", arousal {felt:.2f}"
            yield from ((picture, caption) for picture in pictures)
            pictures.clear()

    title = f"{run.name} on stage {settings.stage}, after {count(policy.episodes, 'episode')}"
    clip = record_clip(title, frames())
    if predictor:
        clip.curves[f"Predicted arousal: {tables.whose(info)}"] = np.array(arousal)
        clip.origin = run, info
    return clip
