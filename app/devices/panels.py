"""The three parts of the Devices dialog: wristband, further LSL streams and camera."""

from functools import partial

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QWidget

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.other_streams import MAX_STREAMS, LslStream
from acquisition.quality.picture import camera_verdicts
from app.devices.shelf import Shelf
from app.devices.trial import StatusLine, Trial
from app.devices.unit_list import UnitList
from app.jobs import Background
from app.session.monitor.picture import PictureView
from app.session.monitor.plots import LivePlots
from app.widgets import EmptyState, button, clear, column, label, row


class WristbandPanel(UnitList):
    """Picks the wristband. Its signals are in `preview`, which the dialog places."""

    def __init__(self, shelf: Shelf, worker: Background) -> None:
        route = QComboBox()
        empty = "None found. Switch it on, start any software that it needs, and scan again."
        super().__init__("Wristband", empty, 1, route)
        self.route = route
        self.trial = Trial(worker)
        self.status = StatusLine()
        self.plots: LivePlots | None = None
        self._shelf = shelf
        self.caveats = label(role="small", wrap=True)
        self._stage = column()
        self.preview = column(label("Live signals", "heading"), self.status, spacing=6)
        self.preview.addLayout(self._stage, 1)
        self.preview.addWidget(self.caveats)

        unit = shelf.choices().wristband
        if unit and unit.driver not in shelf.routes:  # picked with another version
            unit = None
        self.ticked = [unit] if unit else []
        route.setAccessibleName("Kind of wristband")
        for driver, title in shelf.routes.items():
            route.addItem(title, driver)
        route.setCurrentIndex(route.findData(unit.driver if unit else shelf.settings.wristband))
        route.currentIndexChanged.connect(self._scan_route)
        self.changed.connect(self._connect)
        self._scan_route()
        self._connect()

    @property
    def unit(self) -> Unit | None:
        """The ticked wristband."""
        return self.ticked[0] if self.ticked else None

    def _connect(self) -> None:
        self.trial.switch(self._shelf.wristband(self.unit) if self.unit else None)
        clear(self._stage)
        self.plots = LivePlots(self.trial.live) if self.unit else None
        route = self._shelf.routes[self._shelf.settings.wristband]
        advice = (
            "Tick one to see its signals. Until then, a session takes the only one that it "
            f"finds by the study's route: {route}."
        )
        self._stage.addWidget(self.plots or EmptyState("No wristband is picked", advice))

    def refresh(self) -> None:
        """Show the present state."""
        self.status.say(*self.trial.state())
        specs = self.trial.live.specs.values()
        caveats = [
            f"{spec.name.upper()}: {spec.note}"
            for spec in specs
            if spec.note and spec.name in ("bvp", "eda")
        ]
        if specs and "acc" not in self.trial.live.specs:
            caveats.append("Its delay cannot be measured, since it sends no acceleration.")
        self.caveats.setText("\n".join(caveats))
        self.caveats.setVisible(bool(caveats))

    def _scan_route(self) -> None:
        self.scan(partial(self._shelf.wristbands, self.route.currentData()))


class StreamsPanel(UnitList):
    """Ticks further LSL streams, and says whether they deliver."""

    def __init__(self, shelf: Shelf, worker: Background) -> None:
        empty = "None found. Markers or another sensor's LSL stream would be listed here."
        super().__init__("Further LSL streams", empty, MAX_STREAMS)
        self.status = StatusLine()
        self._column.addWidget(self.status)
        self._settings, self._worker = shelf.settings, worker
        self._trials: dict[Unit, Trial] = {}
        self.ticked = list(shelf.choices().extras)
        self.changed.connect(lambda: self.hold(self.ticked))
        self.scan(shelf.streams)
        self.hold(self.ticked)

    def hold(self, units: list[Unit]) -> None:
        """Keep these streams open, and no others."""
        for unit in self._trials.keys() - units:
            self._trials.pop(unit).switch(None)
        for unit in units:
            if unit not in self._trials:
                self._trials[unit] = Trial(self._worker)
                self._trials[unit].switch(LslStream(self._settings, unit, set()))

    def refresh(self) -> None:
        """Show the stream that is doing worst, or else that all deliver."""
        states = [(*trial.state(), unit.label) for unit, trial in self._trials.items()]
        order = ("fail", "warn", "unknown", "live")
        level, text, name = min(states, key=lambda s: order.index(s[0]), default=("", "", ""))
        if level == "live":
            text = "Every ticked stream is delivering."
        elif len(states) > 1 and name not in text:
            text = f"{name}: {text}"
        self.status.say(level, text)
        self.status.setVisible(bool(text))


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
        self.trial.switch(self._shelf.camera(address))
