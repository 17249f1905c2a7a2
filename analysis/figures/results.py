"""The charts of a study's results, the same in the Signals tab and in the report."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from statistics import fmean

import numpy as np

from analysis.colours import BLUE, GREY
from analysis.figures.chart import Chart, Curve, range_around
from analysis.formatting import count
from analysis.measures.contrasts import Contrast
from analysis.measures.responses import Response
from analysis.measures.study import PlaySummary, Pooled, StudySignals
from analysis.measures.wording import FACTOR_TITLES, event_title, response_sentence
from analysis.signals.derive import MEASURES, SERIES
from analysis.statistics.differences import ALPHA, FEWEST
from protocol.games import GAMES

ABOUT_RESPONSES = (
    "Change from the seconds before the event. A band is a 95% interval for the whole curve at "
    f"once; it needs {FEWEST} participants, or {FEWEST} events of one. Thin lines are individuals. "
    "The scale follows the best supported means, so other lines may leave it."
)
_ACROSS = 3
_SIDES = {"condition": "Condition", "rating": "Condition", "phase": "Phase", "stage": "Stage"}


def response_charts(whose: Pooled | PlaySummary, result: StudySignals) -> list[list[Chart]]:
    """A row for each measure, on one scale, or a single row if there is only one event."""
    people = [
        summary
        for summary in result.summaries
        if isinstance(whose, Pooled)
        and (summary.game, summary.condition) == (whose.game, whose.condition)
        and summary.entry.info.simulated == whose.simulated
    ]
    known = [response for response in whose.responses if np.isfinite(response.curve.mean).any()]
    groups = [
        _on_one_scale([_response_chart(response, people) for response in own])
        for name in MEASURES
        if (own := [response for response in known if response.measure == name])
    ]
    if len({response.event for response in known}) == 1:
        groups = [[chart for group in groups for chart in group]]
    return [list(row) for group in groups for row in batched(group, _ACROSS, strict=False)]


def _response_chart(response: Response, people: list[PlaySummary]) -> Chart:
    curve, offsets, colour = response.curve, response.offsets, measure_colour(response.measure)
    banded, kind = np.isfinite(curve.low).any(), (response.event, response.measure, response.unit)
    own = [
        Curve(f"Participant {summary.participant}", offsets, theirs.curve.mean, GREY, faint=True)
        for summary in people
        for theirs in summary.responses
        if (theirs.event, theirs.measure, theirs.unit) == kind and not banded and curve.people > 1
    ]
    mean = Curve("", offsets, curve.mean, colour, band=(curve.low, curve.high) if banded else None)
    title = f"{event_title(response.event)}: {MEASURES[response.measure].title}"
    return Chart(
        title,
        "Seconds after the event",
        _with_unit("Change", response.unit),
        [*own, mean],
        (offsets[0], offsets[-1]),
        zero="xy",
        caption=response_sentence(response),
    )


def _on_one_scale(charts: list[Chart]) -> list[Chart]:
    curves = [curve for chart in charts for curve in chart.curves]
    means = [curve for curve in curves if not curve.faint]
    banded = [(np.asarray(curve.y), np.asarray(curve.band[0])) for curve in means if curve.band]
    firm = [y[np.isfinite(low)] for y, low in banded]
    rest = [edge for curve in curves for edge in (curve.y, *(curve.band or ()))]
    scale = range_around([0, *(firm or [np.asarray(curve.y) for curve in means])], rest)
    return [replace(chart, y_range=scale) for chart in charts]


def contrast_families(contrasts: list[Contrast]) -> dict[str, list[Contrast]]:
    """Those that are corrected together, by their title."""
    families: dict[str, list[Contrast]] = {}
    games = len({contrast.game for contrast in contrasts}) > 1
    for contrast in contrasts:
        title = FACTOR_TITLES[contrast.by] + f", {GAMES[contrast.game].title}" * games
        families.setdefault(title, []).append(contrast)
    return families


def tally(family: list[Contrast]) -> str:
    """How many of the contrasts that are corrected together were found."""
    if not (tests := family[0].tests):
        return f"No test can be made, since one needs {FEWEST} participants whose values vary."
    found = sum(contrast.p_corrected <= ALPHA for contrast in family)
    return f"More than chance explains: {found} of {count(tests, 'difference')}."


def people_chart(contrast: Contrast) -> Chart:
    """Each participant's two values joined by a line or, between groups, each one's dot."""
    found, sides = contrast.difference, (contrast.difference.first, contrast.difference.second)
    if found.paired:
        own = [_person(who, [0, 1], [side[who] for side in sides]) for who in found.first]
    else:
        own = [dot for place, side in enumerate(sides) for dot in _dots(side, place)]
    means = [fmean(side.values()) for side in sides]
    mean = Curve(
        "", [0, 1], means, measure_colour(contrast.measure), dot_size=9 * (not found.paired)
    )
    return Chart(
        f"{contrast.title}: each participant" + _where(contrast),
        _SIDES[contrast.by],
        _with_unit(contrast.title, contrast.unit),
        [*own, mean],
        (-0.6, 1.6),
        range_around([curve.y for curve in own]),
        categories=[contrast.first, contrast.second],
    )


def differences_chart(chosen: Contrast, contrasts: Sequence[Contrast]) -> Chart:
    """Its difference beside its fellows', such as every stage's, with each participant's own."""
    fellows = [contrast for contrast in contrasts if _family(contrast) == _family(chosen)]
    found, curves = [contrast.difference for contrast in fellows], []
    for place, own in enumerate(found):
        if own.paired:
            curves += _dots({who: own.second[who] - own.first[who] for who in own.first}, place)
    band = [own.low for own in found], [own.high for own in found]
    means = [own.mean for own in found]
    curves.append(
        Curve("", range(len(found)), means, measure_colour(chosen.measure), band=band, dot_size=9)
    )
    shared = len({contrast.first for contrast in fellows}) == 1
    less = f" from {chosen.first}" * shared
    interval = ", 95% interval" * bool(np.isfinite(band).any())
    return Chart(
        f"{chosen.title}: difference{less}{interval}" + _where(chosen),
        _SIDES[chosen.by],
        _with_unit("Difference", chosen.unit),
        curves,
        (-0.6, len(found) - 0.4),
        range_around([0, *band, *(curve.y for curve in curves)]),
        categories=[own.second + f" − {own.first}" * (not shared) for own in fellows],
        zero="y",
    )


def _family(contrast: Contrast) -> tuple[str, ...]:
    return contrast.by, contrast.game, contrast.measure, contrast.within


def _person(who: str, x: list[float], y: list[float], dot_size: int = 0) -> Curve:
    return Curve(f"Participant {who}", x, y, GREY, dot_size=dot_size, faint=True)


def _dots(values: dict[str, float], place: int) -> list[Curve]:
    """Spread sideways, so that equal values can be counted."""
    aside = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
    pairs = zip(values.items(), aside, strict=True)
    return [_person(who, [place + step], [value], 6) for (who, value), step in pairs]


def measure_colour(measure: str) -> int:
    """The same in every plot. A measure without a series has that of the one it rests on."""
    if measure not in MEASURES:
        return BLUE
    own = measure if measure in SERIES else MEASURES[measure].series
    return SERIES.index(own) if own in SERIES else BLUE


def _where(contrast: Contrast) -> str:
    return f" ({contrast.within})" * bool(contrast.within)


def _with_unit(title: str, unit: str) -> str:
    return ", ".join(filter(None, (title, unit)))
