"""Conditions, phases and stages set against each other. A participant is one observation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isfinite, nan
from statistics import fmean
from typing import Literal, get_args

from acquisition.storage.session import PlannedPhase
from analysis.cells import Row
from analysis.formatting import name_title
from analysis.measures.observations import Observations, answer_columns, answers_of, common_unit
from analysis.signals.derive import MEASURES
from analysis.statistics.differences import Difference, corrected, difference

type Factor = Literal["condition", "rating", "phase", "stage"]
type _Values = dict[str, float]
"""By participant."""
type _Pair = tuple[str, str, str, _Values, _Values]
"""Where it was measured, the two names, and the values under each."""

FACTORS: tuple[Factor, ...] = get_args(Factor.__value__)
OTHER_STAGES = "the other stages"


@dataclass(frozen=True)
class Contrast:
    """One measure under `second`, less the same under `first`."""

    by: Factor
    """Ratings are compared between conditions, as a family of their own."""
    game: str
    within: str
    """The phase or condition that it is limited to, if there are several."""
    measure: str
    title: str
    unit: str
    first: str
    second: str
    difference: Difference
    p_corrected: float = nan
    """By Holm's method, for all `tests` of this game and factor."""
    tests: int = 0


def contrasts_of(sessions: Sequence[Observations], conditions: Sequence[str]) -> list[Contrast]:
    """Every contrast that has values. `conditions` gives their order."""
    contrasts = []
    for game in dict.fromkeys(session.entry.info.rules.name for session in sessions):
        own = [session for session in sessions if session.entry.info.rules.name == game]
        families: dict[Factor, list[Contrast]] = {by: [] for by in FACTORS}
        for by, measure, title, unit, pairs in _compared(own, conditions):
            families[by] += [
                Contrast(by, game, within, measure, title, unit, first, second, found)
                for within, first, second, *values in pairs
                if (found := difference(*values))
            ]
        for family in families.values():
            p_values = corrected([contrast.difference.p for contrast in family])
            contrasts += [
                replace(contrast, p_corrected=p, tests=sum(map(isfinite, p_values)))
                for contrast, p in zip(family, p_values, strict=True)
            ]
    return contrasts


def _compared(
    sessions: Sequence[Observations], conditions: Sequence[str]
) -> Iterator[tuple[Factor, str, str, str, Iterable[_Pair]]]:
    for name, measure in MEASURES.items():
        having = [s for s in sessions if any(isfinite(row[name]) for row in s.rows["phase"])]
        unit = common_unit([session.units[name] for session in having])
        alike = [session for session in having if session.units[name] == unit]
        phases, stages = (_labelled(alike, level) for level in ("phase", "stage"))
        play = [(who, row) for who, row in phases if row["kind"] == "play"]
        by_condition = _means(
            ((r["phase"], r["condition"]), who, *_weighed(r, name)) for who, r in play
        )
        yield "condition", name, measure.title, unit, _between(by_condition, conditions)
        yield "phase", name, measure.title, unit, _against_baseline(phases, name)
        yield "stage", name, measure.title, unit, _against_other_stages(stages, name)
    columns, ratings = answer_columns(sessions), defaultdict(list)
    for info in (session.entry.info for session in sessions):
        for phase, answer in answers_of(info):
            if isinstance(answer.value, int | float) and _follows_play(info.phases, phase):
                rating = ("", phase.condition or None), info.participant, answer.value, 1.0
                ratings[columns[phase.name, answer.key]].append(rating)
    for name, given in ratings.items():
        yield "rating", name, name_title(name), "", _between(_means(given), conditions)


def _follows_play(phases: Sequence[PlannedPhase], asked: PlannedPhase) -> bool:
    """Whether a condition can have had a bearing on the answers of this phase."""
    before = phases[: phases.index(asked)] if asked in phases else []
    return any(phase.is_play and phase.condition == asked.condition for phase in before)


def _labelled(sessions: Sequence[Observations], level: str) -> list[tuple[str, Row]]:
    rows = ((own.entry.info.participant, row) for own in sessions for row in own.rows[level])
    return [(who, row) for who, row in rows if not row["practice"]]


def _weighed(row: Row, name: str) -> tuple[float, float]:
    return row[name], row["seconds"] * row[f"{name}_usable"]


def _means[K](values: Iterable[tuple[K, str, float, float]]) -> dict[K, _Values]:
    """From (label, participant, value, weight). Whoever has no usable value gets NaN."""
    sums: dict[K, dict[str, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0.0, 0.0]))
    for label, who, value, weight in values:
        own = sums[label][who]
        if isfinite(value):
            own[:] = own[0] + value * weight, own[1] + weight
    return {
        label: {who: total / weight if weight else nan for who, (total, weight) in own.items()}
        for label, own in sums.items()
    }


def _between(
    means: Mapping[tuple[str, str | None], _Values], conditions: Sequence[str]
) -> Iterator[_Pair]:
    phases = dict.fromkeys(phase for phase, condition in means if condition)
    order = dict.fromkeys([*conditions, *(condition for _, condition in means if condition)])
    for phase in phases:
        for a, b in combinations([name for name in order if (phase, name) in means], 2):
            yield phase * (len(phases) > 1), a, b, means[phase, a], means[phase, b]


def _against_baseline(rows: list[tuple[str, Row]], name: str) -> Iterator[_Pair]:
    """Each phase of play or rest, beside the baseline of the same condition if there is one."""
    timed = [(who, r) for who, r in rows if r["kind"] in ("play", "rest") and not r["baseline"]]
    rests = _means((r["condition"], who, *_weighed(r, name)) for who, r in rows if r["baseline"])
    means = _means(((r["phase"], r["condition"]), who, *_weighed(r, name)) for who, r in timed)
    for (phase, condition), values in means.items():
        baseline = rests.get(None, {}) | rests.get(condition, {})
        own = {who: baseline.get(who, nan) for who in values}
        yield condition or "", "the baseline", phase, own, values


def _against_other_stages(rows: list[tuple[str, Row]], name: str) -> Iterator[_Pair]:
    """Each stage beside the mean of the others that the same person played in that condition."""
    means = _means(((r["condition"], who), r["stage"], *_weighed(r, name)) for who, r in rows)
    pairs: dict[tuple[str, str], tuple[_Values, _Values]] = defaultdict(lambda: ({}, {}))
    for (condition, who), stages in means.items():
        known = {stage: value for stage, value in stages.items() if isfinite(value)}
        for stage, value in known.items() if len(known) > 1 else ():
            others, own = pairs[condition or "", stage]
            others[who], own[who] = fmean(v for s, v in known.items() if s != stage), value
    for (condition, stage), values in pairs.items():
        yield condition, OTHER_STAGES, stage, *values
