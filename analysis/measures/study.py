"""A study's summaries, tables and tests, as the window, the command and Python all get them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import remove_file
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.study_folder import REPORTS, StudyFolder, check_id
from analysis.cores import map_on_cores
from analysis.formatting import count
from analysis.measures.contrasts import Contrast, contrasts_of
from analysis.measures.keeping import keep, recalled
from analysis.measures.observations import (
    Observations,
    RowsTable,
    common_unit,
    table_of_observations,
)
from analysis.measures.responses import Response, tested
from analysis.measures.session import PlayMeasures, SessionMeasures, has_true_zero, session_measures
from analysis.session import Session, sessions_in
from analysis.signals.derive import MEASURES, Recipe
from analysis.signals.estimates import estimate
from analysis.statistics.curves import Counts, Evidence, Points, joined
from analysis.statistics.differences import FEWEST
from protocol.errors import LabError
from protocol.progress import Progress, part, silent
from protocol.responses import ResponseSettings
from protocol.study import StudyDefinition

PERIODS = ("baseline", "play", "change")

type Measured = list[tuple[SessionEntry, SessionMeasures]]


@dataclass(frozen=True)
class PlaySummary(PlayMeasures):
    """One session's play in one condition, with whose it is."""

    entry: SessionEntry

    @property
    def participant(self) -> str:
        """Who played."""
        return self.entry.info.participant

    @property
    def game(self) -> str:
        """The name of what was played."""
        return self.entry.info.rules.name


@dataclass(frozen=True)
class PooledLevel:
    """A measure's mean over participants in each of `PERIODS`."""

    count: Counts
    mean: Points
    low: Points
    """With `high`, the 95% interval; NaN with too few participants."""
    high: Points
    people: dict[str, Points]
    """Each participant's own means."""


@dataclass(frozen=True)
class Pooled:
    """The participants who played one game in one condition."""

    game: str
    condition: str
    simulated: bool
    """Whether they all are. Simulated participants are never mixed with real ones."""
    units: dict[str, str]
    levels: dict[str, PooledLevel]
    responses: list[Response]
    notices: list[str]


@dataclass(frozen=True)
class StudyTests:
    """What is found across participants."""

    pooled: list[Pooled]
    contrasts: list[Contrast]


@dataclass(frozen=True)
class StudySignals(StudyTests):
    """What the Signals tab shows and `toadstool signals` prints."""

    recipe: Recipe
    definition: StudyDefinition
    """The study's, with the settings that were used."""
    summaries: list[PlaySummary]
    sessions: list[Observations]
    problems: list[str] = field(default_factory=list)
    """Why sessions could not be read."""
    excluded: list[str] = field(default_factory=list)
    """What is left out, and why."""

    def table(self, by: str) -> RowsTable:
        """The rows of every session by "phase", "stage", "attempt", "interval" or "event"."""
        return table_of_observations(self.sessions, by)


def analyse_study(
    study: StudyFolder,
    recipe: Recipe = "default",
    participant: str | None = None,
    progress: Progress = silent,
    responses: ResponseSettings | None = None,
    left_out: list[LabError] | None = None,
) -> StudySignals:
    """Sum up and test the included sessions of everybody, or of one participant.

    `responses` stands in for the study's own settings. `left_out` is told of the `problems`.
    """
    refuse_while_recording("Signal analysis")
    failures: list[LabError] = []
    sessions = [session for session in sessions_in(study, failures) if session.info.consent.data]
    if participant is not None:
        wanted = check_id(participant)
        if not (sessions := [own for own in sessions if own.info.participant == wanted]):
            remedy = " ".join(["Check the ID.", *map(str, failures)])
            raise LabError(f"The study has no participant “{wanted}” that can be read.", remedy)
        failures = []
    entries = [session.entry for session in sessions]
    excluded = [f"{e.folder.name} is excluded: {e.reason}." for e in entries if not e.included]
    included, definition = [e for e in entries if e.included], study.definition()
    definition = definition.model_copy(update={"responses": responses or definition.responses})
    measured = measure(included, recipe, definition.responses, failures, part(progress, 0, 0.95))
    if left_out is not None:
        left_out += failures
    if not measured:
        remedy = " ".join([*excluded, "Record, import or include one first."])
        empty = LabError(f"The study has no {'included ' * bool(excluded)}session.", remedy)
        raise failures[0] if failures else empty
    progress(0.95, "Testing")
    result = signals_of(study, definition, recipe, measured)
    result.problems.extend(map(str, failures))
    result.excluded[:0] = excluded
    return result


def measure(
    entries: Sequence[SessionEntry],
    recipe: Recipe,
    settings: ResponseSettings,
    failures: list[LabError],
    progress: Progress = silent,
) -> Measured:
    """The measures of those sessions that can be read. `failures` is told of the others."""
    found = list(map_on_cores(partial(_measures, recipe, settings), entries, progress, _whose))
    failures += [own for own in found if isinstance(own, LabError)]
    pairs = zip(entries, found, strict=True)
    return [(entry, own) for entry, own in pairs if isinstance(own, SessionMeasures)]


def observations(measured: Measured) -> list[Observations]:
    """Their rows."""
    return [Observations(entry, own.units, own.rows) for entry, own in measured]


def signals_of(
    study: StudyFolder,
    definition: StudyDefinition,
    recipe: Recipe,
    measured: Measured,
    with_tests: bool = True,
) -> StudySignals:
    """The results of these sessions. Their own rows need no tests."""
    real = [(entry, own) for entry, own in measured if not entry.info.simulated]
    tests = (
        _tests(study, definition, recipe, real or measured) if with_tests else StudyTests([], [])
    )
    result = StudySignals(
        tests.pooled,
        tests.contrasts,
        recipe,
        definition,
        _summaries(measured),
        observations(measured),
    )
    if simulated := real and {e.info.participant for e, _ in measured if e.info.simulated}:
        left_out = count(len(simulated), "participant")
        result.excluded.append(f"Left out of means as simulated: {left_out}.")
    found = {row["event"] for _, own in measured for row in own.rows["event"]}
    which = "isolated " * definition.responses.isolated
    result.excluded.extend(
        f"No session has usable signals and an {which}event “{name}”."
        for name in definition.responses.events
        if name not in found
    )
    return result


def _tests(
    study: StudyFolder, definition: StudyDefinition, recipe: Recipe, measured: Measured
) -> StudyTests:
    """Computed only if no current copy is kept."""
    conditions = [condition.name for condition in definition.conditions]
    sources = [(entry.info.session_id, entry.info.participant, own.key) for entry, own in measured]
    key = repr((conditions, sources))
    path = study.path / REPORTS / f".tests-{recipe}.json"  # any withdrawal removes that folder
    if kept := recalled(path, key, StudyTests):
        return kept
    pooled = _pool(measured, definition.responses, conditions)
    keep(path, key, tests := StudyTests(pooled, contrasts_of(observations(measured), conditions)))
    if not all(entry.folder.exists() for entry, _ in measured):
        with suppress(OSError):
            remove_file(path)
    return tests


def _whose(entry: SessionEntry) -> str:
    return f"Participant {entry.info.participant}"


def _measures(
    recipe: Recipe, settings: ResponseSettings, entry: SessionEntry, progress: Progress
) -> SessionMeasures | LabError:
    try:
        return session_measures(Session(entry), recipe, settings, progress)
    except LabError as error:
        return LabError(f"{_whose(entry)}: {error.cause}", error.remedy)


def _summaries(measured: Measured) -> list[PlaySummary]:
    return [PlaySummary(**vars(play), entry=entry) for entry, own in measured for play in own.plays]


def _pool(measured: Measured, settings: ResponseSettings, order: list[str]) -> list[Pooled]:
    """For each game and condition. Each participant's visits are taken together first."""
    groups: dict[tuple[str, str], list[PlaySummary]] = defaultdict(list)
    for summary in _summaries(measured):
        groups[summary.game, summary.condition].append(summary)
    played = [key for key, own in groups.items() if any(s.seconds or s.responses for s in own)]
    places = {name: place for place, name in enumerate(order)}
    keys = sorted(played or groups, key=lambda key: (key[0], places.get(key[1], -1), key[1]))
    return [_pooled(groups[key], measured, settings) for key in keys]


def _pooled(group: list[PlaySummary], measured: Measured, settings: ResponseSettings) -> Pooled:
    game, condition = group[0].game, group[0].condition
    people, notices = {summary.participant for summary in group}, []
    if restless := len(people - {summary.participant for summary in group if summary.has_baseline}):
        notices.append(
            f"No baseline phase, and so no change from it: {count(restless, 'participant')} "
            f"of {len(people)}."
        )
    if len(group) > len(people):
        notices.append("Each participant's visits are averaged first.")
    units, levels = {}, {}
    for name in MEASURES:
        own = [summary.levels[name] for summary in group]
        having = [level.unit for level in own if level.play_usable > 0]
        unit = units[name] = common_unit(having or [level.unit for level in own])
        if name == "eda_tonic" and (others := len(having) - having.count(unit)):
            notices.append(f"EDA not in {unit} is left out: {count(others, 'session')}.")
        levels[name] = _level([s for s in group if s.levels[name].unit == unit], name, unit)
    visits: dict[tuple[str, str, str], dict[str, list[Evidence]]]
    visits = defaultdict(lambda: defaultdict(list))
    for entry, session in measured:
        for seen in session.observed:
            if (entry.info.rules.name, seen.condition, seen.unit) == (
                game,
                condition,
                units[seen.measure],
            ):
                visits[seen.event, seen.measure, seen.unit][entry.info.participant].append(
                    seen.evidence
                )
    evidence = {key: [*map(joined, own.values())] for key, own in visits.items()}
    simulated = group[0].entry.info.simulated
    return Pooled(game, condition, simulated, units, levels, tested(evidence, settings), notices)


def _level(summaries: list[PlaySummary], name: str, unit: str) -> PooledLevel:
    rows = defaultdict(list)
    for summary in summaries:
        rows[summary.participant].append([vars(summary.levels[name])[p] for p in PERIODS])
    people = {
        who: np.ma.masked_invalid(own).mean(axis=0).filled(np.nan) for who, own in rows.items()
    }
    values = np.array([*people.values()])
    found = estimate(values)
    low, high = np.where(found.count >= FEWEST, [found.low, found.high], np.nan)
    amounts = ~(values < 0).any(axis=0) & (found.mean > 0) & np.not_equal(PERIODS, "change")
    if has_true_zero(name, unit):  # on the scale of logarithms, an interval cannot pass zero
        factor = np.exp((high - found.mean)[amounts] / found.mean[amounts])
        low[amounts], high[amounts] = found.mean[amounts] / factor, found.mean[amounts] * factor
    return PooledLevel(found.count, found.mean, low, high, people)
