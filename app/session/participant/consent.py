"""The page on which consent is given or refused."""

from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from app.controls import named
from app.session.participant.answers import Choices
from app.session.participant.page import Page, asked, prose
from app.session.participant.signature import SignaturePad
from app.widgets import button, card, column, label, row
from protocol.forms import Consent, Signature
from protocol.study import ParticipantText, StudyDefinition

_YES, _NO = [1], [2]
_WIDTH = 860


class SigningBox(QWidget):
    """A signature, drawn or typed."""

    edited = Signal()

    def __init__(self, heading: str, text: ParticipantText) -> None:
        super().__init__()
        self.pad = SignaturePad()
        self.name = named(QLineEdit(maxLength=200), f"{heading}: {text.typed_name}")
        self.pad.edited.connect(self.edited)
        self.name.textChanged.connect(self.edited)
        erase = button(text.clear, self.pad.clear, "quiet")
        drawn = column(row(label(heading, "strong"), None, erase), self.pad)
        today = label(f"{text.date}: {date.today().isoformat()}")
        layout = row(drawn, column(label(text.typed_name, wrap=True), self.name, None, today))
        layout.setSpacing(24)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def signature(self) -> Signature:
        """What has been drawn and typed."""
        return Signature(typed=self.name.text().strip(), strokes=self.pad.strokes)


class ConsentPage(Page):
    """Separate answers and a signature. A refusal needs nothing more than its "no"."""

    answered = Signal(Consent, Signature)

    def __init__(self, study: StudyDefinition, introduction: str = "") -> None:
        self._form = form = study.consent
        text = study.text
        self._questions: dict[Choices, QFrame] = {}
        self._needed: list[Choices] = []
        self.data = self._ask(text, form.data_question, needed=True)
        self.video = self._ask(text, form.video_question) if study.devices.camera else None
        self.items = {
            item.key: self._ask(text, item.text, text.needed_to_take_part, needed=item.required)
            for item in form.items
        }
        self.printed_name = named(QLineEdit(maxLength=200), text.printed_name)
        self.signing = SigningBox(text.signature, text)
        self.countersigning = SigningBox(text.countersignature, text)
        self._signed: dict[QLineEdit | SigningBox, QFrame] = {}
        if form.printed_name:
            self._signed[self.printed_name] = asked(text.printed_name, self.printed_name)
        for box in (self.signing, self.countersigning)[: 1 + form.countersignature]:
            self._signed[box] = card(column(box), margin=10)
            box.edited.connect(lambda: self.unmark())
        self.printed_name.textChanged.connect(lambda _: self.unmark())
        texts = (introduction, form.information, study.study.contact)
        lines = [line for choices in self._questions for line in choices.lines]
        lines += [[part.name if isinstance(part, SigningBox) else part] for part in self._signed]
        heading = (label(form.title, "title", wrap=True), prose("\n\n".join(texts)))
        parts = [*heading, *self._questions.values(), *self._signed.values()]
        super().__init__(text, parts, lines, _WIDTH)

    def faults(self) -> dict[QFrame, str]:
        if self._refused:
            return {}
        missing = [part for choices, part in self._questions.items() if not choices.codes]
        for entry, part in self._signed.items():
            given = entry.signature.given if isinstance(entry, SigningBox) else entry.text().strip()
            if not given:
                missing.append(part)
        return dict.fromkeys(missing, self._text.unanswered)

    def hand_in(self) -> None:
        consent = self._form.decide(
            self.data.codes == _YES,
            self.video is not None and self.video.codes == _YES,
            {key: choices.codes == _YES for key, choices in self.items.items()},
        )
        signature = self.signing.signature if consent.data else Signature()
        if consent.data:
            signature.printed_name = self.printed_name.text().strip()
            if self._form.countersignature:
                signature.countersignature = self.countersigning.signature
        self.answered.emit(consent, signature)

    @property
    def _refused(self) -> bool:
        return any(choices.codes == _NO for choices in self._needed)

    def _ask(
        self, text: ParticipantText, question: str, hint: str = "", *, needed: bool = False
    ) -> Choices:
        choices = named(Choices.worded((text.yes, text.no)), question)
        note = label(hint * needed, "muted", wrap=True)
        line = row(choices, note, spacing=24)
        line.setStretch(1, 1)
        self._questions[choices] = asked(question, line)
        self._needed += [choices] * needed
        choices.edited.connect(lambda: self._follow())
        return choices

    def _follow(self) -> None:
        for control, part in (*self._questions.items(), *self._signed.items()):
            part.setEnabled(control in self._needed or not self._refused)
        self.unmark()
