"""Play beside baseline, for each session and over a study. Each participant counts once."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.segments import WHOLE_RECORDING, Segment, spans_of
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.study_folder import StudyFolder, check_id
from acquisition.streams import Floats
from analysis.cores import map_on_cores
from analysis.formatting import count
from analysis.session import Session
from analysis.signals.derive import MEASURES, Recipe
from analysis.signals.estimates import Estimate, estimate
from analysis.signals.quality import Quality
from analysis.signals.summary import AROUND_EVENTS, average_response, measures_of
from analysis.study import Study
from protocol.errors import LabError
from protocol.games import GAMES
from protocol.progress import Progress, silent

PERIODS = ("baseline", "play", "change")

type Responses = dict[tuple[str, str], Estimate]
"""By event and measure: the change at `OFFSETS` from the seconds before the event."""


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
class PlaySummary:
    """One session's play in one condition. NaN stands for whatever is unknown."""

    entry: SessionEntry
    condition: str
    seconds: float
    """Of active play."""
    has_baseline: bool
    levels: dict[str, Comparison]
    responses: Responses
    quality: Quality
    notices: list[str]

    @property
    def participant(self) -> str:
        """Who played."""
        return self.entry.info.participant

    @property
    def game(self) -> str:
        """The name of what was played."""
        return self.entry.info.rules.name


@dataclass(frozen=True)
class Pooled:
    """Means over the participants who played one game in one condition."""

    game: str
    condition: str
    simulated: bool
    """Whether they all are. Simulated participants are never mixed with real ones."""
    units: dict[str, str]
    levels: dict[str, Estimate]
    """By measure; the columns are `PERIODS`."""
    responses: Responses
    notices: list[str]


@dataclass(frozen=True)
class StudySignals:
    """What the Signals tab shows and `toadstool signals` prints."""

    recipe: Recipe
    summaries: list[PlaySummary]
    pooled: list[Pooled]
    problems: list[str]
    """Why sessions could not be read."""
    excluded: list[str]
    """Which sessions are left out, and why."""


def analyse_study(
    study: StudyFolder,
    recipe: Recipe = "default",
    participant: str | None = None,
    progress: Progress = silent,
) -> StudySignals:
    """Sum up the included sessions of everybody, or of one participant."""
    refuse_while_recording("Signal analysis")
    failures: list[LabError] = []
    entries = [session.entry for session in Study(study).all_sessions(failures)]
    entries = [entry for entry in entries if entry.info.consent.data]
    if participant is not None:
        wanted = check_id(participant)
        if not (entries := [entry for entry in entries if entry.info.participant == wanted]):
            remedy = " ".join(["Check the ID.", *map(str, failures)])
            raise LabError(f"The study has no participant “{wanted}” that can be read.", remedy)
        failures = []
    excluded = [f"{e.folder.name} is excluded: {e.reason}." for e in entries if not e.included]
    included = [entry for entry in entries if entry.included]
    work, summaries = partial(_summaries, recipe), list[PlaySummary]()
    for found in map_on_cores(work, included, progress, _whose):
        if isinstance(found, LabError):
            failures.append(found)
        else:
            summaries += found
    if not summaries:
        remedy = " ".join([*excluded, "Record, import or include one first."])
        empty = LabError(f"The study has no {'included ' * bool(excluded)}session.", remedy)
        raise failures[0] if failures else empty
    real = [summary for summary in summaries if not summary.entry.info.simulated]
    if simulated := real and {s.participant for s in summaries if s.entry.info.simulated}:
        excluded.append(f"Left out of means as simulated: {count(len(simulated), 'participant')}.")
    return StudySignals(recipe, summaries, pool(real or summaries), [*map(str, failures)], excluded)


def _whose(entry: SessionEntry) -> str:
    return f"Participant {entry.info.participant}"


def _summaries(
    recipe: Recipe, entry: SessionEntry, progress: Progress
) -> list[PlaySummary] | LabError:
    try:
        session = Session(entry).for_recipe(recipe)
        session.derived(progress)
        phases = session.timeline.phases
        play = phases if phases[0].phase is WHOLE_RECORDING else session.timeline.play
        conditions = dict.fromkeys(segment.phase.condition for segment in play) or [""]
        return [
            _summary(session, name, [part for part in play if part.phase.condition == name], recipe)
            for name in conditions
        ]
    except LabError as error:
        return LabError(f"{_whose(entry)}: {error.cause}", error.remedy)


def _summary(session: Session, condition: str, play: list[Segment], recipe: Recipe) -> PlaySummary:
    signals, baseline, spans = session.derived(), session.timeline.baseline, spans_of(play)
    before, during = (measures_of(signals, part, recipe) for part in (spans_of(baseline), spans))
    levels = {}
    for name in MEASURES:
        (rest, rest_usable), (played, played_usable) = before[name], during[name]
        unit, change = signals.unit(name), played - rest
        true_zero = rest > 0 and name != "eda_phasic" and unit != "uncalibrated"
        percent, source = (
            100 * change / rest if true_zero else np.nan,
            signals.sources.get(name, ""),
        )
        levels[name] = Comparison(
            unit, rest, played, change, percent, rest_usable, played_usable, source
        )
    responses = {}
    for event in session.info.rules.about.key_events:
        times = np.array([logged.time for logged in session.log if logged.name == event])
        for name in AROUND_EVENTS:
            series = signals.series(recipe)[name]
            responses[event, name] = average_response(signals.time, series, times, spans)
    notices = []
    if not baseline:
        why = " (imports have none)" * (session.info.outcome == "imported")
        notices.append(f"There is no baseline phase{why}, so nothing is given relative to one.")
    elif recipe == "toadstool":
        notices.append("The published amplitude is defined for play only, so it has no baseline.")
    if not session.timeline.play:
        instead = "the whole recording stands in for it" if play else "it has no values"
        notices.append(f"There is no play, so {instead}.")
    seconds = sum(segment.seconds for segment in play)
    notices += signals.notices
    return PlaySummary(
        session.entry,
        condition,
        seconds,
        bool(baseline),
        levels,
        responses,
        signals.quality,
        notices,
    )


def pool(summaries: list[PlaySummary]) -> list[Pooled]:
    """For each game and condition, average the participants' own means over their visits."""
    groups: dict[tuple[str, str], list[PlaySummary]] = defaultdict(list)
    for summary in summaries:
        groups[summary.game, summary.condition].append(summary)
    played = [key for key, group in groups.items() if any(member.seconds for member in group)]
    return [_pooled(*key, groups[key]) for key in sorted(played or groups)]


def _pooled(game: str, condition: str, group: list[PlaySummary]) -> Pooled:
    people, notices = {summary.participant for summary in group}, []
    if restless := len(people - {summary.participant for summary in group if summary.has_baseline}):
        notices.append(
            f"No baseline phase, and so no change from it: {count(restless, 'participant')} "
            f"of {len(people)}."
        )
    if len(group) > len(people):
        notices.append("Each participant's visits are averaged first.")
    eda = [summary.levels["eda_tonic"] for summary in group]
    units = Counter(level.unit for level in [level for level in eda if level.play_usable] or eda)
    eda_unit = max(units, key=lambda unit: (unit != "uncalibrated", units[unit]))
    if others := units.total() - units[eda_unit]:
        notices.append(f"EDA not in {eda_unit} is left out: {count(others, 'session')}.")
    unit_of = {name: measure.unit.format(eda=eda_unit) for name, measure in MEASURES.items()}
    alike = {name: [s for s in group if s.levels[name].unit == unit_of[name]] for name in MEASURES}
    levels = {
        name: _over_people(own, [[vars(s.levels[name])[period] for period in PERIODS] for s in own])
        for name, own in alike.items()
    }
    responses = {
        (event, name): _over_people(
            alike[name], [s.responses[event, name].mean for s in alike[name]]
        )
        for event in GAMES[game].key_events
        for name in AROUND_EVENTS
    }
    simulated = group[0].entry.info.simulated
    return Pooled(game, condition, simulated, unit_of, levels, responses, notices)


def _over_people(summaries: list[PlaySummary], rows: list[Floats] | list[list[float]]) -> Estimate:
    who, values = np.array([summary.participant for summary in summaries]), np.array(rows)
    return estimate(np.array([estimate(values[who == name]).mean for name in np.unique(who)]))
