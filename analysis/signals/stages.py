"""Each step from the recorded pulse wave to the amplitude label, as things to plot."""

from dataclasses import dataclass, field

import numpy as np

from acquisition.streams import Floats, Stream
from analysis.signals.derive import Recipe, Signals
from analysis.signals.heart import State
from analysis.signals.masks import runs
from analysis.signals.pulse_amplitude import LOWEST_PEAK, published_stages
from analysis.signals.stretches import broken_line, unbroken_stretches

_REASONS = {State.UNCLEAR: "No clear pulse", State.MOTION: "Motion", State.MARKED: "Marked"}


@dataclass(frozen=True)
class Stage:
    """Every array has rows of (seconds on the session clock, value), but `masked` has spans."""

    title: str
    line: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """It breaks at NaN."""
    dots: dict[str, Floats] = field(default_factory=dict)
    masked: dict[str, Floats] = field(default_factory=dict)
    """By reason."""


def amplitude_stages(bvp: Stream, signals: Signals, recipe: Recipe) -> list[Stage]:
    """The steps of one recipe, the recorded wave first."""
    recorded = Stage("Recorded pulse wave", broken_line(unbroken_stretches(bvp)))
    later = _default(signals) if recipe == "default" else _published(bvp, signals)
    return [recorded, *later]


def _default(signals: Signals) -> list[Stage]:
    cycles, (time, wave), play = signals.cycles, signals.wave.T, signals.about.play
    if not len(cycles.start):
        return []
    masked = {}
    for state, reason in _REASONS.items():
        first, beyond = runs(np.equal(cycles.state, state)).T
        masked[reason] = np.c_[cycles.start[first], cycles.end[beyond - 1]]
    rises = np.c_[cycles.start, np.interp(cycles.start, time, wave)]
    heights = np.c_[cycles.start, cycles.height][cycles.usable]
    label = cycles.amplitude(play, signals.time).clip(max=1)
    scale = f"{cycles.full_height(play):.3g}" if cycles.usable.any() else "none"
    return [
        Stage("Band-passed, with each beat's steepest rise", signals.wave, {"Beat": rises}),
        Stage("Height of each usable beat", dots={"Height": heights}, masked=masked),
        Stage(
            f"Label: height over twice the median in play ({scale}), at most 1",
            np.c_[signals.time, label],
        ),
    ]


def _published(bvp: Stream, signals: Signals) -> list[Stage]:
    stages = published_stages(bvp, signals.about.play)
    if stages is None:
        return []
    scaled = np.c_[stages.time, stages.scaled]
    peaks = scaled[stages.peaks]
    high = peaks[:, 1] >= LOWEST_PEAK
    dots = {"Accepted": peaks[high], f"Below {LOWEST_PEAK}": peaks[~high]}
    return [
        Stage("Cut to play and divided by its extremes", scaled),
        Stage("Peaks at least 0.625 s apart", scaled, dots),
        Stage("Label: the height of the next peak", np.c_[stages.time, stages.amplitude]),
    ]
