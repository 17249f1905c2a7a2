"""A replay's position, and the pictures that belong to it."""

import math

from PySide6.QtCore import QObject, QPointF, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QImage, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from acquisition.clock import now
from analysis.video_reader import Picture, VideoReader
from app.jobs import Background
from app.recordings.work import Video
from app.theme import DARK

_LONGEST_TICK = 0.25
"""After a longer stall, in seconds, a replay goes on from where it was."""
_GAZE_SECONDS, _TRAIL_SECONDS = 0.05, 0.4
GAZE_COLOUR = "#ff4dff"


class ReplayPlayer(QObject):
    """A position between `start` and `end`, in seconds, that can advance in real time."""

    moved = Signal(float)
    playing_changed = Signal(bool)

    def __init__(self, start: float, end: float, parent: QObject) -> None:
        super().__init__(parent)
        self.start, self.end = start, end
        self.position = start
        self.speed = 1.0
        self._ticked = 0.0
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        """Whether the position is advancing."""
        return self._timer.isActive()

    def seek(self, position: float) -> None:
        """Go to a position, or as near as there is one."""
        self.position = min(max(float(position), self.start), self.end)
        self.moved.emit(self.position)

    def toggle(self) -> None:
        """Play or pause."""
        if self.playing:
            self.pause()
        elif self.position < self.end:
            self._ticked = now()
            self._timer.start()
            self.playing_changed.emit(True)

    def pause(self) -> None:
        """Stay at this position."""
        if self.playing:
            self._timer.stop()
            self.playing_changed.emit(False)

    def _tick(self) -> None:
        before, self._ticked = self._ticked, now()
        self.seek(self.position + self.speed * min(self._ticked - before, _LONGEST_TICK))
        if self.position == self.end:
            self.pause()


class VideoPane(QWidget):
    """Shows a video's frame for a session time. The file is open only while the pane is visible.

    Frames are decoded on a thread, and one that is no longer wanted is skipped.
    """

    shown = Signal(int)
    failed = Signal(str)

    def __init__(self, video: Video) -> None:
        super().__init__()
        self._path, self.times, self._game, self._stamps, self._gaze = video
        self.index = -1
        """The frame on screen, or -1."""
        self.image = QImage()
        self._wanted = -1
        self._problem = ""
        self._reader: VideoReader | None = None
        self._decoder = Background(self)
        self.setAccessibleName("Game" if self._game else "Face video")
        self.setMinimumSize(160, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def settled(self) -> bool:
        """Whether it shows what was last asked for."""
        return self.index == self._wanted

    def show_time(self, time: float) -> None:
        """Show the latest frame at this time. Only a paused game holds one for over a second."""
        index = int(self.times.searchsorted(time, "right")) - 1
        holds = math.inf if self._game and index < len(self.times) - 1 else 1.0
        self._wanted = index if index >= 0 and time - self.times[index] <= holds else -1
        self._fetch()

    def _fetch(self) -> None:
        index = self._wanted
        if index == self.index or self._decoder.busy or not self.isVisible():
            return
        if index < 0:
            self._present(index, None)
        else:
            self._decoder.run(
                lambda: self._decode(index),
                lambda picture: self._present(index, picture),
                lambda problem: self._present(index, None, problem),
            )

    def _decode(self, index: int) -> Picture:
        if self._reader is None:
            self._reader = VideoReader(self._path, self._stamps)
        return self._reader.picture(index)

    def _present(self, index: int, picture: Picture | None, problem: str = "") -> None:
        self.index, self._problem, self.image = index, problem, QImage()
        if picture is not None:
            height, width, _ = picture.shape
            rgb = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_RGB888)
            self.image = rgb.convertToFormat(QImage.Format.Format_RGB32)
            self.shown.emit(index)
        elif problem:
            self.failed.emit(problem)
        self.update()
        self._fetch()

    def showEvent(self, event: QShowEvent) -> None:
        self._fetch()

    def hideEvent(self, event: QHideEvent) -> None:
        self._decoder.wait()
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if self.image.isNull():
                painter.setPen(QColor(DARK.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                text = self._problem or f"{self.accessibleName()}: no picture at this time"
                painter.drawText(self.rect().adjusted(12, 12, -12, -12), flags, text)
                return
            target = QRect()
            target.setSize(
                self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(self.rect().center())
            crisp = self._game and target.height() >= 2 * self.image.height()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not crisp)
            painter.drawImage(target, self.image)
            self._draw_gaze(painter, target)

    def _draw_gaze(self, painter: QPainter, picture: QRect) -> None:
        """A ring where the eyes were at this frame, and a line along their way there."""
        time = float(self.times[self.index])
        if not (self._gaze and len(latest := self._gaze.before(time, _GAZE_SECONDS))):
            return
        trail = self._gaze.before(time, _TRAIL_SECONDS)
        points = [
            QPointF(picture.x() + x * picture.width(), picture.y() + y * picture.height())
            for x, y in [*trail[:: len(trail) // 30 + 1], latest[-1]]
        ]
        radius = picture.height() / 20
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in (("black", 4), (GAZE_COLOUR, 2)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawPolyline(points)
            painter.drawEllipse(points[-1], radius, radius)
