"""The tabs beside Session. Each is loaded when it is first shown, so the window opens quickly."""

import pkgutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from app.jobs import Background, in_turn
from app.widgets import Banner, EmptyState, column

TABS = {
    "Recordings": "app.recordings.tab:RecordingsTab",
    "Signals": "app.signals.tab:SignalsTab",
    "Affect": "app.affect.tab:AffectTab",
    "Agents": "app.agents.tab:AgentsTab",
    "Go-Blend": "app.blend.tab:BlendTab",
}
"""They are imported on a thread, so none may make a `QObject` as it loads."""
TRAINING = ("Affect", "Agents", "Go-Blend")
"""The tabs that a study can hide."""
LOADER = ThreadPoolExecutor(1, "loading")


class Tab(Protocol):
    """What the window asks of a tab's widget. It reads the study again whenever it is shown."""

    @property
    def busy(self) -> bool:
        """Whether heavy work is running in it."""

    def set_study(self, study: StudyFolder | None, *, demo: bool) -> None:
        """Show this study."""

    def set_recording(self, active: bool) -> None:
        """While a session runs, do no heavy work and show no participant's data."""


class LazyTab(QWidget):
    """Holds one of `TABS` under a banner that repeats the running session's alarms."""

    loaded = Signal()
    """Its code is there: `visit` it again if it is still wanted."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.content: Tab | None = None
        self._make: Callable[[QWidget], Any] | None = None
        self._study: StudyFolder | None = None
        self._loader = Background(self, LOADER)
        self.alarms = Banner("fail")
        self.alarms.hide()
        self._notice = EmptyState("", "")
        self._layout = column(self.alarms, spacing=0)
        self._layout.addWidget(self._notice, 1)
        self.setLayout(self._layout)

    def visit(self, study: StudyFolder | None, *, demo: bool, recording: bool) -> None:
        """Load the tab, or bring it up to date. While hidden, it is not rebuilt for any change."""
        if not self._make:
            self._notice.say("", "Loading…")
            failed = partial(self._notice.say, "This tab cannot be loaded")
            self._loader.run(partial(pkgutil.resolve_name, TABS[self.title]), self._keep, failed)
            return
        if not self.content:
            self.content = widget = self._make(self)
            self._notice.hide()
            self._layout.addWidget(widget, 1)
        self.content.set_recording(recording)
        if study is not self._study:
            self._study = study
            self.content.set_study(study, demo=demo)
        if self.hasFocus():  # which it took while it had nothing else to offer
            in_turn(self, self._pass_focus)

    def put_away(self, *, recording: bool) -> None:
        """Have a hidden tab stop its work for a recording, or else let go of its study."""

        def now() -> None:
            if not self.content or self.isVisible():
                return
            if recording:
                self.content.set_recording(True)
            else:
                self._study = None
                self.content.set_study(None, demo=False)

        in_turn(self, now)

    def _pass_focus(self) -> None:
        for control in self.findChildren(QWidget):
            takes_keys = control.focusPolicy() & Qt.FocusPolicy.TabFocus
            if self.hasFocus() and takes_keys and control.isVisible():
                control.setFocus()

    def _keep(self, make: Callable[[QWidget], Any]) -> None:
        self._make = make
        self.loaded.emit()
