"""The rows of a timeline: a lane with the clock, segments and events, then a plot per signal."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from acquisition.events import FAULTS, MARKERS, Event
from acquisition.segments import Timeline
from acquisition.spans import Spans
from analysis.colours import ROLE_COLOURS, VIOLET
from analysis.figures.chart import Chart
from analysis.formatting import clock, phase_title
from analysis.overview import DEPARTURES
from app.plot import Canvas, Curve, Shading, colour_of
from app.theme import colours
from protocol.games import EVENTS

AXIS_WIDTH = 190
"""Pixels left of the time axis, for titles and scales; the same all down the timeline."""
_TITLE_WIDTH = 136
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_TICK_PIXELS = 80
_LEVEL_PIXELS = 10
TROUBLE = (*FAULTS, *DEPARTURES)

type Bar = tuple[str, float, float]
"""A title, a start and an end."""


class Lane(QWidget):
    """Draws the stretch `span` of a session, in seconds on the session clock."""

    def __init__(self, timeline: Timeline, events: list[Event]) -> None:
        super().__init__()
        self.span = (0.0, 1.0)
        self.bars: dict[str, list[Bar]] = {}
        self._events = events
        self._times = np.array([event.time for event in events])
        self._line = self.fontMetrics().height() + 2
        self._drawn_for: object = None
        self._drawn = QPixmap()
        self.show_segments(timeline)

    def show_segments(self, timeline: Timeline) -> None:
        """Give a line to the phases, and to the stages and intervals if there are any."""
        bars = {
            "Phases": [(phase_title(part.phase), part.start, part.end) for part in timeline.phases],
            "Stages": [(part.name, part.start, part.end) for part in timeline.segments("stage")],
            "Intervals": [(part.name, part.start, part.end) for part in timeline.intervals],
        }
        self.bars, self._drawn_for = {title: own for title, own in bars.items() if own}, None
        self.setFixedHeight((len(self.bars) + 2) * self._line + 4)
        self.update()

    def chart(self) -> Chart:
        """Its key events and markers over its stages, or else its phases, for saving."""
        times: dict[tuple[str, int], list[float]] = {}
        for event in self.events_between(*self.span):
            if event.name in MARKERS:
                times.setdefault(("Markers", VIOLET), []).append(event.time)
            elif event.name in EVENTS and (kind := EVENTS[event.name]).role in ROLE_COLOURS:
                times.setdefault((kind.plural, ROLE_COLOURS[kind.role]), []).append(event.time)
        curves = [
            Curve(name, own, [level] * len(own), colour, dot_size=4)
            for level, ((name, colour), own) in enumerate(times.items())
        ]
        bars = "Stages" if "Stages" in self.bars else "Phases"
        return Chart(
            f"{bars} and events",
            curves=curves,
            y_range=(-0.6, len(times) + 0.4),
            levels=[name for name, _ in times] or [""],
            stretches=self.bars.get(bars, []),
        )

    def x_of(self, time: float) -> float:
        """The pixel column of a time."""
        start, end = self.span
        return AXIS_WIDTH + (time - start) / (end - start) * (self.width() - AXIS_WIDTH)

    def time_at(self, x: float) -> float:
        """The time of a pixel column."""
        start, end = self.span
        return start + (x - AXIS_WIDTH) / (self.width() - AXIS_WIDTH) * (end - start)

    def events_between(self, start: float, end: float) -> list[Event]:
        """The events in a stretch of time."""
        return self._events[
            self._times.searchsorted(start) : self._times.searchsorted(end, "right")
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        # The playhead passes over this many times a second, so the drawing is kept.
        state = self.span, self.size(), self.devicePixelRatio(), colours()
        if state != self._drawn_for:
            self._drawn_for = state
            self._drawn = QPixmap(self.size() * self.devicePixelRatio())
            self._drawn.setDevicePixelRatio(self.devicePixelRatio())
            self._drawn.fill(QColor(colours().card))
            with QPainter(self._drawn) as painter:
                painter.setFont(self.font())
                painter.setPen(QColor(colours().text))
                for line, title in enumerate(("Session time", *self.bars, "Events"), 1):
                    painter.drawText(6, line * self._line - 3, title)
                painter.setClipRect(self.rect().adjusted(AXIS_WIDTH, 0, 0, 0))
                self._draw_clock(painter)
                for line, bars in enumerate(self.bars.values(), 1):
                    self._draw_bars(painter, line, bars)
                self._draw_events(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._drawn)

    def _draw_clock(self, painter: QPainter) -> None:
        start, end = self.span
        least = self.time_at(AXIS_WIDTH + _TICK_PIXELS) - start
        step = next((step for step in _STEPS if step >= least), 3600 * math.ceil(least / 3600))
        painter.setPen(QColor(colours().muted))
        for number in range(math.ceil(start / step), math.floor(end / step) + 1):
            x = self.x_of(number * step)
            painter.drawLine(QPointF(x, 4), QPointF(x, self._line))
            text = clock(number * step, int(step < 1))
            if x + 4 + self.fontMetrics().horizontalAdvance(text) <= self.width():
                painter.drawText(QPointF(x + 4, self._line - 4), text)

    def _draw_bars(self, painter: QPainter, line: int, bars: list[Bar]) -> None:
        theme = colours()
        for title, start, end in bars:
            left, right = max(self.x_of(start), AXIS_WIDTH), min(self.x_of(end), self.width())
            if right > left:
                box = QRectF(left, line * self._line + 1, max(right - left - 1, 1), self._line - 1)
                painter.fillRect(box, QColor(theme.accent_tint if line % 2 else theme.border))
                painter.setPen(QColor(theme.text))
                room = int(box.width()) - 3
                text = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, room)
                if len(text.rstrip("…")) >= min(len(title), 3):
                    painter.drawText(box.adjusted(2, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _draw_events(self, painter: QPainter) -> None:
        theme = colours()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        roles = {"setback": ("cross", theme.fail), "success": ("flag", theme.good)}
        signs = {name: roles[kind.role] for name, kind in EVENTS.items() if kind.role in roles}
        signs |= dict.fromkeys(TROUBLE, ("warning", theme.warn))
        signs |= dict.fromkeys(MARKERS, ("diamond", theme.accent))
        y = (len(self.bars) + 1.5) * self._line + 2
        plain = ("tick", theme.unknown)
        places = {
            (round(self.x_of(event.time)), signs.get(event.name, plain))
            for event in self.events_between(*self.span)
        }
        for x, (shape, colour) in sorted(places, key=lambda place: (place[1] != plain, place)):
            painter.setPen(QPen(QColor(colour), 1 if shape == "tick" else 1.5))
            painter.setBrush(QColor(colour))
            for stroke in _SHAPES[shape]:
                painter.drawPolygon([QPointF(x + dx, y + dy) for dx, dy in stroke])


_SHAPES = {
    "cross": [[(-3, -3), (3, 3)], [(-3, 3), (3, -3)]],
    "flag": [[(0, 6), (0, -6)], [(0, -6), (7, -3), (0, 0)]],
    "warning": [[(0, -5), (4, 4), (-4, 4)]],
    "diamond": [[(0, -5), (4, 0), (0, 5), (-4, 0)]],
    "tick": [[(0, -3), (0, 3)]],
}


class SignalRow(Canvas):
    """Lines over a stretch of session time, scaled to what is in view, with gaps shaded."""

    def __init__(self, title: str, curves: list[Curve], first_colour: int, gaps: Spans) -> None:
        super().__init__("fine", AXIS_WIDTH)
        self.title = title
        self._levels: list[str] = []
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
        self.shade([Shading("gap", gaps, "Gap")])

    def name_levels(self) -> None:
        """Let the axis name the lines, of which number n lies at the height n."""
        self._levels = [curve.name for curve in self.drawn]
        self.setDownsampling(ds=1, auto=False)
        self.setYRange(-0.7, len(self._levels) - 0.3, padding=0)
        self.setFixedHeight(_LEVEL_PIXELS * len(self._levels) + 8)
        font = self.font()
        font.setPixelSize(_LEVEL_PIXELS - 1)
        self.getAxis("left").setTicks([list(enumerate(self._levels))])
        self.getAxis("left").setStyle(tickFont=font, hideOverlappingLabels=False)
        for line, curve in zip(self.listDataItems(), self.drawn, strict=True):
            line.setPen(colour_of(curve), width=5)

    def chart(self) -> Chart:
        """Its lines, for saving."""
        return Chart(self.title, curves=self.drawn, levels=self._levels)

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
            if curve.name and not self._levels:
                box = QRectF(left, 1, metrics.horizontalAdvance(curve.name) + 10, metrics.height())
                painter.fillRect(box, shade)
                painter.setPen(colour_of(curve))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, curve.name)
                left += box.width()
