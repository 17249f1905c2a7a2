"""Summaries as rows of text, the same in the window and in the terminal. The first is a heading."""

import json
import math

from analysis.formatting import count
from analysis.measures.contrasts import Contrast
from analysis.measures.responses import Response
from analysis.measures.study import PERIODS, PlaySummary, Pooled, PooledLevel, StudySignals
from analysis.signals.derive import MEASURES, measure_title
from analysis.statistics.curves import SHIFTS
from analysis.statistics.differences import ALPHA, FEWEST
from protocol.games import EVENTS, GAMES

FACTOR_TITLES = {
    "condition": "Conditions",
    "rating": "Ratings and scores",
    "phase": "Phases against the baseline",
    "stage": "Stages",
}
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
        if MEASURES[name].optional and math.isnan(level.baseline) and math.isnan(level.play):
            continue
        change = _number(level.change, "+")
        change += f" ({level.percent:+.0f}%)" if math.isfinite(level.percent) else ""
        shares = (level.baseline_usable, level.play_usable)
        rows.append(
            [measure_title(name, level.unit), _number(level.baseline), _number(level.play), change]
            + [f"{share:.0%}" if math.isfinite(share) else _UNKNOWN for share in shares]
        )
    return rows


def study_rows(pooled: Pooled) -> list[list[str]]:
    """The mean over participants, and their number. Too few for an interval are listed instead."""
    lows = zip(*(level.low for level in pooled.levels.values()), strict=True)
    bounded = [any(map(math.isfinite, period)) for period in lows]
    heading = [*map(_with_interval, map(str.capitalize, PERIODS), bounded)]
    return [["Measure", *heading]] + [
        [measure_title(name, pooled.units[name]), *(_mean(level, k) for k in range(len(PERIODS)))]
        for name, level in pooled.levels.items()
        if level.count.any() or not MEASURES[name].optional
    ]


def contrast_rows(contrasts: list[Contrast]) -> list[list[str]]:
    """One row for each, with "–" for what too few participants cannot give."""
    size = _with_interval("Difference", any(math.isfinite(c.difference.low) for c in contrasts))
    rows = [["Measure", "Compared", "n", size, "Hedges' g", "Corrected p"]]
    for contrast in contrasts:
        found, people = contrast.difference, len(contrast.difference.first)
        rows.append(
            [
                ", ".join(filter(None, (contrast.title, contrast.unit))),
                f"{contrast.second} − {contrast.first}" + _within(contrast, " ({})"),
                str(people) if found.paired else f"{len(found.second)} and {people}",
                _interval(found.mean, found.low, found.high, "+"),
                _interval(found.effect, found.effect_low, found.effect_high, "+"),
                _p(contrast.p_corrected),
            ]
        )
    return rows


def contrast_sentence(contrast: Contrast) -> str:
    """What it found, in a sentence that could stand in a paper."""
    found, unit = contrast.difference, f" {contrast.unit}".rstrip()
    where = f"in {contrast.second} than in {contrast.first}{_within(contrast, ' ({})')}"
    change = f"{_number(abs(found.mean))}{unit} {'lower' if found.mean < 0 else 'higher'}"
    verb = "were" if contrast.measure == "response_rate" else "was"
    said = f"{contrast.title} {verb} {change} {where}"
    if not math.isfinite(found.p):
        why = "Nothing varies" if min(len(found.first), len(found.second)) >= FEWEST else "Too few"
        return f"{said}. {why} for a test: {_individuals(contrast)}."
    people = f"{len(found.second)} and " * (not found.paired) + count(
        len(found.first), "participant"
    )
    sign = -1 if found.mean < 0 else 1
    low, high = sorted([sign * found.low, sign * found.high])
    verdict = (
        "more than chance explains" if contrast.p_corrected <= ALPHA else "which may be chance"
    )
    test = f"{'paired' if found.paired else 'Welch’s'} t({round(found.freedom, 1):g})"
    p = f"p = {_p(contrast.p_corrected)}".replace("= <", "<")
    return (
        f"{said}, {verdict} (95% interval {_number(low)} to "
        f"{_number(high)}; g = {abs(found.effect):.2f}; {test} = {abs(found.t):.2f}, {people}; "
        f"{p}, corrected for {count(contrast.tests, 'test')})."
    )


def event_title(name: str) -> str:
    """Such as "Deaths". A marker keeps its label."""
    return EVENTS[name].plural if name in EVENTS else name


def response_basis(response: Response) -> str:
    """What a curve rests on, such as "88 events, 12 to 80 at each moment"."""
    curve = response.curve
    behind = curve.events[curve.events > 0]
    basis = count(curve.used, "event") + f" of {curve.people} participants" * (curve.people > 1)
    fewest, most = int(behind.min()), int(behind.max())
    spread = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    return basis + f", {spread} at each moment" * (fewest < curve.used)


def response_sentence(response: Response) -> str:
    """What its test found."""
    curve, peak, basis = response.curve, response.peak, response_basis(response)
    title, event = MEASURES[response.measure].title, event_title(response.event)
    event = event.lower() if response.event in EVENTS else f"“{event}”"
    if math.isnan(curve.p):
        return f"{title} around {event} has too few usable events for a test ({basis})."
    test = f"{basis}; corrected p = {_p(response.p_corrected)}"
    if response.p_corrected > ALPHA:
        return f"{title} changed no more around {event} than chance explains ({test})."
    alone = " in these participants" * (1 < int(curve.count.max()) < FEWEST)
    change = f"{_number(abs(curve.mean[peak]))} {response.unit}".rstrip()
    change += f" {'lower' if curve.mean[peak] < 0 else 'higher'} after {response.offsets[peak]:g} s"
    return f"{title} changed around {event}{alone}: it was {change} ({test})."


def settings_facts(result: StudySignals) -> list[str]:
    """The settings that the numbers rest on, for every output to state."""
    sections = {name: getattr(result.definition, name) for name in ("signals", "responses")}
    return [f"Pulse amplitude follows the {result.recipe} recipe."] + [
        f"[{name}] "
        + ", ".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in section.model_dump().items()
        )
        for name, section in sections.items()
    ]


def methods_facts(result: StudySignals) -> list[str]:
    """Sentences on the statistics for a paper's methods, from the settings that were used."""
    settings, facts = result.definition.responses, []
    if any(pooled.responses for pooled in result.pooled):
        facts += [
            f"Responses to {'isolated ' * settings.isolated}events were estimated from "
            f"{settings.before:g} s before to {settings.after:g} s after them, relative to the "
            "time before, by a regression on cubic splines that separates overlapping responses.",
            "Participants were weighted by their usable events. Each whole curve was tested "
            f"against {SHIFTS} circular shifts of the events, by its largest standardised "
            f"deviation where at least {FEWEST} events or participants counted, allowing for the "
            "noise beside masks, with Holm's correction for the measures around each event.",
        ]
    pairings = {
        own.difference.paired for own in result.contrasts if math.isfinite(own.difference.p)
    }
    if pairings:
        tests = " and ".join(
            "paired t tests" if own else "Welch's t tests" for own in sorted(pairings)
        )
        facts.append(
            f"Participants' means were compared by two-sided {tests}, with 95% intervals, "
            "Hedges' g and Holm's correction within conditions, ratings, phases and stages."
        )
    return [*facts, f"Fewer than {FEWEST} participants are shown one by one, without an interval."]


def _with_interval(heading: str, has_one: bool) -> str:
    return f"{heading} (95% interval)" if has_one else heading


def _within(contrast: Contrast, form: str) -> str:
    return form.format(contrast.within) if contrast.within else ""


def _individuals(contrast: Contrast) -> str:
    """Each one's difference or, between groups, each one's value."""
    found = contrast.difference
    if found.paired:
        changes = ((who, found.second[who] - value) for who, value in found.first.items())
        return ", ".join(f"participant {who} {_number(change, '+')}" for who, change in changes)
    groups = {contrast.second: found.second, contrast.first: found.first}
    return "; ".join(
        f"{name} {', '.join(map(_number, own.values()))}" for name, own in groups.items()
    )


def _mean(level: PooledLevel, column: int) -> str:
    if not (people := level.count[column]):
        return _UNKNOWN
    own = [_number(v[column]) for v in level.people.values() if math.isfinite(v[column])]
    listed = f" (mean of {', '.join(own[:-1])} and {own[-1]})" if 1 < people < FEWEST else ""
    mean = _interval(level.mean[column], level.low[column], level.high[column])
    return f"{mean}{listed}, n = {people}"


def _interval(value: float, low: float, high: float, sign: str = "") -> str:
    return _number(value, sign) + f" ({_number(low)} to {_number(high)})" * math.isfinite(low)


def _p(p: float) -> str:
    return _UNKNOWN if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _number(value: float, sign: str = "") -> str:
    if not math.isfinite(value):
        return _UNKNOWN
    digits = 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3 if abs(value) >= 0.01 else 4
    return f"{value:{sign}z.{digits if value else 3}f}"
