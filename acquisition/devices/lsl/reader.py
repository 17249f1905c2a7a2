"""Reading one LSL outlet on a thread that sleeps until samples arrive."""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from acquisition.clock import host_less, now
from acquisition.devices.lsl.discovery import Advert
from acquisition.streams import Floats
from protocol.errors import LabError

MAX_RATE = 20_000
MAX_VALUES_PER_SECOND = 1_024_000
MAX_CHANNELS = 256

type Clock = Literal["lsl", "unix", "own"]

_CONNECT_SECONDS = 3.0
_SAME_CLOCK_SECONDS = 10.0
_UNIX_FROM = 1e9  # the year 2001; no computer has been up that long
_FAST_RATE = 500
_FLOOD_SECONDS = 10
_CHARACTERS_PER_SAMPLE = 8


@dataclass
class Chunk:
    """Samples that were pulled together."""

    values: NDArray[Any]
    """Samples × channels: float64, or objects for text."""
    stamps: Floats
    arrival: float
    """On the host clock."""
    clock: Clock = "lsl"
    offset: float = math.nan
    """Added to stamps on the LSL clock, this gives the host clock."""


def too_fast(name: str) -> LabError:
    """The refusal of a stream that is past the limits."""
    return LabError(
        f"The LSL stream “{name}” has more than {MAX_CHANNELS} channels, {MAX_RATE:,} samples a "
        f"second or {MAX_VALUES_PER_SECOND:,} values a second.",
        "Lower its rate, or take its role out of the study and record it with "
        "LabRecorder; lsl_markers then lines the two recordings up.",
    )


def within_limits(advert: Advert) -> bool:
    """Whether a stream is slow and narrow enough to record, going by what it declares."""
    return 0 < advert.channels <= MAX_CHANNELS and 0 <= _load(advert.rate, advert.channels) <= 1


def _load(samples: float, channels: int) -> float:
    """The seconds that these samples take at the limits."""
    return max(samples / MAX_RATE, samples * channels / MAX_VALUES_PER_SECOND)


class Reader(threading.Thread):
    """Passes one outlet's samples to `deliver` until the outlet goes or `stop` is called."""

    def __init__(
        self, pylsl: ModuleType, advert: Advert, deliver: Callable[["Reader", Chunk], None]
    ) -> None:
        super().__init__(name=f"LSL {advert.name}", daemon=True)
        self.advert = advert
        self.description: Any = None
        """The outlet's full `StreamInfo`, once subscribed."""
        self.last_arrival = -math.inf
        self.error: Exception | None = None
        """Why it ended, unless the outlet simply went."""
        self._pylsl = pylsl
        self._deliver = deliver
        self._stopping = threading.Event()
        self._made = now()
        self._held: list[Chunk] = []
        self._clock: Clock | None = None
        self._offset = math.nan
        self._offset_at = -math.inf
        self._allowance = float(_FLOOD_SECONDS)

    def stop(self) -> None:
        """Ask it to deliver what has arrived and end."""
        self._stopping.set()

    def run(self) -> None:
        try:
            try:
                with suppress(self._pylsl.util.LostError, self._pylsl.util.TimeoutError):
                    self._read()
            finally:
                self._release()
        except Exception as error:
            logging.getLogger(__name__).exception("An LSL stream cannot be read")
            self.error = error

    def _read(self) -> None:
        inlet = self._pylsl.StreamInlet(self.advert.info, recover=False, as_numpy=True)
        description = inlet.info(_CONNECT_SECONDS)
        inlet.open_stream(_CONNECT_SECONDS)
        self.description = description
        host_ahead = host_less(self._pylsl.local_clock)
        while not self._stopping.is_set():
            self._pull(inlet, 0.2)
            if now() - self._offset_at > 1:
                if abs((ahead := host_less(self._pylsl.local_clock)) - host_ahead) > 0.1:
                    break  # LSL's clock stood still in a sleep: a new inlet measures afresh
                self._refresh_offset(inlet, ahead)
            if self._held and self._ready():
                self._release()
            if self._clock == "lsl" and self.advert.rate >= _FAST_RATE:
                self._stopping.wait(0.02)  # their stamps carry the timing, so gather larger chunks
        self._pull(inlet, 0.0)

    def _pull(self, inlet: Any, timeout: float) -> None:
        """Hold whatever is there, waiting up to `timeout` for the first sample."""
        first, first_stamp = inlet.pull_chunk(timeout, 1)
        if not len(first_stamp):
            return
        values, stamps = [first], [first_stamp]
        try:
            while waiting := inlet.samples_available():
                # pylsl keeps a text buffer for each size asked for, so ask for few sizes.
                more, more_stamps = inlet.pull_chunk(0.0, 64 if waiting <= 64 else 1024)
                values.append(more)
                stamps.append(more_stamps)
                if len(more_stamps) >= waiting:
                    break
        finally:
            arrival = now()
            self._hold(np.concatenate(values), np.concatenate(stamps), arrival)

    def _hold(self, values: NDArray[Any], stamps: Floats, arrival: float) -> None:
        load = _load(*values.shape)
        if values.dtype == object:
            load += _load(sum(map(len, values.flat)) / _CHARACTERS_PER_SAMPLE, 1)
            values = np.frompyfunc(lambda raw: raw.decode(errors="replace"), 1, 1)(values)
        else:
            values = values.astype(np.float64)
        earned = (arrival - self.last_arrival) * 1.1
        self._allowance = min(self._allowance + earned, _FLOOD_SECONDS) - load
        self.last_arrival = arrival
        if self._allowance < 0:
            raise too_fast(self.advert.name)
        self._held.append(Chunk(values, stamps, arrival))

    def _refresh_offset(self, inlet: Any, host_ahead: float) -> None:
        with suppress(self._pylsl.util.TimeoutError):  # liblsl is still measuring
            self._offset = inlet.time_correction(0.0) + host_ahead
            self._offset_at = now()

    def _ready(self) -> bool:
        """Whether enough is known to say which clock the stamps are on."""
        if self._clock:
            return True
        if math.isnan(self._offset):
            return now() - self._made > _CONNECT_SECONDS
        waited = now() - self._held[0].arrival
        return waited > 0.5 or sum(len(chunk.stamps) for chunk in self._held) > 1

    def _release(self) -> None:
        held, self._held = self._held, []
        if not held:
            return
        clock = self._clock or self._judge_clock(held[-1])
        if not math.isnan(self._offset):  # without it, LSL's clock looks like any other
            self._clock = clock
        for chunk in held:
            chunk.clock = clock
            if clock == "lsl":
                chunk.offset = self._offset
            elif clock == "own":
                # liblsl puts its own clock in place of a stamp of exactly 0.
                replaced = np.abs(chunk.stamps + self._offset - chunk.arrival) < 1
                chunk.stamps[replaced] = 0
            self._deliver(self, chunk)

    def _judge_clock(self, chunk: Chunk) -> Clock:
        if abs(chunk.stamps[-1] + self._offset - chunk.arrival) < _SAME_CLOCK_SECONDS:
            return "lsl"
        return "unix" if chunk.stamps[-1] > _UNIX_FROM else "own"
