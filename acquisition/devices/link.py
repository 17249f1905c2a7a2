"""What every wristband driver shares: a thread that connects, reconnects and reports health."""

import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from acquisition.devices.base import Health, Sink
from acquisition.devices.choices import Unit, load_choices
from acquisition.devices.signals import BUTTON
from acquisition.error_log import explain_and_log
from acquisition.streams import StreamSpec
from protocol.errors import LabError
from protocol.study import DeviceSettings
from protocol.wristbands import WRISTBANDS

_RETRY_SECONDS = 0.25
_UNAVAILABLE_RETRY_SECONDS = 2.0
_CLOSE_SECONDS = 10.0
_RECENT_PACKETS = 100
_LONGEST_STALL_SECONDS = 10.0


class OutOfReach(LabError):
    """The device is not there just now, which is normal and usually passes."""


class Malformed(ValueError):
    """A packet or line that cannot be read. It is counted and skipped."""


class Link(ABC):
    """A device that calls `_serve` on its own thread, again and again, until it is closed.

    Without a `unit` it takes the only one that it finds, and then keeps to that one.
    """

    driver: ClassVar[str]
    """Its name in `WRISTBANDS`."""

    def __init__(self, settings: DeviceSettings, unit: Unit | None = None) -> None:
        self.name = unit.label if unit else WRISTBANDS[self.driver]
        self._settings = settings
        self._unit = unit
        self._link = -1
        """`Block.link` of the present connection."""
        self._closing = threading.Event()
        self._health = Health("searching", f"Looking for {self.name}.")
        self._malformed = self._bad_stamps = 0
        self._delays = load_choices().delays
        self._own_specs: dict[str, tuple[StreamSpec, StreamSpec]] = {}
        self._lateness: deque[float] = deque(maxlen=_RECENT_PACKETS)
        """The latest arrivals less their time on the clock that the button's stamps are on."""
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._sink: Sink

    @classmethod
    @abstractmethod
    def scan(cls, settings: DeviceSettings) -> list[Unit]:
        """The units within reach. Blocks for a few seconds at most; raises `LabError`."""

    @abstractmethod
    def _serve(self, unit: Unit) -> None:
        """Connect, call `_connected`, and deliver until `_closing` is set.

        Raises `OutOfReach` if the unit is absent or goes, `LabError` if the operator must act.
        """

    def open(self, sink: Sink) -> None:
        """Start delivering. Returns at once: trouble shows in `health`."""
        self._sink = sink
        self._thread.start()

    def health(self) -> Health:
        """The state right now."""
        state = Health("closed") if self._closing.is_set() else self._health
        return replace(state, malformed=self._malformed, bad_stamps=self._bad_stamps)

    def close(self) -> None:
        """Deliver what has already arrived, then let go of the device. Safe to repeat."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        while not self._closing.is_set():
            pause = _RETRY_SECONDS
            try:
                self._unit = self._unit or self._only(self._look())
                self._serve(self._unit)
            except Exception as error:
                self._report(error)
                if not isinstance(error, OutOfReach):
                    pause = _UNAVAILABLE_RETRY_SECONDS
            self._closing.wait(pause)

    def _look(self) -> list[Unit]:
        return self.scan(self._settings)

    def _only(self, units: Sequence[Unit]) -> Unit:
        if not units:
            raise OutOfReach(
                f"No wristband found ({WRISTBANDS[self.driver]}).",
                "Switch it on and start any software that it needs, or pick another in Devices.",
            )
        if len(units) > 1:
            raise LabError(
                f"{len(units)} wristbands found: {', '.join(unit.label for unit in units)}.",
                "Pick the participant's in Devices, or switch the others off.",
            )
        return units[0]

    def _report(self, error: Exception) -> None:
        if isinstance(error, OutOfReach):
            seen = self._link >= 0
            self._health = Health("lost" if seen else "searching", error.cause, error.remedy)
        elif isinstance(error, LabError):
            self._health = Health("unavailable", error.cause, error.remedy)
        else:
            self._health = Health("unavailable", explain_and_log(error))

    def _connected(self) -> None:
        self._link += 1
        self._lateness.clear()
        self._health = Health("connected")

    def _pressed(self, unit: Unit, arrival: float, stamp: float = math.nan) -> None:
        """Report a press of the button, timed as the samples around it will be."""
        time = stamp + min(self._lateness, default=math.nan)
        if not arrival - _LONGEST_STALL_SECONDS < time < arrival:
            time = arrival
        self._sink.event(BUTTON, "", time - self._delays.get(unit.label, 0.0))

    def _own(self, spec: StreamSpec, unit: Unit) -> StreamSpec:
        """`spec` with the unit's name and its measured delay."""
        given, own = self._own_specs.get(spec.name, (None, spec))
        if given is not spec:
            delay = self._delays.get(unit.label, 0.0)
            own = spec.model_copy(update={"source": unit.label, "delay": delay})
            self._own_specs[spec.name] = spec, own
        return own
