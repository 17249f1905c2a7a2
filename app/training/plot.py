"""A plot of curves, bands and bars that follows the theme."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from app.jobs import in_turn
from app.theme import colours
from app.widgets import column, label

GREY = 5
"""The colour for a baseline."""
_FEW = 10
"""With fewer epochs or episodes than this, the axis would mark fractions of one."""
_KEYS = "Scroll, or press + and −, to zoom. Drag, or press ← and →, to move. 0 shows everything."


@dataclass(frozen=True)
class Curve:
    """A NaN breaks the line. One without a name is not in the legend."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int
    """An index into the theme's curve colours, which wraps round."""
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None
    """Its lower and upper edge."""
    bar_width: float = 0
    """If not 0, it is drawn as bars."""


class Plot(QWidget):
    """Under a title and a legend. With `zoom`, the wheel, dragging and `_KEYS` move along x.

    A page of canvases would block the window, so each is made and drawn in turn, once it is seen.
    """

    def __init__(
        self,
        title: str,
        x_title: str = "",
        *,
        zoom: bool = False,
        x_range: tuple[float, float] | None = None,
    ) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self.x_title = x_title
        """A change shows with the next curves."""
        self.y_range: tuple[float, float] | None = None
        """Likewise. Without it, the axis fits the curves."""
        self._zoom, self._x_range = zoom, x_range
        self._categories: Sequence[str] = ()
        self._shares_legend = False
        self._stale = True
        self.title = label(title, "strong", wrap=True)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self._place = column()
        place = QWidget()
        place.setLayout(self._place)
        place.setMinimumSize(120, 90)
        place.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        layout = column(self.title, self.legend, place, spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        if zoom:
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.setAccessibleName(title)
            layout.addWidget(label(_KEYS, "small", wrap=True))
        self._renew()

    @cached_property
    def canvas(self) -> pg.PlotWidget:
        """Where the curves are drawn."""
        canvas = pg.PlotWidget(enableMenu=False, background=colours().card)
        canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        canvas.setMouseEnabled(self._zoom, False)
        if not self._zoom:
            canvas.hideButtons()
        if self._x_range:
            canvas.setXRange(*self._x_range, padding=0.02)
        for side in ("left", "bottom"):
            canvas.getAxis(side).enableAutoSIPrefix(False)
            canvas.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1)
        canvas.getAxis("left").setWidth(52)
        self._place.addWidget(canvas)
        return canvas

    def show_curves(self, curves: Sequence[Curve], categories: Sequence[str] = ()) -> None:
        """Replace what is drawn. `categories` name the places 0, 1, … along x."""
        self.curves, self._categories = curves, categories
        self._renew()

    def share_legend(self) -> None:
        """Show no legend, since another plot's stands for this one's curves too."""
        self._shares_legend = True

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._renew()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        box = self.canvas.getViewBox()
        match event.key():
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal:
                box.scaleBy(x=0.5)
            case Qt.Key.Key_Minus:
                box.scaleBy(x=2)
            case Qt.Key.Key_Left:
                box.translateBy(x=-box.viewRect().width() / 2)
            case Qt.Key.Key_Right:
                box.translateBy(x=box.viewRect().width() / 2)
            case Qt.Key.Key_0:
                box.enableAutoRange()
            case _:
                super().keyPressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        in_turn(self, self._draw)

    def _renew(self) -> None:
        keys = []
        for curve in self.curves:
            if curve.name:
                mark = "■" if curve.bar_width else "- -" if curve.dashed else "━"
                words = html.escape(f" {curve.name}").replace(" ", "&nbsp;")
                keys.append(
                    f"<b style='color: {_colour(curve)}; white-space: pre'>{mark}</b>{words}"
                )
        self.legend.setText(" &nbsp; ".join(keys))
        self.legend.setVisible(bool(keys) and not self._shares_legend)
        self._stale = True
        if self.isVisible():
            in_turn(self, self._draw)

    def _draw(self) -> None:
        if not (self._stale and self.isVisible()):
            return
        self._stale, canvas, theme = False, self.canvas, colours()
        canvas.setAccessibleName(self.title.text())
        canvas.setBackground(theme.card)
        for side in ("left", "bottom"):
            canvas.getAxis(side).setPen(theme.border)
            canvas.getAxis(side).setTextPen(theme.muted)
        canvas.getAxis("left").setStyle(showValues=bool(self.curves))
        ticks = [list(enumerate(self._categories))] if self._categories else None
        canvas.getAxis("bottom").setTicks(ticks)
        places = np.concatenate([[], *(np.asarray(curve.x) for curve in self.curves)])
        counted = len(places) and np.ptp(places) < _FEW and not (places % 1).any()
        canvas.getAxis("bottom").setTickSpacing(levels=[(1, 0)] if counted else None)
        if self.x_title:
            canvas.setLabel("bottom", html.escape(self.x_title))
        if self.y_range:
            canvas.setYRange(*self.y_range)
        canvas.clear()
        for curve in self.curves:
            self._add(curve, QColor(_colour(curve)))

    def _add(self, curve: Curve, colour: QColor) -> None:
        x, y = np.asarray(curve.x, float), np.asarray(curve.y, float)
        if not np.isfinite(y).any():
            return
        if curve.bar_width:
            bars = pg.BarGraphItem(x=x, height=y, width=curve.bar_width, brush=colour, pen=colour)
            self.canvas.addItem(bars)
            return
        if curve.band is not None:
            band = np.asarray(curve.band, float)
            known = np.isfinite(band).all(axis=0)
            edges = [pg.PlotCurveItem(x[known], each[known], pen=None) for each in band]
            tint = QColor(colour)
            tint.setAlpha(50)
            for item in (*edges, pg.FillBetweenItem(*edges, brush=tint)):
                self.canvas.addItem(item)
        style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
        few = len(x) < 500  # Qt draws wide smooth lines slowly
        pen = pg.mkPen(colour, width=2 * self.devicePixelRatioF() if few else 1, style=style)
        line = self.canvas.plot(x, y, pen=pen, connect="finite", antialias=few)
        if len(x) == 1:
            line.setData(x, y, symbol="o", symbolSize=6, symbolBrush=colour, symbolPen=None)


def _colour(curve: Curve) -> str:
    palette = colours().curves
    return palette[curve.colour % len(palette)]
