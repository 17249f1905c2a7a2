"""A camera or game picture, in proportion."""

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from acquisition.devices.base import Picture
from app.theme import colours


class PictureView(QWidget):
    """Shows the latest picture, or says why there is none."""

    def __init__(self, order: QImage.Format) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self._order = order
        self._absent = ""
        self.setMinimumSize(120, 60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def display(self, picture: Picture | None, absent: str) -> None:
        """Show a picture, or the text `absent` in its place."""
        if picture is not self.picture or absent != self._absent:
            self.picture, self._absent = picture, absent
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.picture is None:
                painter.fillRect(self.rect(), QColor(colours().window))
                painter.setPen(QColor(colours().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 0, -12, 0), flags, self._absent)
                return
            pixels = np.ascontiguousarray(self.picture)
            height, width, _ = pixels.shape
            image = QImage(pixels.data, width, height, 3 * width, self._order)
            place = QRect()
            place.setSize(image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(self.rect().center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(place, image)
