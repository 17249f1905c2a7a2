"""Differences between two sets of participants' values, and the correction for testing many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

ALPHA = 0.05
FEWEST = 5
"""Fewer participants, or events of one participant, get no interval."""


@dataclass(frozen=True)
class Difference:
    """The second less the first. With too few participants, all after `mean` is NaN."""

    paired: bool
    first: dict[str, float]
    """The values that it rests on, by participant, as `second` is."""
    second: dict[str, float]
    mean: float
    low: float = nan
    high: float = nan
    effect: float = nan
    """Hedges' g: in standard deviations of the differences if paired, else of the groups."""
    effect_low: float = nan
    effect_high: float = nan
    t: float = nan
    freedom: float = nan
    p: float = nan


def difference(first: Mapping[str, float], second: Mapping[str, float]) -> Difference | None:
    """Student's paired test or, if the two are of different people, Welch's. None without values.

    A paired test leaves out whoever lacks one of the two values.
    """
    paired = bool(first.keys() & second.keys())
    before, after = ({k: v for k, v in own.items() if isfinite(v)} for own in (first, second))
    if paired:
        before = {who: value for who, value in before.items() if who in after}
        after = {who: after[who] for who in before}
    if not (before and after):
        return None
    a, b = np.array([*before.values()]), np.array([*after.values()])
    mean, few = float(b.mean() - a.mean()), min(len(a), len(b)) < FEWEST
    spread = 0 if few else np.sqrt(np.mean(_variances([b - a] if paired else [a, b])))
    if spread <= 1e-9 * np.abs(np.r_[a, b]).max():
        return Difference(paired, before, after, mean)

    from scipy.special import nctdtrinc
    from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

    if paired:
        changes = DescrStatsW(b - a)
        (t, p, freedom), (low, high) = changes.ttest_mean(), changes.tconfint_mean(ALPHA)
        error = changes.std_mean
    else:
        groups = CompareMeans.from_data(b, a)
        t, p, freedom = groups.ttest_ind(usevar="unequal")
        low, high = groups.tconfint_diff(ALPHA, usevar="unequal")
        error = groups.std_meandiff_separatevar
    effect = mean / spread * (1 - 3 / (4 * freedom - 1))
    limits = nctdtrinc(freedom, [1 - ALPHA / 2, ALPHA / 2], t) * error / spread
    numbers = low, high, effect, *limits, t, freedom, p
    return Difference(paired, before, after, mean, *map(float, numbers))


def _variances(samples: Sequence[np.ndarray]) -> list[float]:
    return [sample.var(ddof=1) for sample in samples]


def corrected(p: Sequence[float]) -> list[float]:
    """Holm's correction. A NaN stands for a test that was not made, and does not count."""
    values = np.array(p, float)  # statsmodels' version collects garbage at every call
    rising = values.argsort()[: np.isfinite(values).sum()]
    values[rising] = np.maximum.accumulate(values[rising] * np.arange(len(rising), 0, -1))
    return [*map(float, values.clip(max=1))]
