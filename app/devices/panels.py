"""The parts of the Devices dialog: one for each role, and one for the camera."""

from functools import partial

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QWidget

from acquisition.devices.link import Link
from acquisition.quality import Verdict
from acquisition.quality.picture import camera_verdicts
from acquisition.quality.streams import stream_verdicts
from app.devices.shelf import Shelf
from app.devices.trial import StatusLine, Trial
from app.devices.unit_list import UnitList
from app.jobs import Background
from app.session.monitor.picture import PictureView
from app.session.monitor.plots import LivePlots
from app.widgets import button, clear, column, label, row
from protocol.roles import DRIVERS, WRISTBAND, DeviceRole


class RolePanel(UnitList):
    """Picks the unit for one role. Its signals are in `preview`, which the dialog places.

    With none ticked, it shows what a session would take by itself.
    """

    sensor: Link
    plots: LivePlots

    def __init__(self, role: DeviceRole, shelf: Shelf, worker: Background) -> None:
        empty = "None found that suits the role. Switch it on, start its software, and scan again."
        route = f"{DRIVERS[role.driver]}. The study sets this."
        super().__init__(role.title, empty, label(route, "small", wrap=True))
        self.role, self._shelf = role, shelf
        self.trial = Trial(worker)
        self._checker = Background(self)
        self._trouble: Verdict | None = None
        self.status = StatusLine()
        self.caveats = label(role="small", wrap=True)
        self._stage = column()
        self.preview = QWidget()
        layout = column(label(f"{role.title}: live signals", "heading"), self.status, spacing=6)
        layout.addLayout(self._stage, 1)
        layout.addWidget(self.caveats)
        self.preview.setLayout(layout)
        self.unit = shelf.choices().unit_for(role)
        self.changed.connect(self.connect_unit)
        self.scan(partial(shelf.units, role))
        self.connect_unit()

    def connect_unit(self) -> None:
        """Open the unit afresh."""
        self.sensor = self._shelf.sensor(self.role, self.unit)
        self.trial.switch(self.sensor)
        clear(self._stage)
        self.plots = LivePlots(self.trial.live)
        self._stage.addWidget(self.plots)

    @property
    def feels_jolts(self) -> bool:
        """Whether it sends acceleration, by which its delay can be measured."""
        return any(spec.kind == "acc" for spec in self.trial.live.specs.values())

    def refresh(self) -> None:
        """Show the present state."""
        level, text = self.trial.state()
        if level == "live" and (found := self._trouble):
            level, text = found.level, f"{found.title}: {found.message} {found.remedy}"
        self.status.say(level, text)
        if not self._checker.busy:
            self._checker.run(
                partial(stream_verdicts, self.trial.live), self._judge, lambda _: None
            )
        specs = self.trial.live.specs.values()
        caveats = [
            f"{spec.title}: {spec.note}"
            for spec in specs
            if spec.note and spec.kind in ("ppg", "eda")
        ]
        if specs and self.role.role == WRISTBAND and not self.feels_jolts:
            caveats.append("Its delay cannot be measured, since it sends no acceleration.")
        if not self.unit and self.sensor.unit:
            caveats.append(f"With none ticked, a session takes {self.sensor.unit.label}.")
        self.caveats.setText("\n".join(caveats))
        self.caveats.setVisible(bool(caveats))

    def _judge(self, verdicts: list[Verdict]) -> None:
        bad = (found for level in ("fail", "warn") for found in verdicts if found.level == level)
        self._trouble = next(bad, None)


class CameraPanel(QWidget):
    """Picks the camera by name, with its picture and rate."""

    def __init__(self, shelf: Shelf, worker: Background) -> None:
        super().__init__()
        self.trial = Trial(worker)
        self.address = shelf.choices().camera
        self._shelf = shelf
        self._scanner = Background(self)
        self._absent = "Looking for cameras…"
        self.names = QComboBox(placeholderText="No camera")
        self.names.setAccessibleName("Camera")
        self.names.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.names.textActivated.connect(self._pick)
        self.picture = PictureView(QImage.Format.Format_BGR888)
        self.picture.setMinimumHeight(200)
        self.picture.setMaximumHeight(240)
        self.lines = StatusLine(), StatusLine()
        scan = button("Scan", self._scan)
        scan.setAccessibleName("Scan: Camera")
        heading = row(label("Camera", "heading"), None, scan)
        self.setLayout(column(heading, self.names, self.picture, *self.lines, None, spacing=6))
        if shelf.settings.camera:
            self._scan()
        else:
            self._absent = "This study records no face video."
            scan.setEnabled(False)
            self.names.setEnabled(False)

    def show_picture(self) -> None:
        """Show the latest picture."""
        frame = self.trial.live.last_frame if self._working() else None
        self.picture.display(frame.picture if frame else None, self._absent)

    def refresh(self) -> None:
        """Show whether it sees a face and keeps its rate, or why it does not work."""
        if self._working():
            verdicts = camera_verdicts(self.trial.live, self._shelf.settings.camera_rate)
            for line, verdict in zip(self.lines, verdicts, strict=True):
                line.say(verdict.level, f"{verdict.message} {verdict.remedy}".strip())
        else:
            self.lines[0].say(*self.trial.state())
            self.lines[1].say("unknown", "")

    def _working(self) -> bool:
        return bool(self.trial.device and self.trial.device.health().state == "connected")

    def _scan(self) -> None:
        self._scanner.run(self._shelf.cameras, self._list, self._fail)

    def _fail(self, message: str) -> None:
        self._absent = message

    def _list(self, addresses: list[str]) -> None:
        if not self.isEnabled():
            return  # the dialog is closing
        if self.address and self.address not in addresses:
            addresses = [self.address, *addresses]
        self.names.clear()
        self.names.addItems(addresses)
        if not addresses:
            self._absent = "No camera found. Plug one in, and scan again."
        elif not self.trial.device:
            self._pick(self.address or addresses[0])
        self.names.setCurrentIndex(self.names.findText(self.address))

    def _pick(self, address: str) -> None:
        self.address, self._absent = address, "No picture yet."
        self.connect_unit()

    def connect_unit(self) -> None:
        """Open the camera afresh, if there is one."""
        if self.address and self._shelf.settings.camera:
            self.trial.switch(self._shelf.camera(self.address))
