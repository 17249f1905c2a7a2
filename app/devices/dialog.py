"""The Devices dialog: scan, pick, see live data, remember."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QListWidget, QStackedWidget, QWidget

from app.devices.delay_dialog import DelayDialog
from app.devices.joypad_dialog import JoypadDialog
from app.devices.panels import CameraPanel, RolePanel
from app.devices.shelf import DemoShelf, Shelf
from app.jobs import Background
from app.session.displays import usual_arrangement
from app.widgets import (
    Banner,
    EmptyState,
    button,
    card,
    column,
    label,
    primary_button,
    row,
    show_error,
)
from protocol.errors import LabError
from protocol.study import StudyDefinition

_DEMO = "These devices are simulated, and nothing is remembered."
_STATES = {"live": "receiving", "unknown": "waiting", "warn": "in trouble", "fail": "not working"}


class DevicesDialog(QDialog):
    """Show it only while no session holds the devices. It finishes once it has let go of them."""

    def __init__(self, study: StudyDefinition, simulate: bool, parent: QWidget | None) -> None:
        super().__init__(parent)
        self._study, self._simulate, settings = study, simulate, study.devices
        self.setWindowTitle("Devices")
        self._shelf = DemoShelf(settings) if simulate else Shelf(settings)
        self._worker = Background(self)
        self._closing = False
        self.panels = [RolePanel(role, self._shelf, self._worker) for role in settings.all_roles]
        self.roles = QListWidget()
        self.roles.setAccessibleName("The study's devices")
        self.roles.addItems([panel.role.title for panel in self.panels])
        self.camera = CameraPanel(self._shelf, self._worker)
        self.joypad_button = button("Set up the joypad…", lambda: _open(JoypadDialog(self)))
        self.delay_button = button("Measure the device’s delay…", self._measure_delay)
        self.pilot_button = button("Save and run a pilot…", self._pilot)
        self.save_button = primary_button("Done" if simulate else "Save", self._save)
        self._footnote = label("" if simulate else "Remembered on this computer.", "muted")
        self._lay_out(simulate)

        self._pictures = QTimer(self, interval=66)
        self._pictures.timeout.connect(self.camera.show_picture)
        self._states = QTimer(self, interval=500)
        self._states.timeout.connect(self._refresh)
        self._pictures.start()
        self._states.start()
        self._refresh()

    def done(self, result: int) -> None:
        """Let go of the devices, without freezing the window, and then finish."""
        if self._closing:
            return
        self._closing = True
        self.setEnabled(False)
        self._footnote.setText("Disconnecting…")
        self._pictures.stop()
        self._states.stop()
        self._let_go(lambda: QDialog.done(self, result))

    def _let_go(self, then: Callable[[], object]) -> None:
        for trial in (*(panel.trial for panel in self.panels), self.camera.trial):
            trial.switch(None)
        self._worker.run(int, lambda _: then(), lambda _: then())

    def _lay_out(self, simulate: bool) -> None:
        units, previews = QStackedWidget(), QStackedWidget()
        for panel in self.panels:
            units.addWidget(panel)
            previews.addWidget(panel.preview)
        if not self.panels:
            previews.addWidget(EmptyState("No sensors", "This study declares none."))
        for stack in (units, previews):
            self.roles.currentRowChanged.connect(stack.setCurrentIndex)
        self.roles.setCurrentRow(0)
        hint = label("The study sets their drivers, before a session.", "small", wrap=True)
        declared = card(column(label("The study's devices", "heading"), self.roles, hint))
        lists = column(declared, card(column(units)), spacing=12)
        left, right = QWidget(), card(column(self.camera))
        left.setLayout(lists)
        left.setFixedWidth(340)
        right.setFixedWidth(300)
        body = row(left, card(column(previews)), right, spacing=12)
        body.setStretch(1, 1)
        cancel = button("Cancel", self.reject)
        actions = (self.joypad_button, self.delay_button, self.pilot_button, None, self._footnote)
        layout = column(body, row(*actions, cancel, self.save_button), spacing=12)
        layout.setStretch(0, 1)
        if simulate:
            layout.insertWidget(0, Banner("info", _DEMO))
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.save_button.setDefault(True)
        self.roles.setFocus()
        self.resize(1180, 660)

    def _refresh(self) -> None:
        self.camera.refresh()
        for at, panel in enumerate(self.panels):
            panel.refresh()
            self.roles.item(at).setText(f"{panel.role.title}: {_STATES[panel.status.dot.level]}")
        shown = self.panels[self.roles.currentRow()] if self.panels else None
        self.delay_button.setEnabled(bool(shown and shown.feels_jolts))

    def _measure_delay(self) -> None:
        panel = self.panels[self.roles.currentRow()]
        if unit := panel.sensor.unit:
            _open(DelayDialog(panel.trial.live, unit.label, self))

    def _pilot(self) -> None:
        """The pilot runs in a process of its own, which needs the devices and their choice."""

        def begin() -> None:
            from app.devices.pilot_dialog import PilotDialog

            screen = usual_arrangement(simulated=self._simulate).screen(self)
            display = QGuiApplication.screens().index(screen) if screen else None
            self.setEnabled(True)
            pilot = PilotDialog(self._study, display, self._simulate, self)
            pilot.finished.connect(self._take_back)
            _open(pilot)

        if self._remember():
            self.setEnabled(False)
            self._let_go(begin)

    def _take_back(self) -> None:
        self.camera.connect_unit()
        for panel in self.panels:
            panel.connect_unit()

    def _remember(self) -> bool:
        try:
            self._shelf.save({panel.role: panel.unit for panel in self.panels}, self.camera.address)
        except (LabError, OSError) as error:
            show_error(self, error)
            return False
        return True

    def _save(self) -> None:
        if self._remember():
            self.accept()


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
