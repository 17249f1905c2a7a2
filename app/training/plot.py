"""A plot of curves, bands and bars that follows the theme."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel, QWidget

from app.theme import colours
from app.widgets import column, label

GREY = 5
"""The colour for a baseline."""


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
    """Under a title and a legend. With `zoom`, the wheel and dragging move along x."""

    def __init__(self, title: str, x_title: str = "", *, zoom: bool = False) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self._shares_legend = False
        self.title = label(title, "strong", wrap=True)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.canvas = pg.PlotWidget(enableMenu=False)
        self.canvas.setAccessibleName(title)
        self.canvas.setMinimumSize(120, 90)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setMouseEnabled(zoom, False)
        if not zoom:
            self.canvas.hideButtons()
        for side in ("left", "bottom"):
            self.canvas.getAxis(side).enableAutoSIPrefix(False)
            self.canvas.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1)
        self.canvas.getAxis("left").setWidth(52)
        if x_title:
            self.canvas.setLabel("bottom", html.escape(x_title))
        layout = column(self.title, self.legend, self.canvas, spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._draw()

    def show_curves(self, curves: Sequence[Curve], categories: Sequence[str] = ()) -> None:
        """Replace what is drawn. `categories` name the places 0, 1, … along x."""
        self.curves = curves
        self.canvas.getAxis("bottom").setTicks(
            [list(enumerate(categories))] if categories else None
        )
        self._draw()

    def share_legend(self) -> None:
        """Show no legend, since another plot's stands for this one's curves too."""
        self._shares_legend = True

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._draw()

    def _draw(self) -> None:
        theme, keys = colours(), []
        self.canvas.setBackground(theme.card)
        for side in ("left", "bottom"):
            self.canvas.getAxis(side).setPen(theme.border)
            self.canvas.getAxis(side).setTextPen(theme.muted)
        self.canvas.clear()
        for curve in self.curves:
            colour = theme.curves[curve.colour % len(theme.curves)]
            self._add(curve, QColor(colour))
            if curve.name:
                mark = "■" if curve.bar_width else "- -" if curve.dashed else "━"
                words = html.escape(f" {curve.name}").replace(" ", "&nbsp;")
                keys.append(f"<b style='color: {colour}; white-space: pre'>{mark}</b>{words}")
        self.legend.setText(" &nbsp; ".join(keys))
        self.legend.setVisible(bool(keys) and not self._shares_legend)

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
        few = len(x) < 400  # Qt draws wide smooth lines slowly
        pen = pg.mkPen(colour, width=2 if few else 1, style=style)
        line = self.canvas.plot(x, y, pen=pen, connect="finite", antialias=few)
        if len(x) == 1:
            line.setData(x, y, symbol="o", symbolSize=6, symbolBrush=colour, symbolPen=None)
