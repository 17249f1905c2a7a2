"""Streams of samples: what they are, how they were stamped, and their aligned form."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from acquisition.spans import Spans, as_spans, runs, without
from protocol.roles import WRISTBAND as WRISTBAND
from protocol.roles import role_title

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bytes = NDArray[np.uint8]

type SignalKind = Literal[
    "ppg", "ecg", "eda", "acc", "temp", "hr", "ibi",
    "gaze", "pupil", "respiration", "markers", "other"
]  # fmt: skip

KINDS: dict[SignalKind, str] = {
    "ppg": "Pulse (BVP)",
    "ecg": "ECG",
    "eda": "Skin conductance (EDA)",
    "acc": "Acceleration",
    "temp": "Temperature",
    "hr": "Device’s heart rate",
    "ibi": "Beat interval",
    "gaze": "Gaze",
    "pupil": "Pupil size",
    "respiration": "Breathing",
    "markers": "Markers",
    "other": "",
}
"""What people call each kind of signal, in the order in which streams are shown."""
CONTINUOUS: tuple[SignalKind, ...] = (
    "ppg", "ecg", "eda", "acc", "temp", "gaze", "pupil", "respiration"
)  # fmt: skip
"""The kinds whose silence is a loss, whether or not they declare a rate."""
USUAL_NAMES: dict[str, SignalKind] = {
    "bvp": "ppg",
    "eda": "eda",
    "acc": "acc",
    "temp": "temp",
    "hr": "hr",
    "ibi": "ibi",
}
_OTHER_TYPES: dict[str, SignalKind] = {
    "bvp": "ppg",
    "gsr": "eda",
    "ekg": "ecg",
    **dict.fromkeys(("eyetracking", "eyetracker", "eye tracking", "eye tracker"), "gaze"),
    **dict.fromkeys(("marker", "event", "events", "trigger", "triggers", "stim"), "markers"),
}
_BOOKKEEPING = re.compile(r"trig|status|valid|confidence|time|counter|marker", re.IGNORECASE)
_IRREGULAR_SILENCE = 5.0
"""Seconds between two samples of an irregular stream beyond which it counts as silent."""


def kind_declared(content_type: str) -> SignalKind:
    """The kind of a stream that declares this type, as LSL streams do."""
    declared = content_type.strip().lower()
    return next((kind for kind in KINDS if kind == declared), _OTHER_TYPES.get(declared, "other"))


OTHER_CLOCK = "clock"
"""The `doubt` of a stream that nothing ties to the others' clock."""


class StreamSpec(BaseModel):
    """What a stream is."""

    model_config = ConfigDict(frozen=True)

    name: str
    """`bvp`, `eda`, `acc`, `temp`, `ibi`, `hr`, `battery`, or another name safe in a path."""
    role: str = WRISTBAND
    """Which of the study's devices gave it."""
    kind: SignalKind = Field(default_factory=lambda spec: USUAL_NAMES.get(spec["name"], "other"))
    part_of: str = ""
    """The name of the stream that it continues or stands in for, if it needed one of its own."""
    doubt: str = ""
    """An ID, if it came back after a long silence and nobody has confirmed that its wearer is the
    same; `clock` if its times are unknown. Such a part is stored, and never analysed."""
    unit: str
    """Empty if it is unknown, or if there are `channel_units`."""
    nominal_rate: float
    """Samples a second; 0 for an irregular stream."""
    source: str
    """The device and the route, for people."""
    channels: tuple[str, ...] = ()
    """Channel names, if there is more than one."""
    channel_units: tuple[str, ...] = ()
    """Each channel's unit, if they differ."""
    empatica: bool = False
    """Whether these are the values that Empatica's own E4 software gives."""
    calibrated: bool = True
    """False if the conversion to a physical unit is unconfirmed; `unit` then says so."""
    note: str = ""
    device_clock: Literal["none", "lsl", "unix", "own"] = "none"
    """The clock of the device's own stamps."""
    packet_samples: int = 0
    """Samples in each radio packet; 0 if unknown."""
    counter_period: int = 0
    """The packet counter runs from 0 to this less 1 and wraps; 0 if there is none."""
    packet_interval: float = 0
    """The longest normal wait for the next samples, in seconds; 0 if silence is normal."""
    delay: float = 0
    """The measured constant transport delay in seconds, taken off the aligned times."""

    @property
    def title(self) -> str:
        """What people call it."""
        own = self.name.removeprefix(f"{self.role}_") if self.role != WRISTBAND else self.name
        usual = "Battery" if own == "battery" else own in USUAL_NAMES and KINDS[self.kind]
        if own == self.name:
            return usual or own.replace("_", " ")
        role, signal = role_title(self.role), usual or KINDS[self.kind] or own.replace("_", " ")
        return role if role.casefold() == signal.casefold() else f"{role}: {signal}"

    @property
    def is_battery(self) -> bool:
        """Whether it is a device's charge."""
        return self.name in ("battery", f"{self.role}_battery")

    @property
    def measuring(self) -> NDArray[np.bool_]:
        """Which channels measure something, unlike a trigger line or a validity flag."""
        own = np.array([not _BOOKKEEPING.search(name) for name in self.channels or [""]])
        return own if own.any() else ~own

    @property
    def units(self) -> tuple[str, ...]:
        """The unit of each channel."""
        return self.channel_units or (self.unit,) * (len(self.channels) or 1)


@dataclass(frozen=True)
class Stamps:
    """The raw timing of each sample, kept so that a better clock fit can be applied later."""

    arrival: Floats
    """When it reached this computer, in seconds on the session clock."""
    device_time: Floats
    """The device's own stamp, unchanged; NaN if there is none."""
    clock_offset: Floats
    """Added to `device_time`, this gives the session clock; NaN if the link cannot tell."""
    counter: Ints
    """Its packet's counter; -1 if there is none."""
    link: Ints
    """Which connection it came through; it changes at every reconnect."""

    def reconnects(self) -> NDArray[np.bool_]:
        """For each pair of neighbouring samples, whether a reconnect lies between them."""
        return np.asarray(np.diff(self.link) != 0)


class ClockFit(BaseModel):
    """How a device's sample clock relates to the session clock."""

    origin: Literal["live", "imported", "attached", "computed", "annotated"] = "live"
    method: str = "none"
    """How the times were obtained, for people."""
    fitted_rate: float = 0
    """Samples per second of the session clock; 0 for an irregular stream."""
    drift_ppm: float = 0
    lost_samples: int = 0
    segments: int = 1
    """Stretches fitted apart, between reconnects and clock steps."""
    residual_median: float = 0
    """Seconds by which the stamps lie after their fitted times."""
    residual_p99: float = 0
    attachment: str = ""
    """What an attached recording is called within its session."""
    shift: float = 0
    """Seconds that were added to an attached recording's own times, as the wrist's jolts said."""
    shift_ppm: float = 0


@dataclass
class Stream:
    """A whole stream on the session clock."""

    spec: StreamSpec
    time: Floats
    """Seconds on the session clock, never decreasing."""
    values: NDArray[Any]
    """Shape (samples,) or (samples, channels): float64, or objects for a stream of text."""
    fit: ClockFit = field(default_factory=ClockFit)
    gaps: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """One row per gap: the times of the last sample before it and the first after it."""
    stamps: Stamps | None = None
    residuals: Floats | None = None
    """Per sample, the seconds by which the fitted stamp lies after its aligned time."""

    @property
    def is_text(self) -> bool:
        """Whether its samples are text instead of numbers."""
        return self.values.dtype.kind in "OU"

    def has_value(self) -> NDArray[np.bool_]:
        """Which samples are text, or have a number in any channel that measures."""
        if self.is_text:
            return np.ones(len(self.time), bool)
        values = self.values if self.values.ndim > 1 else self.values[:, None]
        first, *others = np.flatnonzero(np.resize(self.spec.measuring, values.shape[1]))
        known: NDArray[np.bool_] = np.isfinite(values[:, first])
        for column in others:  # only where it is needed, since an amplifier's values are many
            known[~known] = np.isfinite(values[~known, column])
        return known

    def covered(self) -> Spans:
        """From the first to the last sample of each stretch that has values and no gap."""
        first, stop = runs(self.has_value()).T
        irregular = self.time[:0] if self.spec.nominal_rate else self.time
        silent = np.flatnonzero(np.diff(irregular) > _IRREGULAR_SILENCE)
        silences = np.r_[self.gaps, np.c_[self.time[silent], self.time[silent + 1]]]
        return without(as_spans(np.c_[self.time[first], self.time[stop - 1]]), silences)
