"""What a format hands to the importer."""

import hashlib
from collections.abc import Buffer, Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.devices.declared import Declaration
from acquisition.devices.lsl.discovery import Advert
from acquisition.devices.signals import BUTTON
from acquisition.events import Event
from acquisition.storage.session import PlannedPhase, StoredAnswer
from acquisition.streams import ClockFit, Floats, Stream, StreamSpec
from analysis.facial_features import FacialFeatures
from protocol.forms import Answer
from protocol.progress import Progress
from protocol.stages import GameRules
from protocol.study import StudyDefinition

UNDATED = "The file holds no clear date, so the session is dated 1970."
_GAP_SECONDS = 0.5
"""How much later than due a sample must be for a gap; less is taken for jitter."""


@dataclass
class SourceGame:
    """A block of play as its source tells it. Times are UNIX seconds."""

    actions: bytes
    start: float
    stop: float | None
    score: int | None
    rules: GameRules
    """The stage order and points that it was played under."""
    stage_starts: tuple[int, ...] | None = None
    missing: int | None = None
    """Frames' worth of time said to be lost at the stage changes."""
    times: Floats | None = None
    """When each frame was shown, if the source says."""
    estimated: bool = True
    phase: str = ""
    """The `key` of its phase among the recording's, if the source says."""


@dataclass
class FaceVideo:
    """A video at a constant rate. Times are UNIX seconds."""

    path: Path
    start: float
    stop: float | None


@dataclass(eq=False)
class SourceStream:
    """A stream as its file has it, before it is recognised and its stamps are fitted."""

    advert: Advert
    declared: Declaration
    origin: str
    """The route, for people."""
    raw: Floats
    sent: Floats
    """The `raw` stamps as seconds since the recording's start."""
    values: NDArray[Any]
    """A row per sample."""
    mark: str = ""
    """What tells it from another recording of the same values."""
    foreign: bool = False
    """Whether nothing ties its clock to the recording's."""


@dataclass
class Recording:
    """One future session. The times of streams and events are seconds since `start_unix`."""

    participant: str
    """The ID that the source suggests."""
    start_unix: float
    streams: dict[str, Stream] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    games: list[SourceGame] = field(default_factory=list)
    videos: list[FaceVideo] = field(default_factory=list)
    """Like `games`, in order of time."""
    features: FacialFeatures | None = None
    """Of the video of the session that it is to be attached to."""
    answers: dict[str, Answer] = field(default_factory=dict)
    """To the study's `[questionnaire]`, by key."""
    form_answers: list[StoredAnswer] = field(default_factory=list)
    """To other forms."""
    simulated: bool = False
    visit: int = 1
    order: tuple[str, ...] = ()
    phases: list[PlannedPhase] = field(default_factory=list)
    """Those that it ran under; empty unless the source says."""
    identified: bool = False
    """Whether `participant` is an ID that the source states, and not just a file's name."""
    raw: list[SourceStream] = field(default_factory=list)
    """What `Devices` has yet to sort into `streams`."""
    origins: list[str] = field(default_factory=list)
    """Fingerprints of the signals as they came, if they were changed or chosen from since."""
    earlier: list[str] = field(default_factory=list)
    """What Toadstool Lab 1 knew it by, if that differs."""
    ambiguous_date: str = ""
    """A date in its file that can be read in several ways, so that the user must give the start."""

    @property
    def actions(self) -> bytes:
        """The button byte of every frame of all its games."""
        return b"".join(game.actions for game in self.games)

    def shifted(self, seconds: float) -> tuple[dict[str, Stream], list[Event]]:
        """Its streams and events with `seconds` added to every time."""
        streams = {name: moved(stream, seconds) for name, stream in self.streams.items()}
        return streams, [event._replace(time=event.time + seconds) for event in self.events]

    def fingerprints(self) -> dict[str, str]:
        """One per kind of part, from what was read, so that zipping or renaming changes nothing."""
        found: dict[str, list[bytes]] = {}
        if self.games:
            found["presses"] = [self.actions, b"%.3f" % self.games[0].start]
        if self.streams:
            found["signals"] = []
        for video in self.videos:
            with video.path.open("rb") as file:
                found.setdefault("video", []).append(hashlib.file_digest(file, "sha256").digest())
        prints = {kind: f"{kind}:{_digest(content)}" for kind, content in found.items()}
        if self.streams:
            values = {name: stream.values for name, stream in self.streams.items()}
            prints["signals"] = next(iter(self.origins), "") or signal_print(
                values, self.start_unix
            )
        return prints

    def span(self) -> tuple[float, float]:
        """The UNIX times of its first and last sample."""
        ends = [end for stream in self.streams.values() for end in stream.time[[0, -1]]]
        return self.start_unix + min(ends), self.start_unix + max(ends)


@dataclass(frozen=True)
class FoundRecording:
    """A recording that a format has recognised by its files' names, but not read yet."""

    name: str
    """What the user knows it as."""
    files: list[Path]
    """The files that belong to it, which later formats are not offered."""
    read: Callable[[StudyDefinition, Progress], Recording]
    declares: bool = False
    """Whether its streams describe themselves, so that the user may correct them."""


def moved(stream: Stream, seconds: float) -> Stream:
    """A stream with `seconds` added to every time."""
    if not seconds:
        return stream
    if stamps := stream.stamps:
        arrival, offset = stamps.arrival + seconds, stamps.clock_offset + seconds
        stamps = replace(stamps, arrival=arrival, clock_offset=offset)
    return replace(stream, time=stream.time + seconds, gaps=stream.gaps + seconds, stamps=stamps)


def signal_print(values: dict[str, NDArray[Any]], start_unix: float) -> str:
    """The fingerprint of streams, from their values by name."""
    content = (_as_bytes(values[name]) for name in sorted(values))
    return f"signals:{_digest(chain(content, [b'%.3f' % start_unix]))}"


def source_print(sources: list[SourceStream]) -> str:
    """The fingerprint of a device's streams. Rows spread over a large one stand for it."""
    content = []
    for source in sorted(sources, key=lambda source: source.advert.name):
        told = f"{source.advert.name} {source.advert.source_id} {source.mark} {len(source.sent)}"
        content += [told.encode(), _as_bytes(source.values[:: 1 + source.values.size // 10**6])]
    return f"signals:{_digest(content)}"


def imported_stream(spec: StreamSpec, time: Floats, values: NDArray[Any]) -> Stream:
    """A stream at its source's own times (seconds, in order), with its gaps and rate."""
    fit = ClockFit(origin="imported", method="imported")
    if not spec.nominal_rate:
        return Stream(spec, time, values, fit)
    steps, period = np.diff(time), 1 / spec.nominal_rate
    broken = steps > period + max(_GAP_SECONDS, period / 2)
    if (seconds := steps[~broken].sum()) > 0:
        fit.fitted_rate = float((~broken).sum() / seconds)
        fit.drift_ppm = (fit.fitted_rate * period - 1) * 1e6
    fit.segments = int(broken.sum()) + 1
    fit.lost_samples = int(np.rint(steps[broken] / period - 1).sum())
    return Stream(spec, time, values, fit, np.c_[time[:-1][broken], time[1:][broken]])


def button_presses(tags: Iterable[float]) -> list[Event]:
    """The events for a wristband's tags."""
    return [Event(float(tag), BUTTON) for tag in tags]


def _as_bytes(values: NDArray[Any]) -> Buffer:
    if values.dtype == object:
        return "\0".join(values.flat).encode()
    return np.add(values, 0.0, order="C").data  # a spreadsheet saves -0.00 as 0


def _digest(content: Iterable[Buffer]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in content)).hexdigest()
