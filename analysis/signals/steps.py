"""Each step from the recorded pulse wave to the amplitude label, as things to plot."""

from dataclasses import dataclass, field, replace

import numpy as np

from acquisition.spans import touching
from acquisition.stream_set import StreamSet
from acquisition.streams import Floats, Stream
from analysis.signals.derive import Recipe, Signals
from analysis.signals.heart import BeatState
from analysis.signals.pulse_amplitude import LOWEST_PEAK, published_stages
from analysis.signals.sampling import broken_line, channels, unbroken_stretches

_REASONS = {
    BeatState.UNCLEAR: "No clear pulse",
    BeatState.MOTION: "Motion",
    BeatState.MARKED: "Marked",
}


@dataclass(frozen=True)
class RecipeStep:
    """Each array has rows of (seconds on the session clock, value), and a name if it needs one."""

    title: str
    lines: dict[str, Floats] = field(default_factory=dict)
    """They break at NaN."""
    dots: dict[str, Floats] = field(default_factory=dict)
    gaps: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of (start, end) where no wave was recorded."""
    categories: bool = False
    """Whether its values only tell its names apart, as 1, 2, 3 and so on."""


def amplitude_steps(streams: StreamSet, signals: Signals, recipe: Recipe) -> list[RecipeStep]:
    """The steps of one recipe, the recorded wave first; none without a wave."""
    waves = [channel for part in streams.of_kind("ppg") for channel in channels(part)]
    if not (bvp := next((w for w in waves if w.spec == signals.provenance.wave), None)):
        return []
    recorded = RecipeStep("Recorded pulse wave", {"": broken_line(unbroken_stretches(bvp))})
    later = _default(signals) if recipe == "default" else _published(bvp, signals)
    return [replace(step, gaps=bvp.gaps) for step in (recorded, *later)]


def _default(signals: Signals) -> list[RecipeStep]:
    cycles, time = signals.pulse, signals.time
    if not len(cycles.start):
        return []
    rises = np.c_[cycles.start, np.interp(cycles.start, signals.wave[:, 0], signals.wave[:, 1])]
    heights, masked = np.c_[cycles.start, cycles.height], {}
    for state, reason in _REASONS.items():
        spans = np.c_[cycles.start, cycles.end][cycles.state == state]
        masked[reason] = np.c_[time, np.where(touching(time, time, spans), state, np.nan)]
    label = np.c_[time, signals.series()["amplitude"].clip(max=1)]
    return [
        RecipeStep(
            "Band-passed, with each beat's steepest rise", {"": signals.wave}, {"Beat": rises}
        ),
        RecipeStep("Height from foot to top, over twice the median in play", dots={"": heights}),
        RecipeStep("Masked, and why", dots=masked, categories=True),
        RecipeStep("Label: the usable heights, up to 1", {"": label}),
    ]


def _published(bvp: Stream, signals: Signals) -> list[RecipeStep]:
    stages = published_stages(bvp, signals.play)
    if stages is None:
        return []
    scaled = np.c_[stages.time, stages.scaled]
    peaks = scaled[stages.peaks]
    high = peaks[:, 1] >= LOWEST_PEAK
    dots = {"Accepted": peaks[high], f"Below {LOWEST_PEAK}": peaks[~high]}
    label = np.c_[stages.time, stages.at(stages.time)]
    return [
        RecipeStep("Cut to play, divided by its extremes", {"": scaled}),
        RecipeStep("Peaks at least 0.625\N{NO-BREAK SPACE}s apart", {"": scaled}, dots),
        RecipeStep("Label: the next accepted peak", {"": label}),
    ]
