"""The form that starts a learner's runs, and the lists from which such forms choose."""

from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved_models import SavedModel
from analysis.learning.learner import Learner
from analysis.learning.runs import Run
from analysis.learning.sweeps.grid import LONGEST_NAME
from analysis.learning.sweeps.running import resume_runs, train
from app.controls import named
from app.job_strip import JobStrip
from app.jobs import Background
from app.training.lists_form import ListsForm
from app.widgets import Item, card, column, label, primary_button, row, scrolling, set_role, tooltip
from protocol.errors import LabError

_ONE_RUN = "One run. To sweep, give several values, such as seeds 0-4."
_ABOUT_SCHEDULER = (
    "A Dask scheduler's address, such as tls://HOST:8786, for new and resumed runs. Give only "
    "one that you trust: it receives the models, and can run code on this computer."
)


class RunForm(QWidget):
    """A line over the `go` button counts the runs, or says why there can be none.

    A subclass adds its own fields, and then calls `check`.
    """

    learner: Learner
    verb, activity = "Train", "Training"
    usual_width = 330
    """Pixels, at the usual size of text."""

    def __init__(
        self,
        study: StudyFolder,
        control: JobStrip,
        settings: ListsForm,
        heading: Item,
        *,
        above: QWidget | None = None,
        beside: Sequence[QWidget] = (),
    ) -> None:
        """`above` stands over the settings, which otherwise scroll; `beside` follows `go`."""
        super().__init__()
        self.study, self.control, self.settings = study, control, settings
        self._background = Background(self)
        self.name = named(QLineEdit(placeholderText="sweep-N", maxLength=LONGEST_NAME), "Name")
        self.scheduler = named(QLineEdit(placeholderText="None: this computer"), "Dask scheduler")
        self.scheduler.setToolTip(tooltip(_ABOUT_SCHEDULER))
        if self.learner.sweeps:
            settings.rows.addRow("Sweep's name", self.name)
            settings.rows.addRow("Scheduler", self.scheduler)
            settings.rows.setVerticalSpacing(3)
        for choices in settings.findChildren(QComboBox):
            choices.setMinimumWidth(80)  # a long choice must not widen the form
        self.summary = label("", "small", wrap=True)
        self.go = primary_button(self.verb, lambda: self.start(self.chosen()))
        fields = (above, settings) if above else (scrolling(column(settings, None)),)
        actions = row(self.go, *beside)
        actions.setStretch(0, 1)
        contents = column(heading, *fields, self.summary, actions, spacing=6)
        contents.setStretch(1, 1)
        self.setLayout(column(card(contents)))
        settings.changed.connect(self.check)
        control.changed.connect(self.check)

    def chosen(self) -> object:
        """What the form asks the learner to plan. It raises `LabError`."""
        raise NotImplementedError

    def count_runs(self) -> tuple[int, str]:
        """How many runs that makes, and how they come about. It raises `LabError`."""
        raise NotImplementedError

    def start(self, wanted: object) -> None:
        """Plan and train it in another process."""
        name, scheduler = self.name.text().strip(), self.scheduler.text().strip()
        work = partial(train, self.learner, self.study, wanted, name=name, scheduler=scheduler)
        self.control.start(self.activity, work)

    def resume(self, runs: Sequence[Run]) -> None:
        """Finish these in another process."""
        work = partial(resume_runs, self.learner, runs, scheduler=self.scheduler.text().strip())
        self.control.start(self.activity, work)

    def check(self) -> None:
        """Bring the summary and the buttons up to date."""
        try:
            runs, text = self.count_runs()
        except LabError as error:
            runs, text = 0, str(error)
        self.summary.setText(_ONE_RUN if runs == 1 and self.learner.sweeps else text)
        self.summary.setVisible(bool(self.summary.text()))
        set_role(self.summary, "small" if runs or not self.learner.sweeps else "error")
        self.go.setText(f"Start {runs} runs" if runs > 1 else self.verb)
        self.go.setEnabled(runs > 0 and not self.control.busy)


class TickList(QListWidget):
    """Things to tick. One that cannot be used is listed with the reason."""

    def add(self, key: str, text: str, obstacle: str, *, ticked: bool) -> None:
        """Add a row."""
        item = QListWidgetItem(text)
        item.setData(Qt.ItemDataRole.UserRole, key)
        item.setCheckState(Qt.CheckState(2 * (ticked and not obstacle)))
        item.setToolTip(tooltip(obstacle or text))
        if obstacle:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
        self.addItem(item)

    def keys(self, state: Qt.CheckState = Qt.CheckState.Checked) -> list[str]:
        """Those of the usable rows that are ticked, or in another `state`."""
        items = (item for item in map(self.item, range(self.count())) if item.flags())
        return [item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() == state]


class ModelChoice(QComboBox):
    """Its data is an affect model's file, or nothing for the first choice, `otherwise`.

    Its owner places `verdict`, since the box cuts a long text off.
    """

    def __init__(self, name: str, otherwise: str, lead: str = "") -> None:
        """`lead` stands before each model's title."""
        super().__init__()
        self._otherwise, self._lead = otherwise, lead
        self.setAccessibleName(name)
        self.setMinimumWidth(80)  # a long title must not widen the window
        self.verdict = label("", "small", wrap=True)
        self.verdict.hide()
        self._verdicts: dict[str, str] = {}
        self.currentIndexChanged.connect(self._show_verdict)
        self.offer([])

    def offer(self, models: Iterable[SavedModel]) -> None:
        """List those that an agent can use, keeping the choice."""
        kept = self.currentData()
        self.clear()
        self.addItem(self._otherwise, "")
        for model in models:
            if not model.needs_faces:
                self._verdicts[str(model.file)] = model.verdict
                self.addItem(f"{self._lead}{model.title}, {model.verdict.lower()}", str(model.file))
        self.setCurrentIndex(max(0, self.findData(kept)))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)

    def _show_verdict(self) -> None:
        verdict = self._verdicts.get(self.currentData(), "")
        self.verdict.setText(f"Verdict on this model: {verdict}." * bool(verdict))
        self.verdict.setVisible(bool(verdict))
