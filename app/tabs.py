"""The tabs beside Session. Each is loaded when it is first shown, so the window opens quickly."""

import pkgutil
from typing import Protocol

from PySide6.QtWidgets import QWidget

from acquisition.storage.study_folder import StudyFolder
from app.widgets import Banner, column

TABS = {
    "Recordings": "app.recordings.tab:RecordingsTab",
    "Signals": "app.signals.tab:SignalsTab",
    "Affect": "app.affect.tab:AffectTab",
    "Agents": "app.agents.tab:AgentsTab",
    "Go-Blend": "app.blend.tab:BlendTab",
}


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

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.content: Tab | None = None
        self.alarms = Banner("fail")
        self.alarms.hide()
        self._layout = column(self.alarms, spacing=0)
        self.setLayout(self._layout)

    def visit(self, study: StudyFolder | None, *, demo: bool, recording: bool) -> None:
        """Load the tab, unless it is loaded."""
        if self.content:
            return
        widget = pkgutil.resolve_name(TABS[self.title])(self)
        widget.set_recording(recording)
        widget.set_study(study, demo=demo)
        self._layout.addWidget(widget, 1)
        self.content = widget
