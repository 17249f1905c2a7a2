"""The Signals tab. It brings its results up to date whenever it comes into view."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.uses import note_use
from analysis.figures.saving import FigureOrigin
from analysis.text_files import unused_path
from app.controls import bind, named
from app.job_strip import JobStrip
from app.outcome import Outcome
from app.places import choose_folder
from app.signals import work
from app.signals.event_choice import EventChoice
from app.signals.results import SignalResults
from app.widgets import EmptyState, button, column, discard, label, primary_button, row

_RECIPES = {
    "default": ("Default", "Follows 40 to 180 bpm, and masks motion, gaps and marks."),
    "toadstool": (
        "Toadstool (published)",
        "Masks nothing, cannot follow more than 96 bpm, and one spike sets its scale.",
    ),
}
_NO_STUDY = "No study is open", "Create or open a study to see its signals."
_NO_SESSION = (
    "No sessions yet",
    "Record a session, or import one in the Recordings tab. Its heart rate, pulse amplitude and "
    "skin conductance then appear here.",
)
_RECORDING = (
    "A session is being recorded",
    "Signals stay hidden until it is saved, since the participant may see this screen.",
)
_WORKING = "Deriving the signals", "Each session's results are kept, so the next time is quicker."
_STOPPED = "The signals are not ready", "The work was cancelled or failed."


class SignalsTab(QWidget):
    """Without a study, or during a recording, it shows nothing of any participant."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.results: SignalResults | None = None
        self._study: StudyFolder | None = None
        self._demo = self._recording = False
        self._wanted: object = None
        """What the results on screen, or being made, are for; None if there are none."""
        self._outdated = False
        """Whether the job under way was started for something else."""
        self._choice = "", 0
        self.event_choice = EventChoice()

        self.recipe = named(QComboBox(), "Pulse amplitude recipe")
        for name, (title, _) in _RECIPES.items():
            self.recipe.addItem(title, name)
        self._about = label("", "muted", wrap=True)
        self.save = button("Save tables…", self._ask_to_save)
        self._controls = QWidget()
        controls = row(
            label("Pulse amplitude"), self.recipe, self._about, self.event_choice, self.save
        )
        controls.setStretch(2, 1)
        self._controls.setLayout(controls)
        self.again = primary_button("Try again", self.refresh)
        self.notice = EmptyState(*_NO_STUDY, self.again)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.notice)
        self.activity = JobStrip()
        layout = column(self._controls, self._pages, self.activity, spacing=10)
        layout.setStretch(1, 1)
        layout.setContentsMargins(12, 10, 12, 12)
        self.setLayout(layout)

        self.recipe.currentIndexChanged.connect(self.refresh)
        self.event_choice.changed.connect(self.refresh)
        self.activity.ended.connect(self._ended)
        bind(self, "F5", self.refresh)
        self._say(_NO_STUDY)
        self._show_controls()

    @property
    def busy(self) -> bool:
        """Whether signals are being derived or tables saved."""
        return self.activity.busy

    def set_study(self, study: StudyFolder | None, *, demo: bool) -> None:
        """Show this study."""
        self._study, self._demo = study, demo
        self.event_choice.reset()
        self._start_over()

    def set_recording(self, active: bool) -> None:
        """While `active`, show nothing and start nothing; a job under way is cancelled."""
        if active != self._recording:
            self._recording = active
            self.activity.set_shown(progress=not active, outcome=not active)
            self._start_over()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        """Derive the signals again if the sessions, their marks or any choice has changed."""
        recipe, study = self.recipe.currentData(), self._study
        self._about.setText(_RECIPES[recipe][1])
        saving = self.busy and self.results is not None
        if self._recording or saving or not study or not self.isVisible():
            return
        changes = dict(self.event_choice.changes)
        wanted = recipe, work.study_state(study), changes
        if wanted == self._wanted:
            return
        self._drop()
        if not wanted[1]:
            self._say(_NO_SESSION)
            return
        self._say(_WORKING)
        if not self.busy:
            self._wanted = wanted
            job = partial(work.analyse, study, recipe, changes)
            self.activity.start("Deriving the signals", job)

    def _start_over(self) -> None:
        self._drop()
        self._say(_RECORDING if self._recording else _WORKING if self._study else _NO_STUDY)
        self.refresh()

    def _drop(self) -> None:
        """Forget the results, and stop whatever work is being done on them."""
        self._wanted, self._outdated = None, self.busy
        self.activity.stop()
        self.activity.clear()
        if self.results is not None:
            self._choice = self.results.choice
            discard(self._pages, self.results)
            self.results = None

    def _say(self, words: tuple[str, str]) -> None:
        self.notice.say(*words)
        self.again.setVisible(words is _STOPPED)
        self._controls.setVisible(words in (_WORKING, _STOPPED))
        self.save.setEnabled(False)

    def _ended(self, outcome: Outcome) -> None:
        if self._outdated:
            self._outdated = False
            self.activity.clear()
            self.refresh()
        elif isinstance(outcome, work.Analysed):
            self.activity.clear()
            self.results = SignalResults(outcome.result, self._choice)
            self.event_choice.show_used(outcome.result.definition.responses, outcome.events)
            self.results.views.currentChanged.connect(self._show_controls)
            self._show_controls()
            self._pages.addWidget(self.results)
            self._pages.setCurrentWidget(self.results)
        elif self.results is None:
            self._wanted = None
            self._say(_STOPPED)
        self.save.setEnabled(self.results is not None)
        self._controls.setEnabled(True)

    def _show_controls(self) -> None:
        """The choice of events takes the place of the recipe's description while it matters."""
        around = bool(self.results and self.results.views.currentWidget() is self.results.around)
        self.event_choice.setVisible(around)
        self._about.setMaximumHeight(0 if around else self.height())

    def figure_origin(self) -> FigureOrigin:
        """See `ShowsRecordings`."""
        assert self._study and self.results
        entries = self.results.shown
        note = partial(note_use, self._study, "figure", sessions=entries)
        return FigureOrigin(note, any(entry.info.simulated for entry in entries))

    def _ask_to_save(self) -> None:
        choose_folder(self, "Save the tables in", self.save_in)

    def save_in(self, place: Path) -> None:
        """Save the tables in a new folder inside `place`."""
        if self._study and self.results and not self.busy:
            stem = f"{'demo' if self._demo else self._study.path.name}-signals"
            out = unused_path(place, stem)
            job = partial(work.save, self._study, self.results.result, out)
            self.activity.start("Saving the tables", job)
            self._controls.setEnabled(False)
