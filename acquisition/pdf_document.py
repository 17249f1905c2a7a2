"""An A4 document of paragraphs, questions and signatures, in any script."""

import unicodedata
from pathlib import Path

import matplotlib
from fpdf import FPDF

from acquisition.storage.files import whole_file
from protocol.forms import Signature, right_to_left
from protocol.markup import marked_lines

_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_LINE, _BOX_HEIGHT = 5.5, 30  # millimetres
BLANK = "\N{LOW LINE}" * 50


class PdfDocument(FPDF):
    """Takes any script that this computer has a font for."""

    def __init__(self, title: str, subtitle: str) -> None:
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
        self.paragraph(subtitle, after=7)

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
        self.paragraph(between.join(boxes) or BLANK, after=5)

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
