"""The study's forms as PDF: blank for exports, and the consent form as it was signed."""

import unicodedata
from datetime import datetime
from itertools import product
from pathlib import Path

import matplotlib
from fpdf import FPDF

from acquisition.storage.files import whole_file
from protocol.forms import CHOSEN, PICTORIAL, PICTURES, Consent, Question, Signature, right_to_left
from protocol.markup import marked_lines
from protocol.outline import describe_design
from protocol.phases import Phase
from protocol.stages import GameRules
from protocol.study import StudyDefinition

_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_LINE, _BOX_HEIGHT = 5.5, 30  # millimetres
_BLANK = "\N{LOW LINE}" * 50


class _Document(FPDF):
    """An A4 document of plain text in any script that this computer has a font for."""

    def __init__(self, study: StudyDefinition, title: str) -> None:
        super().__init__(format="A4")
        self.set_margin(20)
        self.add_font("main", "", _FONTS / "DejaVuSans.ttf")
        self.add_font("main", "B", _FONTS / "DejaVuSans-Bold.ttf")
        self._fallbacks: list[str] = []
        self.set_font("main")
        self.set_text_shaping(True)
        self.alias_nb_pages("")  # or "{nb}" in a text would become the page count
        self.add_page()
        self.paragraph(title, size=17, bold=True, after=2)
        self.paragraph(study.study.title, after=7)

    def paragraph(self, text: str, *, size: int = 10, bold: bool = False, after: int = 3) -> None:
        """Print wrapped text, and leave `after` millimetres below it."""
        self.set_font("main", "B" if bold else "", size)
        for line in text.strip().expandtabs(4).splitlines():
            self.multi_cell(
                0,
                _LINE * size / 10,
                self._printable(line),
                align="R" if right_to_left(line) else "L",
                new_x="LMARGIN",
                new_y="NEXT",
            )
        self.ln(after)

    def question(self, text: str, choices: tuple[str, ...], ticked: int | None = None) -> None:
        """Print a question with boxes to tick, or with a line to write on."""
        self.keep_together(20)
        self.paragraph(text, bold=True, after=1)
        boxes = [
            f"{'☒' if index == ticked else '☐'}\N{NO-BREAK SPACE}{choice}"
            for index, choice in enumerate(choices)
        ]
        between = "\n" if sum(len(box) + 6 for box in boxes) > 80 else " " * 6
        self.paragraph(between.join(boxes) or _BLANK, after=5)

    def marked_up(self, text: str) -> None:
        """Print the text of a text phase, with its headings, bold words and lists."""
        for parts, heading, bullet in marked_lines(text):
            lead = f"{bullet} " if bullet else ""
            if heading or len(parts) == 1 or right_to_left("".join(parts)):
                # fpdf2 runs styles together only from left to right
                self.paragraph(
                    lead + "".join(parts), bold=bool(heading), after=1 if any(parts) else 2
                )
                continue
            for at, part in enumerate([lead + parts[0], *parts[1:]]):
                self.set_font("main", "B" if at % 2 else "", 10)
                self.write(_LINE, self._printable(part.expandtabs(4)))
            self.ln(_LINE + 1)

    def signature(self, heading: str, signature: Signature, typed_label: str) -> None:
        """Print a box with what was drawn in it, and what was typed below."""
        self.keep_together(_BOX_HEIGHT + 35)
        self.paragraph(heading, bold=True, after=1)
        left, top, width = self.l_margin, self.y, 3 * _BOX_HEIGHT
        self.rect(left, top, width, _BOX_HEIGHT)
        with self.local_context(line_width=0.4):
            for stroke in signature.strokes:
                if len(stroke) > 1:
                    self.polyline([(left + x * width, top + y * _BOX_HEIGHT) for x, y in stroke])
        self.ln(_BOX_HEIGHT + 5)
        if signature.typed.strip():
            self.paragraph(f"{typed_label}: {signature.typed}")

    def keep_together(self, height: float) -> None:
        """Start a new page unless this many millimetres are left."""
        if self.will_page_break(height):
            self.add_page()

    def save(self, path: Path) -> None:
        """Write the file, whole or not at all."""
        with whole_file(path) as temporary:
            temporary.write_bytes(self.output())

    def _printable(self, text: str) -> str:
        """Load fonts for `text`. A character that none has is spelt out, so that it is not lost."""
        if self._lacking(text):
            self._add_fallbacks(text)
        return text.translate({code: f"[U+{code:04X}]" for code in self._lacking(text)})

    def _lacking(self, text: str) -> set[int]:
        lacking = {ord(letter) for letter in text if unicodedata.category(letter) != "Cf"}
        fonts = [self.current_font, *(self.fonts[name] for name in self._fallbacks)]
        for font in fonts:
            cmap = getattr(font, "cmap", {})
            lacking = {code for code in lacking if code not in cmap}
        return lacking

    def _add_fallbacks(self, text: str) -> None:
        from matplotlib.font_manager import fontManager, get_font

        plainest_first = sorted(
            (
                entry.style != "normal" or entry.weight != 400,
                "Sans" not in entry.name,
                entry.fname,
            )
            for entry in fontManager.ttflist
            if "lastresort" not in entry.name.lower().replace(" ", "")  # it has only boxes
            and Path(entry.fname).exists()
        )
        lacking = self._lacking(text)
        for *_, file in plainest_first:
            if any(map(get_font(file).get_char_index, lacking)):
                self._fallbacks.append(name := f"fallback{len(self._fallbacks)}")
                self.add_font(name, "", file)
                self.set_fallback_fonts(self._fallbacks, exact_match=False)
                if not (lacking := self._lacking(text)):
                    return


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
    document.paragraph(f"{study.text.date}: {_BLANK}")
    document.save(path)


def write_blank_questionnaire(path: Path, study: StudyDefinition) -> None:
    """Write every form that a phase shows, unanswered, each from a new page."""
    forms = study.shown_forms or (study.questionnaire,)  # which imported answers follow
    document = _Document(study, forms[0].title)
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
    document = _Document(study, "Protocol")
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


def _consent_form(study: StudyDefinition, consent: Consent | None, signed: Signature) -> _Document:
    """The form down to its signatures."""
    wording, text = study.consent, study.text
    document = _Document(study, wording.title)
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
        document.paragraph(f"{text.printed_name}: {signed.printed_name or _BLANK}")
    document.signature(text.signature, signed, text.typed_name)
    if wording.countersignature:
        countersigned = signed.countersignature or Signature()
        document.signature(text.countersignature, countersigned, text.typed_name)
    return document


def _print_question(
    document: _Document, number: int, question: Question, study: StudyDefinition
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
    orders = [(condition.name,) for condition in study.conditions] or [()]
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
