"""Signals, phases, events, marks and the playhead on one zoomable session clock."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from acquisition.events import Event
from acquisition.segments import Timeline
from acquisition.spans import Spans
from analysis.annotations import Mark
from analysis.figures.chart import ChartRows
from analysis.formatting import BREAK_TITLES, clock, event_text
from app.plot import Curve, Shading
from app.recordings.timeline_rows import AXIS_WIDTH, Lane, SignalRow
from app.widgets import column, tooltip

_SHORTEST_SPAN = 0.5


class TimelineView(QWidget):
    """A lane over any number of signal rows, with the breaks shaded across them."""

    clicked = Signal(float)
    selected = Signal(float, float)

    def __init__(self, timeline: Timeline, events: list[Event], start: float, end: float) -> None:
        super().__init__()
        self.lane = lane = Lane(timeline, events)
        self.rows: dict[str, SignalRow] = {}
        self.position = start
        self.marks: list[Mark] = []
        self.breaks = timeline.breaks
        self.anchor: float | None = None
        """Where the stretch that is being marked begins; it ends at `position`."""
        self._whole = lane.span = (start, max(end, start + _SHORTEST_SPAN))
        self._column = column(lane, spacing=0)
        self._column.addStretch(0)
        self.setLayout(self._column)
        self.setAccessibleName("Timeline")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.glass = _Glass(self)

    def add_row(
        self, key: str, title: str, curves: list[Curve], colour: int, gaps: Spans | None = None
    ) -> None:
        """Show another signal, below the others. `gaps` are by default its first curve's."""
        self.rows[key] = row = SignalRow(
            title, curves, colour, curves[0].gaps if gaps is None else gaps
        )
        row.setXRange(*self.lane.span, padding=0)
        self._column.insertWidget(len(self.rows), row, 1)
        self.glass.raise_()

    def remove_row(self, key: str) -> None:
        """Stop showing a signal, if it is shown."""
        if (row := self.rows.pop(key, None)) is not None:
            self._column.removeWidget(row)
            row.hide()
            row.deleteLater()

    def show_span(self, start: float, length: float) -> None:
        """Show this stretch, moved or cut to lie within the session."""
        first, last = self._whole
        length = min(length, last - first)
        start = min(max(start, first), last - length)
        self.lane.span = (start, start + length)
        for row in self.rows.values():
            row.setXRange(*self.lane.span, padding=0)
        self.update()

    def zoom(self, factor: float, centre: float | None = None) -> None:
        """Magnify around a time, by default the playhead. A factor near 0 shows everything."""
        start, end = self.lane.span
        centre = self.position if centre is None else centre
        length = max((end - start) / factor, _SHORTEST_SPAN)
        share = (centre - start) / (end - start) if start <= centre <= end else 0.5
        self.show_span(centre - share * length, length)

    def set_position(self, position: float) -> None:
        """Move the playhead, and turn the page if it leaves the view."""
        before, self.position = self.lane.x_of(self.position), position
        start, end = self.lane.span
        if not start <= position <= end:
            self.show_span(position - 0.1 * (end - start), end - start)
        elif self.anchor is not None:
            self.glass.update()
        elif round(before) != round(after := self.lane.x_of(position)):
            for x in (min(max(before, 0), self.width()), after):
                self.glass.update(round(x) - 1, 0, 4, self.height())

    def charts(self) -> ChartRows:
        """The stretch in view, for saving."""
        breaks = [(BREAK_TITLES[part.cause], part.start, part.end) for part in self.breaks]
        tinted = breaks + [("Bad stretch", mark.start, mark.end) for mark in self.marks]
        charts = [replace(row.chart(), stretches=tinted) for row in self.rows.values()]
        return [
            [replace(chart, x_title="Session time, seconds", x_range=self.lane.span)]
            for chart in (self.lane.chart(), *charts)
        ]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.glass.resize(self.size())


class _Glass(QWidget):
    """Lies over the timeline: takes the mouse, and draws what spans all the rows."""

    def __init__(self, timeline: TimelineView) -> None:
        super().__init__(timeline)
        self._timeline, self._lane = timeline, timeline.lane
        self._pressed_x = self._pressed_time = 0.0
        self._gesture = ""
        self._shifted = False
        self._breaks = [
            Shading("pause", [part[:2] for part in timeline.breaks if part.cause == cause], title)
            for cause, title in BREAK_TITLES.items()
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        timeline = self._timeline
        marked = Shading("bad", [(mark.start, mark.end) for mark in timeline.marks], "Bad stretch")
        shadings = [*self._breaks, marked]
        if timeline.anchor is not None:
            shadings.append(Shading("chosen", sorted((timeline.anchor, timeline.position))))
        shadings.append(Shading("cursor", (timeline.position, timeline.position)))
        with QPainter(self) as painter:
            area = QRectF(self.rect().adjusted(AXIS_WIDTH, 0, 0, 0))
            painter.setClipRect(area)
            for shading in shadings:
                shading.draw(painter, area, *self._lane.span)

    def event(self, event: QEvent) -> bool:
        if not (event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent)):
            return super().event(event)
        start, end = (self._lane.time_at(event.x() + reach) for reach in (-5, 5))
        near = self._lane.events_between(start, end)[:12]
        lines = [f"{clock(logged.time, 1)}  {event_text(logged)}" for logged in near]
        marks = [mark for mark in self._timeline.marks if mark.start <= end and start <= mark.end]
        lines += [f"Bad stretch  {mark.reason}" for mark in marks]
        lines += [
            f"{BREAK_TITLES[part.cause]} for {part.end - part.start:.1f} s"
            for part in self._timeline.breaks
            if part.start <= end and start <= part.end
        ]
        QToolTip.showText(event.globalPos(), tooltip("\n".join(lines)), self)
        return True

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = event.angleDelta()
        if abs(notches.x()) > abs(notches.y()):
            start, end = self._lane.span
            self._timeline.show_span(start - notches.x() / 1200 * (end - start), end - start)
        else:
            self._timeline.zoom(
                1.4 ** (notches.y() / 120), self._lane.time_at(event.position().x())
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._timeline.setFocus()
        self._pressed_x = event.position().x()
        self._pressed_time = self._lane.time_at(self._pressed_x)
        self._shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        on_axis = event.button() == Qt.MouseButton.LeftButton and self._pressed_x >= AXIS_WIDTH
        self._gesture = "click" if on_axis else ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, timeline = event.position().x(), self._timeline
        if self._gesture == "click" and abs(x - self._pressed_x) > QApplication.startDragDistance():
            self._gesture = "mark" if self._shifted else "pan"
        if self._gesture == "pan":
            start, end = self._lane.span
            timeline.show_span(start + self._pressed_time - self._lane.time_at(x), end - start)
        elif self._gesture == "mark":
            timeline.anchor = self._pressed_time
            timeline.clicked.emit(self._lane.time_at(min(max(x, AXIS_WIDTH), self.width())))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, self._gesture = self._gesture, ""
        if gesture == "click":
            self._timeline.clicked.emit(self._pressed_time)
        elif gesture == "mark":
            self._timeline.selected.emit(self._pressed_time, self._timeline.position)
