"""The results for the whole study, or for the participant chosen from a list."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QHeaderView, QListWidget, QTabWidget, QWidget

from analysis.signals import wording
from analysis.signals.study import StudySignals
from analysis.signals.summary import Summary
from app.controls import named
from app.jobs import Background
from app.signals.events import EventPlots
from app.signals.over_time import OverTime, measure_rows
from app.signals.work import Details, load_details
from app.training.table import TextTable
from app.widgets import Banner, column, label, row, scrolling

_ABOUT = (
    "Means over the usable part of each phase. Stretches spoiled by motion, gaps or marks are "
    "left out, never filled in. A low pulse amplitude is read as high arousal."
)


class Results(QWidget):
    """Shows one analysis. `choice` keeps the list row and the view from the one before."""

    def __init__(self, result: StudySignals, choice: tuple[str, int]) -> None:
        super().__init__()
        self.result = result
        self._details: Details | None = None
        self._undrawn: dict[QWidget, Callable[[], None]] = {}
        self._loader = Background(self)
        self.people = named(QListWidget(), "Participants")
        self.people.setFixedWidth(210)
        self.people.setSpacing(2)
        names = [wording.study_title(result.pooled)]
        names += map(wording.participant_title, result.participants)
        self.people.addItems(names)

        self.table, self.notices = TextTable("Summary"), Banner("warn")
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.relative = QCheckBox("Relative to baseline")
        self.measures = OverTime("Lines break where a stretch is masked.", self.relative)
        self.stages = OverTime("Each step from the recorded wave to the label.")
        self.events = EventPlots()
        self.views = QTabWidget()
        summary = column(label(_ABOUT, "muted", wrap=True), self.table, self.notices, None)
        for title, view in (
            ("Summary", scrolling(summary)),
            ("Around events", self.events),
            ("Over time", self.measures),
            ("Amplitude steps", self.stages),
        ):
            view.setContentsMargins(0, 8, 0, 0)
            self.views.addTab(view, title)
        summary.setContentsMargins(0, 8, 0, 0)
        self.setLayout(row(self.people, self.views, spacing=12))

        self.people.currentRowChanged.connect(self._show_chosen)
        self.views.currentChanged.connect(self._draw_view)
        self.relative.toggled.connect(self._show_measures)
        first = int(len(result.participants) == 1)
        self.people.setCurrentRow(names.index(choice[0]) if choice[0] in names else first)

        self.views.setCurrentIndex(choice[1])

    @property
    def choice(self) -> tuple[str, int]:
        """The chosen list row's text, and the number of the view."""
        return self.people.currentItem().text(), self.views.currentIndex()

    @property
    def loading(self) -> bool:
        """Whether a participant's time plots are still being read."""
        return self._loader.busy

    @property
    def _chosen(self) -> Summary | None:
        number = self.people.currentRow()
        return self.result.participants[number - 1] if number > 0 else None

    def _show_chosen(self) -> None:
        chosen, pooled = self._chosen, self.result.pooled
        self._details = None
        if chosen:
            rows, notices = wording.participant_rows(chosen), chosen.about.notices
            units = {name: level.unit for name, level in chosen.levels.items()}
            self.events.show_responses(chosen.responses, units, "event")
        else:
            rows, notices = wording.study_rows(pooled), pooled.notices
            self.events.show_responses(pooled.responses, pooled.units, "participant")
        self.table.show_cells(rows[0], rows[1:])
        header = self.table.horizontalHeader().sizeHint().height()
        self.table.setFixedHeight(header + self.table.verticalHeader().length() + 4)
        self.notices.say("\n".join([*self.result.problems, *notices]))
        self.relative.setEnabled(bool(chosen and chosen.about.baseline))
        self.relative.setChecked(self.relative.isChecked() and self.relative.isEnabled())
        self.relative.setText(
            "Relative to baseline" + " (there is none)" * (not self.relative.isEnabled())
        )
        if chosen:
            self._say("Reading…")
            self._load()
        else:
            self._say("Choose a participant", "These plots show one session at a time.")

    def _load(self) -> None:
        """One at a time, so that running down the list reads only where it stops."""
        if (chosen := self._chosen) and not self._loader.busy:
            work = partial(load_details, chosen.folder, chosen.recipe)
            done = partial(self._loaded, chosen)
            self._loader.run(work, done, done)

    def _loaded(self, summary: Summary, details: Details | str) -> None:
        if summary is not self._chosen:
            self._load()
        elif isinstance(details, str):
            self._say("The session cannot be read", details)
        else:
            self._details = details
            self._undrawn = {self.measures: self._show_measures, self.stages: self._show_stages}
            self._draw_view()

    def _draw_view(self) -> None:
        """Time plots are slow to make, so each page's wait until it is turned to."""
        if draw := self._undrawn.pop(self.views.currentWidget(), None):
            draw()

    def _show_stages(self) -> None:
        if self._details and self._details.stages:
            self.stages.show_stages(self._details)
        elif self._details:
            self.stages.say("There is no pulse wave", "Pulse amplitude needs a BVP stream.")

    def _show_measures(self) -> None:
        if not ((details := self._details) and (chosen := self._chosen)):
            return
        timeline, time = self.measures.timeline, details.signals.time
        span = timeline.lane.span if timeline else (time[0], max(time[-1], time[0] + 1))
        if rows := measure_rows(chosen, details, self.relative.isChecked()):
            self.measures.show_rows(details, rows, span)
        else:
            self.measures.say("Nothing is usable", "The summary says what is missing.")

    def _say(self, title: str, text: str = "") -> None:
        self.measures.say(title, text)
        self.stages.say(title, text)
