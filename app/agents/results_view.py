"""The selected runs' curves, tables and play, by condition."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import words
from analysis.learning.agents.export import export_results
from analysis.learning.agents.results import MEASURES, WINDOWS
from analysis.learning.runs import RunEntry
from analysis.text_files import slug, unused_path
from app.agents.figures import Figures, work_out
from app.agents.watch import WatchView
from app.controls import named
from app.job_strip import JobStrip
from app.jobs import Background
from app.places import choose_folder
from app.plot import Plot
from app.training.page import PageOrReason, tab_page
from app.training.table import TextTable
from app.widgets import Banner, button, column, label, row, set_role

_ABOUT_SUMMARY = (
    "Means over seeds, ± their 95% interval, of each run's last episodes, or of all while it has "
    "fewer. The reward is the game's alone. Emotion mattered only if it beats its constant control."
)
_ABOUT_THRESHOLDS = (
    "Episodes until the mean over a full window first reached each level, ± the 95% interval over "
    "seeds. “(2 of 3)” means that only those seeds got there, so the figure flatters."
)


class AgentResultsView(QWidget):
    """Runs that differ only in their seed are averaged."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__()
        self.figures: Figures | None = None
        self._study, self._entries, self._stale = study, list[RunEntry](), False
        self._background = Background(self)
        self.notice = Banner("info")
        self.notice.hide()
        self.span = named(QComboBox(), "Window")
        for each in WINDOWS:
            self.span.addItem(f"Window: {each:,} episodes", each)
        self.span.currentIndexChanged.connect(self._read)
        self.export = button("Export…", lambda: choose_folder(self, "Export into", self._into))
        self.exporting = JobStrip()
        self.exporting.changed.connect(lambda: self.export.setEnabled(not self.exporting.busy))
        self.exporting.succeeded.connect(
            lambda out: self.exporting.say(f"The results are in {out}.", made=out)
        )
        self.plots = {measure: Plot(title, "Episode") for measure, title in MEASURES.items()}
        self.plots["cleared"].title.setText("Finish rate, %")
        self.plots["cleared"].y_range = 0, 100
        self.plots["cleared"].share_legend()
        self.summary, self.thresholds = TextTable("Summary", 600), TextTable("Thresholds", 600)
        self.watch = WatchView(study)
        plots = column(self.plots["reward"].legend, row(*self.plots.values(), spacing=14))
        plots.setStretch(1, 1)
        self._curves = PageOrReason(plots)
        self.tabs, corner = QTabWidget(), QWidget()
        corner.setLayout(row(self.span, self.export))
        self.tabs.setCornerWidget(corner)
        self.tabs.addTab(self._curves, "Curves")
        for title, table, about in (
            ("Summary", self.summary, _ABOUT_SUMMARY),
            ("Thresholds", self.thresholds, _ABOUT_THRESHOLDS),
        ):
            self.tabs.addTab(tab_page(column(table, label(about, "small", wrap=True))), title)
        self.tabs.addTab(tab_page(column(self.watch)), "Watch")
        self.setLayout(column(self.notice, self.tabs, self.exporting, spacing=4))

    def show_runs(self, entries: list[RunEntry]) -> None:
        """Show these runs as they are now."""
        self._entries = entries
        self.watch.show_runs([run for run, _ in entries])
        self._read()

    def follow(self) -> None:
        """Add what has happened since the last call."""
        self.watch.list_policies()
        self._read()

    def _read(self) -> None:
        self._stale = self._background.busy
        if self._entries and not self._stale:
            figures = partial(work_out, self._entries, self.span.currentData())
            self._background.run(figures, self._show, self._fail)

    def _fail(self, problem: str) -> None:
        self._show(Figures({measure: [] for measure in MEASURES}, [], [], [problem]))

    def _show(self, figures: Figures) -> None:
        self.figures, infos = figures, [info for _, info in self._entries]
        self.notice.say(" ".join(figures.caveats))
        failed, simulated = any(e.problem for e in infos), any(e.simulated for e in infos)
        set_role(self.notice, "fail" if failed else "warn" if simulated else "info")
        if rewards := [np.asarray(each.y) for each in figures.curves["reward"]]:
            means = np.concatenate([[0], *rewards])  # with few seeds, intervals would dwarf them
            self.plots["reward"].y_range = 1.1 * means.min(), 1.1 * means.max()
        for measure, plot in self.plots.items():
            plot.show_curves(figures.curves[measure])
        self._curves.say("" if rewards else "The curves begin when the first episode has ended.")
        self.summary.show_cells(words.SUMMARY_COLUMNS, figures.summary)
        self.thresholds.show_cells(words.THRESHOLD_COLUMNS, figures.thresholds)
        if self._stale:
            self._read()

    def _into(self, place: Path) -> None:
        run, info = self._entries[0]
        out = unused_path(place, f"results-{slug(info.sweep or run.name)}")
        runs = [run for run, _ in self._entries]
        self.exporting.start("Exporting", partial(export_results, self._study, runs, out))
