"""What a run does as it begins, for training that goes on outside of any run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from acquisition.busy import refuse_while_recording
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.sources import RunSource, note_sources
from analysis.learning.sweeps.grid import grid


def settings_for[S: BaseModel](model: type[S], given: Mapping[str, object]) -> S:
    """Raises `LabError` for a wrong value, or while this computer records."""
    refuse_while_recording("Training")
    axes = {name: [x.item() if isinstance(x, np.generic) else x] for name, x in given.items()}
    return grid(model, axes)[0]


def note_training(study: StudyFolder, sources: Sequence[RunSource]) -> None:
    """Let a withdrawal list it. The working folder is all that is known of where it is kept."""
    note_sources(study, "models trained from Python", Path.cwd(), sources)
