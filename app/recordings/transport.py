"""The controls under the videos, and their keys."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from acquisition.segments import segment_at
from analysis.formatting import clock
from analysis.session import Session
from app.controls import bind, keyed, named
from app.recordings.panels import EventsPanel
from app.recordings.player import ReplayPlayer
from app.widgets import label, row
from protocol.stages import FRAME_RATE

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)


class Transport(QWidget):
    """Play, speed, frame steps and jumps, with where the player stands."""

    def __init__(self, player: ReplayPlayer, session: Session, events: EventsPanel) -> None:
        super().__init__()
        self._player, self._session = player, session
        self.play = keyed("Play", "Space", "Play or pause", player.toggle)
        self.play.setProperty("role", "primary")
        self.play.setMinimumWidth(84)
        self.speed = named(QComboBox(), "Speed")
        self.speed.setToolTip("Speed ([ and ])")
        self.speed.addItems([f"{speed:g}×" for speed in _SPEEDS])
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.speed.currentIndexChanged.connect(self._set_speed)
        self.where = label()
        holder = QWidget()  # clips the label in a narrow window
        holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.where.setParent(holder)

        def jump(forward: bool) -> Callable[[], None]:
            return lambda: events.jump(player.position, forward=forward)

        self.setLayout(
            row(
                self.play,
                self.speed,
                keyed("− Frame", "Left", "Previous frame", lambda: self._step(-1)),
                keyed("+ Frame", "Right", "Next frame", lambda: self._step(1)),
                keyed("Previous event", "P", "Previous event in the list", jump(False)),
                keyed("Next event", "N", "Next event in the list", jump(True)),
                holder,
                spacing=6,
            )
        )
        bind(self, "Shift+Left", lambda: player.seek(player.position - 5))
        bind(self, "Shift+Right", lambda: player.seek(player.position + 5))
        bind(self, "Home", lambda: player.seek(player.start))
        bind(self, "End", lambda: player.seek(player.end))
        bind(self, "[", lambda: self._change_speed(-1))
        bind(self, "]", lambda: self._change_speed(1))
        player.playing_changed.connect(self._show_playing)
        player.moved.connect(self._show_position)
        # A label whose size follows its text would lay the whole screen out at every frame.
        widest = self.fontMetrics().size(0, "000:00.000   Stage 8-8   Frame 0,000,000 (estimated)")
        self.where.setFixedSize(widest.width() + 6, self.play.sizeHint().height())
        self.where.setIndent(6)

    def _set_speed(self, index: int) -> None:
        self._player.speed = _SPEEDS[index]

    def _change_speed(self, by: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + by, 0), len(_SPEEDS) - 1))

    def _step(self, by: int) -> None:
        """Go by the game's frames, or the face video's where there is no game."""
        self._player.pause()
        position = self._player.position
        for times in (self._session.game_track.time, self._session.face_track.time):
            index = int(times.searchsorted(position, "right" if by > 0 else "left")) - (by < 0)
            if 0 <= index < len(times) and times[0] - 1 <= position <= times[-1] + 1:
                self._player.seek(times[index])
                return
        self._player.seek(position + by / FRAME_RATE)

    def _show_playing(self, playing: bool) -> None:
        self.play.setText("Pause" if playing else "Play")

    def _show_position(self, position: float) -> None:
        game, stages = self._session.game_track, self._session.timeline.stages
        text = clock(position, 3)
        if (number := segment_at(stages, np.array([position]))[0]) >= 0:
            frame = int(game.time.searchsorted(position, "right")) - 1
            word = self._session.info.rules.about.stage_word.capitalize()
            text += f"   {word} {stages[number].stage}   Frame {frame:,}"
            text += " (estimated)" * game.estimated
        self.where.setText(text)
