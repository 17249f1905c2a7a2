"""The signals of a whole study. Each participant counts once, however many events they had."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.storage.study_folder import SessionEntry, StudyFolder, check_id
from analysis.cores import map_on_cores
from analysis.signals.cache import session_signals
from analysis.signals.derive import Recipe
from analysis.signals.estimates import Estimate, estimate
from analysis.signals.summary import AROUND_EVENTS, MEASURES, OFFSETS, Summary, summarise
from analysis.words import count
from protocol.errors import LabError
from protocol.games import GAMES
from protocol.progress import Progress, silent

PERIODS = ("baseline", "play", "change")


@dataclass(frozen=True)
class Pooled:
    """Means over participants."""

    simulated: bool
    """Whether they all are. Simulated participants are never mixed with real ones."""
    units: dict[str, str]
    levels: dict[str, Estimate]
    """By measure; the columns are `PERIODS`."""
    responses: dict[tuple[str, str], Estimate]
    notices: list[str]


@dataclass(frozen=True)
class StudySignals:
    """What the Signals tab shows and `toadstool signals` prints."""

    recipe: Recipe
    participants: list[Summary]
    pooled: Pooled
    problems: list[str]
    """Why sessions are missing from it."""


def analyse_study(
    study: StudyFolder,
    recipe: Recipe = "default",
    participant: str | None = None,
    progress: Progress = silent,
) -> StudySignals:
    """Sum up the session that counts for each participant, or for one."""
    refuse_while_recording("Signal analysis")
    failures: list[LabError] = []
    listed = [each for each in study.sessions(failures) if each.included and each.info.consent.data]
    if participant is not None:
        wanted = check_id(participant)
        listed = [each for each in listed if each.info.participant == wanted]
        if not listed:
            remedy = " ".join(["Check the ID.", *map(str, failures)])
            raise LabError(f"The study has no participant “{wanted}” that can be read.", remedy)
        failures = []
    listed.sort(key=lambda each: (len(each.info.participant), each.info.participant))
    work = partial(_summary, recipe)
    found = list(
        map_on_cores(work, listed, progress, lambda e: f"Participant {e.info.participant}")
    )
    summaries = [each for each in found if isinstance(each, Summary)]
    failures += [each for each in found if isinstance(each, LabError)]
    if not summaries:
        empty = LabError("The study has no session.", "Record or import one first.")
        raise failures[0] if failures else empty
    return StudySignals(recipe, summaries, pool(summaries), list(map(str, failures)))


def _summary(recipe: Recipe, session: SessionEntry, progress: Progress) -> Summary | LabError:
    try:
        return summarise(session.folder, session_signals(session.folder, progress), recipe)
    except LabError as error:
        return error


def pool(summaries: list[Summary]) -> Pooled:
    """Average the participants' own means."""
    real = [each for each in summaries if not each.about.simulated]
    people, notices = real or summaries, []
    if left_out := len(summaries) - len(people):
        notices.append(f"Left out as simulated: {count(left_out, 'participant')}.")
    if restless := sum(each.about.baseline is None for each in people):
        notices.append(
            f"No baseline phase, and so no change from it: {count(restless, 'participant')} "
            f"of {len(people)}."
        )
    games = [game for name, game in GAMES.items() if any(p.about.game == name for p in people)]
    if len(games) > 1:
        notices.append(f"The means mix games: {' and '.join(game.title for game in games)}.")
    with_eda = [each for each in people if each.levels["eda_tonic"].play_usable] or people
    units = Counter(each.about.eda_unit for each in with_eda)
    eda_unit = max(units, key=lambda unit: (unit != "uncalibrated", units[unit]))
    if others := units.total() - units[eda_unit]:
        notices.append(f"EDA not in {eda_unit} is left out: {count(others, 'participant')}.")

    unit_of = {name: unit.format(eda=eda_unit) for name, (_, unit) in MEASURES.items()}
    alike = {name: [p for p in people if p.levels[name].unit == unit_of[name]] for name in MEASURES}
    levels = {
        name: estimate(np.array([[vars(p.levels[name])[k] for k in PERIODS] for p in alike[name]]))
        for name in MEASURES
    }
    responses = {
        (event, name): estimate(
            np.array(
                [p.responses[event, name].mean for p in alike[name] if event in p.about.events]
            ).reshape(-1, len(OFFSETS))
        )
        for game in games
        for event in game.key_events
        for name in AROUND_EVENTS
    }
    return Pooled(not real, unit_of, levels, responses, notices)
