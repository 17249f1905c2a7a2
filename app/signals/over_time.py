"""One participant's measures, or the steps of the amplitude recipe, along the session clock."""

import numpy as np
from PySide6.QtWidgets import QWidget

from analysis.figures.results import measure_colour
from analysis.measures.study import PlaySummary
from analysis.signals.steps import RecipeStep
from app.controls import keyed
from app.plot import Curve, save_button
from app.recordings.timeline import TimelineView
from app.signals.work import SessionPlots
from app.widgets import EmptyState, Item, clear, column, label, row

type Rows = list[tuple[str, list[Curve]]]

_DOT_PIXELS = 5
_FIRST_SECONDS = 30
"""Few enough that single beats can be seen."""


class OverTime(QWidget):
    """Rows of curves under the phases and events, with keys to move along them."""

    def __init__(self, caption: str, *controls: Item) -> None:
        super().__init__()
        self.timeline: TimelineView | None = None
        self._body = column()
        self.save = save_button(lambda: self.timeline.charts() if self.timeline else [])
        text = label(caption, "muted", wrap=True)
        top = row(
            text,
            *controls,
            keyed("←", "Alt+Left", "Earlier", lambda: self._move(-0.5)),
            keyed("→", "Alt+Right", "Later", lambda: self._move(0.5)),
            keyed("−", "-", "Zoom out", lambda: self._zoom(0.5)),
            keyed("+", "+", "Zoom in", lambda: self._zoom(2)),
            keyed("All", "0", "Show the whole session", lambda: self._zoom(1e-9)),
            self.save,
        )
        top.setStretch(0, 1)
        layout = column(top, self._body)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def say(self, title: str, text: str = "") -> None:
        """Show words in place of the plots."""
        self._replace(EmptyState(title, text))
        self.timeline = None

    def show_rows(self, plots: SessionPlots, rows: Rows, span: tuple[float, float]) -> TimelineView:
        """Show these rows, at first from the start to the end of `span`."""
        time = plots.signals.time
        self.timeline = timeline = TimelineView(plots.timeline, plots.events, time[0], time[-1])
        timeline.marks = plots.marks
        timeline.show_span(span[0], span[1] - span[0])  # first, so that only its dots are made
        for title, curves in rows:
            timeline.add_row(title, title, curves, curves[0].colour)
            if np.size(curves[0].x) <= len(time):  # thinning would join what a mask broke
                timeline.rows[title].setDownsampling(ds=1, auto=False)
        timeline.clicked.connect(timeline.set_position)
        self._replace(timeline)
        return timeline

    def show_steps(self, plots: SessionPlots) -> None:
        """Show a row for each step of the recipe, at first over the start of play."""
        rows = [
            (f"{number}. {step.title}", _curves(step, number - 1))
            for number, step in enumerate(plots.steps, 1)
        ]
        start = next(iter(plots.signals.play[:, 0]), 0)
        timeline = self.show_rows(plots, rows, (start, start + _FIRST_SECONDS))
        for step, plot in zip(plots.steps, timeline.rows.values(), strict=True):
            if step.categories:
                plot.getAxis("left").setTicks([])
                plot.setYRange(0, len(step.dots) + 2)

    def _replace(self, content: QWidget) -> None:
        clear(self._body)
        self.save.setEnabled(isinstance(content, TimelineView))
        self._body.addWidget(content)

    def _move(self, share: float) -> None:
        if self.timeline:
            start, end = self.timeline.lane.span
            self.timeline.show_span(start + share * (end - start), end - start)

    def _zoom(self, factor: float) -> None:
        if self.timeline:
            self.timeline.zoom(factor, sum(self.timeline.lane.span) / 2)


def _curves(step: RecipeStep, colour: int) -> list[Curve]:
    lines = [
        Curve(name, xy[:, 0], xy[:, 1], colour, gaps=step.gaps) for name, xy in step.lines.items()
    ]
    dots = step.dots.items()
    return lines + [
        Curve(name, xy[:, 0], xy[:, 1], colour, dot_size=_DOT_PIXELS) for name, xy in dots
    ]


def measure_rows(summary: PlaySummary, plots: SessionPlots, relative: bool) -> Rows:
    """A row for each measure that has any values; `relative` takes its baseline mean off."""
    rows: Rows = []
    signals = plots.signals
    for name, values in signals.series(plots.recipe).items():
        level = summary.levels[name]
        values = values - level.baseline if relative else values
        if np.isfinite(values).any():
            title = signals.title(name) + ", less baseline" * relative
            rows.append((title, [Curve("", signals.time, values, measure_colour(name))]))
            if name == "eda_phasic" and len(peaks := signals.eda.responses[:, 1]):
                tops = np.interp(peaks, signals.time, values)
                rows[-1][1].append(Curve("Response", peaks, tops, dot_size=_DOT_PIXELS))
    return rows
