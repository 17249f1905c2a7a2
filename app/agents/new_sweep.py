"""The form for one agent, or for a sweep of many."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem

from analysis.learning.agents.experiment import EMOTIONAL, Experiment
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.extra import can_train
from analysis.words import count
from app.controls import named
from app.job_strip import JobStrip
from app.places import choose_file
from app.training.lists_form import ListsForm
from app.training.offers import Offer
from app.training.sweep_form import SweepForm
from app.widgets import button, label, tooltip

_FILE = Qt.ItemDataRole.UserRole
_LISTS = ["weight", "decay", "switch_off", "learning_rate", "buffer", "image_size", "seed"]
_TICK = "Emotion from these affect models"
_NO_MODELS = "For emotion, first train an affect model."
_ABOUT_CONTROLS = (
    "Add runs without emotion, and runs with a constant emotional reward of the same mean. Only "
    "these can show that the emotion mattered."
)


class NewSweep(SweepForm):
    """It wants an `Experiment`, or the path of a sweep file."""

    def __init__(self, control: JobStrip) -> None:
        form = ListsForm(AgentSettings, ["stage", "preset", "episodes", "steps"], _LISTS)
        from_file = button("From a file…", self._ask_for_file)
        super().__init__("New agents", "Train", form, from_file, control)
        self.from_file, self._offers, self.able = from_file, list[Offer](), can_train()
        self.models = named(QListWidget(), "Affect models")
        self.models.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.models.setFixedHeight(3 * self.fontMetrics().height() + 12)
        self.models.itemChanged.connect(self.check)
        self._about_models = label()
        self.controls = QCheckBox("Add controls: no emotion, and constant")
        self.controls.setChecked(True)
        self.controls.setToolTip(tooltip(_ABOUT_CONTROLS))
        self.controls.toggled.connect(self.check)
        form.insert_after(form.fields["steps"], self.models)
        form.insert_after(form.fields["steps"], self._about_models)
        form.insert_after(form.lists["switch_off"], self.controls)
        self._show_models()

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
        self._show_models()

    def chosen(self) -> Experiment:
        """What the form says. It raises `LabError`."""
        axes = self.settings.axes() | {"affect_model": self._ticked() or [""]}
        return Experiment(axes, self.controls.isChecked(), self.name.text().strip())

    def count_runs(self) -> tuple[int, str]:
        """As conditions and seeds."""
        runs = self.chosen().settings()
        seeds = len({each.seed for each in runs})
        return len(runs), f"{count(len(runs) // seeds, 'condition')} × {count(seeds, 'seed')}."

    def check(self) -> None:
        """The emotional settings need a ticked model."""
        emotional = bool(self._ticked())
        for name in self.settings.lists.keys() & EMOTIONAL:
            self.settings.lists[name].setEnabled(emotional)
        self.controls.setEnabled(emotional)
        self.settings.word_zero("episodes", "No limit" if self.settings.values()["steps"] else "")
        self.from_file.setEnabled(self.free)
        super().check()

    def _show_models(self) -> None:
        self.models.setVisible(bool(self._offers))
        self._about_models.setText(_TICK if self._offers else _NO_MODELS)
        self.check()

    def _ticked(self) -> list[str]:
        items = map(self.models.item, range(self.models.count()))
        return [each.data(_FILE) for each in items if each.checkState() == Qt.CheckState.Checked]

    def _ask_for_file(self) -> None:
        choose_file(self, "Train a sweep file", "Sweep files (*.toml)", self.wanted.emit)
