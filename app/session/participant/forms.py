"""The page that shows a form, to the participant or to the operator."""

from collections.abc import Sequence
from functools import partial
from itertools import batched, groupby

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QWidget

from acquisition.clock import now
from app.controls import named
from app.session.participant.answers import AnswerControl, Eraser, control_for, entry_of
from app.session.participant.page import Page, asked, prose
from app.widgets import card, column, label, row
from protocol.errors import LabError
from protocol.forms import PICTORIAL, AmbiguousNumber, Answer, Form, Question
from protocol.study import ParticipantText

_MATRIX_CHARACTERS = 72
"""What fits across a matrix's heading without breaking a word."""
_MATRIX_ROWS = 10
"""The heading comes again after this many, so that it is always in view."""


class FormPage(Page):
    """A form's questions on one page. `introduction` is the phase's text for the participant."""

    answered = Signal(object, object)
    """The entries, and the seconds from the page's showing to each one's last change, by key."""

    def __init__(self, form: Form, text: ParticipantText, introduction: str = "") -> None:
        self._questions = form.questions
        self.fields: dict[str, AnswerControl] = {}
        self.parts: dict[str, QFrame] = {}
        self._seconds: dict[str, float] = {}
        self._shown, self._text = 0.0, text
        self._field_lines: list[list[QWidget]] = []
        frames: list[QWidget] = []
        for scale, neighbours in groupby(form.questions, _shared_scale):
            if scale:
                frames += map(self._matrix, batched(neighbours, _MATRIX_ROWS, strict=False))
            else:
                frames += map(self._single, neighbours)
        words = prose(f"{introduction}\n\n{form.introduction}")
        parts = [label(form.title, "title", wrap=True), words, *frames]
        super().__init__(text, parts, self._field_lines)
        for key, field in self.fields.items():
            field.edited.connect(partial(self._note_edit, key))

    def showEvent(self, event: QShowEvent) -> None:
        self._shown = self._shown or now()
        super().showEvent(event)

    def faults(self) -> dict[QFrame, str]:
        faults = {}
        for question in self._questions:
            try:
                question.read(self._entry(question))
            except AmbiguousNumber:
                faults[self.parts[question.key]] = self._text.ambiguous_number
            except LabError:
                faults[self.parts[question.key]] = self._text.unanswered
        return faults

    def hand_in(self) -> None:
        entries = {question.key: self._entry(question) for question in self._questions}
        given = {key: at for key, at in self._seconds.items() if entries[key] not in (None, "")}
        self.answered.emit(entries, given)

    def _entry(self, question: Question) -> Answer:
        return entry_of(question, self.fields[question.key])

    def _note_edit(self, key: str) -> None:
        self._seconds[key] = now() - self._shown
        self.unmark()

    def _field(self, question: Question, *, in_matrix: bool) -> tuple[AnswerControl, list[QWidget]]:
        """Its control and, if it is optional, the button that clears it."""
        self.fields[question.key] = field = control_for(question, in_matrix=in_matrix)
        self._field_lines += field.lines
        erasers: list[QWidget] = []
        if not question.required:
            erasers.append(Eraser(self._text.clear, question, field))
            self._field_lines.append(erasers)
        return named(field, question.text), erasers

    def _single(self, question: Question) -> QFrame:
        field, erasers = self._field(question, in_matrix=False)
        frame = partial(asked, question.text, beside=erasers)
        low, high = question.ends or (f"{limit:.10g}" for limit in question.limits)
        if question.kind == "slider":
            line = row(_end(low, Qt.AlignmentFlag.AlignRight), field, _end(high))
            for at, share in enumerate((1, 4, 1)):
                line.setStretch(at, share)
            part = frame(line)
        elif question.kind in PICTORIAL:
            part = frame(field, row(_end(low), _end(high, Qt.AlignmentFlag.AlignRight)))
        elif question.kind == "number":  # its limits can still be read when it is refused
            field.setAccessibleDescription(limits := f"{low} – {high}")
            part = frame(row(field, label(limits, "muted"), None, spacing=12))
        elif question.kind == "multiple":
            part = frame(label(self._text.choose_any, "muted", wrap=True), field)
        else:
            part = frame(field)
        self.parts[question.key] = part
        return part

    def _matrix(self, questions: Sequence[Question]) -> QFrame:
        centre = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        heading = QWidget()
        heading.setLayout(row(*(_end(words, centre) for words in questions[0].choices), spacing=0))
        rows = [card(_matrix_row("", heading, []), "", margin=4)]
        for question in questions:
            line = _matrix_row(question.text, *self._field(question, in_matrix=True))
            self.parts[question.key] = card(line, "line", margin=3)
            rows.append(self.parts[question.key])
        return card(column(*rows, spacing=0), margin=8)


def _shared_scale(question: Question) -> tuple[str, ...]:
    """The choices of a Likert item that can stand in a matrix."""
    longest = max(map(len, " ".join(question.choices).split()), default=0)
    fits = len(question.choices) * max(longest + 1, 5) <= _MATRIX_CHARACTERS
    return question.choices if question.kind == "likert" and fits else ()


def _matrix_row(text: str, cells: QWidget, erasers: list[QWidget]) -> QHBoxLayout:
    words, lead = QWidget(), row(label(text, wrap=True), *erasers)
    lead.setStretch(0, 1)
    words.setLayout(lead)
    line = row(words, cells)
    for at, (part, share) in enumerate(((words, 1), (cells, 2))):
        part.setSizePolicy(_sharing(part))
        line.setStretch(at, share)
    return line


def _end(text: str, side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> QLabel:
    made = label(text, "remedy", wrap=True)
    vertical = side & Qt.AlignmentFlag.AlignVertical_Mask or Qt.AlignmentFlag.AlignVCenter
    made.setAlignment(side | vertical)
    made.setSizePolicy(_sharing(made))
    made.setContentsMargins(6, 0, 6, 0)
    return made


def _sharing(widget: QWidget) -> QSizePolicy:
    """Its width is its share of the line, whatever its words, so that columns line up."""
    policy = widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    return policy
