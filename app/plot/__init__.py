"""Every screen's plots: a `Canvas` of `Curve`s and `Shading`s, and a `Plot` that titles one."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from analysis.colours import GREY
from analysis.figures.chart import Chart, Curve
from app.jobs import in_turn
from app.plot.canvas import Canvas, colour_of
from app.plot.saving import save_button
from app.plot.shading import Shading
from app.widgets import column, label, row

__all__ = ["GREY", "Canvas", "Curve", "Plot", "Shading", "colour_of", "save_button"]

_MOST_LABELS = 32
_FEW = 10
"""With fewer epochs or episodes than this, the axis would mark fractions of one."""
_KEYS = "Scroll, or press + and −, to zoom. Drag, or press ← and →, to move. 0 shows everything."


class Plot(QWidget):
    """A canvas under a title, a legend and Save. With `zoom`, the mouse and `_KEYS` move along x.

    A page of canvases would block the window, so each is made and drawn in turn, once it is seen.
    """

    def __init__(
        self,
        title: str,
        x_title: str = "",
        y_title: str = "",
        *,
        zoom: bool = False,
    ) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self.x_title = x_title
        """A change shows with the next curves."""
        self.y_range: tuple[float, float] | None = None
        """Likewise. Without it, the axis fits the curves."""
        self._zoom = zoom
        self._chart = Chart(title, y_title=y_title)
        self._shares_legend = False
        self._stale = True
        self.title = label(title, "strong", wrap=True)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self._place = column()
        self._frame = place = QWidget()
        place.setLayout(self._place)
        place.setMinimumSize(120, 90)
        place.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.caption = label(wrap=True)
        self.caption.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.save = save_button(lambda: [[self.chart]], "quiet")
        self.save.setStyleSheet("padding: 1px 6px; min-height: 0")
        heading = row(self.title, self.save)
        heading.setStretch(0, 1)
        heading.setAlignment(self.save, Qt.AlignmentFlag.AlignTop)
        self._rows = layout = column(heading, self.legend, place, self.caption, spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        if zoom:
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.setAccessibleName(title)
            layout.addWidget(label(_KEYS, "small", wrap=True))
        self._renew()

    @cached_property
    def canvas(self) -> Canvas:
        """Where the curves are drawn."""
        canvas = Canvas("bold", axis_width=66 if self._chart.y_title else 52)
        canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        if self._zoom:
            canvas.setMouseEnabled(True, False)
            canvas.getPlotItem().showButtons()
        for side in ("left", "bottom"):
            canvas.getAxis(side).enableAutoSIPrefix(False)
            canvas.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1)
        self._place.addWidget(canvas)
        return canvas

    @classmethod
    def of(cls, chart: Chart) -> Self:
        """A plot that shows this."""
        plot = cls(chart.title, chart.x_title)
        plot._chart, plot.y_range = chart, chart.y_range
        plot.show_curves(chart.curves, chart.categories)
        return plot

    @property
    def chart(self) -> Chart:
        """What it shows now, over the stretch that it has been zoomed to."""
        shown = self.canvas.viewRange()[0] if self._zoom else self._chart.x_range
        return replace(
            self._chart,
            title=self.title.text(),
            x_title=self.x_title,
            curves=self.curves,
            x_range=shown,
            y_range=self.y_range,
        )

    def show_curves(self, curves: Sequence[Curve], categories: Sequence[str] = ()) -> None:
        """Replace what is drawn. `categories` name the places 0, 1, … along x."""
        self.curves, self._chart = curves, replace(self._chart, categories=categories)
        self._renew()

    def shade(self, shadings: Sequence[Shading]) -> None:
        """Replace the shaded stretches."""
        self.canvas.shade(shadings)

    def fix_height(self, pixels: int) -> None:
        """Leave any spare room to the caption, so that plots side by side share their scale."""
        self._frame.setFixedHeight(pixels)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._rows.setStretch(3, 1)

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
            if curve.in_legend:
                mark = "- -" if curve.dashed else "●" if curve.dot_size else "━"
                mark = "■" if curve.bar_width else mark
                words = html.escape(f" {curve.name}").replace(" ", "&nbsp;")
                colour = colour_of(curve).name()
                keys.append(f"<b style='color: {colour}; white-space: pre'>{mark}</b>{words}")
        self.legend.setText(" &nbsp; ".join(keys))
        self.legend.setVisible(bool(keys) and not self._shares_legend)
        self.caption.setText(self._chart.caption)
        self.caption.setHidden(not self._chart.caption)
        self.save.setEnabled(bool(self.curves))
        self._stale = True
        if self.isVisible():
            in_turn(self, self._draw)

    def _draw(self) -> None:
        if not (self._stale and self.isVisible()):
            return
        self._stale, canvas, chart = False, self.canvas, self._chart
        canvas.setAccessibleName(self.title.text())
        canvas.getAxis("left").setStyle(showValues=bool(self.curves))
        names = list(enumerate(chart.categories))
        ticks = [names[:: 1 + (len(names) - 1) // _MOST_LABELS]] if names else None
        canvas.getAxis("bottom").setTicks(ticks)
        places = np.concatenate([[], *(np.asarray(curve.x) for curve in self.curves)])
        counted = len(places) and np.ptp(places) < _FEW and not (places % 1).any()
        canvas.getAxis("bottom").setTickSpacing(levels=[(1, 0)] if counted else None)
        for side, title in (("bottom", self.x_title), ("left", chart.y_title)):
            if title:
                canvas.setLabel(side, html.escape(title))
        if chart.x_range:
            canvas.setXRange(*chart.x_range, padding=0.02)
        if self.y_range:
            canvas.setYRange(*self.y_range)
        canvas.zero = chart.zero
        canvas.show_curves(
            [curve for curve in self.curves if np.isfinite(np.asarray(curve.y)).any()]
        )
