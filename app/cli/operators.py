"""Who attends to the steps of `toadstool record`: a person at the terminal, or a simulation."""

from contextlib import suppress

from acquisition.recording.conductor import Conductor
from acquisition.recording.view import SessionView
from app.cli.terminal import ask, ask_yes_or_no, tell
from protocol.errors import LabError
from protocol.forms import Answer, Consent, Question, Signature
from protocol.study import Phase


class Operator:
    """Asks for everything at the terminal."""

    def __init__(self, conductor: Conductor) -> None:
        self._conductor = conductor

    def begin(self, phase: Phase) -> None:
        """Say what the step is."""
        tell(filter(None, [f"\n== {phase.title} ==", phase.operator, phase.participant]))

    def attend(self, view: SessionView) -> None:
        """Do what the current step is waiting for, if anything."""
        conductor = self._conductor
        if view.can_advance:
            self._confirm(view)
            if blockers := conductor.view().blockers:
                tell(f"{verdict.title}: {verdict.message} {verdict.remedy}" for verdict in blockers)
                if reason := self._override_reason():
                    conductor.override(reason)
            with suppress(LabError):  # a check fails: the next round shows which
                conductor.advance()
        elif view.phase.kind == "consent":
            self.take_consent()
        elif view.phase.kind == "questionnaire":
            questions = conductor.definition.questionnaire.questions
            conductor.answer({question.key: self._answer(question) for question in questions})

    def take_consent(self) -> None:
        """Put the consent form to the participant."""
        form, text = self._conductor.definition.consent, self._conductor.definition.text
        tell([form.title, form.information, self._conductor.definition.study.contact])
        data = ask_yes_or_no(form.data_question, text.yes, text.no)
        video = data and ask_yes_or_no(form.video_question, text.yes, text.no)
        name = ""
        while data and not name:
            name = ask(f"{text.typed_name}:")
        self._conductor.give_consent(Consent(data=data, video=video), Signature(typed=name))

    def _confirm(self, view: SessionView) -> None:
        tell(f"{device.name}: {device.message}" for device in view.devices)
        ask("Press Enter to go on.")

    def _override_reason(self) -> str:
        return ask("Type a reason to start play all the same, or Enter to check again:")

    def _answer(self, question: Question) -> Answer:
        choices = f" ({' / '.join(question.choices)})" if question.choices else ""
        while True:
            entry = ask(question.text + choices)
            try:
                return question.read(entry)
            except LabError as error:
                tell([str(error)])


class SimulatedOperator(Operator):
    """Consents to everything, gives the first possible answers and overrides failing checks."""

    def begin(self, phase: Phase) -> None:
        """There is no one to tell."""

    def take_consent(self) -> None:
        """Consent to both."""
        self._conductor.give_consent(Consent(data=True, video=True), Signature(typed="Simulated"))

    def _confirm(self, view: SessionView) -> None:
        pass

    def _override_reason(self) -> str:
        return "simulated session"

    def _answer(self, question: Question) -> Answer:
        if question.kind == "number":
            return question.minimum
        return question.choices[0] if question.kind == "choice" else "simulated"
