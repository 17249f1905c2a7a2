"""The wristband's signals as they arrive, drawn within a small budget.

The time axis stands still and the value axis seldom moves, so that only curves are redrawn.
"""

import math
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QFontMetrics, QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from acquisition.clock import now
from acquisition.live import Live, Window
from acquisition.streams import Floats
from analysis.words import stream_title
from app.theme import colours
from app.widgets import EmptyState, column, label, row, tooltip

REDRAWS_A_SECOND = 12
_MAX_POINTS = 2000
_GAP_SECONDS = 2


class Shown(NamedTuple):
    """How a stream is plotted."""

    seconds: int
    every: int
    """It is drawn on every so-manyth redraw."""
    least_span: float
    """The value axis spans at least this, so that noise looks like noise."""
    colour: int
    digits: int | None = None
    """Decimals of the latest value, if that is worth showing."""


SHOWN = {
    "bvp": Shown(10, 1, 1e-3, 0),
    "hr": Shown(100, 12, 10, 0, 0),
    "eda": Shown(50, 6, 0.1, 1, 2),
    "acc": Shown(10, 3, 0.5, 2),
    "temp": Shown(100, 12, 0.5, 3, 1),
}


class _ValueAxis(pg.AxisItem):  # type: ignore[misc]
    """Leaves ticks out where a low plot has no room for all their labels."""

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        line = 0.8 * QFontMetrics(self.font()).height() / max(pixels, 1) * (high - low)
        major = super().tickValues(low, high, pixels)[:1]
        return [(spacing, values[:: int(line / spacing) + 1]) for spacing, values in major]


class Plot(QWidget):
    """One stream under its name and unit."""

    def __init__(self, shown: Shown) -> None:
        super().__init__()
        self.shown = shown
        self.title = label(role="strong")
        self.title.setMinimumWidth(1)
        self.latest = label(role="strong")
        self.canvas = pg.PlotWidget(enableMenu=False, axisItems={"left": _ValueAxis("left")})
        self.canvas.setMinimumHeight(56)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setMouseEnabled(False, False)
        self.canvas.hideButtons()
        self.canvas.setXRange(-shown.seconds, 0.04 * shown.seconds, padding=0)
        self.canvas.getAxis("left").setWidth(48)
        ticks = (-0.8 * shown.seconds, -0.4 * shown.seconds, 0)
        self.canvas.getAxis("bottom").setTicks(
            [[(tick, f"{-tick:g} s ago" if tick else "now") for tick in ticks]]
        )
        self._curves: list[pg.PlotCurveItem] = []
        self._range = (math.inf, -math.inf)
        heading = row(self.title, None, self.latest)
        self.setLayout(column(heading, self.canvas, spacing=0))
        self._restyle()

    def draw(self, window: Window) -> None:
        """Show these samples, with the present at the right edge."""
        stride = len(window.time) // _MAX_POINTS + 1
        time = window.time[::stride] - now()
        values = window.values[::stride]
        channels = (values if values.ndim == 2 else values[:, None]).T[:3]
        while len(self._curves) < len(channels):
            self._curves.append(pg.PlotCurveItem(antialias=True))
            self.canvas.addItem(self._curves[-1])
            self._restyle()
        finite = np.isfinite(channels).all(axis=0)
        time, channels = time[finite], channels[:, finite]
        joined = np.diff(time, append=math.inf) < max(_GAP_SECONDS, self.shown.seconds / 20)
        for curve, channel in zip(self._curves, channels, strict=False):
            curve.setData(time, channel, connect=joined, skipFiniteCheck=True)
        if self.title.text() != (title := stream_title(window.spec)):
            self.title.setText(title)
            self.setToolTip(tooltip(f"{window.spec.source}\n{window.spec.note}".strip()))
        if len(time):
            self._fit(channels)
        if self.shown.digits is not None:
            fresh = len(time) and time[-1] > -max(_GAP_SECONDS, 2 * window.spec.packet_interval)
            self.latest.setText(f"{channels[0, -1]:.{self.shown.digits}f}" if fresh else "")

    def _fit(self, channels: Floats) -> None:
        low, high = float(channels.min()), float(channels.max())
        span = max(high - low, self.shown.least_span)
        bottom, top = self._range
        if low < bottom or high > top or top - bottom > 3 * span:
            middle = (low + high) / 2
            self._range = (middle - 0.7 * span, middle + 0.7 * span)
            self.canvas.setYRange(*self._range, padding=0)

    def _restyle(self) -> None:
        theme = colours()
        self.canvas.setBackground(theme.card)
        for side in ("left", "bottom"):
            self.canvas.getAxis(side).setPen(theme.border)
            self.canvas.getAxis(side).setTextPen(theme.muted)
        for index, curve in enumerate(self._curves):
            curve.setPen(theme.curves[self.shown.colour + index], width=1)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._restyle()


class LivePlots(QWidget):
    """A plot for each signal that has arrived. Nothing is drawn while it is hidden."""

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self.plots: dict[str, Plot] = {}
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
        for order, (name, shown) in enumerate(SHOWN.items()):
            if name == "hr" and "bvp" in self._live.specs:
                continue
            if name in self.plots and (self._redraws + order) % shown.every:
                continue
            if (window := self._live.window(name, shown.seconds)) is not None:
                (self.plots.get(name) or self._add(name)).draw(window)

    def _add(self, name: str) -> Plot:
        self._empty.hide()
        self.plots[name] = Plot(SHOWN[name])
        place = [each for each in SHOWN if each in self.plots].index(name)
        self._column.insertWidget(place, self.plots[name], 1)
        return self.plots[name]
