"""What an affect model learns to predict: one value from 0 to 1 for each game frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from acquisition.streams import Floats, Ints
from analysis.annotations import marked
from analysis.session import Session
from analysis.signals.derive import Recipe
from analysis.signals.sampling import trace_at
from protocol.errors import LabError
from protocol.stages import FRAME_RATE

__all__ = ["Labels", "Recipe", "Seconds", "Target", "labels_of", "per_second"]

type Target = Literal["amplitude", "eda", "heart_rate", "arousal"]

_EDA_PERCENTILE = 98
"""The percentile of phasic sizes that reaches an end of the scale."""
_HEART_RANGE = 100
"""Beats a minute from one end of the scale to the other. Its middle is the median."""
_LONGEST_SECOND = 1.5
"""Seconds that 60 frames may span before they count as broken by a pause or a stage change."""


@dataclass(frozen=True)
class Labels:
    """One row per game frame."""

    value: Floats
    """NaN wherever it is not usable."""
    usable: NDArray[np.bool_]
    recipe: Recipe = "default"


@dataclass(frozen=True)
class Seconds:
    """One row per 60 game frames; the frames left over at the end have none."""

    first_frame: Ints
    last_frame: Ints
    time: Floats
    """When the first frame was shown, in seconds on the session clock."""
    value: Floats
    """The mean over its frames; NaN wherever it is not usable."""
    usable: NDArray[np.bool_]


def labels_of(session: Session, target: Target = "amplitude", recipe: Recipe = "default") -> Labels:
    """A session's labels; practice has none. Raises `LabError` without a game or that signal."""
    session = session.for_recipe(recipe)
    who, times = session.info.participant, session.game_track.time
    if not len(times):
        raise LabError(f"Participant {who} has no game frames.", "Choose another participant.")
    if recipe == "toadstool" and target != "amplitude":
        raise LabError(
            "The published recipe defines only pulse amplitude.", "Choose the default labels."
        )
    counted, value = np.zeros(len(times), bool), np.full(len(times), np.nan)
    for block in session.info.counted_blocks:
        counted[block.frames.start : block.frames.stop] = True
    if target == "arousal":
        value[counted] = _arousal(session, times[counted])
    elif target == "heart_rate":
        value[counted] = _heart_rate(session, times[counted])
    else:
        value[counted] = _measured(session, times[counted], target, recipe)
    return Labels(value, np.isfinite(value), recipe)


def per_second(labels: Labels, time: Floats) -> Seconds:
    """The mean of each 60 frames, usable only if all of them are. `time` is the frames'."""
    first = np.arange(len(labels.value) // FRAME_RATE) * FRAME_RATE
    last = first + FRAME_RATE - 1
    whole = slice(len(first) * FRAME_RATE)
    usable = labels.usable[whole].reshape(-1, FRAME_RATE).all(axis=1)
    if labels.recipe == "default":
        usable &= time[last] - time[first] <= _LONGEST_SECOND
    value = labels.value[whole].reshape(-1, FRAME_RATE).mean(axis=1)
    return Seconds(first, last, time[first], np.where(usable, value, np.nan), usable)


def _measured(session: Session, times: Floats, target: Target, recipe: Recipe) -> Floats:
    kind, title = ("ppg", "pulse wave") if target == "amplitude" else ("eda", "EDA")
    if all(spec.kind != kind for spec in session.streams.specs.values()):
        raise LabError(
            f"Participant {session.info.participant} has no {title}.",
            "Choose another participant or target.",
        )
    signals = session.derived()
    if recipe == "toadstool":
        return signals.published_at(times)
    if target == "amplitude":
        return signals.at(times)["amplitude"].clip(max=1)
    phasic = signals.at(times)["eda_phasic"]
    sizes = np.abs(phasic[np.abs(phasic) > 0])
    scale = np.percentile(sizes, _EDA_PERCENTILE) if len(sizes) else 1
    label: Floats = (0.5 + phasic / (2 * scale)).clip(0, 1)
    return label


def _heart_rate(session: Session, times: Floats) -> Floats:
    rate = session.derived().at(times)["heart_rate"]
    if np.isnan(rate).all():
        raise LabError(
            f"Participant {session.info.participant} has no heart rate.",
            "Choose another participant or target.",
        )
    label: Floats = (0.5 + (rate - np.nanmedian(rate)) / _HEART_RANGE).clip(0, 1)
    return label


def _arousal(session: Session, times: Floats) -> Floats:
    """The mean of the traces that cover each time, each first stretched to span 0 to 1."""
    left_out = marked(times, session.marks())
    traces = [np.where(left_out, np.nan, trace_at(trace, times)) for trace in session.traces()]
    moved = [row for row in map(np.ma.masked_invalid, traces) if row.count() and np.ma.ptp(row)]
    if not moved:
        raise LabError(
            f"Participant {session.info.participant} has no arousal trace that rises or falls.",
            "Annotate the session in the Recordings tab, or choose another target.",
        )
    scaled = np.ma.array([(row - row.min()) / np.ma.ptp(row) for row in moved])
    mean: Floats = scaled.mean(axis=0).filled(np.nan)
    return mean
