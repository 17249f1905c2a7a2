"""The study's page. No figure on it pools games, visits or conditions."""

from collections import Counter
from collections.abc import Collection
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from acquisition.storage.registry import Registry
from acquisition.storage.session import PlannedPhase, SessionInfo
from acquisition.storage.study_folder import SessionEntry
from analysis.figures.drawing import figure_style
from analysis.figures.results import ABOUT_RESPONSES
from analysis.measures.study import StudySignals
from analysis.measures.wording import settings_facts
from analysis.report import findings, plots
from analysis.report.flow import participant_flow
from analysis.report.methods import methods_paragraph
from analysis.report.session_page import PageSummary
from analysis.report.templates import render
from analysis.results import ReportedAnswer, ScoredBlock, reported_answers, scored_blocks
from protocol.study import StudyDefinition


class ReportedSession(NamedTuple):
    """A session on the study's page."""

    entry: SessionEntry
    summary: PageSummary
    page: str


class Occasion(NamedTuple):
    """What sessions must share for their points or answers to be compared."""

    game: str
    visit: int
    phase: str
    title: str
    condition: str


type Played = tuple[ReportedSession, ScoredBlock]


class Leaderboard(NamedTuple):
    """The blocks of one occasion."""

    title: str
    ranked: list[tuple[int, Played]]
    simulated: list[Played]
    figure: Markup | None


class AnswerTable(NamedTuple):
    """The answers of one occasion: their spread by heading, and each participant's."""

    title: str
    spreads: dict[str, tuple[str, str]]
    """The question, and how it was answered."""
    rows: list[tuple[ReportedSession, dict[str, ReportedAnswer]]]
    of_sample: bool
    """Whether they were given before any play, and so describe who took part."""


def study_page(
    study: StudyDefinition,
    registry: Registry,
    sessions: list[ReportedSession],
    result: StudySignals | None,
    problems: list[str],
) -> str:
    """The study's page, which links to those of the sessions."""
    real = [session for session in sessions if not session.entry.info.simulated]
    included = [session for session in real if session.entry.included]
    orders = {session.entry.info.participant: session.entry.info.order for session in included}
    shares = dict.fromkeys(key for session in sessions for key in session.summary.quality)
    return render(
        "study.html",
        study=study,
        registry=registry,
        sessions=sessions,
        real=real,
        participants=len(orders),
        hours=sum(sum(session.summary.play_seconds.values()) for session in included) / 3600,
        orders=sorted(Counter(filter(None, orders.values())).items()),
        boards=_leaderboards(study, sessions),
        shares=list(shares),
        quality=[(title, own) for title in shares if (own := _quality(included, title))],
        flow=participant_flow(registry, [session.entry for session in sessions]),
        included=included,
        results=result and _results(result, sessions),
        deviations=sum((Counter(session.summary.deviations) for session in real), Counter[str]()),
        forms=_answer_tables(study, included),
        problems=problems,
    )


def _quality(sessions: list[ReportedSession], title: str) -> list[float]:
    """The median of a share, its lowest and its highest; nothing if no session has it."""
    shares = [own.summary.quality[title] for own in sessions if title in own.summary.quality]
    return np.percentile(shares, [50, 0, 100]).tolist() if shares else []


def _results(result: StudySignals, sessions: list[ReportedSession]) -> dict[str, object]:
    simulated = any(pooled.simulated for pooled in result.pooled)
    analysed = {own.entry.folder for own in result.sessions}
    taken = [
        (session.entry.info, session.summary)
        for session in sessions
        if session.entry.folder in analysed and session.entry.info.simulated == simulated
    ]
    return {
        "simulated": simulated,
        "comparisons": findings.comparisons(result),
        "levels": findings.levels(result),
        "responses": findings.responses(result),
        "about_responses": ABOUT_RESPONSES,
        "methods": methods_paragraph(result, taken) if taken else "",
        "settings": settings_facts(result),
    }


def _leaderboards(study: StudyDefinition, sessions: list[ReportedSession]) -> list[Leaderboard]:
    groups: dict[Occasion, list[Played]] = {}
    for session in sessions:
        info = session.entry.info
        for scored in scored_blocks(info, study):
            if (session.entry.included or info.simulated) and not scored.phase.practice:
                groups.setdefault(_occasion(info, scored.phase), []).append((session, scored))
    boards = []
    for occasion, title in _titles(groups, study).items():
        simulated = [played for played in groups[occasion] if played[0].entry.info.simulated]
        real = [played for played in groups[occasion] if not played[0].entry.info.simulated]
        real.sort(key=lambda played: -played[1].points)
        points = {session.entry.info.participant: scored.points for session, scored in real}
        ranks: dict[int, int] = {}
        ranked = [
            (ranks.setdefault(played[1].points, n), played) for n, played in enumerate(real, 1)
        ]
        with figure_style():
            boards.append(Leaderboard(title, ranked, simulated, plots.scores(points)))
    return boards


def _answer_tables(study: StudyDefinition, included: list[ReportedSession]) -> list[AnswerTable]:
    groups: dict[Occasion, list[tuple[ReportedSession, list[ReportedAnswer]]]] = {}
    after_play = set()
    for session in included:
        info = session.entry.info
        later = {phase.key for phase in dropwhile(lambda phase: not phase.is_play, info.phases)}
        for phase, answers in reported_answers(info, study):
            groups.setdefault(occasion := _occasion(info, phase), []).append((session, answers))
            if phase.key in later or phase.condition:
                after_play.add(occasion)
    tables = []
    for occasion, title in _titles(groups, study).items():
        given: dict[str, list[ReportedAnswer]] = {}
        rows = []
        for session, answers in groups[occasion]:
            rows.append((session, {answer.heading: answer for answer in answers}))
            for answer in answers:
                given.setdefault(answer.heading, []).append(answer)
        spreads = {
            heading: (answers[0].asked, _spread(answers)) for heading, answers in given.items()
        }
        tables.append(AnswerTable(title, spreads, rows, occasion not in after_play))
    return tables


def _occasion(info: SessionInfo, phase: PlannedPhase) -> Occasion:
    """All phases of a session that has a single condition belong to it."""
    conditions = {planned.condition for planned in info.phases} - {""}
    condition = conditions.pop() if len(conditions) == 1 else phase.condition
    return Occasion(info.rules.about.title, info.visit, phase.name, phase.title, condition)


def _titles(occasions: Collection[Occasion], study: StudyDefinition) -> dict[Occasion, str]:
    """The occasions in the study's order, each named by what sets it apart."""
    places = {phase.name: number for number, phase in enumerate(study.phases)}

    def differ(field: str) -> bool:
        return len({getattr(occasion, field) for occasion in occasions}) > 1

    def place(occasion: Occasion) -> tuple[str, int, int, str]:
        return occasion.game, occasion.visit, places.get(occasion.phase, 0), occasion.condition

    titles = {}
    for occasion in sorted(occasions, key=place):
        parts = (
            occasion.game * differ("game"),
            f"Visit {occasion.visit}" * (differ("visit") or occasion.visit > 1),
            occasion.title * differ("phase"),
            occasion.condition,
        )
        titles[occasion] = " · ".join(filter(None, parts))
    return titles


def _spread(answers: list[ReportedAnswer]) -> str:
    given = [answer for answer in answers if answer.stored.value is not None]
    numbers = [value for answer in given if isinstance(value := answer.stored.value, int | float)]
    if numbers and len(numbers) == len(given):
        return f"median {np.median(numbers):g}, from {min(numbers):g} to {max(numbers):g}"
    counts = Counter[str]()
    for answer in given:
        several = answer.question and answer.question.kind == "multiple"
        counts.update(answer.text.split("; ") if several else [answer.text])
    return " · ".join(f"{choice}: {count}" for choice, count in counts.most_common()) or "–"
