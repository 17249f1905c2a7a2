"""The study's forms, one at a time: its questions, its scores and its heading."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from app.controls import named
from app.study_editor.entries import Entries
from app.study_editor.fields import Field, FieldRows, Scope
from app.study_editor.inputs import Paragraphs, Pick
from app.study_editor.listings import QUESTIONS, SCORES, form_titles, unused
from app.study_editor.mistakes import Mistake
from app.widgets import button, column, label, row
from protocol.forms import Form
from protocol.section import Place
from protocol.study_file import built_in_forms

_RESPONDENTS = {"participant": "The participant", "operator": "The operator"}
HEADING = (
    Field("title", "Heading"),
    Field("introduction", "Introduction", partial(Paragraphs, 4)),
    Field("respondent", "Who fills it in", partial(Pick, _RESPONDENTS)),
)


class FormPicker(QWidget):
    """Edits, adds and removes forms. The questionnaire and the built-in ones are always there."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._scope = Scope({})
        self._mistakes: Sequence[Mistake] = ()
        self._built_in = {"", *built_in_forms()}
        self.picker = named(Pick(), "Form to edit")
        self.picker.on_edit(self._show_form)
        self._use = label(role="small", wrap=True)
        self._remove = button("Delete this form", self._remove_form, "danger")
        self._heading = FieldRows(HEADING, Form)
        self._lists = {listing.key: Entries(listing) for listing in (QUESTIONS, SCORES)}
        self._parts: list[Entries | FieldRows] = [*self._lists.values(), self._heading]
        self.tabs = QTabWidget()
        for title, part in zip(("Questions", "Scores", "Heading"), self._parts, strict=True):
            part.setContentsMargins(0, 10, 0, 0)
            part.edited.connect(self.edited)
            self.tabs.addTab(part, title)
        named(self.tabs.tabBar(), "Parts of the form")
        self.tabs.currentChanged.connect(lambda _: self._show_form())
        self._heading.edited.connect(lambda: self._offer(self.picked))
        top = row(self.picker, self._use, button("New form", self._add_form), self._remove)
        top.setStretch(0, 1)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.tabs))

    @property
    def picked(self) -> str:
        """The name of the form that is shown; empty for the questionnaire."""
        return self.picker.read() or ""

    @property
    def place(self) -> Place:
        """Where that form is in the draft."""
        return ("forms", self.picked) if self.picked else ("questionnaire",)

    def load(self, scope: Scope) -> None:
        """Show a draft's forms."""
        self._scope = scope
        self._offer(self.picked)
        self._show_form()

    def mark(self, mistakes: Sequence[Mistake]) -> None:
        """Show the picked form's mistakes."""
        self._mistakes = mistakes
        for part in self._parts:
            part.mark(mistakes)

    def trail(self, place: Place) -> list[str]:
        """The titles that lead to a place in the draft."""
        name, part, within = self._find(place)
        return [form_titles(self._scope)[name], *part.trail(within)]

    def point_at(self, place: Place) -> None:
        """Put the cursor on a place in the draft."""
        name, part, within = self._find(place)
        self.picker.load(name)
        self.tabs.setCurrentWidget(part)
        part.point_at(within)

    def _find(self, place: Place) -> tuple[str, Entries | FieldRows, Place]:
        name, *within = place[1:] or ("",) if place[0] == "forms" else ("", *place[1:])
        part = self._lists.get(str(within[0])) if within else None
        return str(name), part or self._heading, tuple(within)

    def _offer(self, picked: str) -> None:
        with QSignalBlocker(self.picker):
            self.picker.offer(titles := form_titles(self._scope))
            self.picker.load(picked if picked in titles else "")

    def _show_form(self) -> None:
        name = self.picked
        for part in self._parts:
            part.load(self._scope.inner(*self.place))
        self.mark(self._mistakes)
        asking = (
            phase for phase in self._scope.study["phases"] if phase["kind"] == "questionnaire"
        )
        shown = ", ".join(phase["title"] for phase in asking if (phase.get("form") or "") == name)
        self._use.setText(f"Shown in: {shown:.120}" if shown else "No phase shows it yet.")
        self._remove.setEnabled(not shown and name not in self._built_in)

    def _add_form(self) -> None:
        forms = self._scope.study["forms"]
        forms[name := unused("form", forms)] = {
            "title": "New form",
            "questions": [QUESTIONS.new([], -1)],
        }
        self._offer(name)
        self._show_form()
        self.point_at(("forms", name, "title"))
        self._heading.inputs["title"].selectAll()
        self.edited.emit()

    def _remove_form(self) -> None:
        del self._scope.study["forms"][self.picked]
        self.picker.setFocus()
        self.load(self._scope)
        self.edited.emit()
