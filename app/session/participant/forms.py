"""The pages that ask something of the participant: consent, questionnaire and instructions."""

import textwrap
from collections.abc import Sequence
from datetime import date

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QLineEdit, QRadioButton, QWidget

from app.session.participant.signature import SignaturePad
from app.widgets import (
    button,
    card,
    centred,
    column,
    label,
    literal,
    primary_button,
    row,
    scrolling,
    set_role,
)
from protocol.errors import LabError
from protocol.forms import MAX_TEXT, Consent, Question, Signature
from protocol.study import Phase, StudyDefinition

_PAGE_WIDTH = 1000
_CHOICE_CHARACTERS = 60
"""Choices with more characters than this between them go one below the other."""


class Page(QWidget):
    """A column of readable width that scrolls, above a button that is always in view."""

    def __init__(self, study: StudyDefinition, *parts: QWidget) -> None:
        super().__init__()
        self.next = primary_button(study.text.next, self.submit)
        self.complaint = label(role="error", wrap=True)
        self._unanswered = study.text.unanswered
        self._area = scrolling(centred(column(*parts, None, spacing=10), _PAGE_WIDTH))
        footer = row(self.complaint, self.next)
        footer.setStretch(0, 1)
        self.setLayout(column(self._area, centred(footer, _PAGE_WIDTH), spacing=12))
        for line in self.findChildren(QLineEdit):
            line.returnPressed.connect(self.focusNextChild)

    def showEvent(self, event: QShowEvent) -> None:
        self._area.setFocus()

    def submit(self) -> None:
        """Hand the answers on, if they are complete."""
        raise NotImplementedError

    def passes(self, valid: dict[QFrame, bool]) -> bool:
        """Mark the parts that are not valid, and go to the first."""
        for part, fine in valid.items():
            set_role(part, "card" if fine else "fail")
        wrong = [part for part, fine in valid.items() if not fine]
        self.complaint.setText(self._unanswered if wrong else "")
        if wrong:
            self._area.ensureWidgetVisible(wrong[0])
            if answer := wrong[0].findChild(QLineEdit) or wrong[0].findChild(QRadioButton):
                answer.setFocus()
        return not wrong


class Choices(QWidget):
    """One answer out of several, with none chosen at first."""

    def __init__(self, choices: Sequence[str]) -> None:
        super().__init__()
        self.buttons = [
            QRadioButton(literal(textwrap.fill(choice, _CHOICE_CHARACTERS))) for choice in choices
        ]
        self._group = QButtonGroup(self)
        for index, each in enumerate(self.buttons):
            self._group.addButton(each, index)
        fits = sum(len(choice) + 5 for choice in choices) <= _CHOICE_CHARACTERS
        self.setLayout(row(*self.buttons, None, spacing=28) if fits else column(*self.buttons))

    @property
    def chosen(self) -> int | None:
        """The index of the answer."""
        return None if self._group.checkedId() < 0 else self._group.checkedId()


def _asked(text: str, answer: QWidget, limits: str = "") -> QFrame:
    answer.setAccessibleName(text)
    answer.setAccessibleDescription(limits)
    line = row(answer, label(limits, "muted"), None, spacing=12) if limits else answer
    return card(column(label(text, "strong", wrap=True), line))


class ConsentPage(Page):
    """Two separate answers and a signature. A refusal needs nothing more than its "no"."""

    answered = Signal(Consent, Signature)

    def __init__(self, study: StudyDefinition) -> None:
        form, text = study.consent, study.text
        self.data, self.video = Choices((text.yes, text.no)), Choices((text.yes, text.no))
        self.pad = SignaturePad()
        self.name = QLineEdit(maxLength=200)
        self.name.setAccessibleName(text.typed_name)
        drawn = column(
            row(label(text.signature, "strong"), None, button(text.clear, self.pad.clear, "quiet")),
            self.pad,
        )
        typed = column(
            label(text.typed_name, wrap=True),
            self.name,
            None,
            label(f"{text.date}: {date.today().isoformat()}"),
        )
        signing = row(drawn, typed, spacing=24)
        signing.setStretch(1, 1)
        self._data_part = _asked(form.data_question, self.data)
        self._video_part = _asked(form.video_question, self.video)
        self._signing_part = card(signing)
        information = "\n\n".join(filter(None, (form.information.strip(), study.study.contact)))
        super().__init__(
            study,
            label(form.title, "title", wrap=True),
            label(information, wrap=True),
            self._data_part,
            self._video_part,
            self._signing_part,
        )
        self.data.buttons[1].toggled.connect(self._video_part.setDisabled)
        self.data.buttons[1].toggled.connect(self._signing_part.setDisabled)

    def submit(self) -> None:
        refused = self.data.chosen == 1
        signature = Signature(typed=self.name.text().strip(), strokes=self.pad.strokes)
        if self.passes(
            {
                self._data_part: self.data.chosen is not None,
                self._video_part: refused or self.video.chosen is not None,
                self._signing_part: refused or signature.given,
            }
        ):
            consent = Consent(data=not refused, video=not refused and self.video.chosen == 0)
            self.answered.emit(consent, Signature() if refused else signature)


class QuestionnairePage(Page):
    """The study's questions on one page."""

    answered = Signal(object)
    """The entries by their questions' keys."""

    def __init__(self, study: StudyDefinition) -> None:
        self._questions = study.questionnaire.questions
        self.fields = {each.key: _field(each) for each in self._questions}
        self._parts = {
            each.key: _asked(each.text, self.fields[each.key], _limits(each))
            for each in self._questions
        }
        title = label(study.questionnaire.title, "title", wrap=True)
        super().__init__(study, title, *self._parts.values())

    def submit(self) -> None:
        entries = {each.key: self._entry(each) for each in self._questions}
        valid = {self._parts[each.key]: _valid(each, entries[each.key]) for each in self._questions}
        if self.passes(valid):
            self.answered.emit(entries)

    def _entry(self, question: Question) -> str:
        field = self.fields[question.key]
        if isinstance(field, QLineEdit):
            return field.text()
        return "" if field.chosen is None else question.choices[field.chosen]


def _field(question: Question) -> Choices | QLineEdit:
    if question.kind == "choice":
        return Choices(question.choices)
    field = QLineEdit(maxLength=MAX_TEXT)
    if question.kind == "number":
        field.setInputMethodHints(Qt.InputMethodHint.ImhFormattedNumbersOnly)
        field.setMaximumWidth(220)
    return field


def _limits(question: Question) -> str:
    """Shown beside a number, so that they can still be read when it is refused."""
    return f"{question.minimum:.10g} – {question.maximum:.10g}" if question.kind == "number" else ""


def _valid(question: Question, entry: str) -> bool:
    try:
        question.read(entry)
    except LabError:
        return False
    return True


class InstructionsPage(Page):
    """What to do in the game. Its button leads to the controls test."""

    read = Signal()

    def __init__(self, study: StudyDefinition, phase: Phase) -> None:
        super().__init__(
            study,
            label(phase.title, "title", wrap=True),
            label(phase.participant.strip(), wrap=True),
            label(study.text.controls_test, "strong", wrap=True),
        )

    def submit(self) -> None:
        self.read.emit()
