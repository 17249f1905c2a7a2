"""One affect run: its verdict, its scores, and what its model does."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect import words
from analysis.learning.affect.breakdown import Breakdown, break_down
from analysis.learning.affect.models import ZEROR
from analysis.learning.affect.saved import AffectResults
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.metrics import Metrics
from analysis.learning.runs import Run, RunInfo
from analysis.words import clock, date
from app.affect import curves
from app.affect.gallery import Gallery
from app.controls import named
from app.jobs import Background
from app.plot import Plot
from app.training.page import PageOrReason, tab_page
from app.training.table import TextTable
from app.widgets import Banner, column, label, row, set_role

_UNFINISHED = {
    "new": "This run has not begun. Resume starts it.",
    "running": "Training. The verdict comes when every fold has been tested.",
    "stopped": "Stopped. Resume goes on from where it stopped.",
}
_NOTHING_YET = (
    "Predictions appear here once a fold has been tested. A withdrawal removes a participant's."
)
_HOW_TO_READ = (
    "Errors are on held-out seconds, and lower is better. ZeroR predicts the mean of the training "
    "data. A model has learned something if the whole interval of its cut is above zero and it "
    "follows the signal better than its own predictions shifted in time."
)
_SCORES, _LOSS = range(2)


class RunView(QWidget):
    """All but the scores are for one participant at a time."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__()
        self.breakdown: Breakdown | None = None
        self._study = study
        self._shown: tuple[Run, RunInfo, Metrics] | None = None
        self._fits = 0
        self._background = Background(self)
        self.verdict = Banner("info")
        self.who = named(QComboBox(), "Participant")
        self.who.setMaximumWidth(220)
        self.who.activated.connect(self._show_participant)
        self.scores = TextTable("Scores")
        self.about = label(wrap=True)
        self.training = Plot("Training RMSE", "Epoch")
        self.validation = Plot("Validation RMSE, % of ZeroR's", "Epoch")
        self.over_time = Plot("Held-out predictions", "Session time, minutes", zoom=True)
        self.gallery = Gallery()
        self.stages = Plot("Mean by stage type")
        self.events: dict[str, Plot] = {}
        self._events = row(spacing=14)
        self.tabs = QTabWidget()
        self.tabs.setCornerWidget(self.who)
        explained = label(_HOW_TO_READ, "small", wrap=True)
        self.tabs.addTab(tab_page(column(self.scores, self.about, explained)), "Scores")
        self._loss_page = PageOrReason(row(self.training, self.validation, spacing=14))
        self.tabs.addTab(self._loss_page, "Loss")
        self._predicted = {
            "Over time": PageOrReason(column(self.over_time)),
            "Frames": PageOrReason(column(self.gallery)),
            "Stage types": PageOrReason(column(self.stages)),
            "Around events": PageOrReason(self._events),
        }
        for title, page in self._predicted.items():
            self.tabs.addTab(page, title)
        self.setLayout(column(self.verdict, self.tabs, spacing=2))

    def show_run(self, run: Run, info: RunInfo) -> None:
        """Show this run as it is now."""
        before, self._shown = self._shown, (run, info, run.metrics)
        settings, results = AffectSettings(**info.settings), AffectResults(**info.results)
        if not before or before[0] != run:
            self.who.clear()
            self.who.addItems([f"Participant {each.participant}" for each in info.sources])
        if not results.overall:
            self.tabs.setCurrentIndex(_LOSS)
        elif before and before[0] == run and self.tabs.currentIndex() == _LOSS:
            self.tabs.setCurrentIndex(_SCORES)
        marks = ["Simulated data."] * info.simulated
        marks += ["Optimistic split."] * (settings.chosen_split == "thesis")
        said = words.conclusion(results.overall) if results.overall else _UNFINISHED.get(info.state)
        self.verdict.say(" ".join([*marks, said or f"Failed. {info.problem}"]))
        doubtful = marks or (
            results.overall and results.overall.verdict in ("nothing", "too little")
        )
        set_role(self.verdict, "fail" if info.problem else "warn" if doubtful else "info")
        self.scores.show_cells(words.SCORE_COLUMNS, words.score_rows(results))
        chosen = map(settings.title, ("model", "inputs", "target", "labels", "split", "pooling"))
        began = f"Seed {info.seed}; begun {date(info.created_unix)}; ran for {clock(info.seconds)}."
        self.about.setText("\n".join([f"{'; '.join(chosen)}. {began}", *results.notices]))
        self._show_participant()

    def follow(self) -> None:
        """Add the epochs that have ended since the last call."""
        if self._shown and self._draw_losses():  # another fit began, so a fold has been tested
            self._load_breakdown()

    def _show_participant(self) -> None:
        self._draw_losses()
        self.breakdown = None
        self._say("Loading…")
        self._load_breakdown()

    def _draw_losses(self) -> bool:
        """Return whether the number of fits in the run has changed."""
        assert self._shown
        _, info, metrics = self._shown
        settings, rows = AffectSettings(**info.settings), metrics.rows()
        who = info.sources[self.who.currentIndex()].participant
        fits = curves.fits_of(rows, "" if settings.pooling == "all" else who)
        training, validation = curves.losses(fits)
        self.training.show_curves(training)
        self.validation.show_curves(validation)
        waiting = "The curves begin with this participant's first epoch."
        self._loss_page.say(
            "ZeroR is not trained." if settings.model == ZEROR else "" if fits else waiting
        )
        before, self._fits = self._fits, len({(row["who"], row["fit"]) for row in rows})
        return before != self._fits

    def _load_breakdown(self) -> None:
        assert self._shown
        asked = self._shown[0], self.who.currentIndex()

        def done(breakdown: Breakdown | None) -> None:
            if self._shown and asked == (self._shown[0], self.who.currentIndex()):
                self._show_breakdown(breakdown)

        load = partial(break_down, self._study, asked[0], self._shown[1].sources[asked[1]])
        self._background.run(load, done, self._say)

    def _show_breakdown(self, breakdown: Breakdown | None) -> None:
        self.breakdown = breakdown
        self._say("" if breakdown else _NOTHING_YET)
        if breakdown:
            self.over_time.show_curves(curves.over_time(breakdown.predictions))
            self.over_time.canvas.enableAutoRange()
            self.gallery.show_moments(breakdown)
            self.stages.show_curves(*curves.by_stage(breakdown))
            for title in breakdown.events:
                if title not in self.events:
                    self.events[title] = Plot(title, "Seconds after the event")
                    self._events.addWidget(self.events[title])
            for title, plot in self.events.items():
                plot.setVisible(title in breakdown.events)
                plot.title.setText(f"{title} ({breakdown.around.get(title, [0])[0]})")
                plot.show_curves(curves.around(breakdown, title))

    def _say(self, text: str) -> None:
        for page in self._predicted.values():
            page.say(text)
