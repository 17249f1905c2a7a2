"""The results for the whole study, or for the participant chosen from a list."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHeaderView, QListWidget, QTabWidget, QWidget

from acquisition.storage.inclusion import SessionEntry
from analysis.figures.results import ABOUT_RESPONSES, response_charts
from analysis.measures import wording
from analysis.measures.study import PlaySummary, Pooled, StudySignals
from app.controls import named
from app.jobs import Background
from app.plot.panels import Panels
from app.signals.comparisons import Comparisons
from app.signals.over_time import OverTime, measure_rows
from app.signals.work import SessionPlots, load_plots
from app.training.table import TextTable
from app.widgets import Banner, column, label, row, scrolling

_ABOUT = (
    "Means over the usable part of each phase. Practice, pauses and stretches spoiled by motion, "
    "gaps or marks are left out, never filled in. A low pulse amplitude is read as high arousal."
)
_NO_RESPONSES = (
    "No such event has enough usable signal around it. Choose another event or a shorter window "
    "above, or take all events instead of the isolated ones."
)


class SignalResults(QWidget):
    """Shows one analysis. `choice` keeps the list row and the view from the one before."""

    def __init__(self, result: StudySignals, choice: tuple[str, int]) -> None:
        super().__init__()
        self.result = result
        self._plots: SessionPlots | None = None
        self._undrawn: dict[QWidget, Callable[[], None]] = {}
        self._loader = Background(self)
        self.people = named(QListWidget(), "Participants")
        self.people.setFixedWidth(210)
        self.people.setSpacing(2)
        self.people.setWordWrap(True)
        names = [wording.study_title(pooled, result) for pooled in result.pooled]
        names += [wording.participant_title(summary, result) for summary in result.summaries]
        self.people.addItems(names)

        self.table, self.notices = TextTable("Summary"), Banner("warn")
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.relative = QCheckBox("Relative to baseline")
        self.measures = OverTime("Lines break where a stretch is masked.", self.relative)
        self.steps = OverTime("Each step from the recorded wave to the label.")
        self.comparisons, self.events = Comparisons(result.contrasts), Panels(190)
        self._about_events = label("", "muted", wrap=True)
        over = row(self._about_events, self.events.save)
        over.setStretch(0, 1)
        over.setAlignment(self.events.save, Qt.AlignmentFlag.AlignTop)
        self.around = scrolling(around := column(over, self.events))
        around.setStretch(1, 1)
        self.views = QTabWidget()
        self.facts, about = label("", wrap=True), label(_ABOUT, "muted", wrap=True)
        summary = column(about, self.table, self.facts, self.notices, None)
        for title, view in (
            ("Summary", scrolling(summary)),
            ("Comparisons", self.comparisons),
            ("Around events", self.around),
            ("Over time", self.measures),
            ("Amplitude steps", self.steps),
        ):
            view.setContentsMargins(0, 8, 0, 0)
            self.views.addTab(view, title)
        for page in (summary, around):
            page.setContentsMargins(0, 8, 4, 0)
        self._undrawn[self.comparisons] = self.comparisons.show_factor
        self.setLayout(row(self.people, self.views, spacing=12))

        self.people.currentRowChanged.connect(self._show_chosen)
        self.views.currentChanged.connect(self._draw_view)
        self.relative.toggled.connect(self._show_measures)
        first = int(len(result.summaries) == 1)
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
    def shown(self) -> list[SessionEntry]:
        """The sessions that the view on screen may rest on."""
        if (chosen := self._chosen) and self.people.isEnabled():
            return [chosen.entry]
        entries = [session.entry for session in self.result.sessions]
        return [entry for entry in entries if not entry.info.simulated] or entries

    @property
    def _chosen(self) -> PlaySummary | None:
        number = self.people.currentRow() - len(self.result.pooled)
        return self.result.summaries[number] if number >= 0 else None

    def _show_chosen(self) -> None:
        chosen, self._plots = self._chosen, None
        if chosen:
            rows, notices = wording.participant_rows(chosen), chosen.notices
            whose: Pooled | PlaySummary = chosen
        else:
            pooled = self.result.pooled[self.people.currentRow()]
            rows, notices = wording.study_rows(pooled), self.result.excluded + pooled.notices
            whose = pooled
        self._undrawn[self.around] = partial(self._show_responses, whose)
        for page in (self.measures, self.steps):
            self._undrawn.pop(page, None)
        self._draw_view()
        facts = wording.participant_facts(chosen) if chosen else []
        self.facts.setText("\n".join(facts + wording.settings_facts(self.result)))
        self.table.show_cells(rows[0], rows[1:])
        header = self.table.horizontalHeader().sizeHint().height()
        self.table.setFixedHeight(header + self.table.verticalHeader().length() + 4)
        self.notices.say("\n".join([*self.result.problems, *notices]))
        self.relative.setEnabled(bool(chosen and chosen.has_baseline))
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
            work = partial(load_plots, chosen.entry, self.result.recipe)
            done = partial(self._loaded, chosen)
            self._loader.run(work, done, done)

    def _loaded(self, summary: PlaySummary, plots: SessionPlots | str) -> None:
        if summary is not self._chosen:
            self._load()
        elif isinstance(plots, str):
            self._say("The session cannot be read", plots)
        else:
            self._plots = plots
            self._undrawn |= {self.measures: self._show_measures, self.steps: self._show_steps}
            self._draw_view()

    def _draw_view(self) -> None:
        """Plots are slow to make, so each page's wait until it is turned to."""
        self.people.setDisabled(self.views.currentWidget() is self.comparisons)
        if draw := self._undrawn.pop(self.views.currentWidget(), None):
            draw()

    def _show_responses(self, whose: Pooled | PlaySummary) -> None:
        rows = response_charts(whose, self.result)
        self._about_events.setText(ABOUT_RESPONSES if rows else _NO_RESPONSES)
        self.events.show_charts(rows)

    def _show_steps(self) -> None:
        if self._plots and self._plots.steps:
            self.steps.show_steps(self._plots)
        elif self._plots:
            self.steps.say("There is no pulse wave", "Pulse amplitude is measured on one.")

    def _show_measures(self) -> None:
        if not ((plots := self._plots) and (chosen := self._chosen)):
            return
        timeline, time = self.measures.timeline, plots.signals.time
        span = timeline.lane.span if timeline else (time[0], max(time[-1], time[0] + 1))
        if rows := measure_rows(chosen, plots, self.relative.isChecked()):
            self.measures.show_rows(plots, rows, span)
        else:
            self.measures.say("Nothing is usable", "The summary says what is missing.")

    def _say(self, title: str, text: str = "") -> None:
        self.measures.say(title, text)
        self.steps.say(title, text)
