"""The moments with the highest and the lowest predictions."""

import cv2
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QGridLayout, QWidget

from analysis.formatting import clock
from analysis.learning.affect.breakdown import EXTREMES, Breakdown, ShownSecond
from analysis.video_reader import Picture
from app.session.monitor.picture import PictureView
from app.widgets import clear, label

_HEIGHT = 240


class Gallery(QWidget):
    """A row of each."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        for place in range(EXTREMES):
            self._grid.setColumnStretch(place, 1)

    def show_moments(self, breakdown: Breakdown) -> None:
        """Replace the pictures."""
        clear(self._grid)
        if not breakdown.highest:
            text = "Every prediction is the training mean, so no frame stands out."
            self._grid.addWidget(label(text, "muted"), 0, 0, 6, -1, Qt.AlignmentFlag.AlignCenter)
            return
        for top, title, moments in (
            (0, "Highest predictions", breakdown.highest),
            (3, "Lowest predictions", breakdown.lowest),
        ):
            self._grid.addWidget(label(title, "strong"), top, 0, 1, -1)
            for place, moment in enumerate(moments):
                text = f"{moment.predicted:.2f}, true {moment.true:.2f}, at {clock(moment.time)}"
                view, caption = PictureView(QImage.Format.Format_RGB888), label(text, "small")
                view.setAccessibleName(text)
                view.display(_side_by_side(moment), "")
                caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
                self._grid.addWidget(view, top + 1, place)
                self._grid.addWidget(caption, top + 2, place)


def _side_by_side(moment: ShownSecond) -> Picture:
    sizes = [
        (round(_HEIGHT * picture.shape[1] / len(picture)), _HEIGHT) for picture in moment.pictures
    ]
    return np.hstack(list(map(cv2.resize, moment.pictures, sizes))).astype(np.uint8)
