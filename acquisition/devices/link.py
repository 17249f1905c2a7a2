"""What every sensor's driver shares: a thread that connects, reconnects and reports health."""

import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

from acquisition.devices.base import Health, Sink
from acquisition.devices.choices import Unit, load_choices
from acquisition.devices.signals import BUTTON
from acquisition.error_log import explain_and_log
from acquisition.streams import StreamSpec
from protocol.errors import LabError
from protocol.roles import DRIVERS, LSL_STREAM, WRISTBAND, DeviceRole
from protocol.study import DeviceSettings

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

    Without a `unit` it takes the only one that suits its role, and then keeps to that one.
    """

    driver: ClassVar[str]
    """Its name in `DRIVERS`."""

    def __init__(self, settings: DeviceSettings, unit: Unit | None = None) -> None:
        self.name = unit.label if unit else DRIVERS[self.driver]
        self.role = DeviceRole.model_construct(role=WRISTBAND, driver=self.driver)
        self._settings = settings
        self.unit = unit
        """None until it has found its own."""
        self._link = -1
        """`Block.link` of the present connection."""
        self._closing = threading.Event()
        self._health = Health("searching", f"Looking for {self.name}.")
        self._malformed = self._bad_stamps = 0
        self._choices = load_choices()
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

    def filling(self, role: DeviceRole) -> Self:
        """This device, in another role than the wristband's. Call it before `open`."""
        self.role = role
        if role.role != WRISTBAND:
            self.name = role.title
            self._health = Health("searching", f"Looking for {self._wanted()}.")
        return self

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
                self.unit = self.unit or self._only(self._look())
                self._serve(self.unit)
            except Exception as error:
                self._report(error)
                if not isinstance(error, OutOfReach):
                    pause = _UNAVAILABLE_RETRY_SECONDS
            self._closing.wait(pause)

    def _look(self) -> list[Unit]:
        return self.scan(self._settings)

    def _only(self, found: Sequence[Unit]) -> Unit:
        role = self.role
        suited = [unit for unit in found if unit.suits(role)]
        if not suited:
            raise self._absent(found)
        units = [unit for unit in suited if not self._contested(unit)]
        if len(units) != 1 or _vague(role):
            raise LabError(
                f"It is not clear which of these fills the role “{role.role}”: "
                f"{'; '.join(unit.label for unit in suited)}.",
                "Pick the participant's in Devices.",
            )
        return units[0]

    def _contested(self, unit: Unit) -> bool:
        """Whether another role has as good a claim to a unit."""
        for other in self._settings.all_roles:
            picked = self._choices.unit_for(other)
            asks = unit.suits(other) and not _vague(other) and (other.name or not self.role.name)
            if other.role != self.role.role and (picked == unit if picked else asks):
                return True
        return False

    def _wanted(self) -> str:
        role = self.role
        if role.driver != LSL_STREAM:
            return DRIVERS[role.driver] + f", named “{role.name}”" * bool(role.name)
        return "".join(
            words * bool(given)
            for given, words in (
                (True, "an LSL stream"),
                (role.name, f" named “{role.name}”"),
                (role.type, f" of type “{role.type}”"),
                (role.channels, f" with {role.channels} channels"),
                (role.rate, f" at {role.rate:g} Hz"),
            )
        )

    def _absent(self, found: Sequence[Unit]) -> LabError:
        role = self.role
        allowed = role.model_copy(update={"audio": True})
        if sound := next((unit for unit in found if unit.suits(allowed) and role.name), None):
            return LabError(
                f"{sound.label} carries sound, which this study does not record.",
                "If the consent form covers sound, give the role `audio = true` in the study.",
            )
        remedy = "Switch it on and start any software that it needs, or pick another in Devices."
        for unit in self._choices.units.get(role.role, ())[:1]:
            if unit.driver != role.driver:
                remedy += f" To use {unit.label}, set the study's driver to “{unit.driver}”."
        noun = WRISTBAND if role.role == WRISTBAND else "device"
        return OutOfReach(f"No {noun} found ({self._wanted()}).", remedy)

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
        whose = "" if self.role.role == WRISTBAND else self.role.role
        self._sink.event(BUTTON, whose, time - self._choices.delays.get(unit.label, 0.0))

    def _own_name(self, name: str) -> str:
        """What one of its streams, or its raw packets, are stored as."""
        return name if self.role.role == WRISTBAND else f"{self.role.role}_{name}"

    def _own(self, spec: StreamSpec, unit: Unit) -> StreamSpec:
        """`spec` with its role, the unit's name and its measured delay."""
        given, own = self._own_specs.get(spec.name, (None, spec))
        if given is not spec:
            delay = self._choices.delays.get(unit.label, 0.0)
            place = {"name": self._own_name(spec.name), "role": self.role.role}
            own = spec.model_copy(update={**place, "source": unit.label, "delay": delay})
            self._own_specs[spec.name] = spec, own
        return own


def _vague(role: DeviceRole) -> bool:
    """Whether any stream at all would suit it, so that only the operator can choose."""
    return role.driver == LSL_STREAM and not (role.name or role.type)
