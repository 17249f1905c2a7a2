"""One plot per signal, for the timeline."""

from dataclasses import replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from acquisition.streams import Stream
from analysis.annotations import Trace
from analysis.words import stream_title
from app.plot import Canvas, Curve, Shading
from app.theme import colours

AXIS_WIDTH = 190
"""Pixels left of the time axis, for titles and scales; the same all down the timeline."""
_TITLE_WIDTH = 136
MAX_CHANNELS = 6
"""A row draws this many of a stream's channels, or of a session's traces."""


def stream_curves(stream: Stream) -> tuple[str, list[Curve]]:
    """The title and lines of a stream of numbers that has samples."""
    columns = stream.values.reshape(len(stream.time), -1).T
    title = stream_title(stream.spec)
    if len(columns) > MAX_CHANNELS:
        title += f" ({MAX_CHANNELS} of {len(columns)} channels)"
    names = iter(stream.spec.channels if len(columns) > 1 else ())
    dots = stream.spec.nominal_rate == 0 or len(stream.time) == 1
    return title, [
        Curve(next(names, ""), stream.time, values, gaps=stream.gaps, dot_size=3 * dots)
        for values in columns[:MAX_CHANNELS]
    ]


def trace_curves(traces: list[Trace]) -> tuple[str, list[Curve]]:
    """The title and lines of the latest traces, each from its own lowest to its own highest."""
    title = "Arousal traces, each scaled to 0–1"
    if len(traces) > MAX_CHANNELS:
        title += f" (last {MAX_CHANNELS} of {len(traces)})"
    return title, [
        Curve(trace.rater, trace.time, trace.scaled())
        for trace in traces[-MAX_CHANNELS:]
        if len(trace.time)
    ]


class SignalRow(Canvas):
    """Lines over a stretch of session time, scaled to what is in view, with gaps shaded."""

    def __init__(self, title: str, curves: list[Curve], first_colour: int) -> None:
        super().__init__("fine", AXIS_WIDTH)
        self.title = title
        self.setAccessibleName(title)
        self.setMinimumHeight(28)
        plot = self.getPlotItem()
        plot.layout.setContentsMargins(0, 0, 0, 0)
        plot.hideAxis("bottom")
        plot.getAxis("left").setStyle(hideOverlappingLabels=True)
        plot.vb.disableAutoRange(axis="x")
        plot.vb.setAutoVisible(y=True)
        plot.setClipToView(True)
        plot.setDownsampling(auto=True, mode="peak")
        coloured = enumerate(curves, first_colour)
        self.show_curves([replace(curve, colour=colour) for colour, curve in coloured])
        self.shade([Shading("gap", curves[0].gaps, "Gap")])

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawForeground(painter, rect)
        theme = colours()
        painter.fillRect(QRectF(0, 0, self.width(), 1), QColor(theme.border))
        painter.setPen(QColor(theme.text))
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(QRectF(6, 1, _TITLE_WIDTH, self.height() - 1), flags, self.title)
        shade = QColor(theme.card)
        shade.setAlpha(215)
        left = AXIS_WIDTH + 2.0
        metrics = painter.fontMetrics()
        for curve in self.drawn:
            if curve.name:
                box = QRectF(left, 1, metrics.horizontalAdvance(curve.name) + 10, metrics.height())
                painter.fillRect(box, shade)
                painter.setPen(curve.paint())
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, curve.name)
                left += box.width()
