"""The wristband's signals as they arrive, drawn within a small budget.

The time axis stands still and the value axis seldom moves, so that only curves are redrawn.
"""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from acquisition.clock import now
from acquisition.live import Live, Window
from acquisition.streams import Floats
from analysis.formatting import stream_title
from app.plot import Canvas, Curve
from app.widgets import EmptyState, column, label, row, tooltip

REDRAWS_A_SECOND = 12
_MAX_POINTS = 2000
_GAP_SECONDS = 2


class LiveScale(NamedTuple):
    """How a stream is plotted."""

    seconds: int
    every: int
    """It is drawn on every so-manyth redraw."""
    least_span: float
    """The value axis spans at least this, so that noise looks like noise."""
    colour: int
    digits: int | None = None
    """Decimals of the latest value, if that is worth showing."""


SCALES = {
    "bvp": LiveScale(10, 1, 1e-3, 0),
    "hr": LiveScale(100, 12, 10, 0, 0),
    "eda": LiveScale(50, 6, 0.1, 1, 2),
    "acc": LiveScale(10, 3, 0.5, 2),
    "temp": LiveScale(100, 12, 0.5, 3, 1),
}


class LivePlot(QWidget):
    """One stream under its name and unit."""

    def __init__(self, scale: LiveScale) -> None:
        super().__init__()
        self.scale = scale
        self.title = label(role="strong")
        self.title.setMinimumWidth(1)
        self.latest = label(role="strong")
        self.canvas = Canvas("smooth", axis_width=48)
        self.canvas.setMinimumHeight(56)
        self.canvas.setXRange(-scale.seconds, 0.04 * scale.seconds, padding=0)
        ticks = (-0.8 * scale.seconds, -0.4 * scale.seconds, 0)
        self.canvas.getAxis("bottom").setTicks(
            [[(tick, f"{-tick:g} s ago" if tick else "now") for tick in ticks]]
        )
        self._range = (math.inf, -math.inf)
        heading = row(self.title, None, self.latest)
        self.setLayout(column(heading, self.canvas, spacing=0))

    def draw(self, window: Window) -> None:
        """Show these samples, with the present at the right edge."""
        stride = len(window.time) // _MAX_POINTS + 1
        time = window.time[::stride] - now()
        values = window.values[::stride]
        channels = (values if values.ndim == 2 else values[:, None]).T[:3]
        finite = np.isfinite(channels).all(axis=0)
        time, channels = time[finite], channels[:, finite]
        breaks = np.flatnonzero(np.diff(time) >= max(_GAP_SECONDS, self.scale.seconds / 20))
        gaps = np.column_stack([time[breaks], time[breaks + 1]])
        coloured = enumerate(channels, self.scale.colour)
        self.canvas.move_lines([Curve("", time, y, colour, gaps=gaps) for colour, y in coloured])
        if self.title.text() != (title := stream_title(window.spec)):
            self.title.setText(title)
            self.setToolTip(tooltip(f"{window.spec.source}\n{window.spec.note}".strip()))
        if len(time):
            self._fit(channels)
        if self.scale.digits is not None:
            fresh = len(time) and time[-1] > -max(_GAP_SECONDS, 2 * window.spec.packet_interval)
            self.latest.setText(f"{channels[0, -1]:.{self.scale.digits}f}" if fresh else "")

    def _fit(self, channels: Floats) -> None:
        low, high = float(channels.min()), float(channels.max())
        span = max(high - low, self.scale.least_span)
        bottom, top = self._range
        if low < bottom or high > top or top - bottom > 3 * span:
            middle = (low + high) / 2
            self._range = (middle - 0.7 * span, middle + 0.7 * span)
            self.canvas.setYRange(*self._range, padding=0)


class LivePlots(QWidget):
    """A plot for each signal that has arrived. Nothing is drawn while it is hidden."""

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self.plots: dict[str, LivePlot] = {}
        self._empty = EmptyState(
            "No signals yet", "They appear here as soon as the wristband sends them."
        )
        self._column = column(self._empty, spacing=4)
        self.setLayout(self._column)
        self._redraws = 0
        self._timer = QTimer(self, interval=1000 // REDRAWS_A_SECOND)
        self._timer.timeout.connect(self._redraw)

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _redraw(self) -> None:
        self._redraws += 1
        for order, (name, scale) in enumerate(SCALES.items()):
            if name == "hr" and "bvp" in self._live.specs:
                continue
            if name in self.plots and (self._redraws + order) % scale.every:
                continue
            if (window := self._live.window(name, scale.seconds)) is not None:
                (self.plots.get(name) or self._add(name)).draw(window)

    def _add(self, name: str) -> LivePlot:
        self._empty.hide()
        self.plots[name] = LivePlot(SCALES[name])
        place = [stream for stream in SCALES if stream in self.plots].index(name)
        self._column.insertWidget(place, self.plots[name], 1)
        return self.plots[name]
