"""Who attends to the steps of `toadstool record`: a person at the terminal, or a simulation."""

import random
from contextlib import suppress

from acquisition.clock import now
from acquisition.recording.conductor import Conductor
from acquisition.recording.view import SessionView
from app.cli.terminal import ask, ask_yes_or_no, tell
from protocol.errors import LabError
from protocol.forms import Answer, Form, Question, Signature
from protocol.study import Phase


class Operator:
    """Asks for everything at the terminal."""

    def __init__(self, conductor: Conductor) -> None:
        self._conductor = conductor

    def begin(self, phase: Phase) -> None:
        """Say what the step is."""
        self._tell(f"\n== {phase.title} ==", phase.operator, phase.participant)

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
        elif view.form:
            self._fill_in(view.form)

    def take_consent(self) -> None:
        """Put the consent form to the participant."""
        study = self._conductor.definition
        form, text = study.consent, study.text
        self._tell(form.title, form.information, study.study.contact)
        data = self._agrees(form.data_question)
        video = data and self._conductor.asks_video and self._agrees(form.video_question)
        items = {item.key: data and self._agrees(item.text) for item in form.items}
        consent, signature = form.decide(data, video, items), Signature()
        if consent.data:
            signature = Signature(typed=self._name(text.typed_name))
            if form.printed_name:
                signature.printed_name = self._name(text.printed_name)
            if form.countersignature:
                signature.countersignature = Signature(typed=self._name(text.countersignature))
        else:
            self._tell(text.declined)
        self._conductor.give_consent(consent, signature)

    def _tell(self, *texts: str) -> None:
        tell(filter(None, texts))

    def _agrees(self, question: str) -> bool:
        text = self._conductor.definition.text
        return ask_yes_or_no(question, text.yes, text.no)

    def _name(self, prompt: str) -> str:
        while not (name := ask(f"{prompt}:")):
            pass
        return name

    def _fill_in(self, form: Form) -> None:
        self._tell(form.title, form.introduction)
        shown, entries, seconds = now(), {}, {}
        for question in form.questions:
            entries[question.key] = self._answer(question)
            seconds[question.key] = now() - shown
        self._conductor.answer(entries, seconds)

    def _confirm(self, view: SessionView) -> None:
        tell(f"{device.name}: {device.message}" for device in view.devices)
        ask("Press Enter to go on.")

    def _override_reason(self) -> str:
        return ask("Type a reason to start play all the same, or Enter to check again:")

    def _answer(self, question: Question) -> Answer:
        while True:
            entry = ask(question.text + _hint(question))
            try:
                return question.read(entry)
            except LabError as error:
                tell([str(error)])


class SimulatedOperator(Operator):
    """Consents to everything, answers at random and overrides failing checks."""

    def _tell(self, *texts: str) -> None:
        pass

    def _agrees(self, question: str) -> bool:
        return True

    def _name(self, prompt: str) -> str:
        return "Simulated"

    def _confirm(self, view: SessionView) -> None:
        pass

    def _override_reason(self) -> str:
        return "simulated session"

    def _answer(self, question: Question) -> Answer:
        return question.simulated(random.Random())


def _hint(question: Question) -> str:
    """What may be typed."""
    if question.kind in ("number", "text"):
        return ""
    if question.kind == "choice":
        return f" ({' / '.join(question.choices)})"
    if question.choices:
        coded = " / ".join(f"{code} {choice}" for code, choice in enumerate(question.choices, 1))
        return f" ({coded}{'; several as in 1;2' * (question.kind == 'multiple')})"
    ends = zip(question.limits, question.ends or ("", ""), strict=True)
    return f" ({' to '.join(f'{number:g} {words}'.strip() for number, words in ends)})"
