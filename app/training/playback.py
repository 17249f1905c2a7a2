"""Watching a clip: the game beside its arousal curves."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QImage
from PySide6.QtWidgets import QSizePolicy, QSlider, QWidget

from analysis.formatting import clock
from analysis.learning.clips import Clip, ClipReader, save_video
from app.controls import named
from app.job_strip import JobStrip
from app.places import choose_new_file
from app.plot import Curve, Plot, Shading
from app.session.monitor.picture import PictureView
from app.widgets import button, column, label, row
from protocol.stages import FRAME_RATE


class Playback(QWidget):
    """It has its own control, so that one can watch while the tab trains."""

    def __init__(self, hint: str) -> None:
        """`hint` stands in the picture's place while there is no clip."""
        super().__init__()
        self.clip: Clip | None = None
        self._reader: ClipReader | None = None
        self._hint, self._began, self._name = hint, 0.0, "play"
        self.control = JobStrip()
        self.control.succeeded.connect(self._done)
        self.control.changed.connect(self._update)
        self.picture = named(PictureView(QImage.Format.Format_RGB888), "The game")
        self.plot = Plot("Arousal", "Seconds", "Arousal")
        self.plot.y_range = 0, 1
        self.play = button("Play", self.toggle)
        self.play.setMinimumWidth(84)
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Position")
        self.slider.setPageStep(FRAME_RATE)
        self.slider.valueChanged.connect(self._show_frame)
        self.slider.actionTriggered.connect(self._pause)
        self.caption = label("", "muted")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.save = button("Save video…", self._ask_where)
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        top = row(self.picture, self.plot, spacing=14)
        bottom = row(self.play, self.slider, self.caption, self.save)
        for layout, place, stretch in ((top, 0, 2), (top, 1, 3), (bottom, 1, 1), (bottom, 2, 1)):
            layout.setStretch(place, stretch)
        whole = column(top, bottom, self.control)
        whole.setStretch(0, 1)
        self.setLayout(whole)
        self.show_clip(None)

    def load(self, work: Callable[..., Clip], name: str) -> None:
        """Make a clip in another process, as `app.jobs.Job` does, and then play it.

        `name` is proposed for its video.
        """
        if not self.control.busy:
            self._name = name
            self.setFocus()  # kept for Play, unless the user goes elsewhere meanwhile
            self.show_clip(None)
            self.control.start("Preparing the replay", work)

    def show_clip(self, clip: Clip | None) -> None:
        """Show its first frame."""
        self._pause()
        self.clip, self._reader = clip, ClipReader(clip) if clip else None
        self.slider.setRange(0, len(clip.packets) - 1 if clip else 0)
        self.slider.setValue(0)
        curves = enumerate(clip.curves.items()) if clip else ()
        self.plot.show_curves([Curve(n, clip.seconds, y, k) for k, (n, y) in curves if clip])
        self.plot.setVisible(clip is not None)
        if clip:
            self.plot.title.setText(clip.title + ". Arousal is absent." * (not clip.curves))
            self.plot.canvas.setXRange(0, max(1, self.slider.maximum() / FRAME_RATE))
        self._update()

    def toggle(self) -> None:
        """Play or pause. At the end, it plays again from the start."""
        if self._timer.isActive():
            self._pause()
            return
        frame = self.slider.value() if self.slider.value() < self.slider.maximum() else 0
        self._began = time.monotonic() - frame / FRAME_RATE
        self._timer.start()
        self.play.setText("Pause")

    def save_as(self, path: Path) -> None:
        """Save the clip as an MP4 file."""
        assert self.clip
        self.control.start("Saving the video", partial(save_video, self.clip, path))

    def hideEvent(self, event: QHideEvent) -> None:
        self._pause()

    def _pause(self) -> None:
        self._timer.stop()
        self.play.setText("Play")

    def _advance(self) -> None:
        self.slider.setValue(int((time.monotonic() - self._began) * FRAME_RATE))
        if self.slider.value() == self.slider.maximum():
            self._pause()

    def _show_frame(self, number: int) -> None:
        clip, seconds = self.clip, number / FRAME_RATE
        hint = "" if self.control.busy else self._hint
        self.picture.display(self._reader.picture(number) if self._reader else None, hint)
        self.caption.setText(f"{clock(seconds, 1)}   {clip.captions[number]}" if clip else "")
        if clip:
            self.plot.shade([Shading("cursor", [seconds, seconds])])

    def _done(self, made: Clip | Path) -> None:
        if isinstance(made, Path):
            self.control.say(f"The video is saved as {made}.", made=made)
            return
        self.show_clip(made)
        if self.hasFocus():
            self.play.setFocus()
        if self.isVisible():
            self.toggle()

    def _update(self) -> None:
        for control in (self.play, self.slider):
            control.setEnabled(self.clip is not None)
        self.save.setEnabled(self.clip is not None and not self.control.busy)
        self._show_frame(self.slider.value())

    def _ask_where(self) -> None:
        choose_new_file(self, "Save the video", f"{self._name}.mp4", self.save_as)
