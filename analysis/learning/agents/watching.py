"""A saved policy's play as a clip, with its predicted arousal."""

from collections.abc import Iterator

import numpy as np

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import words
from analysis.learning.agents.files import AFFECT_MODEL, Policy
from analysis.learning.agents.models import choose_model
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.clips import Clip, Picture, record_clip
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run, who_withdrew
from analysis.words import count
from protocol.progress import Progress, silent

_LONGEST_FRAMES = 400 * 24
"""The game's clock counts down from 400, once in 24 frames."""


def watch_policy(
    study: StudyFolder, policy: Policy, model: str = "", progress: Progress = silent
) -> Clip:
    """One episode. Arousal is by `model`, as `choose_model` reads it, or else by the run's own,
    unless that learned from someone who has withdrawn."""
    require_extra()
    from analysis.learning.agents.playback import play_policy

    run = Run(policy.folder)
    info, file = run.info(), run.folder / AFFECT_MODEL
    settings = AgentSettings(**info.settings)
    if model:
        chosen = choose_model(study, model)
        file = chosen.file
        info.sources, info.settings["affect_model"] = chosen.sources, chosen.name
    elif who_withdrew(study, info.sources):
        info.sources = []
    arousal: list[float | None] = []

    def frames() -> Iterator[tuple[Picture, str]]:
        for shown in play_policy(policy, settings, file if info.sources else None):
            progress(min(1, len(arousal) / _LONGEST_FRAMES), "Playing an episode")
            arousal.append(shown.arousal)
            parts = [f"Reward {shown.reward:,.0f}"] + ["flag reached"] * shown.cleared
            parts += [] if shown.arousal is None else [f"arousal {shown.arousal:.2f}"]
            yield shown.picture, ", ".join(parts)

    title = f"{run.name} on stage {settings.stage}, after {count(policy.episodes, 'episode')}"
    clip = record_clip(title, frames())
    if info.sources:
        clip.curves[f"Predicted arousal: {words.whose(info)}"] = np.array(arousal, float)
        clip.origin = run, info
    return clip
