"""A run's best trajectory as a clip, with its arousal beside the human mean."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

import numpy as np

from analysis.learning.blend.humans import make_objective, panel_of, people_of
from analysis.learning.blend.results import load_found
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.blend.tables import run_title
from analysis.learning.clips import Clip, record_clip
from analysis.learning.extra import require_extra
from analysis.learning.runs import Run
from analysis.learning.sources import who_withdrew
from analysis.video_reader import Picture
from protocol.errors import LabError
from protocol.progress import Progress, silent


def watch_best(run: Run, progress: Progress = silent) -> Clip:
    """Replay its buttons. The curves come from those of its players who are still in the study."""
    info, found = run.info(), load_found(run.folder)
    if found is None or not len(found.buttons):
        raise LabError(f"{run.name} has found no trajectory yet.", "Resume it first.")
    settings = BlendSettings(**info.settings)
    panel = panel_of(run, settings, progress)
    if settings.affect_model and who_withdrew(run.study, info.sources):
        panel = replace(panel, traces={})  # the model may be theirs
    elif settings.affect_model:
        require_extra()
    objective = make_objective(run.folder, settings, panel)
    console, size, seen = objective.game.console(), objective.game.action_frames, []

    def frames() -> Iterator[tuple[Picture, str]]:
        for action, buttons in enumerate(batched(found.buttons.tobytes(), size, strict=False)):
            progress(action / len(found.seconds), "Replaying the trajectory")
            caption, arousal = f"Rb {found.behaviour[action]:.2f}", found.arousal[action]
            caption += f", Ra {arousal:.3f}" if np.isfinite(arousal) else ""
            for byte in buttons:
                console.press(bytes([byte]))
                yield console.picture(), caption
            if objective.feeling:
                seen.append(objective.feeling.see(console, console.look(), buttons[-1]))

    clip = record_clip(run_title(run, info) + ", simulated traces" * info.simulated, frames())
    if objective.target and objective.feeling:
        felt, _ = objective.feeling.arousal(seen, None)
        windows = np.arange(len(found.buttons)) // size
        simulated = any(source.simulated for source in people_of(run))
        mean = "Mean with simulated players" if simulated else "Human mean"
        clip.curves = {"Agent": felt[windows], mean: objective.target.mean_at(windows)}
        clip.origin = run, info
    return clip
