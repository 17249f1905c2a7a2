"""Shows a page as the participant will see it. Nothing that is entered is stored."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from app.session.participant.consent import ConsentPage
from app.session.participant.forms import FormPage
from app.session.participant.page import ReadingPage, message
from app.session.participant.screen import ParticipantScreen
from app.widgets import column, show_message
from protocol.forms import Answer, Form
from protocol.section import Place
from protocol.study import StudyDefinition
from protocol.study_file import built_in_forms

_LAPTOP = (1366, 768)


class PagePreview(QDialog):
    """The page that belongs to a place in the study file: a form, the consent form or a phase."""

    def __init__(self, parent: QWidget, study: StudyDefinition, place: Place) -> None:
        super().__init__(parent)
        self.setWindowTitle("Preview")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.shown = ParticipantScreen(study)
        self.shown.setObjectName("participant")
        self.shown.operator.setText("Close the preview (Esc)")
        self.shown.operator_asked.connect(self.reject)
        self.shown.display(self._page(study, place))
        self.shown.joypad.switch(True)
        self.finished.connect(lambda _: self.shown.joypad.switch(False))
        self.setLayout(column(self.shown))
        room = parent.screen().availableSize()
        self.resize(min(_LAPTOP[0], room.width() - 20), min(_LAPTOP[1], room.height() - 40))

    def _page(self, study: StudyDefinition, place: Place) -> QWidget:
        table, *within = place
        phase = study.phases[int(within[0])] if table == "phases" else None
        words = phase.participant if phase else ""
        if table == "consent" or (phase and phase.kind == "consent"):
            consent = ConsentPage(study, words)
            consent.answered.connect(lambda *_: self.accept())
            return consent
        if phase and phase.kind in ("text", "instructions"):
            reading = ReadingPage(study.text, phase)
            reading.read.connect(self.accept)
            return reading
        if phase and phase.kind != "questionnaire":
            return message(words or study.text.please_wait)
        name = phase.form if phase else "".join(map(str, within))
        form = (built_in_forms() | study.forms)[name] if name else study.questionnaire
        page = FormPage(form, study.text, words)
        page.answered.connect(lambda entries, _: self._conclude(form, entries))
        return page

    def _conclude(self, form: Form, entries: dict[str, Answer]) -> None:
        self.accept()
        scores = [f"{found.key}: {found.value}" for found in form.read(entries) if found.score]
        if scores:
            show_message(self.parentWidget(), "These answers would score", "\n".join(scores))
