"""What the selected runs found: the archive, the table, the curves and a playback."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Floats
from analysis.formatting import count
from analysis.learning.blend import tables
from analysis.learning.blend.results import SearchOutcome, TableRow, load_found, make_table
from analysis.learning.blend.verdict import verdict
from analysis.learning.blend.watching import watch_best
from analysis.learning.runs import Run, RunEntry
from analysis.signals.estimates import estimate
from analysis.text_files import slug
from app.blend.archive_view import ArchiveView
from app.controls import named
from app.places import choose_new_file
from app.plot import GREY, Curve, Plot
from app.training.playback import Playback
from app.training.tab import RunsView
from app.training.table import TextTable
from app.widgets import button, label, primary_button, row

REWARDS = {"behaviour": "Rb, behaviour", "arousal": "Ra, as followed", "blend": "Rλ, their blend"}
MOST_ROWS = 12
_POINTS = 150
ARCHIVE, TABLE, CURVES, WATCH = range(4)
_ABOUT_HUMANS = (
    "Each seed is judged on players whom it did not follow, and each human on all the others."
)

type _Summary = tuple[list[TableRow], list[tuple[str, ...]], str, str]
"""The table, its cells, its verdict and what it rests on."""
type Series = dict[str, Floats]
"""A run's rewards by name, and under "x" where they were taken."""


def reward_curves(rows: Sequence[TableRow], *, by_iteration: bool) -> dict[str, list[Curve]]:
    """Along the best trajectories, or through the searches. A run that has ended holds its last."""
    curves: dict[str, list[Curve]] = {name: [] for name in REWARDS}
    shown = [
        group for group in rows if group.agent == "search" or (group.entries and not by_iteration)
    ]
    for number, group in enumerate(shown[:MOST_ROWS]):
        read, chance = _through_search if by_iteration else _along_best, group.agent == "random"
        if not (runs := [own for run, _ in group.entries if len((own := read(run))["x"])]):
            continue
        x = np.linspace(
            min(own["x"][0] for own in runs), max(own["x"][-1] for own in runs), _POINTS
        )
        for name in REWARDS.keys() - ({"blend"} if chance else set()):
            held = [own[name][(own["x"].searchsorted(x, "right") - 1).clip(0)] for own in runs]
            found, colour = estimate(np.array(held)), GREY if chance else number % GREY
            band = (found.low.clip(0, 1), found.high.clip(0, 1)) if len(runs) > 2 else None
            dashed = chance or number >= GREY
            curves[name].append(Curve(group.title, x, found.mean, colour, dashed, band))
    return curves


def _along_best(run: Run) -> Series:
    if (found := load_found(run.folder)) is None:
        return {"x": np.empty(0)}
    return {"x": found.seconds} | {name: vars(found)[name] for name in REWARDS}


def _through_search(run: Run) -> Series:
    series = run.metrics.columns("iterations", *REWARDS)
    return series | {"x": series["iterations"]}


class SearchResultsView(RunsView):
    """The archive and the playback are of one run at a time; it follows the running search."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__(study)
        self.rows: list[TableRow] = []
        self._picked, self._verdict, self._so_far = False, "", ""
        self.which = named(QComboBox(), "Run")
        self.which.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.which.activated.connect(self._pick)
        self.archive = ArchiveView()
        self.table, self.basis = TextTable("Results"), label("", "small", wrap=True)
        self.save = button("Save as CSV…", self._ask_where)
        under = row(self.basis, self.save)
        under.setStretch(0, 1)
        self.against = named(QComboBox(), "Against")
        self.against.addItems(["Along the best trajectory", "Through the search"])
        self.against.activated.connect(self._load_curves)
        self.plots = {name: Plot(title, "Seconds", "Reward") for name, title in REWARDS.items()}
        for plot in self.plots.values():
            plot.share_legend()
        self._legend = label(wrap=True)
        self._legend.setTextFormat(Qt.TextFormat.RichText)  # a plot's own, which escapes its names
        over = row(self.against, self._legend, spacing=14)
        over.setStretch(1, 1)
        self.playback = Playback("Press Watch to replay the best trajectory.")
        self.watch = primary_button("Watch", self._watch)
        self.playback.control.changed.connect(self._sum_up)
        self.tabs.setCornerWidget(self.which)
        self._archive_page = self._add_page("Archive", self.archive)
        self._add_page("Table", self.table, under)
        self._add_page("Curves", over, row(*self.plots.values(), spacing=10))
        self._add_page("Watch", row(self.watch, None), self.playback)
        self.tabs.currentChanged.connect(self._load_page)

    @property
    def current(self) -> RunEntry:
        """The run in the corner's list."""
        return self.entries[self.which.currentIndex()]

    def show_runs(self, entries: Sequence[RunEntry]) -> None:
        """See `RunsView`. Here the oldest is kept first."""
        entries = entries[::-1]
        runs, kept = [run for run, _ in entries], self.which.currentIndex()
        if runs != [run for run, _ in self.entries]:
            self._picked, self._verdict, self.rows, kept = False, "", [], 0
            self.playback.show_clip(None)
            self._archive_page.say("Loading…")
            self.which.clear()
            self.which.addItems([tables.run_title(*entry) for entry in entries])
        self.entries = entries
        running = [
            k
            for k, (_, info) in enumerate(entries)
            if info.state == "running" and info.settings["preset"] != "random"
        ]
        follow = running and not self._picked and kept not in running
        self.which.setCurrentIndex(running[0] if follow else kept)
        self._load_page()
        self._background.run(partial(_summary, entries), self._show_table, self._fail)

    def follow(self) -> None:
        """See `RunsView`."""
        if not self._background.busy:
            self._load_page()

    def save_as(self, path: Path) -> None:
        """Save the table as CSV."""
        self._background.run(
            partial(tables.save_table, self.rows, path),
            lambda saved: self.headline.say(f"The table is saved as {saved}."),
            self._fail,
        )

    def _pick(self) -> None:
        self._picked = True
        self.playback.show_clip(None)
        self._load_page()

    def _load_page(self) -> None:
        page = self.tabs.currentIndex()
        self.which.setVisible(len(self.entries) > 1 and page in (ARCHIVE, WATCH))
        self._sum_up()
        if page == ARCHIVE:
            load = partial(load_found, self.current[0].folder)
            self._background.run(load, self._show_archive, self._archive_page.say)
        self._load_curves()

    def _sum_up(self) -> None:
        (_, info), states = self.current, [info.state for _, info in self.entries]
        if self.tabs.currentIndex() in (TABLE, CURVES) and (len(states) > 1 or self._verdict):
            finished = f"{states.count('finished')} of {count(len(states), 'run')} finished. "
            self._say(finished * (len(states) > 1) + self._verdict)
        else:
            so_far = not (info.results or info.problem) and self.tabs.currentIndex() == ARCHIVE
            self._say(tables.outcome(info) + self._so_far * so_far, failed=bool(info.problem))
        self.watch.setEnabled(info.state != "new" and not self.playback.control.busy)
        self.save.setEnabled(bool(self.rows))

    def _fail(self, problem: str) -> None:
        self._say(problem, failed=True)

    def _show_archive(self, found: SearchOutcome | None) -> None:
        self._so_far = ""
        self._archive_page.say("" if found else "The archive appears here once the search begins.")
        if found:
            self.archive.show_found(found)
            cells, best = count(len(found.spots), "cell"), found.behaviour[-1:].sum()
            self._so_far = f" It has {cells}, and Rb {best:.2f} so far."
            self._sum_up()

    def _show_table(self, summary: _Summary) -> None:
        self.rows, cells, self._verdict, basis = summary
        self.table.show_cells(tables.TABLE_COLUMNS, cells)
        self.basis.setText(basis)
        self._sum_up()
        self._load_curves()

    def _load_curves(self) -> None:
        if self.tabs.currentIndex() == CURVES:
            by_iteration = bool(self.against.currentIndex())
            load = partial(reward_curves, self.rows, by_iteration=by_iteration)
            self._background.run(load, self._show_curves, self._fail)

    def _show_curves(self, curves: dict[str, list[Curve]]) -> None:
        for name, plot in self.plots.items():
            plot.x_title = ("Seconds", "Iterations")[self.against.currentIndex()]
            plot.show_curves(curves[name])
        absent = not any(shown.settings.signal != "none" for shown in self.rows)
        self.plots["behaviour"].title.setText(REWARDS["behaviour"] + " (Ra is absent)" * absent)
        for name in ("arousal", "blend"):
            self.plots[name].setHidden(absent)
        self._legend.setText(self.plots["behaviour"].legend.text())

    def _watch(self) -> None:
        self._picked = True
        self.playback.load(partial(watch_best, self.current[0]), self.current[0].name)

    def _ask_where(self) -> None:
        run, info = self.entries[0]
        name = f"table-{slug(info.sweep or run.name)}.csv"
        choose_new_file(self, "Save the table", name, self.save_as)


def _summary(entries: Sequence[RunEntry]) -> _Summary:
    rows = make_table(entries)
    said = dict.fromkeys(tables.basis(*entry) for entry in entries)
    basis = [*said][:2] + [_ABOUT_HUMANS] * any(shown.margins for shown in rows if shown.entries)
    return rows, tables.table_rows(rows), verdict(rows), " ".join(basis)
