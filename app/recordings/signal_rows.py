"""One plot per signal, for the timeline."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from acquisition.streams import Floats, Stream
from analysis.annotations import Trace
from analysis.words import stream_title
from app.theme import colours

AXIS_WIDTH = 190
"""Pixels left of the time axis, for titles and scales; the same all down the timeline."""
_TITLE_WIDTH = 136
MAX_CHANNELS = 6
"""A row draws this many of a stream's channels, or of a session's traces."""


@dataclass
class Curve:
    """A line. It breaks at `gaps` (rows of start and end) and at values that are not numbers."""

    name: str
    time: Floats
    values: Floats
    gaps: Floats = field(default_factory=lambda: np.empty((0, 2)))
    dots: bool = False


def stream_curves(stream: Stream) -> tuple[str, list[Curve]]:
    """The title and lines of a stream of numbers that has samples."""
    columns = stream.values.reshape(len(stream.time), -1).T
    title = stream_title(stream.spec)
    if len(columns) > MAX_CHANNELS:
        title += f" ({MAX_CHANNELS} of {len(columns)} channels)"
    names = iter(stream.spec.channels if len(columns) > 1 else ())
    dots = stream.spec.nominal_rate == 0 or len(stream.time) == 1
    return title, [
        Curve(next(names, ""), stream.time, values, stream.gaps, dots)
        for values in columns[:MAX_CHANNELS]
    ]


def trace_curves(traces: list[Trace]) -> tuple[str, list[Curve]]:
    """The title and lines of the latest traces, each from its own lowest to its own highest."""
    title = "Arousal traces, each scaled to 0–1"
    if len(traces) > MAX_CHANNELS:
        title += f" (last {MAX_CHANNELS} of {len(traces)})"
    return title, [
        Curve(each.rater, each.time, each.scaled())
        for each in traces[-MAX_CHANNELS:]
        if len(each.time)
    ]


class SignalRow(pg.PlotWidget):  # type: ignore[misc]
    """Lines over a stretch of session time, scaled to what is in view, with gaps shaded."""

    def __init__(self, title: str, curves: list[Curve], first_colour: int) -> None:
        super().__init__(enableMenu=False)
        self.title, self._curves, self._first_colour = title, curves, first_colour
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(28)
        plot = self.getPlotItem()
        plot.layout.setContentsMargins(0, 0, 0, 0)
        plot.hideAxis("bottom")
        plot.hideButtons()
        axis = plot.getAxis("left")
        axis.setWidth(AXIS_WIDTH)
        axis.setStyle(maxTickLevel=0, tickLength=3, hideOverlappingLabels=True)
        axis.setTickDensity(0.9)
        plot.vb.disableAutoRange(axis="x")
        plot.vb.setAutoVisible(y=True)
        plot.setClipToView(True)
        plot.setDownsampling(auto=True, mode="peak")
        self._lines = [self._line(curve) for curve in curves]
        self._colour()

    def _line(self, curve: Curve) -> pg.PlotDataItem:
        kept = np.flatnonzero(np.isfinite(curve.values))
        time = curve.time[kept]
        joined = np.diff(kept, append=-1) == 1
        before_gap = time.searchsorted(curve.gaps[:, 0], "right") - 1
        joined[before_gap[before_gap >= 0]] = False
        line = pg.PlotDataItem(autoDownsampleFactor=1, dynamicRangeLimit=None, skipFiniteCheck=True)
        self.addItem(line)
        line.setData(time, curve.values[kept], connect=joined)
        if curve.dots:
            line.opts.update(pen=None, symbol="o", symbolSize=3, symbolPen=None)
        return line

    def _coloured(self) -> Iterator[tuple[Curve, pg.PlotDataItem, str]]:
        palette = colours().curves
        for number, pair in enumerate(zip(self._curves, self._lines, strict=True)):
            yield *pair, palette[(self._first_colour + number) % len(palette)]

    def _colour(self) -> None:
        theme = colours()
        self.setBackground(theme.card)
        self.getAxis("left").setPen(theme.border)
        self.getAxis("left").setTextPen(theme.muted)
        for curve, line, colour in self._coloured():
            if curve.dots:
                line.setSymbolBrush(colour)
            else:
                line.setPen(colour, width=1)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_lines" in vars(self):
            self._colour()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        theme = colours()
        start, end = self.getViewBox().viewRange()[0]
        scale = (self.width() - AXIS_WIDTH) / (end - start)
        gaps = self._curves[0].gaps.clip(start, end)
        for left, right in AXIS_WIDTH + (gaps[gaps[:, 1] > gaps[:, 0]] - start) * scale:
            # Opaque, since a downsampled line can still reach into a gap.
            painter.fillRect(QRectF(left, 0, right - left, self.height()), QColor(theme.warn_tint))
            foot = QRectF(left, self.height() - 4, max(right - left, 2), 4)
            painter.fillRect(foot, QColor(theme.warn))
        painter.fillRect(QRectF(0, 0, self.width(), 1), QColor(theme.border))
        painter.setPen(QColor(theme.text))
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(QRectF(6, 1, _TITLE_WIDTH, self.height() - 1), flags, self.title)
        shade = QColor(theme.card)
        shade.setAlpha(215)
        left = AXIS_WIDTH + 2
        legend = [(curve.name, colour) for curve, _, colour in self._coloured() if curve.name]
        for text, colour in legend:
            metrics = painter.fontMetrics()
            box = QRectF(left, 1, metrics.horizontalAdvance(text) + 10, metrics.height())
            painter.fillRect(box, shade)
            painter.setPen(QColor(colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            left += box.width()
