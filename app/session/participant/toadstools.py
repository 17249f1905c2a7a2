"""The pictures of the valence and arousal scales: one toadstool, in a square of 100 units."""

from math import cos, radians, sin

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath


def draw_toadstool(painter: QPainter, kind: str, level: float) -> None:
    """Draw with the painter's pen how "valence" or "arousal" looks at a level from 0 to 1.

    Valence bends the mouth and the cap's rim. Arousal opens the eyes and adds rays.
    """
    mood, stir = (2 * level - 1, 0.3) if kind == "valence" else (0.0, level)
    rim = 45 - 6 * mood
    outline = QPainterPath(QPointF(14, rim))
    outline.cubicTo(20, 14, 80, 14, 86, rim)
    outline.quadTo(50, 90 - rim, 14, rim)
    outline.moveTo(29, 45 - 2 * mood)
    outline.cubicTo(16, 92, 28, 95, 50, 95)
    outline.cubicTo(72, 95, 84, 92, 71, 45 - 2 * mood)
    outline.moveTo(36, 79 - 5 * mood)
    outline.quadTo(50, 79 + 14 * mood, 64, 79 - 5 * mood)
    painter.drawPath(outline)
    for spot in (QPointF(39, 34), QPointF(59, 32)):
        painter.drawEllipse(spot, 3, 2)
    for x in (40, 60):
        if kind == "valence":
            painter.drawEllipse(QPointF(x, 61), 1.5, 1.5)
        else:
            painter.drawEllipse(QRectF(x - 6, 62 - 8 * stir, 12, 0.1 + 16 * stir))
            painter.drawPoint(x, 62)
    rays = round(8 * level) if kind == "arousal" else 0
    for ray in range(rays):
        angle = radians(90 + 17 * (ray - (rays - 1) / 2))
        way = QPointF(cos(angle), -0.85 * sin(angle))
        painter.drawLine(QPointF(50, 50) + way * 40, QPointF(50, 50) + way * (43 + 11 * stir))
