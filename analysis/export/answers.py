"""The participants' answers as tables, and the editions of the forms that they were given."""

from collections.abc import Callable, Iterator
from pathlib import Path

from acquisition.storage.session import SessionInfo
from analysis.export.selection import ExportedSession
from analysis.text_files import unused, write_rows, yes_or_no
from protocol.forms import Answer, Question
from protocol.games import MARIO
from protocol.study import StudyDefinition

_PAPER_ORDER = (
    "ID",
    "Visit",
    "Age",
    "Sex",
    "Dominant hand",
    "Hours per week",
    "Years active",
    "Prior experience",
    "Game score",
)
ANSWER_COLUMNS = {
    "phase": "The phase in which it was given.",
    "condition": "That phase’s condition.",
    "form": "The form’s name.",
    "key": "The question’s or the score’s name.",
    "value": "The answer: a number, a code (choices count from 1; for consent, 1 is yes), or text.",
    "label": "The words of what was chosen.",
    "response_time": "Seconds from when the form appeared until this answer.",
    "is_score": "yes for a score made from answers.",
}


def exported_score(info: SessionInfo) -> int | None:
    """The score that an import came with, or else the one under the session's own rules."""
    if not info.frames:
        return None
    return info.score if info.recorded_score is None else info.recorded_score


def editions(
    sessions: list[ExportedSession], form: Callable[[StudyDefinition], object]
) -> list[list[ExportedSession]]:
    """The sessions, grouped by their edition of a form, the oldest edition first."""
    groups: dict[object, list[ExportedSession]] = {}
    for exported in sorted(sessions, key=lambda exported: exported.info.start_unix):
        groups.setdefault(repr(form(exported.definition)), []).append(exported)
    return list(groups.values())


def questionnaire_numbers(sessions: list[ExportedSession]) -> dict[str, int]:
    """By session name, its edition of the questionnaire, from 1; empty if all had the same."""
    groups = editions(sessions, lambda study: study.questionnaire)
    numbers = {member.name: number for number, group in enumerate(groups, 1) for member in group}
    return numbers if len(groups) > 1 else {}


def questions(sessions: list[ExportedSession]) -> dict[str, Question]:
    """Every question of the questionnaire that anyone had, by key, in its first wording."""
    found: dict[str, Question] = {}
    for exported in sessions:
        for question in exported.definition.questionnaire.questions:
            found.setdefault(question.key, question)
    for exported in sessions:
        for key in exported.info.answers:  # a score, or an import's answer to another question
            found.setdefault(key, Question(key="other", text=key, column=key, kind="text"))
    return found


def games(sessions: list[ExportedSession]) -> list[str]:
    """The titles of the games that were played."""
    return list(dict.fromkeys(exported.info.rules.about.title for exported in sessions))


def comparison_notices(sessions: list[ExportedSession]) -> list[str]:
    """Warnings if the values in one column may not be comparable."""
    numbers = questionnaire_numbers(sessions)
    differ = {
        "had different questionnaires; a column says who had which": numbers,
        "played different games, whose scores do not compare": len(games(sessions)) > 1,
    }
    return [f"The participants {text}." for text, holds in differ.items() if holds]


def write_questionnaire(
    path: Path, sessions: list[ExportedSession], leading: dict[str, list[Answer]]
) -> None:
    """A row for each of `sessions`: its `leading` columns and answers, in the paper's order."""
    infos, columns = [exported.info for exported in sessions], dict(leading)
    if any(info.simulated for info in infos):
        columns["Simulated"] = [yes_or_no(info.simulated) for info in infos]
    if any(info.rules.name != MARIO for info in infos):
        columns["Game"] = [info.rules.name for info in infos]
    if numbers := questionnaire_numbers(sessions):
        columns["Questionnaire"] = [numbers[exported.name] for exported in sessions]
    own = list(columns)
    for key, question in questions(sessions).items():
        columns[unused(question.heading, columns)] = [info.answers.get(key) for info in infos]
    headings = [heading for heading in _PAPER_ORDER if heading in columns]
    headings += sorted((name for name in columns if name not in headings), key=own.__contains__)
    write_rows(path, [headings, *zip(*(columns[name] for name in headings), strict=True)])


def beyond_questionnaire(sessions: list[ExportedSession]) -> bool:
    """Whether there are answers that one row for each participant cannot hold."""
    return any(
        exported.has_visits
        or len(exported.answers) > len(exported.info.answers)
        or any(answer.label not in ("", answer.value) for answer in exported.answers)
        for exported in sessions
    )


def answer_rows(exported: ExportedSession) -> Iterator[tuple[Answer, ...]]:
    """A session's answers under `ANSWER_COLUMNS`."""
    phases = {phase.key: (phase.name, phase.condition) for phase in exported.info.phases}
    for answer in exported.answers:
        yield (
            *phases.get(answer.phase, (answer.phase, "")),
            answer.form or "questionnaire",
            answer.key,
            answer.value,
            answer.label,
            None if answer.seconds is None else round(answer.seconds, 3),
            yes_or_no(answer.score),
        )


def write_answers(path: Path, sessions: list[ExportedSession]) -> None:
    """A row for each answer and score; no file if there are none."""
    rows = [
        (exported.label, exported.info.visit, *row)
        for exported in sessions
        for row in answer_rows(exported)
    ]
    if rows:
        write_rows(path, [("participant", "visit", *ANSWER_COLUMNS), *rows])
