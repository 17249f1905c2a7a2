"""The selected runs' curves, tables and play, by condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import fill, shorten

import numpy as np
from PySide6.QtWidgets import QComboBox, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import tables
from analysis.learning.agents.export import export_results
from analysis.learning.agents.results import (
    MEASURES,
    MOST_CURVES,
    WINDOWS,
    CurveAxis,
    axes_of,
    gather,
)
from analysis.learning.learner import Cells
from analysis.learning.runs import RunEntry
from analysis.text_files import slug, unused_path
from app.agents.watch import WatchView
from app.controls import named
from app.job_strip import JobStrip
from app.places import choose_folder
from app.plot import Curve, Plot
from app.training.tab import RunsView
from app.training.table import TextTable
from app.widgets import button, column, label, row

_POINTS = 300
_Y_TITLES = {"reward": "Reward", "cleared": "% of episodes"}
_ABOUT_SUMMARY = (
    "Means over seeds, ± their 95% interval, of each run's last episodes, or of all while it has "
    "fewer. The reward is the game's alone. Emotion mattered only if it beats its constant control."
)
_ABOUT_THRESHOLDS = (
    "Episodes until the mean over a full window first reached each level, ± the 95% interval over "
    "seeds. “(2 of 3)” means that only those seeds got there, so the figure flatters."
)


@dataclass(frozen=True)
class Figures:
    """`curves` has a list for each of `MEASURES`, which is empty before the first episode."""

    curves: dict[str, list[Curve]]
    summary: list[Cells]
    thresholds: list[Cells]
    caveats: list[str]
    axis: CurveAxis = "episode"


def work_out(entries: Sequence[RunEntry], window: int, axis: CurveAxis) -> Figures:
    """Over a window of that many episodes."""
    conditions = gather(entries)
    curves: dict[str, list[Curve]] = {measure: [] for measure in MEASURES}
    drawn = zip(range(MOST_CURVES), tables.titles(conditions), conditions, strict=False)
    for colour, title, condition in drawn:
        for measure, found in curves.items():
            x, mean = condition.curve(measure, window, _POINTS, axis)
            lines = np.array([mean.mean, mean.low, mean.high])
            if measure == "cleared":
                lines = 100 * lines.clip(0, 1)
            if len(x):
                band = lines[1], lines[2]
                found.append(
                    Curve(shorten(title, 70, placeholder="…"), x, lines[0], colour, band=band)
                )
    caveats = tables.caveats(conditions)
    if len(conditions) > MOST_CURVES:
        caveats.append(
            f"The curves show {MOST_CURVES} of {len(conditions)} conditions. Select fewer runs."
        )
    thresholds = tables.threshold_rows(conditions, window)
    return Figures(curves, tables.summary_rows(conditions), thresholds, caveats, axis)


def _narrow(headings: Cells) -> list[str]:
    """On two lines, so that they are no wider than their figures."""
    return [fill(heading, 11) for heading in headings]


class AgentResultsView(RunsView):
    """Runs that differ only in their seed are averaged."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__(study)
        self._stale = False
        self.span = named(QComboBox(), "Window")
        for window in WINDOWS:
            self.span.addItem(f"Window: {window:,} episodes", window)
        self.span.currentIndexChanged.connect(self._read)
        self.axis = named(QComboBox(), "Against")
        for axis in ("episode", "step"):
            self.axis.addItem(f"By {axis}", axis)
        self.axis.currentIndexChanged.connect(self._read)
        self.export = button("Export…", lambda: choose_folder(self, "Export into", self._into))
        self.exporting = JobStrip()
        self.exporting.changed.connect(lambda: self.export.setEnabled(not self.exporting.busy))
        self.exporting.succeeded.connect(
            lambda out: self.exporting.say(f"The results are in {out}.", made=out)
        )
        self.plots = {
            name: Plot(title, "Episode", _Y_TITLES[name]) for name, title in MEASURES.items()
        }
        self.plots["cleared"].title.setText("Finish rate, %")
        self.plots["cleared"].y_range = 0, 100
        self.plots["cleared"].share_legend()
        self.summary, self.thresholds = TextTable("Summary", 600), TextTable("Thresholds", 600)
        self.watch = WatchView(study)
        plots = column(self.plots["reward"].legend, row(*self.plots.values(), spacing=14))
        plots.setStretch(1, 1)
        corner = QWidget()
        corner.setLayout(row(self.axis, self.span, self.export))
        self.tabs.setCornerWidget(corner)
        self._curves = self._add_page("Curves", plots)
        self._add_page("Summary", self.summary, label(_ABOUT_SUMMARY, "small", wrap=True))
        self._add_page("Thresholds", self.thresholds, label(_ABOUT_THRESHOLDS, "small", wrap=True))
        self._add_page("Watch", self.watch)
        self._rows.addWidget(self.exporting)

    def show_runs(self, entries: Sequence[RunEntry]) -> None:
        """See `RunsView`."""
        before, self.entries = self.entries, entries
        if not before or axes_of(before) != axes_of(entries):
            self.axis.setCurrentIndex(self.axis.findData(axes_of(entries)[0]))
        self.watch.show_runs([run for run, _ in entries])
        self._read()

    def follow(self) -> None:
        """See `RunsView`."""
        self.watch.list_policies()
        self._read()

    def _read(self) -> None:
        self._stale = self._background.busy
        if self.entries and not self._stale:
            window, axis = self.span.currentData(), self.axis.currentData()
            figures = partial(work_out, self.entries, window, axis)
            self._background.run(figures, self._show, self._fail)

    def _fail(self, problem: str) -> None:
        self._show(Figures({measure: [] for measure in MEASURES}, [], [], [problem]))

    def _show(self, figures: Figures) -> None:
        self._say(" ".join(figures.caveats), failed=any(info.problem for _, info in self.entries))
        if rewards := [np.asarray(curve.y) for curve in figures.curves["reward"]]:
            means = np.concatenate([[0], *rewards])  # with few seeds, intervals would dwarf them
            self.plots["reward"].y_range = 1.1 * means.min(), 1.1 * means.max()
        for measure, plot in self.plots.items():
            plot.x_title = figures.axis.capitalize()
            plot.show_curves(figures.curves[measure])
        self._curves.say("" if rewards else "The curves begin when the first episode has ended.")
        self.summary.show_cells(_narrow(tables.SUMMARY_COLUMNS), figures.summary)
        self.thresholds.show_cells(_narrow(tables.THRESHOLD_COLUMNS), figures.thresholds)
        if self._stale:
            self._read()

    def _into(self, place: Path) -> None:
        run, info = self.entries[0]
        out = unused_path(place, f"results-{slug(info.sweep or run.name)}")
        self.exporting.start("Exporting", partial(export_results, self.entries, out))
