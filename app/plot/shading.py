"""Stretches that are shaded across a plot or the timeline: pauses, gaps and bad stretches."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from app.theme import colours


@dataclass(frozen=True)
class Shading:
    """Stretches of one kind. Their label is written in those that are wide enough for it."""

    kind: Literal["pause", "gap", "bad", "chosen", "cursor"]
    """A gap hides what lies under it, since a thinned line can reach into one."""
    spans: ArrayLike
    """Rows of start and end along x."""
    label: str = ""

    def draw(self, painter: QPainter, area: QRectF, start: float, end: float) -> None:
        """Paint them over `area`, whose left and right edges stand for `start` and `end`."""
        theme = colours()
        edge, fill, alpha = {
            "pause": (theme.unknown, theme.unknown, 70),
            "gap": (theme.warn, theme.warn_tint, 255),
            "bad": (theme.fail, theme.fail, 55),
            "chosen": (theme.accent, theme.accent, 55),
            "cursor": (theme.text, theme.text, 255),
        }[self.kind]
        tint = QColor(fill)
        tint.setAlpha(alpha)
        spans = np.asarray(self.spans, float).reshape(-1, 2)
        spans = spans[(spans[:, 1] >= start) & (spans[:, 0] <= end)].clip(start, end)
        room = painter.fontMetrics().horizontalAdvance(self.label) + 8
        painter.setPen(QColor(theme.text))
        for left, right in area.left() + (spans - start) * area.width() / (end - start):
            box = QRectF(left, area.top(), max(right - left, 2), area.height())
            painter.fillRect(box, tint)
            painter.fillRect(box.adjusted(0, box.height() - 3, 0, 0), QColor(edge))
            if self.label and box.width() >= room:
                corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
                painter.drawText(box.adjusted(4, 0, 0, -4), corner, self.label)
