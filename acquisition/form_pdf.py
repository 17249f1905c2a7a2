"""The study's forms as PDF: blank for exports, and the consent form as it was signed."""

from datetime import datetime
from itertools import product
from pathlib import Path

from acquisition.pdf_document import BLANK, PdfDocument
from protocol.forms import CHOSEN, PICTORIAL, PICTURES, Consent, Question, Signature
from protocol.outline import describe_design
from protocol.phases import Phase
from protocol.stages import GameRules
from protocol.study import StudyDefinition


def write_signed_consent(
    path: Path,
    study: StudyDefinition,
    participant: str,
    consent: Consent,
    signature: Signature,
    unix_time: float,
) -> None:
    """Write the consent form with its answers, signature and local time. It is never exported."""
    document = _consent_form(study, consent, signature)
    signed = datetime.fromtimestamp(unix_time).astimezone().isoformat(" ", "seconds")
    document.paragraph(f"{study.text.date}: {signed}")
    document.paragraph(f"ID: {participant}")
    document.save(path)


def write_blank_consent(path: Path, study: StudyDefinition) -> None:
    """Write the consent form, unanswered and unsigned."""
    document = _consent_form(study, None, Signature())
    document.paragraph(f"{study.text.date}: {BLANK}")
    document.save(path)


def write_blank_questionnaire(path: Path, study: StudyDefinition) -> None:
    """Write every form that a phase shows, unanswered, each from a new page."""
    forms = study.shown_forms or (study.questionnaire,)  # which imported answers follow
    document = PdfDocument(forms[0].title, study.study.title)
    for at, form in enumerate(forms):
        if at:
            document.add_page()
            document.paragraph(form.title, size=17, bold=True, after=7)
        if form.respondent == "operator":
            document.paragraph("The operator fills this in.")
        if form.introduction:
            document.paragraph(form.introduction)
        for number, question in enumerate(form.questions, 1):
            _print_question(document, number, question, study)
        numbers = {question.key: number for number, question in enumerate(form.questions, 1)}
        for score in form.scores:
            items = (
                f"{numbers[key]}{' (reversed)' * (key in score.reversed)}" for key in score.items
            )
            scored = f"the {score.method} of {', '.join(items)}"
            document.paragraph(f"Score “{score.key}”, which is not shown: {scored}.", size=8)
    document.save(path)


def write_protocol(path: Path, study: StudyDefinition) -> None:
    """Write the design, the phases with their lengths and instructions, and the game's rules."""
    document = PdfDocument("Protocol", study.study.title)
    if study.conditions or study.design.visits > 1:
        document.paragraph("Design", bold=True, after=1)
        document.paragraph("\n".join(describe_design(study)), after=6)
    for number, phase in enumerate(study.phases, 1):
        length = f" ({phase.minutes:.3g} min)" if phase.minutes else ""
        document.keep_together(22)
        document.paragraph(f"{number}. {phase.title}{length}", bold=True, after=1)
        if facts := _facts(phase, study):
            document.paragraph(" ".join(facts), after=1)
        if phase.operator:
            document.paragraph(f"Operator: {phase.operator}", after=1)
        if phase.kind == "text":
            document.paragraph("To the participant:", after=1)
            document.marked_up(phase.participant)
        elif phase.participant:
            document.paragraph(f"To the participant: {phase.participant.strip()}", after=1)
        document.ln(3)
    if study.annotation.after_play:
        document.paragraph(f"Annotation of {study.annotation.dimension}", bold=True, after=1)
        document.paragraph(f"To the participant: {study.annotation.instructions}", after=6)
    for where, rules in _rules_in_play(study).items():
        document.keep_together(35)
        document.paragraph(f"Game rules{where}", bold=True, after=1)
        document.paragraph(f"{rules.about.order(rules)}\n{rules.about.scoring(rules)}")
    document.save(path)


def _consent_form(
    study: StudyDefinition, consent: Consent | None, signed: Signature
) -> PdfDocument:
    """The form down to its signatures."""
    wording, text = study.consent, study.text
    document = PdfDocument(wording.title, study.study.title)
    document.paragraph(wording.information)
    document.paragraph(study.study.contact)
    answers = [(wording.data_question, consent and consent.data)]
    if study.devices.camera:
        answers.append((wording.video_question, consent and consent.video))
    for item in wording.items:
        needed = f"\n{text.needed_to_take_part}" * item.required
        answers.append((item.text + needed, consent and consent.items.get(item.key)))
    for question, agreed in answers:
        document.question(question, (text.yes, text.no), None if agreed is None else not agreed)
    if wording.printed_name:
        document.paragraph(f"{text.printed_name}: {signed.printed_name or BLANK}")
    document.signature(text.signature, signed, text.typed_name)
    if wording.countersignature:
        countersigned = signed.countersignature or Signature()
        document.signature(text.countersignature, countersigned, text.typed_name)
    return document


def _print_question(
    document: PdfDocument, number: int, question: Question, study: StudyDefinition
) -> None:
    text, (low, high) = f"{number}. {question.text}", question.ends or ("", "")
    if question.kind == "slider":
        scale = f"{question.minimum:.10g} {'─' * 30} {question.maximum:.10g}"
    elif question.kind in PICTORIAL:
        scale = " ".join("☐" * PICTURES)
        text += f" [{PICTURES} pictures of {question.kind}]"
    else:
        text += f" {study.text.choose_any}" * (question.kind == "multiple")
        document.question(text, question.choices if question.kind in CHOSEN else ())
        return
    document.keep_together(20)
    document.paragraph(text, bold=True, after=1)
    document.paragraph(f"{low}   {scale}   {high}", after=5)


def _facts(phase: Phase, study: StudyDefinition) -> list[str]:
    form = study.form_of(phase)
    facts = {
        f"Only in visit {', '.join(map(str, phase.visits))}.": phase.visits,
        "Later visits reuse it.": phase.kind == "consent" and study.design.visits > 1,
        "Once for each condition.": phase.per_condition,
        "This is the baseline.": phase.baseline,
        "This is practice.": phase.practice,
        f"The {form.respondent} fills in “{form.title}”.": phase.kind == "questionnaire",
        f"A countdown of {phase.countdown_seconds} s comes first.": phase.countdown_seconds,
        f"Coaching ends after {phase.coaching_minutes:g} min.": phase.coaching_minutes,
        "The next phase starts by itself.": phase.advance == "automatic",
    }
    return [fact for fact, holds in facts.items() if holds]


def _rules_in_play(study: StudyDefinition) -> dict[str, GameRules]:
    """The rules of each play phase in each condition, by the words that say where they hold."""
    orders = [[condition.name] for condition in study.conditions] or [[]]
    visits = range(1, study.design.visits + 1)
    numbers = {phase.name: number for number, phase in enumerate(study.phases, 1)}
    found = {
        f" in phase {numbers[phase.name]}"
        + f", {phase.condition}" * bool(phase.condition): phase.game_rules
        for order, visit in product(orders, visits)
        for phase in study.schedule(order, visit)
        if phase.kind == "play"
    }
    return found if len(set(found.values())) > 1 else {"": next(iter(found.values()))}
