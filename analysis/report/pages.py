"""Filling the templates in `resources/report`."""

import math
import time
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic import BaseModel

from acquisition.events import DEVIATIONS, FAULTS
from acquisition.storage.session import SessionData
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis import words
from analysis.annotations import Mark, Trace, load_marks, load_traces
from analysis.report import facts, plots
from analysis.report.drawing import COLOURS, report_style
from protocol.errors import LabError
from protocol.forms import Question
from protocol.stages import FRAME_RATE, GameRules
from protocol.study import StudyDefinition

STUDY_PAGE = "index.html"
SESSION_PAGE = "report-{}.html"
"""Takes the name of the session's folder."""
_NONE = "–"


class Summary(BaseModel):
    """What the study's page needs of a session beyond its `SessionInfo`."""

    play_seconds: float | None
    deviations: dict[str, int]
    faults: int
    marks: int
    estimated: bool


class Entry(NamedTuple):
    """A session on the study's page."""

    listed: SessionEntry
    summary: Summary
    points: int
    """Under the study's rules as they are now."""


class Board(NamedTuple):
    """The leaderboard of one game."""

    rules: GameRules
    ranked: list[tuple[int, Entry]]
    figure: Markup | None
    simulated: list[Entry]


def session_page(listed: SessionEntry, study: StudyDefinition) -> tuple[str, Summary]:
    """A session's page, and its summary."""
    session = load_session(listed.folder)
    marks, traces = _annotations(listed, session)
    heart, streams = facts.heart_rate(session), [*words.ordered_streams(session).values()]
    play = session.phases().get(session.study.play.name)
    deviations = facts.episodes(session.events, DEVIATIONS)
    faults = facts.episodes(session.events, FAULTS)
    paces = _paces(session)
    summary = Summary(
        play_seconds=play[1] - play[0] if play else None,
        deviations=Counter(each.event.name for each in deviations),
        faults=len(faults),
        marks=len(marks),
        estimated=session.game.estimated,
    )
    with report_style():
        figures = {
            "timeline": plots.timeline(session, heart, marks, traces),
            "residuals": plots.residuals(streams),
            "intervals": plots.intervals(paces),
        }
    gaps = [(start, end, each.spec) for each in streams for start, end in each.gaps.tolist()]
    page = _render(
        "session.html",
        study=study,
        listed=listed,
        session=session,
        info=session.info,
        summary=summary,
        rules=session.info.rules_in(study),
        phases=facts.phase_facts(session, heart, marks),
        heart=heart,
        deviations=deviations,
        faults=faults,
        streams=[facts.stream_facts(each, play) for each in streams],
        gaps=sorted(gaps, key=lambda gap: gap[0] - gap[1]),
        paces=paces,
        marks=marks,
        traces=traces,
        questions=_closed_questions(session.study),
        figures=figures,
    )
    return page, summary


def study_page(
    folder: StudyFolder,
    study: StudyDefinition,
    found: list[tuple[SessionEntry, Summary]],
    unreadable: list[str],
) -> str:
    """The study's page, which links to those of the sessions."""
    entries = [
        Entry(listed, summary, listed.info.scorecard.score(listed.info.rules_in(study)))
        for listed, summary in found
    ]
    real = [each for each in entries if not each.listed.info.simulated]
    counting = [each for each in real if each.listed.included]
    games = {study.game.name: study.game}
    for each in entries:
        games.setdefault(each.listed.info.rules.name, each.listed.info.rules)
    questions = _closed_questions(study)
    return _render(
        "study.html",
        study=study,
        registry=folder.registry(),
        entries=entries,
        real=real,
        counting=counting,
        boards=[_board(rules, entries) for rules in games.values()],
        deviations=sum((Counter(each.summary.deviations) for each in real), Counter[str]()),
        questions=questions,
        answers=[(each, _spread(each, counting)) for each in questions],
        unreadable=unreadable,
    )


def _board(rules: GameRules, entries: list[Entry]) -> Board:
    own = [each for each in entries if each.listed.info.rules.name == rules.name]
    simulated = [each for each in own if each.listed.info.simulated]
    counting = (each for each in own if each.listed.included and not each.listed.info.simulated)
    played = [each for each in counting if each.listed.info.scorecard.frames]
    played.sort(key=lambda each: -each.points)
    ranks: dict[int, int] = {}
    for place, each in enumerate(played, 1):
        ranks.setdefault(each.points, place)
    with report_style():
        figure = plots.scores({each.listed.info.participant: each.points for each in played})
    return Board(rules, [(ranks[each.points], each) for each in played], figure, simulated)


def _annotations(listed: SessionEntry, session: SessionData) -> tuple[list[Mark], list[Trace]]:
    """Damage to these files costs only their part of the page, and becomes a notice."""
    loaded: list[Any] = []
    for load in (load_marks, load_traces):
        try:
            loaded.append(load(listed.folder))
        except LabError as error:
            loaded.append([])
            session.info.notices.append(str(error).replace(str(listed.folder), listed.folder.name))
    return loaded[0], loaded[1]


def _paces(session: SessionData) -> dict[str, facts.Pace]:
    """Only measured times have a pace worth reporting."""
    measured = {}
    if not session.game.estimated:
        measured["Game"] = session.game.time, FRAME_RATE
    if len(session.video.arrival):
        measured["Face video"] = session.video.time, session.study.devices.camera_rate
    paces = {name: facts.pace(*each, session.events) for name, each in measured.items()}
    return {name: each for name, each in paces.items() if each}


def _closed_questions(study: StudyDefinition) -> list[Question]:
    """Free text stays out of reports, since it can identify someone."""
    return [each for each in study.questionnaire.questions if each.kind != "text"]


def _spread(question: Question, entries: list[Entry]) -> str:
    given = [each.listed.info.answers.get(question.key) for each in entries]
    if question.kind == "choice":
        counts = Counter(str(answer) for answer in given if answer is not None)
        return " · ".join(f"{answer}: {count}" for answer, count in counts.most_common())
    numbers = [answer for answer in given if isinstance(answer, int | float)]
    if not numbers:
        return ""
    return f"median {np.median(numbers):g}, from {min(numbers):g} to {max(numbers):g}"


def _number(value: float | None, decimals: int = 0, unit: str = "") -> str:
    if value is None or not math.isfinite(value):
        return _NONE
    return f"{value:z,.{decimals}f}\N{NO-BREAK SPACE}{unit}".strip().replace("-", "−")


def _share(value: float | None) -> str:
    """A share that lacks anything worth a thought never reads as 100%."""
    if value is None:
        return _NONE
    return f"{min(value, 0.999) if value < 0.99999 else 1:.1%}".replace(".0%", "%")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("resources", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        share=_share,
        clock=lambda seconds, decimals=0: (
            _NONE if seconds is None else words.clock(seconds, decimals)
        ),
        date=words.date,
        counted=words.count,
        progress_made=words.progress_made,
        event_text=words.event_text,
        stream_title=words.stream_title,
    )
    environment.globals.update(colours=COLOURS, study_page=STUDY_PAGE, session_page=SESSION_PAGE)
    return environment


def _render(template: str, **content: object) -> str:
    return (
        _environment()
        .get_template(template)
        .render(content, written=time.time(), zone=time.strftime("%Z"))
    )
