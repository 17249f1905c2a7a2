"""What an affect model learns to predict: one value from 0 to 1 for each game frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from acquisition.storage.session import SessionData
from acquisition.storage.session_reader import load_session
from acquisition.streams import Floats, Ints
from analysis.annotations import load_marks, load_traces, marked
from analysis.signals.cache import session_signals
from analysis.signals.derive import Recipe, play_span, published_at
from analysis.signals.sampling import single_channel, trace_at
from protocol.errors import LabError
from protocol.stages import FRAME_RATE

__all__ = ["Labels", "Recipe", "Seconds", "Target", "labels_of", "make_labels", "per_second"]

type Target = Literal["amplitude", "eda", "arousal"]

_EDA_PERCENTILE = 98
"""The percentile of phasic sizes that reaches an end of the scale."""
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


def make_labels(folder: Path, target: Target = "amplitude", recipe: Recipe = "default") -> Labels:
    """A session's labels. Raises `LabError` if it has no game or no such signal."""
    return labels_of(folder, load_session(folder), target, recipe)


def labels_of(folder: Path, session: SessionData, target: Target, recipe: Recipe) -> Labels:
    """`make_labels` for the session in `folder`, which has been loaded."""
    who, times = session.info.participant, session.game.time
    if not len(times):
        raise LabError(f"Participant {who} has no game frames.", "Choose another participant.")
    if recipe == "toadstool" and target != "amplitude":
        raise LabError(
            "The published recipe defines only pulse amplitude.", "Choose the default labels."
        )
    value = (
        _arousal(folder, who, times)
        if target == "arousal"
        else _measured(folder, session, target, recipe)
    )
    return Labels(value, np.isfinite(value), recipe)


def per_second(labels: Labels, session: SessionData) -> Seconds:
    """The mean of each 60 frames, usable only if all of them are."""
    first = np.arange(len(labels.value) // FRAME_RATE) * FRAME_RATE
    last, time = first + FRAME_RATE - 1, session.game.time
    whole = slice(len(first) * FRAME_RATE)
    usable = labels.usable[whole].reshape(-1, FRAME_RATE).all(axis=1)
    if labels.recipe == "default":
        usable &= time[last] - time[first] <= _LONGEST_SECOND
    value = labels.value[whole].reshape(-1, FRAME_RATE).mean(axis=1)
    return Seconds(first, last, time[first], np.where(usable, value, np.nan), usable)


def _measured(folder: Path, session: SessionData, target: Target, recipe: Recipe) -> Floats:
    name, title = ("bvp", "pulse wave") if target == "amplitude" else ("eda", "EDA")
    stream, times = single_channel(session.streams, name), session.game.time
    if stream is None:
        raise LabError(
            f"Participant {session.info.participant} has no {title}.",
            "Choose another participant or target.",
        )
    if recipe == "toadstool":
        return published_at(stream, play_span(session) or (0, 0), times)
    signals = session_signals(folder)
    if target == "amplitude":
        return signals.cycles.amplitude(signals.about.play, times).clip(max=1)
    phasic = np.interp(times, signals.time, signals.eda.phasic, left=np.nan, right=np.nan)
    phasic[marked(times, load_marks(folder))] = np.nan
    sizes = np.abs(phasic[np.abs(phasic) > 0])
    scale = np.percentile(sizes, _EDA_PERCENTILE) if len(sizes) else 1
    label: Floats = (0.5 + phasic / (2 * scale)).clip(0, 1)
    return label


def _arousal(folder: Path, who: str, times: Floats) -> Floats:
    """The mean of the traces that cover each time, each first stretched to span 0 to 1."""
    left_out = marked(times, load_marks(folder))
    traces = [np.where(left_out, np.nan, trace_at(each, times)) for each in load_traces(folder)]
    moved = [each for each in map(np.ma.masked_invalid, traces) if each.count() and np.ma.ptp(each)]
    if not moved:
        raise LabError(
            f"Participant {who} has no arousal trace that rises or falls.",
            "Annotate the session in the Recordings tab, or choose another target.",
        )
    scaled = np.ma.array([(each - each.min()) / np.ma.ptp(each) for each in moved])
    mean: Floats = scaled.mean(axis=0).filled(np.nan)
    return mean
