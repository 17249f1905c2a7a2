"""All that a study's tables and tests need of one session, kept in its `derived` folder."""

from dataclasses import dataclass, replace

import numpy as np

from acquisition.segments import WHOLE_RECORDING, Level, Segment, spans_of
from acquisition.storage.session import DERIVED
from analysis.cells import LEVELS, Row, describe_segment
from analysis.measures.keeping import keep, recalled
from analysis.measures.responses import Observed, Response, SessionEvents, tested
from analysis.session import Session
from analysis.signals.derive import MEASURES, Recipe
from analysis.signals.quality import Quality
from analysis.signals.summary import measures_of
from protocol.games.engine import engine_of
from protocol.progress import Progress, silent
from protocol.responses import ResponseSettings


@dataclass(frozen=True)
class Comparison:
    """A measure's mean in the baseline and in play, and the share of each that was usable."""

    unit: str
    baseline: float
    play: float
    change: float
    percent: float
    """The change as a percentage of the baseline; NaN for a measure without a true zero."""
    baseline_usable: float
    play_usable: float
    source: str


@dataclass(frozen=True)
class PlayMeasures:
    """One session's play in one condition. NaN stands for whatever is unknown."""

    condition: str
    seconds: float
    """Of active play."""
    has_baseline: bool
    levels: dict[str, Comparison]
    responses: list[Response]
    """Only those that there is evidence on."""
    quality: Quality
    notices: list[str]


@dataclass(frozen=True)
class SessionMeasures:
    """It names nobody, since a participant's ID can change."""

    key: str
    """What it was made from."""
    units: dict[str, str]
    plays: list[PlayMeasures]
    rows: dict[str, list[Row]]
    """For each level of segment, and for "event"."""
    observed: list[Observed]


def has_true_zero(name: str, unit: str) -> bool:
    """Whether a measure is an amount, which is never negative."""
    return name != "eda_phasic" and unit not in ("uncalibrated", "°C")


def session_measures(
    session: Session, recipe: Recipe, settings: ResponseSettings, progress: Progress = silent
) -> SessionMeasures:
    """Computed only if no current copy is kept."""
    session = session.for_recipe(recipe)
    key = repr((session.state(), recipe, settings, MEASURES, session.has_face_features))
    path = session.folder / DERIVED / f"measures-{recipe}.json"
    if kept := recalled(path, key, SessionMeasures):
        return kept
    signals, events = session.derived(progress), SessionEvents(session, recipe, settings)
    observed, phases = list(events.observed()), session.timeline.phases
    play = phases if phases[0].phase is WHOLE_RECORDING else session.timeline.play
    conditions = [segment.phase.condition for segment in play] + [o.condition for o in observed]
    plays = []
    for name in dict.fromkeys(conditions or [""]):
        own = {(o.event, o.measure, o.unit): [o.evidence] for o in observed if o.condition == name}
        played = [part for part in play if part.phase.condition == name]
        plays.append(_play(session, name, played, recipe, tested(own, settings)))
    rows: dict[str, list[Row]] = {level: _rows(session, level, recipe) for level in LEVELS}
    units = {name: signals.unit(name) for name in MEASURES}
    found = SessionMeasures(key, units, plays, rows | {"event": list(events.rows())}, observed)
    keep(path, key, found)
    return found


def _rows(session: Session, level: Level, recipe: Recipe) -> list[Row]:
    timeline, signals = session.timeline, session.derived()
    segments = [s for s in timeline.segments(level) if level == "phase" or not s.phase.practice]
    baseline = {(part.start, part.end, part.name) for part in timeline.baseline}
    if level == "phase":  # a baseline that is an interval stands in for a phase
        segments += [_as_phase(part) for part in timeline.baseline if part.level == "interval"]
        segments.sort(key=lambda segment: segment.start)
    rows = []
    for segment in segments:
        row = describe_segment(segment) | {"kind": segment.phase.kind}
        row["baseline"] = (segment.start, segment.end, segment.name) in baseline
        if level == "phase" and segment.block:
            row["points"] = segment.block.score
        for name, (value, usable) in measures_of(signals, segment.spans, recipe).items():
            row |= {name: value, f"{name}_usable": usable}
        rows.append(row)
    if features := session.face_features():
        means = features.measures(session.face_track.time, [segment.spans for segment in segments])
        rows = [row | own for row, own in zip(rows, means, strict=True)]
    if level == "attempt" and segments:
        last = session.ram_at([segment.frames[-1] for segment in segments])
        for row, x in zip(
            rows, engine_of(session.info.rules).state(last).get("x", ()), strict=False
        ):
            row["distance"] = int(x)
    return rows


def _as_phase(interval: Segment) -> Segment:
    named = WHOLE_RECORDING.model_copy(update={"name": interval.name, "kind": "interval"})
    return replace(interval, phase=named)


def _play(
    session: Session, condition: str, play: list[Segment], recipe: Recipe, responses: list[Response]
) -> PlayMeasures:
    signals, baseline, spans = session.derived(), session.timeline.baseline, spans_of(play)
    before, during = (measures_of(signals, part, recipe) for part in (spans_of(baseline), spans))
    levels = {}
    for name in MEASURES:
        (rest, rest_usable), (played, played_usable) = before[name], during[name]
        unit, change, source = signals.unit(name), played - rest, signals.sources.get(name, "")
        percent = 100 * change / rest if rest > 0 and has_true_zero(name, unit) else np.nan
        levels[name] = Comparison(
            unit, rest, played, change, percent, rest_usable, played_usable, source
        )
    notices = []
    if not baseline:
        why = " (imports have none)" * (session.info.outcome == "imported")
        notices.append(
            f"There is no baseline phase{why}, so nothing is given relative to one. "
            "Name an interval as the baseline, in review or with `toadstool sessions`."
        )
    elif recipe == "toadstool":
        notices.append("The published amplitude is defined for play only, so it has no baseline.")
    if not session.timeline.play:
        instead = "the whole recording stands in for it" if play else "it has no values"
        notices.append(f"There is no play, so {instead}.")
    seconds, notices = sum(segment.seconds for segment in play), notices + signals.notices
    return PlayMeasures(
        condition, seconds, bool(baseline), levels, responses, signals.quality, notices
    )
