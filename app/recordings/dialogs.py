"""The small questions that the Recordings tab asks. None of them blocks."""

from collections.abc import Callable

from PySide6.QtCore import Qt, SignalInstance
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from acquisition.markers import Interval
from acquisition.storage.study_folder import MAX_REASON
from analysis.annotations import AROUSAL, MAX_LAG, MAX_TEXT_LENGTH, Trace
from analysis.formatting import clock, name_title
from analysis.wearer_answers import WearerQuestion
from app.controls import named
from app.widgets import Item, button, column, label, primary_button, row
from protocol.forms import MAX_TEXT


class FieldsDialog(QDialog):
    """A heading, some fields, Cancel and one action, which Enter presses."""

    def __init__(self, parent: QWidget, heading: str, action: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Toadstool Lab")
        self.setMinimumWidth(560)
        self._heading = heading
        self.cancel, self.go = button("Cancel", self.reject), primary_button(action, self.accept)

    def fill(self, *items: Item) -> None:
        """Lay the fields out."""
        buttons = row(None, self.cancel, self.go)
        heading = label(self._heading, "heading", wrap=True)
        layout = column(heading, *items, None, buttons, spacing=10)
        for item in items:
            if isinstance(item, QAbstractScrollArea):  # spare room goes to what would scroll
                layout.setStretchFactor(item, 100)
        layout.setContentsMargins(20, 16, 20, 16)
        self.setLayout(layout)
        self.go.setDefault(True)

    def go_only_if(self, ready: Callable[[], object], *changes: SignalInstance) -> None:
        """Offer the action only while `ready`, which is asked again at each of `changes`."""
        self.go.setEnabled(bool(ready()))
        for change in changes:
            change.connect(lambda *_: self.go.setEnabled(bool(ready())))

    def ask(self, first: QWidget, on_answer: Callable[[], object]) -> None:
        """Open it with the keyboard in the field `first`."""
        self.accepted.connect(on_answer)
        first.setFocus()
        self.open()


def ask_mark_reason(parent: QWidget, stretch: str, on_answer: Callable[[str], object]) -> None:
    """Ask why a stretch is bad."""
    dialog = FieldsDialog(parent, f"Mark {stretch} as bad", "Mark")
    reason = named(QLineEdit(maxLength=MAX_TEXT_LENGTH), "Reason (optional)")
    dialog.fill(label(reason.accessibleName()), reason)
    dialog.ask(reason, lambda: on_answer(reason.text().strip()))


def ask_interval(
    parent: QWidget, start: float, end: float, last: float, on_answer: Callable[[Interval], object]
) -> None:
    """Ask what a stretch is called. Its ends can be corrected, up to `last` seconds."""
    dialog = FieldsDialog(parent, f"Name the interval {clock(start)} to {clock(end)}", "Save")
    name = named(QLineEdit(maxLength=MAX_TEXT_LENGTH), "Name")
    first, second = _seconds("From", start, last), _seconds("To", end, last)
    baseline = QCheckBox("Make it this session's baseline")
    ends = row(label("From"), first, label("to"), second, label("on the session clock"), None)
    dialog.fill(label("Name"), name, ends, baseline)
    changes = name.textChanged, first.valueChanged, second.valueChanged
    dialog.go_only_if(lambda: name.text().strip() and first.value() < second.value(), *changes)

    def answer() -> None:
        on_answer(Interval(name.text(), first.value(), second.value(), baseline.isChecked()))

    dialog.ask(name, answer)


def ask_lag(parent: QWidget, trace: Trace, on_answer: Callable[[float | None], object]) -> None:
    """Ask for a trace's reaction lag; None leaves it to the study."""
    dialog = FieldsDialog(parent, f"Reaction lag of the trace by {trace.rater}", "Save")
    seconds = _seconds("Reaction lag", trace.lag, MAX_LAG)
    own = QCheckBox("Set it for this trace")
    own.toggled.connect(seconds.setEnabled)
    seconds.setEnabled(False)
    own.setChecked(trace.given_lag is not None)
    about = (
        "The trace is read this much earlier than it was made. Unless you set the lag here, it is "
        "estimated from the game's events, or else is the study's annotation.lag_seconds."
    )
    dialog.fill(label(about, "muted", wrap=True), row(own, seconds, None))
    dialog.ask(own, lambda: on_answer(seconds.value() if own.isChecked() else None))


def _seconds(name: str, value: float, most: float) -> QDoubleSpinBox:
    box = named(QDoubleSpinBox(maximum=most, singleStep=0.1, suffix=" s"), name)
    box.setValue(value)
    return box


def ask_rater(
    parent: QWidget, participant: str, usual: str, on_answer: Callable[[str, str], object]
) -> None:
    """Ask who rates, and which dimension. `usual` is the study's."""
    dialog = FieldsDialog(parent, f"Annotate the play of participant {participant}", "Begin")
    rater = named(QLineEdit(maxLength=MAX_TEXT_LENGTH), "The rater's name or code")
    dimension = named(QComboBox(), "What is rated")
    for name in dict.fromkeys((usual, AROUSAL, "valence")):
        dimension.addItem(name_title(name), name)
    dialog.fill(label(rater.accessibleName()), rater, label(dimension.accessibleName()), dimension)
    dialog.go_only_if(lambda: rater.text().strip(), rater.textChanged)
    dialog.ask(rater, lambda: on_answer(rater.text().strip(), dimension.currentData()))


def ask_exclusion(
    parent: QWidget, participant: str, on_answer: Callable[[str, bool], object]
) -> None:
    """Ask for the reason, and whether it was a pilot."""
    dialog = FieldsDialog(parent, f"Exclude this session of participant {participant}", "Exclude")
    reason = named(QLineEdit(maxLength=MAX_REASON), "Reason")
    pilot = QCheckBox("It was a pilot session")
    effect = "Analyses and exports leave it out. Its data stay, and you can include it again."
    dialog.fill(label(effect, "muted", wrap=True), label("Reason"), reason, pilot)
    changes = reason.textChanged, pilot.toggled
    dialog.go_only_if(lambda: reason.text().strip() or pilot.isChecked(), *changes)
    dialog.ask(reason, lambda: on_answer(reason.text(), pilot.isChecked()))


def ask_wearer(
    parent: QWidget,
    questions: list[WearerQuestion],
    on_answer: Callable[[WearerQuestion, bool], object],
) -> None:
    """Ask who wore one of the sources that came back."""
    dialog = FieldsDialog(parent, "Who wore the source that came back?", "Save the answer")
    part, who = named(QComboBox(), "Part"), named(QComboBox(), "Wearer")
    part.addItems([f"{asked.source}, back at {clock(asked.start)}" for asked in questions])
    who.addItems(["Someone else", "The participant"])
    who.setPlaceholderText("Choose…")
    who.setCurrentIndex(-1)
    effect = "That part is analysed and exported only if it was the participant."
    dialog.fill(label(effect, "muted", wrap=True), label("Part"), part, label("Wearer"), who)
    dialog.go_only_if(who.currentText, who.currentIndexChanged)
    dialog.ask(who, lambda: on_answer(questions[part.currentIndex()], bool(who.currentIndex())))


def ask_note(parent: QWidget, participant: str, on_answer: Callable[[str], object]) -> None:
    """Ask for a note of any number of lines."""
    dialog = FieldsDialog(parent, f"Add a note on participant {participant}", "Save the note")
    note = named(QPlainTextEdit(tabChangesFocus=True), "Note")
    limit = f"Up to {MAX_TEXT:,} characters. Exports hold notes only on request."
    dialog.fill(note, label(limit, "small"))
    dialog.go_only_if(lambda: 0 < len(note.toPlainText().strip()) <= MAX_TEXT, note.textChanged)
    dialog.ask(note, lambda: on_answer(note.toPlainText()))
