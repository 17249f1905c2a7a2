"""One participant's signals in brief: play beside baseline, and the response to game events."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.streams import Floats
from analysis.signals.derive import RATE, About, Recipe, Signals, Span
from analysis.signals.estimates import Estimate, estimate

MEASURES = {
    "heart_rate": ("Heart rate", "bpm"),
    "rmssd": ("Variability (RMSSD)", "ms"),
    "sdnn": ("Variability (SDNN)", "ms"),
    "amplitude": ("Pulse amplitude", ""),
    "eda_tonic": ("Tonic EDA", "{eda}"),
    "eda_phasic": ("Phasic EDA", "{eda}"),
    "response_rate": ("EDA responses", "per minute"),
    "response_size": ("EDA response size", "{eda}"),
}
"""Each measure's title and unit."""
AROUND_EVENTS = ("heart_rate", "amplitude", "eda_phasic")
OFFSETS: Floats = np.arange(-5 * RATE, 15 * RATE + 1, dtype=np.float64) / RATE
"""Seconds after an event."""

_LEAST_SECONDS = 5
"""A period with less usable signal than this has no value."""
_BASED_ON = {"rmssd": "heart_rate", "sdnn": "heart_rate"}
_BASED_ON |= {"response_rate": "eda_phasic", "response_size": "eda_phasic"}


@dataclass(frozen=True)
class Level:
    """A measure's mean in the baseline and in play, and the share of each that was usable."""

    unit: str
    baseline: float
    play: float
    change: float
    percent: float
    """The change as a percentage of the baseline; NaN for a measure without a true zero."""
    baseline_usable: float
    play_usable: float


@dataclass(frozen=True)
class Summary:
    """NaN stands for whatever is unknown."""

    folder: Path
    recipe: Recipe
    about: About
    levels: dict[str, Level]
    responses: dict[tuple[str, str], Estimate]
    """By event and measure: the change at `OFFSETS` from the seconds before the event."""


def summarise(folder: Path, signals: Signals, recipe: Recipe) -> Summary:
    """Sum up the session in `folder`."""
    about, series = signals.about, signals.series(recipe)
    rest, play = (_means(signals, series, span) for span in (about.baseline, about.play))
    levels = {}
    for name, (_, unit) in MEASURES.items():
        (before, before_usable), (during, during_usable) = rest[name], play[name]
        unit, change = unit.format(eda=about.eda_unit), during - before
        true_zero = before > 0 and name != "eda_phasic" and unit != "uncalibrated"
        percent = 100 * change / before if true_zero else np.nan
        levels[name] = Level(unit, before, during, change, percent, before_usable, during_usable)
    responses = {
        (event, name): average_response(signals.time, series[name], np.array(times))
        for event, times in about.events.items()
        for name in AROUND_EVENTS
    }
    if recipe == "toadstool" and about.baseline:
        note = "The published amplitude is defined for play only, so it has no baseline."
        about = about.model_copy(update={"notices": [*about.notices, note]})
    return Summary(folder, recipe, about, levels, responses)


def _means(
    signals: Signals, series: dict[str, Floats], span: Span | None
) -> dict[str, tuple[float, float]]:
    """Each measure's value over `span`, and the share of `span` that it rests on."""
    if span is None:
        return dict.fromkeys(MEASURES, (np.nan, np.nan))
    rows = slice(*signals.time.searchsorted(span))
    known = {name: each[rows][np.isfinite(each[rows])] for name, each in series.items()}
    onset, _, rise = signals.eda.responses.T
    rises = rise[(onset >= span[0]) & (onset < span[1])]
    values = {name: each.mean() for name, each in known.items() if len(each)} | {
        "rmssd": signals.cycles.rmssd(np.array(span[:1]), np.array(span[1:]))[0],
        "sdnn": signals.cycles.sdnn(span),
        "response_rate": 60 * RATE * len(rises) / max(len(known["eda_phasic"]), 1),
        "response_size": rises.mean() if len(rises) else np.nan,
    }
    means = {}
    for name in MEASURES:
        usable = len(known[_BASED_ON.get(name, name)])
        value = float(values[name]) if usable >= _LEAST_SECONDS * RATE else np.nan
        means[name] = value, usable / max(len(signals.time[rows]), 1)
    return means


def average_response(time: Floats, values: Floats, events: Floats) -> Estimate:
    """The mean change around `events`. One counts if half of the seconds before it are usable."""
    epochs = np.interp(events[:, None] + OFFSETS, time, values, left=np.nan, right=np.nan)
    epochs = epochs[np.isfinite(epochs[:, OFFSETS < 0]).mean(axis=1) >= 0.5]
    return estimate(epochs - np.nanmean(epochs[:, OFFSETS < 0], axis=1, keepdims=True))
