"""The selected affect runs: their verdicts, their scores, and what a model does."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QComboBox

from acquisition.storage.study_folder import StudyFolder
from analysis.formatting import clock, date
from analysis.learning.affect import tables
from analysis.learning.affect.breakdown import Breakdown, break_down
from analysis.learning.affect.models import CONTEXT, ZEROR
from analysis.learning.affect.responses import responses_in
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.verdicts import results_of
from analysis.learning.runs import RunEntry
from analysis.learning.sources import RunSource, visit_title
from app.affect import curves
from app.affect.gallery import Gallery
from app.affect.responses import ResponseCurves
from app.controls import named
from app.plot import Plot
from app.training.tab import RunsView
from app.training.table import TextTable
from app.widgets import label, row

_RUNNING = "Training. The verdict comes when every fold has been tested."
_CAUTION = (
    "Errors compare only between runs with the same participants, target, labels and split. "
    "Choosing the best of many runs is itself tuning on the test folds."
)
_NOTHING_YET = (
    "Predictions appear here once a fold has been tested. A withdrawal removes a participant's."
)
_HOW_TO_READ = (
    "Errors are on held-out seconds, and lower is better. ZeroR predicts the mean of the training "
    "data; Ridge is the RMSE of a plain regression on the last 20 s of play. A model has learned "
    "something if its cut is above zero and it follows the signal better than its own predictions "
    "shifted in time, both beyond chance among the targets tried."
)
_NO_EPOCHS = {
    ZEROR: "ZeroR is not trained.",
    CONTEXT: "The context model is fitted without epochs.",
}
_SCORES, _LOSS = range(2)


class AffectResultsView(RunsView):
    """One run, where all but the scores are for one visit at a time; or several compared."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__(study)
        self.breakdown: Breakdown | None = None
        self._fits = 0
        self.who = named(QComboBox(), "Participant")
        self.who.setMaximumWidth(220)
        self.who.activated.connect(self._show_participant)
        self.tabs.setCornerWidget(self.who)
        self.scores, self.about = TextTable("Scores"), label(wrap=True)
        self.training = Plot("Training RMSE", "Epoch", "RMSE")
        self.validation = Plot("Validation RMSE, % of ZeroR's", "Epoch", "% of ZeroR's RMSE")
        self.over_time = Plot("Held-out predictions", "Session time, minutes", "Label", zoom=True)
        self.gallery, self.stages = Gallery(), Plot("Mean by stage type", "Stage type", "Label")
        self.events: dict[str, Plot] = {}
        self._events = row(spacing=14)
        self.controls, self.responses = TextTable("Controls"), ResponseCurves()
        how_to_read = label(_HOW_TO_READ, "small", wrap=True)
        self._add_page("Scores", self.scores, self.controls, self.about, how_to_read)
        self._loss_page = self._add_page("Loss", row(self.training, self.validation, spacing=14))
        self._predicted = (
            self._add_page("Responses", self.responses),
            self._add_page("Over time", self.over_time),
            self._add_page("Frames", self.gallery),
            self._add_page("Stage types", self.stages),
            self._add_page("Around events", self._events),
        )
        self.comparison = TextTable("Comparison")
        self._rows.addWidget(self.comparison)

    def show_runs(self, entries: Sequence[RunEntry]) -> None:
        """See `RunsView`."""
        again = [run for run, _ in self.entries] == [run for run, _ in entries]
        self.entries, several = entries, len(entries) > 1
        self.tabs.setVisible(not several)
        self.comparison.setVisible(several)
        if several:
            names = [run.name for run, _ in entries]
            self.comparison.show_cells(["", *names], tables.comparison_rows(entries))
            self._say(_CAUTION)
            return
        ((run, info),) = entries
        settings, results = AffectSettings(**info.settings), results_of(run, info)
        if not again:
            self.who.clear()
            self.who.addItems([visit_title(source) for source in info.sources])
        if not (score := results.overall):
            self.tabs.setCurrentIndex(_SCORES if settings.model in _NO_EPOCHS else _LOSS)
        elif again and self.tabs.currentIndex() == _LOSS:
            self.tabs.setCurrentIndex(_SCORES)
        optimistic = settings.chosen_split == "thesis"
        unfinished = _RUNNING if info.state == "running" else info.state_text
        said = "Optimistic split. " * optimistic
        said += tables.run_conclusion(results) if score else unfinished
        doubtful = optimistic or bool(score and score.verdict in ("nothing", "too little"))
        self._say(said, failed=bool(info.problem), doubtful=doubtful)
        self.scores.show_cells(tables.SCORE_COLUMNS, tables.score_rows(results))
        self.controls.show_cells(tables.CONTROL_COLUMNS, tables.control_rows(results))
        chosen = map(settings.title, ("model", "inputs", "target", "labels", "split", "pooling"))
        began = f"Seed {info.seed}; begun {date(info.created_unix)}; ran for {clock(info.seconds)}."
        lines = f"{'; '.join(chosen)}. {began}", *info.notices, *results.notices
        self.about.setText("\n".join(lines))
        self._show_participant()

    def follow(self) -> None:
        """See `RunsView`."""
        if len(self.entries) == 1 and self._draw_losses():  # a fit began, so a fold was tested
            self._load_breakdown()

    def _source(self) -> RunSource:
        return self.entries[0][1].sources[self.who.currentIndex()]

    def _show_participant(self) -> None:
        self._draw_losses()
        self.breakdown = None
        self._explain("Loading…")
        self._load_breakdown()

    def _draw_losses(self) -> bool:
        """Return whether the number of fits in the run has changed."""
        run, info = self.entries[0]
        settings, fits = AffectSettings(**info.settings), curves.read_fits(run)
        theirs = fits.get("" if settings.pooling == "all" else self._source().participant, {})
        training, validation = curves.losses(theirs)
        self.training.show_curves(training)
        self.validation.show_curves(validation)
        waiting = "" if theirs else "The curves begin with this participant's first epoch."
        self._loss_page.say(_NO_EPOCHS.get(settings.model, waiting))
        before, self._fits = self._fits, sum(map(len, fits.values()))
        return before != self._fits

    def _load_breakdown(self) -> None:
        asked = self.entries[0][0], self._source()

        def done(breakdown: Breakdown | None) -> None:
            if len(self.entries) == 1 and asked == (self.entries[0][0], self._source()):
                self._show_breakdown(breakdown)

        self._background.run(partial(break_down, *asked), done, self._explain)

    def _show_breakdown(self, breakdown: Breakdown | None) -> None:
        self.breakdown = breakdown
        self._explain("" if breakdown else _NOTHING_YET)
        if breakdown:
            self.responses.show_responses(found := responses_in([breakdown.predictions]))
            self._predicted[0].say("" if found else "Only the context model has response curves.")
            self.over_time.show_curves(curves.over_time(breakdown.predictions))
            self.over_time.canvas.enableAutoRange()
            self.gallery.show_moments(breakdown)
            self.stages.show_curves(*curves.by_stage(breakdown))
            for title in breakdown.events:
                if title not in self.events:
                    self.events[title] = Plot(
                        title, "Seconds after the event", "Change of the label"
                    )
                    self._events.addWidget(self.events[title])
            for title, plot in self.events.items():
                plot.setVisible(title in breakdown.events)
                plot.title.setText(f"{title} ({breakdown.around.get(title, [0])[0]})")
                plot.show_curves(curves.around(breakdown, title))

    def _explain(self, text: str) -> None:
        for page in self._predicted:
            page.say(text)
