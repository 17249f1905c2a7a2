"""The study's forms as PDF: blank for exports, and the consent form as it was signed."""

import unicodedata
from datetime import datetime
from pathlib import Path

import matplotlib
from fpdf import FPDF

from acquisition.storage.files import whole_file
from protocol.forms import Consent, Signature, right_to_left
from protocol.study import StudyDefinition

_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_LINE, _BOX_HEIGHT = 5.5, 30  # millimetres


class _Form(FPDF):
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
        self.paragraph(between.join(boxes) or "\N{LOW LINE}" * 50, after=5)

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
        lacking = {ord(each) for each in text if unicodedata.category(each) != "Cf"}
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
    form = _consent_form(study, consent)
    form.set_line_width(0.4)
    left, top = form.l_margin, form.y - _BOX_HEIGHT - 5
    for stroke in signature.strokes:
        if len(stroke) > 1:
            form.polyline([(left + x * 3 * _BOX_HEIGHT, top + y * _BOX_HEIGHT) for x, y in stroke])
    signed = datetime.fromtimestamp(unix_time).astimezone().isoformat(" ", "seconds")
    if signature.typed.strip():
        form.paragraph(f"{study.text.typed_name}: {signature.typed}")
    form.paragraph(f"{study.text.date}: {signed}")
    form.paragraph(f"ID: {participant}")
    form.save(path)


def write_blank_consent(path: Path, study: StudyDefinition) -> None:
    """Write the consent form, unanswered and unsigned."""
    form = _consent_form(study, None)
    form.paragraph(f"{study.text.date}: {'_' * 30}")
    form.save(path)


def write_blank_questionnaire(path: Path, study: StudyDefinition) -> None:
    """Write the questionnaire, unanswered."""
    form = _Form(study, study.questionnaire.title)
    for number, question in enumerate(study.questionnaire.questions, 1):
        choices = question.choices if question.kind == "choice" else ()
        form.question(f"{number}. {question.text}", choices)
    form.save(path)


def write_protocol(path: Path, study: StudyDefinition) -> None:
    """Write the phases with their planned lengths and instructions, and the game's rules."""
    form = _Form(study, "Protocol")
    for number, phase in enumerate(study.phases, 1):
        length = f" ({phase.minutes:.3g} min)" if phase.minutes else ""
        form.keep_together(22)
        form.paragraph(f"{number}. {phase.title}{length}", bold=True, after=1)
        if phase.operator:
            form.paragraph(f"Operator: {phase.operator}", after=1)
        if phase.participant:
            form.paragraph(f"To the participant: {phase.participant.strip()}", after=1)
        if phase.coaching_minutes:
            form.paragraph(f"Coaching ends after {phase.coaching_minutes:g} min.", after=1)
        form.ln(3)
    rules = study.game
    form.keep_together(35)
    form.paragraph("Game rules", bold=True, after=1)
    form.paragraph(f"{rules.about.order(rules)}\n{rules.about.scoring(rules)}")
    form.save(path)


def _consent_form(study: StudyDefinition, consent: Consent | None) -> _Form:
    """The form down to just below its empty signature box."""
    wording, answers = study.consent, (study.text.yes, study.text.no)
    form = _Form(study, wording.title)
    form.paragraph(wording.information)
    form.paragraph(study.study.contact)
    form.question(wording.data_question, answers, None if consent is None else not consent.data)
    form.question(wording.video_question, answers, None if consent is None else not consent.video)
    form.keep_together(_BOX_HEIGHT + 40)
    form.paragraph(study.text.signature, bold=True, after=1)
    form.rect(form.l_margin, form.y, 3 * _BOX_HEIGHT, _BOX_HEIGHT)
    form.ln(_BOX_HEIGHT + 5)
    return form
