"""Summaries as rows of text, the same in the window and in the terminal. The first is a heading."""

import math

from analysis.signals.estimates import Estimate
from analysis.signals.study import PERIODS, Pooled
from analysis.signals.summary import MEASURES, Summary

_UNKNOWN = "–"


def measure_title(name: str, unit: str) -> str:
    """Such as "Heart rate, bpm"."""
    return ", ".join(filter(None, (MEASURES[name][0], unit)))


def participant_title(summary: Summary) -> str:
    """Such as "Participant 7 (simulated)"."""
    return f"Participant {summary.about.participant}{' (simulated)' * summary.about.simulated}"


def study_title(pooled: Pooled) -> str:
    """The name of the means over participants."""
    return f"Whole study{' (simulated)' * pooled.simulated}"


def participant_rows(summary: Summary) -> list[list[str]]:
    """One participant's play beside their baseline."""
    rows = [["Measure", "Baseline", "Play", "Change", "Baseline usable", "Play usable"]]
    for name, level in summary.levels.items():
        change = _number(level.change, "+")
        change += f" ({level.percent:+.0f}%)" if math.isfinite(level.percent) else ""
        shares = (level.baseline_usable, level.play_usable)
        rows.append(
            [measure_title(name, level.unit), _number(level.baseline), _number(level.play), change]
            + [f"{share:.0%}" if math.isfinite(share) else _UNKNOWN for share in shares]
        )
    return rows


def study_rows(pooled: Pooled) -> list[list[str]]:
    """The mean over participants, its 95% interval and their number."""
    return [["Measure", *(f"{period.capitalize()} (95% interval)" for period in PERIODS)]] + [
        [measure_title(name, pooled.units[name]), *(_mean(level, k) for k in range(len(PERIODS)))]
        for name, level in pooled.levels.items()
    ]


def _mean(estimate: Estimate, column: int) -> str:
    if not (people := estimate.count[column]):
        return _UNKNOWN
    mean, low, high = (_number(e[column]) for e in (estimate.mean, estimate.low, estimate.high))
    return f"{mean} ({low} to {high}), n = {people}" if people > 1 else f"{mean}, n = 1"


def _number(value: float, sign: str = "") -> str:
    if not math.isfinite(value):
        return _UNKNOWN
    return f"{value:{sign}z.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"
