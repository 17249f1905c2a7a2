"""Streams of samples: what they are, how they were stamped, and their aligned form."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

TITLES = {
    "bvp": "Pulse (BVP)",
    "eda": "Skin conductance (EDA)",
    "acc": "Acceleration",
    "temp": "Temperature",
    "hr": "Heart rate",
    "ibi": "Beat interval",
    "battery": "Battery",
}
"""What people call the usual streams."""


class StreamSpec(BaseModel):
    """What a stream is."""

    model_config = ConfigDict(frozen=True)

    name: str
    """`bvp`, `eda`, `acc`, `temp`, `ibi`, `hr`, `battery`, or another name safe in a path."""
    unit: str
    nominal_rate: float
    """Samples a second; 0 for an irregular stream."""
    source: str
    """The device and the route, for people."""
    channels: tuple[str, ...] = ()
    """Channel names, if there is more than one."""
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
        return TITLES.get(self.name) or self.name.replace("_", " ")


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
