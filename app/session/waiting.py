"""A page for work that runs off the window's thread, and for what came of it."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from app.widgets import EmptyState


class Waiting(EmptyState):
    """Shows progress, or a text with some of its `actions`."""

    def __init__(self, *actions: QWidget) -> None:
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(360, 8)
        super().__init__("", "", self._bar, *actions)
        self._actions = actions
        self._latest: tuple[float, str] | None = None
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._show_progress)
        self.say("", "")

    def work(self, title: str) -> None:
        """Show that something is going on."""
        self.say(title, "")
        self._latest = None
        self._bar.setRange(0, 0)
        self._bar.show()
        self._timer.start()

    def progress(self, share: float, text: str) -> None:
        """A `Progress` for that work, to be called from its thread."""
        self._latest = share, text

    def say(self, title: str, text: str, *actions: QWidget) -> None:
        """Show a text in place of the progress, with these of the actions."""
        self._timer.stop()
        self._bar.hide()
        super().say(title, text)
        for action in self._actions:
            action.setVisible(action in actions)
        if actions:
            actions[0].setFocus()

    def _show_progress(self) -> None:
        if latest := self._latest:
            self._bar.setRange(0, 100)
            self._bar.setValue(round(100 * latest[0]))
            self.text.setText(latest[1])
