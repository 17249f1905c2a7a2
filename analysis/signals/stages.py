"""Each step from the recorded pulse wave to the amplitude label, as things to plot."""

from dataclasses import dataclass, field, replace

import numpy as np

from acquisition.spans import touching
from acquisition.streams import Floats, Stream
from analysis.signals.derive import Recipe, Signals
from analysis.signals.heart import State
from analysis.signals.pulse_amplitude import LOWEST_PEAK, published_stages
from analysis.signals.stretches import broken_line, unbroken_stretches

_REASONS = {State.UNCLEAR: "No clear pulse", State.MOTION: "Motion", State.MARKED: "Marked"}


@dataclass(frozen=True)
class Stage:
    """Each array has rows of (seconds on the session clock, value), and a name if it needs one."""

    title: str
    lines: dict[str, Floats] = field(default_factory=dict)
    """They break at NaN."""
    dots: dict[str, Floats] = field(default_factory=dict)
    gaps: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of (start, end) where no wave was recorded."""
    categories: bool = False
    """Whether its values only tell its names apart, as 1, 2, 3 and so on."""


def amplitude_stages(bvp: Stream, signals: Signals, recipe: Recipe) -> list[Stage]:
    """The steps of one recipe, the recorded wave first."""
    recorded = Stage("Recorded pulse wave", {"": broken_line(unbroken_stretches(bvp))})
    later = _default(signals) if recipe == "default" else _published(bvp, signals)
    return [replace(stage, gaps=bvp.gaps) for stage in (recorded, *later)]


def _default(signals: Signals) -> list[Stage]:
    cycles, time, play = signals.cycles, signals.time, signals.about.play
    if not len(cycles.start):
        return []
    rises = np.c_[cycles.start, np.interp(cycles.start, signals.wave[:, 0], signals.wave[:, 1])]
    heights, masked = np.c_[cycles.start, cycles.height], {}
    for state, reason in _REASONS.items():
        spans = np.c_[cycles.start, cycles.end][cycles.state == state]
        masked[reason] = np.c_[time, np.where(touching(time, time, spans), state, np.nan)]
    label = np.c_[time, cycles.amplitude(play, time).clip(max=1)]
    return [
        Stage("Band-passed, with each beat's steepest rise", {"": signals.wave}, {"Beat": rises}),
        Stage("Height from foot to top", dots={"": heights}),
        Stage("Masked, and why", dots=masked, categories=True),
        Stage("Label: height over twice the median in play", {"": label}),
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
        Stage("Cut to play, divided by its extremes", {"": scaled}),
        Stage("Peaks at least 0.625\N{NO-BREAK SPACE}s apart", {"": scaled}, dots),
        Stage("Label: the next accepted peak", {"": np.c_[stages.time, stages.amplitude]}),
    ]
