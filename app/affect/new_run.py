"""The form for a new affect run."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.learning.affect.models import ZEROR
from analysis.learning.affect.selection import obstacle
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.extra import can_train
from app.controls import named
from app.job_strip import JobStrip
from app.jobs import Background
from app.recordings.table import id_order
from app.settings_form import SettingsForm
from app.widgets import button, card, column, label, primary_button, row, tooltip

_ID = Qt.ItemDataRole.UserRole


class NewRun(QWidget):
    """Train is enabled only for a choice that can work; otherwise a line says why not."""

    wanted = Signal(object)
    """With the `AffectSettings`."""

    def __init__(self, study: StudyFolder, control: JobStrip, *, demo: bool) -> None:
        super().__init__()
        self._study, self._control = study, control
        self._sessions: list[SessionEntry] = []
        self._unticked: set[str] = set()
        self._background = Background(self)
        self.people = named(QListWidget(), "Participants")
        self.people.setMinimumHeight(60)
        self.people.setWordWrap(True)
        self.people.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.people.itemChanged.connect(self._note_tick)
        names = [name for name in AffectSettings.model_fields if name != "participants"]
        self.settings = SettingsForm(AffectSettings, names)
        self.settings.set_value("include_simulated", demo)
        self.settings.changed.connect(self._list_people)
        self.problem = label("", "small", wrap=True)
        self.train = primary_button("Train", self._train)
        everyone = button("All", partial(self._tick_all, True), "quiet")
        no_one = button("None", partial(self._tick_all, False), "quiet")
        heading = row(label("Participants", "heading"), None, everyone, no_one, spacing=0)
        layout = column(heading, self.people, self.settings, self.problem, self.train)
        layout.setStretch(1, 1)
        self.setLayout(column(card(layout)))
        control.changed.connect(self._check)
        self._check()

    def chosen(self) -> AffectSettings:
        """What the form says."""
        items = map(self.people.item, range(self.people.count()))
        ticked = [each.data(_ID) for each in items if each.checkState() == Qt.CheckState.Checked]
        return AffectSettings(participants=tuple(ticked), **self.settings.values())

    def showEvent(self, event: QShowEvent) -> None:
        self._background.run(partial(self._study.sessions, []), self._found, self.problem.setText)

    def _train(self) -> None:
        """With no one unticked, the run leaves out whoever lacks the data, instead of failing."""
        anyone = {} if self._unticked else {"participants": ()}
        self.wanted.emit(self.chosen().model_copy(update=anyone))

    def _found(self, sessions: list[SessionEntry]) -> None:
        self._sessions = [each for each in sessions if each.included]
        self._sessions.sort(key=lambda each: id_order(each.info.participant))
        self._list_people()

    def _list_people(self) -> None:
        settings = AffectSettings(**self.settings.values())
        self.people.clear()
        for listed in self._sessions:
            who, problem = listed.info.participant, obstacle(listed, settings)
            item = QListWidgetItem(f"Participant {who}" + " (simulated)" * listed.info.simulated)
            item.setData(_ID, who)
            ticked = not problem and who not in self._unticked
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
            if problem:
                item.setText(problem.cause.removesuffix("."))
                item.setFlags(Qt.ItemFlag.NoItemFlags)
                item.setToolTip(tooltip(str(problem)))
            self.people.addItem(item)
        self._check()

    def _note_tick(self, item: QListWidgetItem) -> None:
        self._unticked.discard(item.data(_ID))
        if item.checkState() != Qt.CheckState.Checked:
            self._unticked.add(item.data(_ID))
        self._check()

    def _tick_all(self, ticked: bool) -> None:
        self._unticked = set() if ticked else {each.info.participant for each in self._sessions}
        self._list_people()

    def _check(self) -> None:
        settings, problem = self.chosen(), ""
        if not self._sessions:
            problem = "Record or import a session first."
        elif not settings.participants:
            problem = "Tick at least one participant."
        elif settings.pooling == "all" and len(settings.participants) < 2:
            problem = "One model for all needs at least two participants."
        elif settings.model != ZEROR and not can_train():
            problem = "Without PyTorch, only ZeroR can run."
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.train.setEnabled(not problem and not self._control.busy)
