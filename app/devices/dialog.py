"""The Devices dialog: scan, pick, see live data, remember."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QWidget

from app.devices.delay_dialog import DelayDialog
from app.devices.joypad_dialog import JoypadDialog
from app.devices.panels import CameraPanel, StreamsPanel, WristbandPanel
from app.devices.shelf import DemoShelf, Shelf
from app.jobs import Background
from app.widgets import Banner, button, card, column, label, primary_button, row, show_error
from protocol.study import DeviceSettings

_DEMO = (
    "These devices are simulated, and every kind can be tried here. Nothing is remembered: "
    "a simulated session uses the simulated wristband."
)


class DevicesDialog(QDialog):
    """Show it only while no session holds the devices. It finishes once it has let go of them."""

    def __init__(self, settings: DeviceSettings, simulate: bool, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Devices")
        self._shelf = DemoShelf(settings) if simulate else Shelf(settings)
        self._worker = Background(self)
        self._closing = False
        self.wristband = WristbandPanel(self._shelf, self._worker)
        self.streams = StreamsPanel(self._shelf, self._worker)
        self.camera = CameraPanel(self._shelf, self._worker)
        self.joypad_button = button("Set up the joypad…", lambda: _open(JoypadDialog(self)))
        self.delay_button = button("Measure the wristband's delay…", self._measure_delay)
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
        self.wristband.trial.switch(None)
        self.streams.hold([])
        self.camera.trial.switch(None)

        def finish(_: object) -> None:
            QDialog.done(self, result)

        self._worker.run(self._shelf.close, finish, finish)

    def _lay_out(self, simulate: bool) -> None:
        lists = column(card(column(self.wristband)), card(column(self.streams)), spacing=12)
        left, right = QWidget(), card(column(self.camera))
        left.setLayout(lists)
        left.setFixedWidth(340)
        right.setFixedWidth(300)
        body = row(left, card(self.wristband.preview), right, spacing=12)
        body.setStretch(1, 1)
        cancel = button("Cancel", self.reject)
        actions = (self.joypad_button, self.delay_button, None, self._footnote, cancel)
        layout = column(body, row(*actions, self.save_button), spacing=12)
        layout.setStretch(0, 1)
        if simulate:
            layout.insertWidget(0, Banner("info", _DEMO))
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.save_button.setDefault(True)
        self.wristband.route.setFocus()
        self.resize(1180, 660)

    def _refresh(self) -> None:
        for panel in (self.wristband, self.streams, self.camera):
            panel.refresh()
        self.delay_button.setEnabled("acc" in self.wristband.trial.live.specs)

    def _measure_delay(self) -> None:
        if device := self.wristband.trial.device:
            _open(DelayDialog(self.wristband.trial.live, device.name, self))

    def _save(self) -> None:
        try:
            self._shelf.save(self.wristband.unit, tuple(self.streams.ticked), self.camera.address)
        except OSError as error:
            show_error(self, error)
        else:
            self.accept()


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
