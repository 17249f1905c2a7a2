"""Selected runs' results, made ready to show. It is worked out away from the window's thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from analysis.learning.agents import words
from analysis.learning.agents.results import MEASURES, MOST_CURVES, gather
from analysis.learning.runs import RunEntry
from app.plot import Curve

_POINTS = 300


@dataclass(frozen=True)
class Figures:
    """`curves` has a list for each of `MEASURES`, which is empty before the first episode."""

    curves: dict[str, list[Curve]]
    summary: list[words.Cells]
    thresholds: list[words.Cells]
    caveats: list[str]


def work_out(entries: Sequence[RunEntry], window: int) -> Figures:
    """Over a window of that many episodes."""
    conditions = gather(entries)
    curves: dict[str, list[Curve]] = {measure: [] for measure in MEASURES}
    drawn = zip(range(MOST_CURVES), words.titles(conditions), conditions, strict=False)
    for colour, title, condition in drawn:
        for measure, found in curves.items():
            x, mean = condition.curve(measure, window, _POINTS)
            lines = np.array([mean.mean, mean.low, mean.high])
            if measure == "cleared":
                lines = 100 * lines.clip(0, 1)
            if len(x):
                band = lines[1], lines[2]
                found.append(
                    Curve(shorten(title, 70, placeholder="…"), x, lines[0], colour, band=band)
                )
    caveats = words.caveats(conditions)
    if len(conditions) > MOST_CURVES:
        caveats.append(
            f"The curves show {MOST_CURVES} of {len(conditions)} conditions. Select fewer runs."
        )
    thresholds = words.threshold_rows(conditions, window)
    return Figures(curves, words.summary_rows(conditions), thresholds, caveats)
