"""A session's corrections of time, and what they do to all that is read from it.

`session.h5`, marks and traces keep the times that they were stored with.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from acquisition.devices.signals import BUTTON
from acquisition.events import Event
from acquisition.storage.session import GameTrack, SessionInfo
from acquisition.streams import Floats, Stream
from analysis.annotations import Mark, Trace

GAME = "game"
ATTACHED = "attached"
"""The name of the first attached recording's clock, and the detail of the events it brought."""
MOST_OFFSET = 27 * 3600
"""Seconds: more than any two time zones are apart."""
MOST_DRIFT_PPM = 10_000


def retimed(stream: Stream, move: Callable[[Floats], Floats]) -> Stream:
    """A stream with its times and gaps moved."""
    return replace(stream, time=move(stream.time), gaps=move(stream.gaps))


class _Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Shift(_Finite):
    """What is added to a device's own times."""

    offset: float = Field(0, ge=-2 * MOST_OFFSET, le=2 * MOST_OFFSET)
    """Seconds, at the first frame of play."""
    drift_ppm: float = Field(0, ge=-MOST_DRIFT_PPM, le=MOST_DRIFT_PPM)
    """Further microseconds for each second since then."""

    def apply(self, times: Floats, play: float) -> Floats:
        """A device's times on the session clock, on which play starts at `play`."""
        moved = times + self.offset
        return moved + (moved - play) * self.drift_ppm / (1e6 - self.drift_ppm)

    def take_back(self, times: Floats, play: float) -> Floats:
        """The reverse of `apply`."""
        return times - self.offset - (times - play) * self.drift_ppm / 1e6


class DeviceClock(_Finite):
    """The streams that one device, or one attached recording, stamped."""

    streams: list[str]
    origin: str
    stored: Shift = Shift()
    """What the stored times already include."""
    found: Shift | None = None
    """None unless the jolts are unmistakable."""
    uncertainty: float = 0
    """Seconds by which 10 s stretches of play miss what was found, as a root mean square."""
    height: float = 0
    """Of the jolts' peak, in standard deviations of chance."""


class FrameShifts(_Finite):
    """What is added to a game's estimated times: `seconds` at each `time`, straight in between."""

    time: list[float] = Field(min_length=2)
    seconds: list[float]
    stages: int
    placed: int
    """How many of the stages the jolts placed."""
    stalls: int

    @model_validator(mode="after")
    def _keeps_the_order(self) -> "FrameShifts":
        if (np.diff([self.time, np.add(self.time, self.seconds)]) < 0).any():
            raise ValueError("the frames would change their order")
        return self


class Alignment(_Finite):
    """What the jolts gave, and what a reviewer made of it. The default corrects nothing."""

    basis: str = ""
    """The method and the file that it was found with."""
    play: float = 0
    """When the first game frame was shown."""
    clocks: dict[str, DeviceClock] = {}
    """By role, or by the name of an attachment. Marks lie on the first."""
    frames: FrameShifts | None = None
    by_hand: dict[str, Shift] = {}
    undone: list[str] = []
    """The clocks, and `GAME`, for which what was found is not to be used."""

    def shift(self, name: str) -> Shift:
        """What is in force for a clock."""
        clock = self.clocks[name]
        automatic = Shift() if name in self.undone else clock.found or clock.stored
        return self.by_hand.get(name, automatic)

    @property
    def frames_in_force(self) -> FrameShifts | None:
        """`frames`, unless they were undone."""
        return None if GAME in self.undone else self.frames

    @property
    def confirmed(self) -> bool:
        """Whether the main clock is where the jolts or a reviewer put it."""
        name = next(iter(self.clocks), "")
        found = name in self.clocks and self.clocks[name].found and name not in self.undone
        return bool(found) or name in self.by_hand

    @property
    def corrects(self) -> bool:
        """Whether anything is not at its source's own times."""
        return any(self.shift(name) != Shift() for name in self.clocks) or bool(self.key)

    @property
    def key(self) -> str:
        """Changes with any corrected time. Empty if all are as stored."""
        moved = {name: self.shift(name).model_dump() for name in self.clocks if self._moves(name)}
        frames = self.frames_in_force
        return json.dumps([moved, frames and frames.seconds]) if moved or frames else ""

    def stream(self, stored: Stream) -> Stream:
        """A stored stream at its corrected times."""
        owners = (name for name, clock in self.clocks.items() if stored.spec.name in clock.streams)
        return retimed(stored, partial(self._device, next(owners, "")))

    def game(self, stored: GameTrack) -> GameTrack:
        """The game at its corrected times."""
        return replace(stored, time=self.game_times(stored.time))

    def events(self, stored: list[Event], info: SessionInfo) -> list[Event]:
        """The game's events move with its frames, and a recording's tags with its samples."""
        if not self.key:
            return stored
        played = {block.phase for block in info.blocks}
        by_origin = {clock.origin: name for name, clock in reversed(self.clocks.items())}

        def corrected(event: Event) -> Event:
            time = np.array(event.time)
            if event.frame >= 0 or (
                event.name in ("phase_start", "phase_end") and event.detail in played
            ):
                time = self.game_times(time)
            elif event.name == BUTTON:
                attached = event.detail if event.detail in self.clocks else ""
                time = self._device(attached or by_origin.get("imported", ""), time)
            return event._replace(time=float(time))

        return sorted(map(corrected, stored), key=lambda event: event.time)

    def mark(self, mark: Mark, *, back: bool = False) -> Mark:
        """A stored mark, kept on the samples that it marked; with `back`, as it is to be stored."""
        if not self._moves(name := next(iter(self.clocks), "")):
            return mark
        start, end = self._device(name, np.array(mark[:2]), back=back).round(6).tolist()
        return mark._replace(start=start, end=end)

    def trace(self, trace: Trace, *, back: bool = False) -> Trace:
        """A stored trace, kept on the frames that it rated; with `back`, as it is to be stored."""
        early = 1e-9 if back and self.frames_in_force else 0  # lest rounding put it after its frame
        return replace(trace, time=self.game_times(trace.time, back=back) - early)

    def game_times(self, times: Floats, *, back: bool = False) -> Floats:
        """Stored moments of the game as corrected; with `back`, the reverse."""
        if (frames := self.frames_in_force) is None:
            return times
        if back:
            return times - np.interp(times, np.add(frames.time, frames.seconds), frames.seconds)
        return times + np.interp(times, frames.time, frames.seconds)

    def _moves(self, name: str) -> bool:
        return name in self.clocks and self.shift(name) != self.clocks[name].stored

    def _device(self, name: str, times: Floats, *, back: bool = False) -> Floats:
        if not self._moves(name):
            return times
        old, new = (self.clocks[name].stored, self.shift(name))[:: -1 if back else 1]
        return new.apply(old.take_back(times, self.play), self.play)
