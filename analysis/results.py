"""A session's points and answers, phase by phase, as review and the reports give them."""

from contextlib import suppress
from typing import NamedTuple

from acquisition.storage.session import (
    PlannedPhase,
    PlayBlock,
    SessionInfo,
    StoredAnswer,
    plan_phases,
)
from analysis.formatting import name_title
from protocol.errors import LabError
from protocol.forms import Question
from protocol.stages import GameRules
from protocol.study import StudyDefinition


class ScoredBlock(NamedTuple):
    """A block under the study's `rules` for it as they are now, or else under its own."""

    phase: PlannedPhase
    block: PlayBlock
    rules: GameRules

    @property
    def points(self) -> int:
        """What it earns under those rules."""
        return self.block.scorecard.score(self.rules)


class ReportedAnswer(NamedTuple):
    """An answer with its question, or a score."""

    stored: StoredAnswer
    question: Question | None

    @property
    def heading(self) -> str:
        """What a column of it is called."""
        if self.question:
            return self.question.heading
        return f"{name_title(self.stored.key)} (score)"

    @property
    def asked(self) -> str:
        """The question in full, or the score's name."""
        return self.question.text if self.question else self.heading

    @property
    def text(self) -> str:
        """Its value, with the words that a code stands for."""
        value, label = self.stored.value, self.stored.label
        if isinstance(value, int | float):
            return f"{value:.10g} ({label})" if label else f"{value:.10g}"
        return label or value or "–"


def scored_blocks(info: SessionInfo, study: StudyDefinition) -> list[ScoredBlock]:
    """Every block that has frames, practice included."""
    current: dict[tuple[str, str], GameRules] = {}
    with suppress(LabError):  # the study no longer has the session's condition or visit
        schedule = study.schedule(info.order, info.visit)
        for phase, planned in zip(schedule, plan_phases(schedule), strict=True):
            current[planned.key, phase.game_rules.name] = phase.game_rules
    return [
        ScoredBlock(
            _phase(info, block.phase),
            block,
            current.get((block.phase, block.rules.name), block.rules),
        )
        for block in info.blocks
        if block.frames
    ]


def reported_answers(
    info: SessionInfo, study: StudyDefinition
) -> list[tuple[PlannedPhase, list[ReportedAnswer]]]:
    """The scores, and the answers to `study`'s questions. Free text can identify someone."""
    questions = {
        (name, question.key): question
        for name, form in (study.forms | {"": study.questionnaire}).items()
        for question in form.questions
        if question.kind != "text"
    }
    by_phase: dict[str, list[ReportedAnswer]] = {}
    for stored in info.form_answers:
        question = questions.get((stored.form, stored.key))
        if stored.score or (question and not stored.free_text):
            by_phase.setdefault(stored.phase, []).append(ReportedAnswer(stored, question))
    return [(_phase(info, key), answers) for key, answers in by_phase.items()]


def _phase(info: SessionInfo, key: str) -> PlannedPhase:
    unplanned = PlannedPhase(name=key, kind="", title=key.capitalize() or "Questionnaire")
    return next((phase for phase in info.phases if phase.key == key), unplanned)
