"""A box to sign in with a mouse, pen or finger."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app.theme import colours

_HEIGHT = 100


class SignaturePad(QWidget):
    """Collects `strokes` in the form that `Signature` stores."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.strokes: list[list[tuple[float, float]]] = []
        self.setFixedSize(3 * _HEIGHT, _HEIGHT)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def clear(self) -> None:
        """Start again."""
        self.strokes = []
        self.update()
        self.edited.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.strokes.append([])
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.strokes:
            x, y = event.position().x() / self.width(), event.position().y() / self.height()
            self.strokes[-1].append((min(max(x, 0), 1), min(max(y, 0), 1)))
            self.update()
            self.edited.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, width, height = colours(self), self.width(), self.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.border))
            painter.setBrush(QColor(theme.window))
            painter.drawRoundedRect(QRectF(0.5, 0.5, width - 1, height - 1), 6, 6)
            painter.drawLine(20, height - 26, width - 20, height - 26)
            painter.setPen(QPen(QColor(theme.text), 2, c=Qt.PenCapStyle.RoundCap))
            for stroke in self.strokes:
                painter.drawPolyline([QPointF(x * width, y * height) for x, y in stroke])
