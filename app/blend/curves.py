"""Rb, Ra and Rλ of each row of the table, as means over its runs."""

from collections.abc import Sequence

import numpy as np

from acquisition.streams import Floats
from analysis.learning.blend.results import TableRow, load_found
from analysis.learning.runs import Run
from analysis.signals.estimates import estimate
from app.plot import GREY, Curve

REWARDS = {"behaviour": "Rb, behaviour", "arousal": "Ra, arousal", "blend": "Rλ, their blend"}
MOST_ROWS = 12
_POINTS = 150

type Series = dict[str, Floats]
"""A run's rewards by name, and under "x" where they were taken."""


def reward_curves(rows: Sequence[TableRow], *, by_iteration: bool) -> dict[str, list[Curve]]:
    """Along the best trajectories, or through the searches. A run that has ended holds its last."""
    curves: dict[str, list[Curve]] = {name: [] for name in REWARDS}
    shown = [row for row in rows if row.agent == "search" or (row.entries and not by_iteration)]
    for number, row in enumerate(shown[:MOST_ROWS]):
        read, chance = _through_search if by_iteration else _along_best, row.agent == "random"
        if not (runs := [own for run, _ in row.entries if len((own := read(run))["x"])]):
            continue
        x = np.linspace(
            min(own["x"][0] for own in runs), max(own["x"][-1] for own in runs), _POINTS
        )
        for name in REWARDS.keys() - ({"blend"} if chance else set()):
            held = [own[name][(own["x"].searchsorted(x, "right") - 1).clip(0)] for own in runs]
            found, colour = estimate(np.array(held)), GREY if chance else number % GREY
            band = (found.low.clip(0, 1), found.high.clip(0, 1)) if len(runs) > 2 else None
            dashed = chance or number >= GREY
            curves[name].append(Curve(row.title, x, found.mean, colour, dashed, band))
    return curves


def _along_best(run: Run) -> Series:
    if (found := load_found(run.folder)) is None:
        return {"x": np.empty(0)}
    return {"x": found.seconds} | {name: vars(found)[name] for name in REWARDS}


def _through_search(run: Run) -> Series:
    series = run.metrics.columns("iterations", *REWARDS)
    return series | {"x": series["iterations"]}
