"""The form for one agent, or for a sweep of many."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from analysis.learning.agents.experiment import EMOTIONAL, Experiment
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.extra import can_train
from analysis.learning.sweeps.grid import LONGEST_NAME
from analysis.words import count
from app.agents.offers import Offer
from app.controls import named
from app.training.control import RunControl
from app.training.lists_form import ListsForm
from app.training.sweep_list import scheduler_field
from app.widgets import (
    button,
    card,
    column,
    label,
    primary_button,
    row,
    scrolling,
    set_role,
    tooltip,
)
from protocol.errors import LabError

_FILE = Qt.ItemDataRole.UserRole
_LISTS = ["weight", "decay", "switch_off", "learning_rate", "buffer", "image_size", "seed"]
_ABOUT_CONTROLS = (
    "Add runs without emotion, and runs with a constant emotional reward of the same mean. Only "
    "these can show that the emotion mattered."
)


class NewSweep(QWidget):
    """A line over Train counts the runs, or says why there can be none."""

    wanted = Signal(object)
    """With an `Experiment`, or the path of a sweep file."""

    def __init__(self, control: RunControl) -> None:
        super().__init__()
        self._control, self._offers, self._able = control, list[Offer](), can_train()
        self.models = named(QListWidget(), "Affect models")
        self.models.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.models.setFixedHeight(4 * self.fontMetrics().height() + 6)
        self.models.itemChanged.connect(self._check)
        self._no_models = label("For an emotional agent, first train an affect model.", "small")
        self.controls = QCheckBox("With both controls")
        self.controls.setChecked(True)
        self.controls.setToolTip(tooltip(_ABOUT_CONTROLS))
        self.controls.toggled.connect(self._check)
        self.settings = ListsForm(AgentSettings, ["stage", "preset", "episodes", "steps"], _LISTS)
        self.settings.changed.connect(self._check)
        self.name = named(QLineEdit(placeholderText="sweep-N", maxLength=LONGEST_NAME), "Name")
        self.scheduler = scheduler_field()
        self.settings.rows.addRow("Sweep's name", self.name)
        self.settings.rows.addRow("Scheduler", self.scheduler)
        self.settings.rows.setVerticalSpacing(3)
        self.summary = label("", "small", wrap=True)
        self.train = primary_button("Train", lambda: self.wanted.emit(self.chosen()))
        self.from_file = button("From a file…", self._ask_for_file)
        heading = row(label("Affect models", "heading"), None, self.controls)
        fields = scrolling(column(self.models, self._no_models, self.settings, None))
        fields.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        actions = row(self.train, self.from_file)
        actions.setStretch(0, 1)
        self.setLayout(column(card(column(heading, fields, self.summary, actions, spacing=6))))
        control.changed.connect(self._check)
        self.models.hide()
        self._check()

    def offer(self, offers: list[Offer]) -> None:
        """List these models, keeping the ticks."""
        if offers == self._offers:
            return
        self._offers, ticked = offers, self._ticked()
        self.models.clear()
        for each in offers:
            item = QListWidgetItem(each.title)
            item.setData(_FILE, each.file)
            item.setCheckState(Qt.CheckState(2 * (each.file in ticked)))
            why = "\nIt needs face frames, and an agent has no face." * each.needs_faces
            item.setToolTip(tooltip(each.title + why))
            if each.needs_faces:
                item.setText(f"Needs faces: {each.title}")
                item.setFlags(Qt.ItemFlag.NoItemFlags)
            self.models.addItem(item)
        self.models.setVisible(bool(offers))
        self._no_models.setVisible(not offers)
        self._check()

    def chosen(self) -> Experiment:
        """What the form says. It raises `LabError`."""
        axes = self.settings.axes() | {"affect_model": self._ticked() or [""]}
        return Experiment(axes, self.controls.isChecked(), self.name.text().strip())

    def _ticked(self) -> list[str]:
        items = map(self.models.item, range(self.models.count()))
        return [each.data(_FILE) for each in items if each.checkState() == Qt.CheckState.Checked]

    def _check(self) -> None:
        emotional, free = bool(self._ticked()), self._able and not self._control.busy
        for name in self.settings.lists.keys() & EMOTIONAL:
            self.settings.lists[name].setEnabled(emotional)
        self.controls.setEnabled(emotional)
        self.settings.word_zero("episodes", "No limit" if self.settings.values()["steps"] else "")
        try:
            runs = self.chosen().settings()
        except LabError as error:
            runs, text = [], str(error)
        else:
            seeds = len({each.seed for each in runs})
            text = f"{count(len(runs) // seeds, 'condition')} × {count(seeds, 'seed')}."
            if len(runs) == 1:
                text = "One run. To sweep, give several values, such as seeds 0-4."
        self.summary.setText(text)
        set_role(self.summary, "small" if runs else "error")
        self.train.setText(f"Train {len(runs)} runs" if len(runs) > 1 else "Train")
        self.train.setEnabled(free and bool(runs))
        self.from_file.setEnabled(free)

    def _ask_for_file(self) -> None:
        dialog = QFileDialog(self, "Train a sweep file", "", "Sweep files (*.toml)")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda name: self.wanted.emit(Path(name)))
        dialog.open()
