"""A device held open so that the operator can see whether it works."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from acquisition.alignment.delay import LiveWithMotion
from acquisition.clock import now
from acquisition.devices.base import Device
from app.jobs import Background
from app.widgets import StatusDot, label, row

_FRESH_SECONDS = 3


class Trial:
    """One device at a time. Each is closed, off the window's thread, before the next opens."""

    def __init__(self, worker: Background) -> None:
        self.device: Device | None = None
        self.live = LiveWithMotion()
        self._worker = worker
        self._failure = ""

    def switch(self, device: Device | None) -> None:
        """Let go of the present device, and show this one in a new `live`."""
        old, self.device, self.live, self._failure = self.device, device, LiveWithMotion(), ""
        live = self.live

        def swap() -> None:
            if old:
                old.close()
            if device:
                device.open(live)

        self._worker.run(swap, lambda _: None, self._fail)

    def state(self) -> tuple[str, str]:
        """A level for a `StatusDot`, and how the device is doing in words."""
        if self._failure or not self.device:
            return "fail" if self._failure else "unknown", self._failure
        health, live = self.device.health(), self.live
        if health.message:
            level = {"unavailable": "fail", "searching": "unknown"}.get(health.state, "warn")
            return level, f"{health.message} {health.remedy}".strip()
        fresh = [
            name
            for name, spec in live.specs.items()
            if not spec.packet_interval
            or now() - live.arrivals[name] < spec.packet_interval + _FRESH_SECONDS
        ]
        if not fresh:
            return "unknown", "Connected, and waiting for data."
        skipped = f" {health.malformed} unreadable packets skipped." if health.malformed else ""
        return "live", f"Receiving {', '.join(sorted(fresh))}.{skipped}"

    def _fail(self, message: str) -> None:
        self._failure = message


class StatusLine(QWidget):
    """A state's dot and its words."""

    def __init__(self) -> None:
        super().__init__()
        self.dot = StatusDot()
        self.text = label(wrap=True)
        self.text.setMinimumWidth(1)
        layout = row(self.dot, self.text)
        layout.setAlignment(self.dot, Qt.AlignmentFlag.AlignTop)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def say(self, level: str, text: str) -> None:
        """Show a state, or nothing if there are no words."""
        self.dot.set_level(level)
        self.dot.setVisible(bool(text))
        self.text.setText(text)
