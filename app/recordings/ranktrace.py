"""The RankTrace method's two parts: collecting an unbounded trace, and drawing it to fit."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from acquisition.streams import Floats
from analysis.annotations import Trace
from app.theme import colours

_SAMPLE_SECONDS = 0.095
"""An unchanged value is sampled ten times a second; the rest allows for uneven frames."""
_LEAST_RANGE = 6
"""The trace's height stands for at least this many steps, so that one step is no leap."""
_LONGEST_FRAME = 0.25


def replay_times(times: Floats) -> Floats:
    """Session times as seconds of a replay in which breaks, and rests between blocks, are short."""
    return np.diff(times, prepend=times[0]).clip(max=_LONGEST_FRAME).cumsum()


class Sampler:
    """Ties the rater's value to the session time of the frame on their screen."""

    def __init__(self, rater: str, *, by_participant: bool) -> None:
        self.value = 0.0
        self.times: list[float] = []
        self.values: list[float] = []
        self._trace = Trace(rater, np.empty(0), np.empty(0), by_participant)

    def sample(self, time: float, *, last: bool = False) -> None:
        """Note the value at this frame, if it has changed or a sample is due."""
        if self.times and time <= self.times[-1]:
            self.values[-1] = self.value
        elif (
            last
            or not self.times
            or self.value != self.values[-1]
            or time - self.times[-1] >= _SAMPLE_SECONDS
        ):
            self.times.append(time)
            self.values.append(self.value)

    def trace(self, dimension: str, *, complete: bool) -> Trace:
        """A copy of what there is so far."""
        time, value = np.array(self.times), np.array(self.values)
        return replace(self._trace, time=time, value=value, complete=complete, dimension=dimension)


class TraceView(QWidget):
    """The whole trace so far, rescaled to fit. It has no scale, since only changes count."""

    def __init__(self, sampler: Sampler) -> None:
        super().__init__()
        self._sampler = sampler
        self._times = self._values = np.empty(0)
        self.setAccessibleName("Trace")
        self.setMinimumHeight(90)

    def points(self) -> list[QPointF]:
        """The line in pixels: at most a lowest and a highest point per column, then the head."""
        sampler, kept = self._sampler, max(len(self._times) - 1, 0)
        self._times = np.append(self._times[:kept], sampler.times[kept:])
        self._values = np.append(self._values[:kept], sampler.values[kept:])
        times, values = (self._times, self._values) if sampler.times else (np.zeros(1),) * 2
        box = QRectF(self.rect()).adjusted(12, 14, -16, -14)
        low, high = values.min(), values.max()
        times = replay_times(times)
        x = box.left() + times / max(times[-1], 20) * box.width()
        y = (
            box.center().y()
            - (values - (low + high) / 2) / max(high - low, _LEAST_RANGE) * box.height()
        )
        starts = np.flatnonzero(np.diff(x.astype(int), prepend=-1))
        ends = np.c_[np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)]
        xs, ys = np.append(x[starts].repeat(2), x[-1]), np.append(ends, y[-1])
        bends = np.r_[True, (ys[1:-1] != ys[:-2]) | (ys[1:-1] != ys[2:]), True]
        return list(map(QPointF, xs[bends].tolist(), ys[bends].tolist()))

    def paintEvent(self, event: QPaintEvent) -> None:
        colour, points = QColor(colours(self).accent), self.points()
        with QPainter(self) as painter:
            bold = len(points) < 300  # a wide pen is many times slower on a long, jagged line
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, bold)
            painter.setPen(QPen(colour, 2.5 if bold else 1))
            painter.drawPolyline(points)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawEllipse(points[-1], 7, 7)
