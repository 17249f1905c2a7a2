"""Summaries as rows of text, the same in the window and in the terminal. The first is a heading."""

import math

import numpy as np

from analysis.measures.study import PERIODS, PlaySummary, Pooled, StudySignals
from analysis.signals.derive import measure_title
from analysis.signals.estimates import Estimate
from protocol.games import GAMES

_UNKNOWN = "–"


def participant_title(summary: PlaySummary, result: StudySignals) -> str:
    """Such as "Participant 7, visit 2, easy (simulated)"."""
    info = summary.entry.info
    visits = any(other.entry.info.visit > 1 for other in result.summaries)
    parts = f"Participant {info.participant}", f"visit {info.visit}" * visits, summary.condition
    return ", ".join(filter(None, parts)) + " (simulated)" * info.simulated


def study_title(pooled: Pooled, result: StudySignals) -> str:
    """The name of some means over participants, with what tells them from the others."""
    games = any(other.game != pooled.game for other in result.pooled)
    parts = "Whole study", GAMES[pooled.game].title * games, pooled.condition
    return ", ".join(filter(None, parts)) + " (simulated)" * pooled.simulated


def participant_facts(summary: PlaySummary) -> list[str]:
    """How good the signals were, and where they come from."""
    shares = [f"{title.lower()} {share:.0%}" for title, share in summary.quality.titled().items()]
    source = summary.levels["heart_rate"].source
    facts = [f"The session's quality: {', '.join(shares)}."] * bool(shares)
    return facts + [f"Heart rate comes from {source}."] * bool(source)


def participant_rows(summary: PlaySummary) -> list[list[str]]:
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
    mean, low, high = map(_number, np.c_[estimate.mean, estimate.low, estimate.high][column])
    return f"{mean} ({low} to {high}), n = {people}" if people > 1 else f"{mean}, n = 1"


def _number(value: float, sign: str = "") -> str:
    if not math.isfinite(value):
        return _UNKNOWN
    return f"{value:{sign}z.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"
