"""The surface on which every screen draws its curves, in the theme's colours."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from acquisition.spans import runs
from acquisition.streams import Floats
from analysis.figures.chart import Curve
from app.plot.shading import Shading
from app.theme import Colours, colours

_BOLD_POINTS = 500
"""Qt draws wide smooth lines slowly, so longer curves are thin."""
_THINNED = {"autoDownsampleFactor": 1, "dynamicRangeLimit": None}
"""For items that the canvas may cut and thin to what is in view."""


def colour_of(curve: Curve, alpha: int = 255) -> QColor:
    """A curve's colour in the theme that is in force."""
    palette = colours().curves
    colour = QColor(palette[curve.colour % len(palette)])
    colour.setAlpha(alpha)
    return colour


class _ValueAxis(pg.AxisItem):  # type: ignore[misc]
    """Leaves ticks out where a low plot has no room for all their labels."""

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        line = 0.8 * QFontMetrics(self.font()).height() / max(pixels, 1) * (high - low)
        levels = super().tickValues(low, high, pixels)
        major = [(step, values[:: int(line / step) + 1]) for step, values in levels[:1]]
        return [*major, *levels[1:]]


class Canvas(pg.PlotWidget):  # type: ignore[misc]
    """Curves under shaded stretches. It takes neither keys nor the mouse unless told to.

    A "fine" `line` suits a whole session, a "smooth" one live signals, and a "bold" one results.
    """

    drawn: Sequence[Curve] = ()
    shadings: Sequence[Shading] = ()
    zero = ""
    """The axes on which a line marks zero, from the next curves on."""
    _theme: Colours | None = None

    def __init__(self, line: Literal["fine", "smooth", "bold"], axis_width: int) -> None:
        super().__init__(enableMenu=False, axisItems={"left": _ValueAxis("left", maxTickLength=-3)})
        self._line = line
        self._items: list[Any] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getAxis("left").setWidth(axis_width)
        self.getAxis("left").setStyle(maxTickLevel=0)
        self._follow_theme()

    def show_curves(self, curves: Sequence[Curve]) -> None:
        """Replace what is drawn."""
        self.drawn = curves
        self.clear()
        for axis in self.zero:
            pen = pg.mkPen(colours().muted, style=Qt.PenStyle.DashLine)
            self.addItem(pg.InfiniteLine(0, 90 * (axis == "x"), pen), ignoreBounds=True)
        self._items = [self._add(curve) for curve in _faint_ones_joined(curves)]

    def move_lines(self, curves: Sequence[Curve]) -> None:
        """Like `show_curves`, but quicker, for lines that differ only in their points."""
        if len(curves) != len(self._items):
            self.show_curves(curves)
            return
        self.drawn = curves
        for line, curve in zip(self._items, curves, strict=True):
            _set_points(line, curve)

    def shade(self, shadings: Sequence[Shading]) -> None:
        """Replace the shaded stretches. Only their part is redrawn, so a cursor moves cheaply."""
        changed = [np.ravel(shading.spans) for shading in (*self.shadings, *shadings)]
        self.shadings = shadings
        if len(edges := np.concatenate([[], *changed])):
            box = self.getViewBox()
            reach = np.clip([edges.min(), edges.max()], *box.viewRange()[0])
            left, right = (round(box.mapViewToScene(QPointF(x, 0)).x()) for x in reach)
            self.viewport().update(left - 2, 0, right - left + 6, self.height())

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        box = self.getViewBox()
        for shading in self.shadings:
            shading.draw(painter, box.mapRectToScene(box.rect()), *box.viewRange()[0])

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._theme not in (None, colours()):
            self._follow_theme()
            self.show_curves(self.drawn)

    def _follow_theme(self) -> None:
        self._theme = theme = colours()
        self.setBackground(theme.card)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.border)
            self.getAxis(side).setTextPen(theme.muted)

    def _add(self, curve: Curve) -> Any:
        x, colour = np.asarray(curve.x, float), colour_of(curve, 100 if curve.faint else 255)
        if curve.bar_width:
            y = np.asarray(curve.y, float)
            bars = pg.BarGraphItem(x=x, height=y, width=curve.bar_width, brush=colour, pen=colour)
            self.addItem(bars)
            return bars
        if curve.band is not None:
            self._add_band(curve, x, np.asarray(curve.band, float))
        bold = self._line == "bold" and len(x) < _BOLD_POINTS and not curve.faint
        style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(colour, width=2 * self.devicePixelRatioF() if bold else 1, style=style)
        if size := curve.dot_size or 6 * (bold and len(x) == 1):
            dot = {"symbol": "o", "symbolSize": size, "symbolPen": None, "symbolBrush": colour}
            line = pg.PlotDataItem(pen=None, **dot, **_THINNED)
        elif self._line == "fine":
            line = pg.PlotDataItem(pen=pen, **_THINNED)
        else:
            line = pg.PlotCurveItem(
                pen=pen, antialias=bold or curve.faint or self._line == "smooth"
            )
        self.addItem(line)
        _set_points(line, curve)
        return line

    def _add_band(self, curve: Curve, x: Floats, band: Floats) -> None:
        known = np.isfinite(band).all(axis=0)
        if curve.dot_size:
            pen = pg.mkPen(colour_of(curve), width=2 * self.devicePixelRatioF())
            ends = x[known].repeat(2), band.T[known].ravel()
            self.addItem(pg.PlotCurveItem(*ends, connect="pairs", pen=pen))
            return
        for first, last in runs(known):
            edges = [pg.PlotCurveItem(x[first:last], e[first:last], pen=None) for e in band]
            for item in (*edges, pg.FillBetweenItem(*edges, brush=colour_of(curve, 50))):
                self.addItem(item)


def _faint_ones_joined(curves: Sequence[Curve]) -> list[Curve]:
    """Hundreds of items would be slow to make, so those that look alike become one."""
    alike: dict[tuple[int, int], list[Curve]] = {}
    for curve in (curve for curve in curves if curve.faint):
        alike.setdefault((curve.colour, curve.dot_size), []).append(curve)
    joined = []
    for own in alike.values():
        x, y = np.concatenate([np.c_[np.array([c.x, c.y]), [np.nan] * 2] for c in own], axis=1)
        joined.append(replace(own[0], x=x, y=y))
    return joined + [curve for curve in curves if not curve.faint]


def _set_points(line: pg.PlotDataItem | pg.PlotCurveItem, curve: Curve) -> None:
    x, y = np.asarray(curve.x, float), np.asarray(curve.y)
    kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    x, joined = x[kept], np.diff(kept, append=-1) == 1
    before_gap = x.searchsorted(curve.gaps[:, 0], "right") - 1
    joined[before_gap[before_gap >= 0]] = False
    line.setData(x, y[kept], connect=joined, skipFiniteCheck=True)
