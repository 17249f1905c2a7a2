"""An affect run's figures as curves."""

import numpy as np

from analysis.learning.affect.breakdown import OFFSETS, Breakdown
from analysis.learning.affect.results import Predictions
from analysis.learning.runs import Run
from app.plot import GREY, Curve

_PREDICTED, _TRUE = 0, 1


type Fits = dict[str, list[tuple[float, float]]]
"""By the fit's title, each epoch's training RMSE, and its validation RMSE in % of ZeroR's."""


def read_fits(run: Run) -> dict[str, Fits]:
    """By participant; a pooled model's are under ""."""
    names = "epoch", "train_rmse", "validation_rmse", "validation_zeror_rmse"
    rows = zip(*run.metrics.columns(*names, texts=("who", "fit")).values(), strict=True)
    found: dict[str, Fits] = {}
    for epoch, training, validation, zeror, who, fit in rows:
        epochs = found.setdefault(who, {}).setdefault(fit, [])
        # An epoch that was done again after a crash replaces the first try.
        epochs[int(epoch) - 1 :] = [(training, 100 * validation / (zeror or np.nan))]
    return found


def losses(fits: Fits) -> tuple[list[Curve], list[Curve]]:
    """Training RMSE, and validation RMSE over ZeroR's, for each fit."""
    training, validation = [], []
    for colour, (title, rows) in enumerate(fits.items()):
        epochs, title = range(1, len(rows) + 1), title.capitalize()
        training.append(Curve(title, epochs, [rmse for rmse, _ in rows], colour))
        validation.append(Curve(title, epochs, [share for _, share in rows], colour))
    last = max([2, *map(len, fits.values())])
    return training, [*validation, Curve("ZeroR", [1, last], [100, 100], GREY, dashed=True)]


def over_time(found: Predictions) -> list[Curve]:
    """Against minutes on the session clock."""
    curves = []
    for name, values, colour in (
        ("True", found.true, _TRUE),
        ("ZeroR", found.zeror, GREY),
        ("Predicted", found.predicted, _PREDICTED),
    ):
        time, values = found.time[np.isfinite(values)], values[np.isfinite(values)]
        step = np.median(np.diff(time)) if len(time) > 1 else 1
        breaks = np.flatnonzero(np.diff(time) > 1.5 * step) + 1
        x, y = np.insert(time, breaks, time[breaks]), np.insert(values, breaks, np.nan)
        curves.append(Curve(name, x / 60, y, colour, dashed=colour == GREY))
    return curves


def by_stage(breakdown: Breakdown) -> tuple[list[Curve], list[str]]:
    """Pairs of bars, and their names."""
    _, predicted, true = zip(*breakdown.by_stage.values(), strict=True)
    places = np.arange(len(true))
    bars = [
        Curve("Predicted", places - 0.18, predicted, _PREDICTED, bar_width=0.33),
        Curve("True", places + 0.18, true, _TRUE, bar_width=0.33),
    ]
    return bars, [f"{name} ({seconds} s)" for name, (seconds, _, _) in breakdown.by_stage.items()]


def around(breakdown: Breakdown, event: str) -> list[Curve]:
    """The means around one kind of event, with their 95% bands."""
    if event not in breakdown.around:
        return []
    _, predicted, true = breakdown.around[event]
    return [
        Curve(name, OFFSETS, found.mean, colour, band=(found.low, found.high))
        for name, found, colour in (("Predicted", predicted, _PREDICTED), ("True", true, _TRUE))
    ]
