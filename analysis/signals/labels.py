"""Now in `analysis.measures.labels`."""

from pathlib import Path

from acquisition.storage.session import SessionData
from analysis.measures import labels as _labels
from analysis.measures.labels import Labels, Recipe, Seconds, Target
from analysis.session import Session

__all__ = ["Labels", "Recipe", "Seconds", "Target", "labels_of", "make_labels", "per_second"]


def make_labels(folder: Path, target: Target = "amplitude", recipe: Recipe = "default") -> Labels:
    """A session's labels."""
    return _labels.labels_of(Session.open(folder), target, recipe)


def labels_of(folder: Path, session: SessionData, target: Target, recipe: Recipe) -> Labels:
    """A session's labels."""
    return make_labels(folder, target, recipe)


def per_second(labels: Labels, session: SessionData) -> Seconds:
    """The mean of each 60 frames."""
    return _labels.per_second(labels, session.game.time)
