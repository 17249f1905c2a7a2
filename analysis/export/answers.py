"""The participants' answers as one table, and the forms that they were given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from acquisition.storage.session import SessionInfo
from analysis.text_files import unused, write_rows
from protocol.forms import Answer, Question
from protocol.games import MARIO
from protocol.study import StudyDefinition

_PAPER_ORDER = (
    "ID",
    "Age",
    "Sex",
    "Dominant hand",
    "Hours per week",
    "Years active",
    "Prior experience",
    "Game score",
)


def exported_score(info: SessionInfo) -> int | None:
    """The score that an import came with, or else the one under the session's own rules."""
    if not info.scorecard.frames:
        return None
    return info.score if info.recorded_score is None else info.recorded_score


@dataclass
class Roster:
    """The participants written so far, by label, with the definition that each ran under."""

    infos: dict[str, SessionInfo] = field(default_factory=dict)
    studies: dict[str, StudyDefinition] = field(default_factory=dict)

    def add(self, label: str, info: SessionInfo, study: StudyDefinition) -> None:
        """Note a participant."""
        self.infos[label], self.studies[label] = info, study

    def editions(self, form: Callable[[StudyDefinition], object]) -> list[list[str]]:
        """The participants, grouped by their edition of a form, the oldest edition first."""
        groups: dict[object, list[str]] = {}
        for label, study in self.studies.items():
            groups.setdefault(form(study), []).append(label)
        return list(groups.values())

    def questions(self) -> dict[str, Question]:
        """Every question that anyone was asked or answered, by key, in its first wording."""
        questions: dict[str, Question] = {}
        for study in self.studies.values():
            for question in study.questionnaire.questions:
                questions.setdefault(question.key, question)
        for info in self.infos.values():
            for key in info.answers:  # an import may bring answers to other questions
                questions.setdefault(key, Question(key="other", text=key, column=key, kind="text"))
        return questions

    def questionnaire_numbers(self) -> dict[str, int]:
        """Each participant's edition of the questionnaire, from 1; empty if all had the same."""
        groups = self.editions(lambda study: study.questionnaire)
        numbers = {label: number for number, group in enumerate(groups, 1) for label in group}
        return numbers if len(groups) > 1 else {}

    def notices(self) -> list[str]:
        """Warnings if the values in one column may not be comparable."""
        editions = self.questionnaire_numbers()
        differ = {
            "had different questionnaires; a column says who had which": editions,
            "played different games, whose scores do not compare": len(self.games()) > 1,
        }
        return [f"The participants {text}." for text, holds in differ.items() if holds]

    def games(self) -> list[str]:
        """The titles of the games that were played."""
        return list(dict.fromkeys(info.rules.about.title for info in self.infos.values()))

    def write_answers(self, path: Path) -> None:
        """One row per participant, starting with the columns of the Toadstool paper."""
        infos = self.infos.items()
        columns: dict[str, list[Answer]] = {
            "ID": list(self.infos),
            "Game score": [exported_score(info) for _, info in infos],
        }
        if any(info.simulated for _, info in infos):
            columns["Simulated"] = ["yes" if info.simulated else "no" for _, info in infos]
        if any(info.rules.name != MARIO for _, info in infos):
            columns["Game"] = [info.rules.name for _, info in infos]
        if numbers := self.questionnaire_numbers():
            columns["Questionnaire"] = [numbers[label] for label in self.infos]
        own = list(columns)
        for key, question in self.questions().items():
            columns[unused(question.heading, columns)] = [i.answers.get(key) for _, i in infos]
        headings = [heading for heading in _PAPER_ORDER if heading in columns]
        headings += sorted((each for each in columns if each not in headings), key=own.__contains__)
        write_rows(path, [headings, *zip(*(columns[each] for each in headings), strict=True)])
