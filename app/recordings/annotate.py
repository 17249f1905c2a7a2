"""Annotating a feeling: watch the replay, and move a trace up and down."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QHideEvent, QKeyEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from acquisition.clock import now
from acquisition.game.buttons import DOWN, UP, A
from acquisition.game.joypad_reader import JoypadReader
from acquisition.streams import Floats
from analysis.formatting import name_title
from analysis.session import Session
from app.controls import bind, named
from app.jobs import Background
from app.recordings.player import ReplayPlayer, VideoPane
from app.recordings.ranktrace import Sampler, TraceView, replay_times
from app.recordings.work import WRITER, Video, back_up_annotations, videos_of
from app.widgets import (
    Banner,
    button,
    card,
    column,
    confirm,
    label,
    literal,
    primary_button,
    row,
    set_role,
)
from protocol.study import StudyDefinition
from protocol.study_file import directions

_KEYS = {Qt.Key.Key_Up: UP, Qt.Key.Key_Down: DOWN, Qt.Key.Key_Space: A}
_FIRST_REPEAT, _REPEAT = 0.3, 0.1
"""Seconds until a held direction steps again; the same for keys and joypad on every system."""
_SAVE_SECONDS = 2
_PLAY, _PAUSE = "▶", "❚❚"
_FOR_RATERS = (
    "Move the line up when the player seems to feel {}, and down when they seem to feel {}. There "
    "is no top or bottom. Wheel, ↑ and ↓ or the d-pad move it; Space or A plays and pauses."
)


class _Replay(NamedTuple):
    session: Session
    study: StudyDefinition
    videos: list[Video]
    times: Floats
    """When the frames to rate were first shown, on the session clock."""


def _read_replay(folder: Path) -> _Replay:
    """The blocks of play one after the other, without practice; else all of the first video."""
    session = Session.open(folder)
    videos = videos_of(session)
    times = videos[0].times if videos else np.empty(0)
    if videos and videos[0].is_game and any(block.frames for block in session.timeline.play):
        times = times[[frame for block in session.timeline.play for frame in block.frames]]
    return _Replay(session, session.definition, videos, times)


class AnnotateView(QWidget):
    """Makes one new trace, saving it as it goes. `finished` follows the last save.

    A participant sees one video, and no text but the study's own. Nobody sees a condition's name.
    The `dimension` is by default that of the study as the session ran.
    """

    finished = Signal()

    def __init__(
        self, session_folder: Path, rater: str, *, for_participant: bool, dimension: str = ""
    ) -> None:
        super().__init__()
        self._folder, self._rater, self._for_participant = session_folder, rater, for_participant
        self._dimension, self._times = dimension, np.empty(0)
        self.sampler = Sampler(rater, by_participant=for_participant)
        self.joypad = JoypadReader()
        self.panes: list[VideoPane] = []
        self.player = ReplayPlayer(0, 0, self)
        self._keys = self._held = 0
        self._repeat_at = self._save_at = 0.0
        self._writer, self._reader = Background(self, WRITER), Background(self)
        self._poll = QTimer(self, interval=10)
        self._poll.timeout.connect(self._read_controls)

        self.title = label("", "title" if for_participant else "heading", wrap=True)
        self.instructions = label("", wrap=True)
        self.problem = Banner("fail")
        self.unsaved = Banner("fail")
        self.problem.hide()
        self.unsaved.hide()
        self.trace_view = TraceView(self.sampler)
        self.play = primary_button(_PLAY, self.player.toggle)
        self.play.setAccessibleName("Play or pause")
        self.play.setMinimumWidth(110)
        self.play.setEnabled(False)
        self.done = button("Finish", lambda: self._save(leaving=True))
        self.progress = named(QProgressBar(textVisible=False, value=0), "Replay")
        self.progress.setFixedHeight(8)
        self.play.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Space always reaches this view
        self._videos = row()
        layout = column(self.title, self.instructions, self.problem, self.unsaved)
        layout.addLayout(self._videos, 5)
        layout.addWidget(card(column(self.trace_view), margin=2), 2)
        layout.addLayout(row(self.play, self.progress, self.done, spacing=16))
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if not for_participant:
            bind(self, "Esc", self._ask_to_leave)
        self.player.moved.connect(self._show_position)
        self.player.playing_changed.connect(self._show_playing)
        self._reader.run(partial(_read_replay, session_folder), self._begin, self.problem.say)

    def _begin(self, replay: _Replay) -> None:
        study, self._times, self._session = replay.study, replay.times, replay.session
        participant = replay.session.info.participant
        self._dimension = self._dimension or study.annotation.dimension
        if self._for_participant:
            self.title.setText(study.annotation.title)
            self.instructions.setText(study.annotation.instructions)
            self.done.setText(literal(study.text.next))
            self.play.setAccessibleName(f"{study.text.play} / {study.text.pause}")
        else:
            rated = f"{name_title(self._dimension)} of participant {participant}"
            self.title.setText(f"{rated}, rated by {self._rater}")
            self.instructions.setText(_FOR_RATERS.format(*directions(self._dimension)))
        self.panes = list(map(VideoPane, replay.videos[: 1 if self._for_participant else None]))
        if not self.panes:
            self.problem.say("This session has no game or face video to annotate.")
            return
        for pane in self.panes:
            self._videos.addWidget(pane)
            pane.failed.connect(self.problem.say)
        self._replay_times = replay_times(self._times)
        self.player.end = float(self._replay_times[-1])
        self.progress.setMaximum(len(self._times) - 1)
        self.panes[0].shown.connect(self._note_frame)
        self.play.setEnabled(True)
        self.player.seek(0)

    @property
    def complete(self) -> bool:
        """Whether the rater has watched to the last frame."""
        return bool(self.sampler.times) and self.sampler.times[-1] == self._times[-1]

    def _show_position(self, position: float) -> None:
        frame = int(self._replay_times.searchsorted(position, "right")) - 1
        for pane in self.panes:
            pane.show_time(self._times[frame])
        self.progress.setValue(frame)

    def _note_frame(self, index: int) -> None:
        time = float(self.panes[0].times[index])
        if self.player.position == 0:
            return
        self.sampler.sample(time, last=time == self._times[-1])
        if self.sampler.times[-1] == time:
            self.trace_view.update()
        if self.complete:
            self.play.setEnabled(False)
            set_role(self.done, "primary")
            self.done.setFocus()
        if self.complete or (now() >= self._save_at and not self._writer.busy):
            self._save()

    def _show_playing(self, playing: bool) -> None:
        self.play.setText(_PAUSE if playing else _PLAY)
        if playing:
            self.setFocus()
            self._move(0)
        else:
            self._save()
        self.done.setEnabled(not playing)

    def _move(self, steps: float) -> None:
        pane = self.panes[0] if self.player.playing else None
        if pane is not None and pane.index >= 0:
            self.sampler.value += steps
            self.sampler.sample(float(pane.times[pane.index]))
            self.trace_view.update()

    def _read_controls(self) -> None:
        held = self._keys | self.joypad.buttons
        pressed, self._held = held & ~self._held, held
        if pressed & A and self.complete:
            self.done.click()
        elif pressed & A:
            self.player.toggle()
        direction = bool(held & UP) - bool(held & DOWN)
        if direction and (pressed & (UP | DOWN) or now() >= self._repeat_at):
            self._repeat_at = now() + (_FIRST_REPEAT if pressed & (UP | DOWN) else _REPEAT)
            self._move(direction)

    def _ask_to_leave(self) -> None:
        self.player.pause()
        leave = partial(self._save, leaving=True)
        if self.complete or not self.sampler.times:
            leave()
        else:
            detail = "The trace so far is kept as unfinished. It cannot be continued."
            confirm(self, "Stop annotating?", detail, "Stop", leave, role="")

    def _save(self, *, leaving: bool = False) -> None:
        """Store the trace as it is now. A viewing that never began leaves no file."""
        self._save_at = now() + _SAVE_SECONDS
        trace = self.sampler.trace(self._dimension, complete=self.complete)

        def saved(_: object) -> None:
            self.unsaved.say("")
            if leaving:
                self.finished.emit()

        def failed(problem: str) -> None:
            self.unsaved.say(f"The trace is not saved. {problem}")
            if leaving:
                detail = "What was annotated since the last save that worked would be lost."
                confirm(self, "Leave without saving?", detail, "Leave", self.finished.emit)

        if len(trace.time) > 1:
            self._writer.run(partial(self._session.save_trace, trace), saved, failed)
        else:
            saved(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._key(event, down=True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._key(event, down=False)

    def _key(self, event: QKeyEvent, *, down: bool) -> None:
        bit = _KEYS.get(Qt.Key(event.key()), 0)
        event.setAccepted(bool(bit))
        if bit and not event.isAutoRepeat():
            self._keys = self._keys | bit if down else self._keys & ~bit
            self._read_controls()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._keys = 0  # their release would go elsewhere

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._move(event.angleDelta().y() / 120 * (-1 if event.inverted() else 1))

    def showEvent(self, event: QShowEvent) -> None:
        self.joypad.start()
        self._poll.start()
        self.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        self._poll.stop()
        self.joypad.close()
        self.player.pause()
        if self.sampler.times:  # nobody is left to tell of a failure; `catch_up` tries again
            WRITER.submit(back_up_annotations, self._folder)
