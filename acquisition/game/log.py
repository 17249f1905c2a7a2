"""The journal of a block of play: one record per frame, so a crash never leaves half a frame.

A record holds the buttons, the RAM, the picture and whatever happened on that frame. The RAM is
stored as its XOR with the frame before, except where the picture is a keyframe.
"""

import json
import struct
import zlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from acquisition.events import Event
from acquisition.storage.journal import Journal, read_records
from acquisition.storage.session import GameTrack, RamBlocks
from acquisition.storage.video import Encoder, VideoPacket, write_video
from protocol.errors import LabError
from protocol.games.engine import RAM_BYTES, Step
from protocol.stages import Scorecard

CHANNEL = "frame"
LOCK_SECONDS = 30.0
"""How long a reader, or a new writer, waits for the last writer to go."""
_HEAD = struct.Struct("<B?III")  # buttons, keyframe, frames skipped, where RAM and notes end
_BLOCK = 512


def journal_lock(journal: Path) -> FileLock:
    """The lock that the game's process holds while it has `journal` open."""
    return FileLock(journal.with_name(journal.name + ".lock"), thread_local=False)


def still_in_use(journal: Path) -> LabError:
    """The failure to get a journal's lock."""
    return LabError(
        f"Another game process is still writing {journal}.", "Close it, then try again."
    )


class FrameWriter:
    """Appends frames to a game journal, which it creates or continues."""

    def __init__(self, path: Path) -> None:
        self._encoder = Encoder.for_game()
        self._ram = np.zeros(RAM_BYTES, np.uint8)
        self._tally: list[int] = []
        self.journal = Journal(path)

    def add(self, time: float, action: int, step: Step, skipped: int, scorecard: Scorecard) -> None:
        """Store a frame shown at `time` on the session clock, after `skipped` empty ticks."""
        picture, keyframe = self._encoder.encode(step.screen)
        ram = np.frombuffer(step.ram, np.uint8)
        change = zlib.compress((ram if keyframe else ram ^ self._ram).tobytes(), 1, wbits=-11)
        self._ram = ram
        notes, tally = b"", [scorecard.stage_deaths, scorecard.stage_points]
        if step.events or step.attempt_over or tally != self._tally:
            ending = scorecard.model_dump() if step.attempt_over else None
            notes = json.dumps([step.events, ending, *tally]).encode()
        self._tally = tally
        ram_end = _HEAD.size + len(change)
        head = _HEAD.pack(action, keyframe, skipped, ram_end, ram_end + len(notes))
        self.journal.append(CHANNEL, time, head + change + notes + picture)


@dataclass
class History:
    """What a journal says about the game so far; `read` fills it in."""

    times: "array[float]" = field(default_factory=lambda: array("d"))
    actions: bytearray = field(default_factory=bytearray)
    events: list[Event] = field(default_factory=list)
    skipped: int = 0
    scorecard: Scorecard = field(default_factory=Scorecard)
    """As it was when the last attempt ended."""
    tally: dict[str, int] = field(default_factory=dict)
    """The fields of `scorecard` that change within an attempt, as they were on the last frame."""

    def read(self, journal: Path) -> Iterator[tuple[float, VideoPacket]]:
        """Go through the frames, yielding each one's time and picture."""
        for frame, (_, time, data) in enumerate(read_records(journal, CHANNEL)):
            action, keyframe, skipped, ram_end, notes_end = _HEAD.unpack_from(data)
            self.times.append(time)
            self.actions.append(action)
            if skipped:
                self.skipped += skipped
                self.events.append(Event(time, "frames_skipped", str(skipped), frame))
            if notes_end > ram_end:
                events, ending, *tally = json.loads(data[ram_end:notes_end])
                self.tally = dict(zip(("stage_deaths", "stage_points"), tally, strict=False))
                self.events += [Event(time, name, detail, frame) for name, detail in events]
                if ending:
                    self.scorecard = Scorecard.model_validate(ending)
            yield time, VideoPacket(data[notes_end:], keyframe)


@dataclass(frozen=True)
class _StoredRam:
    journals: Sequence[Path]

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        frames = chain.from_iterable(read_records(journal, CHANNEL) for journal in self.journals)
        before = np.zeros(RAM_BYTES // 8, np.uint64)
        for records in batched(frames, _BLOCK, strict=False):
            changes, starts = [], [0]
            for row, (_, _, data) in enumerate(records):
                _, keyframe, _, ram_end, _ = _HEAD.unpack_from(data)
                changes.append(zlib.decompress(data[_HEAD.size : ram_end], -11, RAM_BYTES))
                if keyframe:
                    starts.append(row)
            block = np.frombuffer(bytearray().join(changes), np.uint64).reshape(len(records), -1)
            if starts[1:2] != [0]:
                block[0] ^= before
            for run in np.split(block, starts[1:]):
                np.bitwise_xor.accumulate(run, out=run)
            before = block[-1].copy()
            yield block.view(np.uint8)


class PlayedGame(NamedTuple):
    """The game's part of a session. `ram` is read from the journals as it is iterated."""

    track: GameTrack
    events: list[Event]
    scorecards: list[Scorecard]
    """One for each journal, counting its own frames."""
    ram: RamBlocks


def collect_game(journals: Sequence[Path], video: Path) -> PlayedGame:
    """Join the blocks' journals, once their writer has gone, and write the pictures to `video`.

    A missing or empty journal is a block without frames. Without any frame there is no video.
    """
    histories = [History() for _ in journals]
    write_video(video, chain.from_iterable(map(_read_when_free, histories, journals)))
    times, actions, events, scorecards = array("d"), bytearray(), [], []
    for history in histories:
        events += [event._replace(frame=event.frame + len(times)) for event in history.events]
        times += history.times
        actions += history.actions
        at_the_end = {"frames": len(history.actions), **history.tally}
        scorecards.append(history.scorecard.model_copy(update=at_the_end))
    track = GameTrack(np.array(times), np.array(actions, np.uint8))
    return PlayedGame(track, events, scorecards, _StoredRam(journals))


def _read_when_free(history: History, journal: Path) -> Iterator[tuple[float, VideoPacket]]:
    if journal.parent.is_dir():
        try:
            with journal_lock(journal).acquire(LOCK_SECONDS):
                yield from history.read(journal)
        except Timeout:
            raise still_in_use(journal) from None
