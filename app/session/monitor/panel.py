"""The live monitor: signals, their quality, the camera and the game."""

from math import ceil

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from acquisition.clock import now
from acquisition.game.buttons import LIVE, NAMES
from acquisition.live import Live
from acquisition.recording.view import SessionView
from analysis.formatting import clock
from app.session.monitor.picture import PictureView
from app.session.monitor.plots import LivePlots
from app.session.monitor.states import StateList, verdict_states
from app.widgets import card, column, label, row, scrolling
from protocol.study import StudyDefinition

_STALE_SECONDS = 2


class Monitor(QWidget):
    """Everything that a participant must not see."""

    def __init__(self, live: Live, study: StudyDefinition) -> None:
        super().__init__()
        self._live, game = live, study.game.about
        self.plots = LivePlots(live)
        self.verdicts = StateList()
        self.camera = PictureView(QImage.Format.Format_BGR888)
        self.game = PictureView(QImage.Format.Format_RGB888)
        names = (game.stage_word.capitalize(), f"{game.death_word.capitalize()}s", "Score", "Left")
        self.figures = {name: label("–", "strong") for name in names}
        figures = row(
            *(column(label(name, "small"), part, spacing=0) for name, part in self.figures.items())
        )
        verdicts = scrolling(column(self.verdicts))
        quality = card(column(label("Signal quality", "heading"), verdicts))
        pictures = column(
            filmed := card(column(label("Camera", "heading"), self.camera, spacing=4)),
            card(column(label("Game", "heading"), self.game, figures, spacing=4)),
            spacing=10,
        )
        if not study.devices.camera:
            filmed.hide()
        pictures.setStretch(0, 4)
        pictures.setStretch(1, 5)
        layout = row(card(column(self.plots)), quality, pictures, spacing=10)
        for index, share in enumerate((11, 6, 5)):
            layout.setStretch(index, share)
        self.setLayout(column(scrolling(layout)))  # under many banners, rather than overlap

    def display(self, view: SessionView) -> None:
        """Show a view. The plots keep their own time."""
        self.verdicts.display(verdict_states(view.verdicts))
        frame = self._live.last_frame
        if view.consent and not view.consent.video:
            self.camera.display(None, "The participant declined video. The camera is closed.")
        else:
            fresh = frame and now() - frame.arrival < _STALE_SECONDS
            self.camera.display(frame.picture if frame and fresh else None, "No picture")
        self._display_game(view)

    def _display_game(self, view: SessionView) -> None:
        game = view.game
        if view.controls_test:
            tried = [name for bit, name in NAMES.items() if bit & LIVE & game.buttons_seen]
            self.game.display(None, f"Controls test\nTried: {', '.join(tried) or 'none yet'}")
        else:
            self.game.display(game.picture, "The game shows here during play.")
        if game.frames:
            left = view.seconds_left if view.phase.kind == "play" else 0
            values = (game.stage, str(game.deaths), f"{game.score:,}", clock(ceil(left or 0)))
            for figure, value in zip(self.figures.values(), values, strict=True):
                figure.setText(value)
