"""The guided check that measures a wristband's constant delay."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from acquisition.alignment.delay import (
    HITS,
    LATEST,
    PAUSE,
    Delay,
    LiveWithMotion,
    clear_hits,
    measure_delay,
)
from acquisition.clock import now
from acquisition.devices.choices import load_choices, set_delay
from app.widgets import StatusDot, button, card, column, label, primary_button, row, show_error
from protocol.errors import LabError

_STEPS = (
    "1.  Put the wristband on, and hold that hand just above the space bar.\n"
    "2.  Hit the space bar sharply, and leave the hand still.\n"
    f"3.  Do it {HITS} times, about two seconds apart."
)
_SILENT_SECONDS = 3


class DelayDialog(QDialog):
    """Times key hits against the jolts that a wristband feels, and remembers the difference."""

    def __init__(
        self, live: LiveWithMotion, device_name: str, parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Measure the delay")
        self.setMinimumWidth(560)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._live, self._device_name = live, device_name
        self._keys: list[float] = []
        self._delay: Delay | None = None

        stored = load_choices().delays.get(device_name)
        about = "The radio link makes every sample a little late. " + (
            "No delay is stored for this device yet."
            if stored is None
            else f"The stored delay is {1000 * stored:.0f} ms; a new one replaces it."
        )
        self.progress = QProgressBar(maximum=HITS, textVisible=False)
        self.progress.setAccessibleName("Hits so far")
        self.dot = StatusDot()
        self.status = label("", "heading", wrap=True)
        self.advice = label("", "muted", wrap=True)
        self.advice.setMinimumHeight(2 * self.advice.fontMetrics().lineSpacing())
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        headline = row(self.dot, self.status)
        headline.setStretch(1, 1)
        self.again = button("Start again", self._begin)
        self.save = primary_button("Save", self._save)
        self.save.setDefault(True)
        layout = column(
            label(device_name, "title", wrap=True),
            label(about, "muted", wrap=True),
            label(_STEPS),
            card(column(headline, self.progress, self.advice)),
            row(self.again, None, button("Cancel", self.reject), self.save),
            spacing=12,
        )
        layout.setContentsMargins(20, 20, 20, 20)
        self.setLayout(layout)

        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._refresh)
        self._begin()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Space:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat() and self._timer.isActive() and self._streaming():
            self._keys.append(now())
            self._refresh()

    def done(self, result: int) -> None:
        self._timer.stop()
        super().done(result)

    def _streaming(self) -> bool:
        arrival = self._live.arrivals.get("acc")
        return arrival is not None and now() - arrival < _SILENT_SECONDS

    def _begin(self) -> None:
        self._keys, self._delay = [], None
        self.save.setEnabled(False)
        self.setFocus()  # on a button, the space bar would press it
        self._timer.start()
        self._refresh()

    def _refresh(self) -> None:
        hits = clear_hits(self._keys)
        self.progress.setValue(min(len(hits), HITS))
        if not self._streaming():
            advice = "The check needs the device's accelerometer. Switch it on and bring it close."
            self._say("unknown", "Waiting for motion data", advice)
        elif len(hits) < HITS:
            hurried = len(self._keys) > 1 and self._keys[-1] - self._keys[-2] < PAUSE
            advice = "Slower, please: hits so close together do not count." if hurried else ""
            self._say("warn" if hurried else "live", f"{len(hits)} of {HITS} hits", advice)
        elif self._live.arrivals["acc"] < self._keys[-1] + 2 * LATEST:
            self._say("live", "Keep still for a moment", "")
        else:
            self._timer.stop()
            self._measure()

    def _measure(self) -> None:
        acceleration = self._live.acceleration()
        assert acceleration
        try:
            delay = self._delay = measure_delay(acceleration, clear_hits(self._keys))
        except LabError as error:
            self._say("fail", error.cause, error.remedy)
            return
        self._say(
            "good",
            f"The delay is {1000 * delay.seconds:.0f} ms",
            f"{delay.agreeing} hits agree, with a spread of {1000 * delay.spread:.0f} ms. "
            "Save it, and sessions on this computer take it off this device's sample times.",
        )
        self.save.setEnabled(True)

    def _say(self, level: str, status: str, advice: str) -> None:
        self.dot.set_level(level)
        self.status.setText(status)
        self.advice.setText(advice)

    def _save(self) -> None:
        assert self._delay
        try:
            set_delay(self._device_name, self._delay.seconds)
        except OSError as error:
            show_error(self, error)
        else:
            self.accept()
