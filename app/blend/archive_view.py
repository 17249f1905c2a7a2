"""A search's cells and its best trajectory: over the stage's map, or as score against time."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QStackedWidget, QWidget

from analysis.colours import BLUE
from analysis.figures.chart import Chart
from analysis.learning.blend.mario import STATUS_BAR, TILE
from analysis.learning.blend.results import SearchOutcome
from app.plot import Curve, Plot, save_button
from app.widgets import column, label, row

_GAP = 6
_VISITS = 4, 16
"""Cells with at least this many visits get ever larger dots."""
_CELL, _BEST, _EDGE = QColor("#ffe14d"), QColor("#ffffff"), QColor("#101010")
"""They lie on the game's own colours, whatever the theme."""
_KEY = (
    "Yellow dots are cells, larger where the search has been more often; the white line is the "
    "best trajectory. The map fills in as the search sees it. Side rooms are not drawn."
)


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


class StageMap(QWidget):
    """The stage is cut into as many strips as show it largest."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The archive on a map of the stage")
        self.setMinimumHeight(80)
        self.image = QImage()
        self.chart = Chart("The archive", "Pixels along the stage", "Pixels from the top")
        """The search without the scenery, for saving."""
        self.dots: list[QPolygonF] = []
        self._best: list[QPolygonF] = []

    def show_found(self, found: SearchOutcome) -> None:
        """Draw this."""
        height, width, _ = found.scenery.shape
        pixels = found.scenery.tobytes()
        self.image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
        middle = np.array([TILE / 2, -STATUS_BAR])
        sizes = np.digitize(found.visits, _VISITS)
        self.dots = [
            _polygon(np.unique((found.spots[sizes == size] + middle) // 4 * 4, axis=0))
            for size in range(len(_VISITS) + 1)
        ]
        leaps = np.flatnonzero(np.abs(np.diff(found.path, axis=0)).max(axis=1) > 4 * TILE) + 1
        self._best = [_polygon(part) for part in np.split(found.path + middle, leaps)]
        spots = np.unique(found.spots, axis=0)
        cells = Curve("Cells", spots[:, 0], spots[:, 1], BLUE, dot_size=3)
        path = np.insert(found.path.astype(float), leaps, np.nan, axis=0)
        curves = [cells, Curve("Best trajectory", path[:, 0], path[:, 1])]
        self.chart = replace(self.chart, curves=curves, y_range=(height + STATUS_BAR, 0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        width, height = self.image.width(), self.image.height()
        scale, strips = max(
            (min(n * self.width() / width, ((self.height() + _GAP) / n - _GAP) / height), n)
            for n in range(1, 7)
        )
        length, pitch = math.ceil(width / strips), height * scale + _GAP
        left, top = (self.width() - length * scale) / 2, (self.height() + _GAP - strips * pitch) / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for strip in range(strips):
                part = QRectF(strip * length, 0, length, height)
                painter.resetTransform()
                painter.translate(left, top + strip * pitch)
                painter.scale(scale, scale)
                painter.translate(-part.left(), 0)
                painter.setClipRect(part)
                painter.drawImage(part, self.image, part)
                self._paint_search(painter, scale)

    def _paint_search(self, painter: QPainter, scale: float) -> None:
        def use(colour: QColor, pixels: float) -> None:
            painter.setPen(QPen(colour, pixels / scale, c=Qt.PenCapStyle.RoundCap))

        for colour, pixels in ((_EDGE, 3), (_BEST, 1.5)):
            use(colour, pixels)
            for part in self._best:
                painter.drawPolyline(part)
        for colour, extra in ((_EDGE, 1.5), (_CELL, 0)):
            for size, dots in enumerate(self.dots):
                use(colour, 4 + 2 * size + extra)
                painter.drawPoints(dots)


class ArchiveView(QStackedWidget):
    """Whichever of the two suits the game."""

    def __init__(self) -> None:
        super().__init__()
        self.map, self.plot = StageMap(), Plot("Score", "Game time, seconds", "Score")
        under = row(
            label(_KEY, "small", wrap=True), save_button(lambda: [[self.map.chart]], "quiet")
        )
        under.setStretch(0, 1)
        page, layout = QWidget(), column(self.map, under, spacing=4)
        layout.setStretch(0, 1)
        page.setLayout(layout)
        self.addWidget(page)
        self.addWidget(self.plot)

    def show_found(self, found: SearchOutcome) -> None:
        """Draw this."""
        self.setCurrentIndex(not found.scenery.size)
        if found.scenery.size:
            self.map.show_found(found)
            return
        self.plot.title.setText("Score of each cell (dots) and of the best trajectory (line)")
        cells, best = np.unique(found.spots, axis=0), found.path
        dots = Curve("", cells[:, 0], cells[:, 1], 1, dot_size=3)
        self.plot.show_curves([dots, Curve("", best[:, 0], best[:, 1], 0)])
