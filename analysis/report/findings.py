"""The results on the study's page: those of the Signals tab, as tables, sentences and figures."""

from collections import defaultdict
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from markupsafe import Markup

from analysis.figures.chart import Chart, ChartRows
from analysis.figures.drawing import figure_of, figure_style, svg
from analysis.figures.results import (
    contrast_families,
    differences_chart,
    people_chart,
    response_charts,
    tally,
)
from analysis.measures import wording
from analysis.measures.contrasts import Contrast
from analysis.measures.study import StudySignals
from analysis.statistics.differences import ALPHA

_MAIN = ("heart_rate", "amplitude", "eda_tonic")
"""The measures whose phases and stages are drawn. The tables have them all."""
_MOST_PANELS, _MOST_ROWS, _FEW_STAGES = 18, 6, 8


class Finding(NamedTuple):
    """A part of the results. `table` starts with its headings."""

    title: str
    sentences: list[str]
    table: list[list[str]]
    figure: Markup | None = None


def comparisons(result: StudySignals) -> list[Finding]:
    """Conditions, ratings, phases and stages, each with a sentence for what was found."""
    findings = []
    for title, family in contrast_families(result.contrasts).items():
        found = [wording.contrast_sentence(own) for own in family if own.p_corrected <= ALPHA]
        rows = wording.contrast_rows(family)
        findings.append(Finding(title, [tally(family), *found], rows, _figure(_charts(family))))
    return findings


def levels(result: StudySignals) -> list[Finding]:
    """The means in the baseline and in play, for each game and condition."""
    return [
        Finding(wording.study_title(pooled, result), pooled.notices, wording.study_rows(pooled))
        for pooled in result.pooled
    ]


def responses(result: StudySignals) -> list[Finding]:
    """The responses to events, for each game and condition that has any."""
    return [
        Finding(
            wording.study_title(pooled, result),
            [chart.caption for row in rows for chart in row],
            [],
            _figure(rows),
        )
        for pooled in result.pooled
        if (rows := response_charts(pooled, result))
    ]


def _charts(family: list[Contrast]) -> ChartRows:
    by = family[0].by
    drawn = [own for own in family if by in ("condition", "rating") or own.measure in _MAIN]
    if by == "stage":
        firsts = {(own.measure, own.within): own for own in drawn}
        charts = [differences_chart(own, family) for own in firsts.values()]
        charts = _alike(charts, [measure for measure, _ in firsts])
        wide = any(chart.categories[_FEW_STAGES:] for chart in charts)
        return list(batched(charts, 1 if wide else 2, strict=False))
    drawn = drawn[:_MOST_PANELS]
    charts = _alike([*map(people_chart, drawn)], [own.measure for own in drawn])
    return list(batched(charts, 2 if len(charts) == 4 else 3, strict=False))


def _alike(charts: list[Chart], measures: list[str]) -> list[Chart]:
    """With one scale for those of one measure."""
    ends: dict[str, list[float]] = defaultdict(list)
    for chart, measure in zip(charts, measures, strict=True):
        ends[measure] += chart.y_range or ()
    pairs = zip(charts, measures, strict=True)
    return [replace(chart, y_range=(min(ends[name]), max(ends[name]))) for chart, name in pairs]


def _figure(rows: ChartRows) -> Markup | None:
    if not rows:
        return None
    with figure_style():
        return svg(figure_of(rows[:_MOST_ROWS], captions=False))
