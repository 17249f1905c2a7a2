"""A session's measures over chosen spans. Times are on the session clock."""

from typing import NamedTuple

import numpy as np

from acquisition.spans import Spans, inside, union
from analysis.signals.derive import MEASURES, RATE, Recipe, Signals, usable_share
from analysis.signals.spectrum import BANDS, band_power

AROUND_EVENTS = ("heart_rate", "amplitude", "eda_phasic", "pupil_size")

_LEAST_SECONDS = 5
"""Spans with less usable signal than this have no value."""


class Measured(NamedTuple):
    """A measure over some spans. Both are NaN if there are none."""

    value: float
    """NaN if too little was usable."""
    usable: float
    """The share of the spans that it rests on."""


def measures_of(signals: Signals, spans: Spans, recipe: Recipe = "default") -> dict[str, Measured]:
    """Each of `MEASURES` over `spans`, such as a segment's active ones."""
    if not len(spans := union([spans])):
        return dict.fromkeys(MEASURES, Measured(np.nan, np.nan))
    near = slice(*signals.time.searchsorted([spans[0, 0], spans[-1, 1]]))
    active = inside(signals.time[near], spans)
    rows = {name: values[near][active] for name, values in signals.series(recipe).items()}
    known = {name: values[np.isfinite(values)] for name, values in rows.items()}
    precise = signals.precise
    onset, _, rise = signals.eda.responses.T
    rises = rise[inside(onset, spans)]
    found = {name: values.mean() for name, values in known.items() if len(values)} | {
        "rmssd": precise.rmssd(spans),
        "sdnn": precise.sdnn(spans),
        "response_rate": 60 * RATE * len(rises) / max(len(known["eda_phasic"]), 1),
        "response_size": rises.mean() if len(rises) else np.nan,
    }
    measured = dict.fromkeys(MEASURES, Measured(np.nan, 0.0))
    for name, measure in MEASURES.items():
        if name in BANDS:
            measured[name] = Measured(*band_power(precise, spans, BANDS[name]))
        elif measure.series in rows:
            enough = len(known[measure.series]) >= _LEAST_SECONDS * RATE
            value = float(found[name]) if enough else np.nan
            measured[name] = Measured(value, usable_share(rows[measure.series]))
    share = usable_share(precise.heart_rate(signals.time[near][active]))
    for name in ("rmssd", "sdnn"):
        measured[name] = measured[name]._replace(usable=share)
    return measured
