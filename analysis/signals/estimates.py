"""Means with 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np

from acquisition.streams import Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """One value per column of what was averaged."""

    count: Ints
    """How many rows had a number there."""
    mean: Floats
    low: Floats
    """NaN with fewer than two rows, as `high` is."""
    high: Floats


def estimate(rows: Floats) -> Estimate:
    """The mean of each column with Student's interval, leaving NaN out."""
    from scipy.special import stdtrit

    count = np.isfinite(rows).sum(axis=0)
    mean = np.nansum(rows, axis=0) / np.where(count, count, np.nan)
    freedom = np.where(count > 1, count - 1, np.nan)
    error = np.sqrt(np.nansum((rows - mean) ** 2, axis=0) / freedom / count)
    reach = stdtrit(freedom, 0.975) * error
    return Estimate(count, mean, mean - reach, mean + reach)
