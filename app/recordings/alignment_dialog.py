"""Seeing a session's alignment, undoing it, or setting one by hand."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from acquisition.storage.study_folder import SessionEntry
from analysis.self_alignment import keeping
from analysis.self_alignment.corrections import MOST_DRIFT_PPM, MOST_OFFSET, Alignment
from analysis.self_alignment.wording import describe
from app.controls import named
from app.jobs import Background
from app.recordings.dialogs import FieldsDialog
from app.recordings.work import WRITER, back_up_annotations
from app.widgets import Banner, button, column, label, row

_ABOUT = (
    "Each button press jolts the wrist, which shows how the wristband's clock lies against the "
    "game. The stored times stay as they are, and marks and traces keep to what they marked."
)
_BY_HAND = "To set a correction by hand, say what is added to the device's own times."


class AlignmentDialog(FieldsDialog):
    """Stays open after each change, and shows what is then in force."""

    shown = Signal()

    def __init__(self, parent: QWidget, session: SessionEntry) -> None:
        super().__init__(parent, f"Alignment of participant {session.info.participant}", "")
        self._session, self._alignment, info = session, Alignment(), session.info
        self._worker = Background(self, WRITER)
        self.state, self.problem = label("Looking for the jolts…", wrap=True), Banner("warn")
        self.clock = named(QComboBox(), "Device")
        self.offset = _number("Offset at the start of play", MOST_OFFSET, 3, " s")
        self.drift = _number("Drift", MOST_DRIFT_PPM, 1, " ppm")
        self.undo = button("Undo all corrections", partial(self._change, keeping.undo, info))
        self.automatic = button("Use what the jolts give", partial(self._change, keeping.use_found))
        self.go.setText("Set by hand")
        fields = (self.clock, self.offset, self.drift)
        self.fill(
            label(_ABOUT, "muted", wrap=True),
            self.state,
            row(self.undo, self.automatic, None),
            label(_BY_HAND, "muted", wrap=True),
            row(*(column(label(field.accessibleName()), field, spacing=4) for field in fields)),
            self.problem,
        )
        self.cancel.setText("Close")
        self.clock.currentTextChanged.connect(self._show_clock)
        self.problem.say("")
        self._show_clock()
        self._read()

    def accept(self) -> None:
        given = self.offset.value(), self.drift.value(), self.clock.currentText()
        self._change(keeping.set_by_hand, self._session.info, *given)

    def _read(self) -> None:
        read = partial(keeping.with_clocks, self._session.folder, self._session.info)
        self._worker.run(read, self._show, self.problem.say)

    def _change(self, change: Callable[..., None], *arguments: object) -> None:
        def not_copied(why: str) -> None:
            self.problem.say(f"The second copy was not updated. {why}")

        self.problem.say("")
        self._worker.run(partial(change, self._session.folder, *arguments), str, self.problem.say)
        self._read()
        self._worker.run(partial(back_up_annotations, self._session.folder), str, not_copied)

    def _show(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self.state.setText("\n".join(describe(alignment, self._session.info)))
        if not self.clock.count():
            self.clock.addItems(list(alignment.clocks))
        self._show_clock()
        self.adjustSize()
        self.shown.emit()

    def _show_clock(self, *_: object) -> None:
        alignment, name = self._alignment, self.clock.currentText()
        self.undo.setEnabled(alignment.corrects)
        self.automatic.setEnabled(bool(alignment.by_hand or alignment.undone))
        self.go.setEnabled(bool(name))
        if name:
            self.offset.setValue(alignment.shift(name).offset)
            self.drift.setValue(alignment.shift(name).drift_ppm)


def _number(name: str, most: float, decimals: int, unit: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=decimals, minimum=-most, maximum=most, suffix=unit)
    box.setSingleStep(10 ** (1 - decimals))
    return named(box, name)
