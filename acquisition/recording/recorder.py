"""Takes what the devices deliver: always for the live view, and after consent for the journal."""

import threading
from collections import deque
from pathlib import Path

from acquisition.clock import now
from acquisition.devices.base import Block, Frame
from acquisition.events import Event
from acquisition.live import Live
from acquisition.recording import records
from acquisition.recording.face_writer import FaceWriter
from acquisition.recording.wearers import Doubts
from acquisition.storage.journal import Journal
from acquisition.storage.session import StoredAnswer
from acquisition.streams import StreamSpec
from protocol.forms import MAX_TEXT, storable
from protocol.study import DeviceSettings

_MOMENT = 0.5  # seconds for which a picture is recent, and a break in filming is bridged


class Recorder:
    """The only way from a device to the disk. Times that it is given are on the host clock."""

    def __init__(self, origin: float, run: int, earlier_bytes: int = 0) -> None:
        self.origin, self.run, self._earlier_bytes = origin, run, earlier_bytes
        self.live = Live()
        self.doubts = Doubts()
        self.journal: Journal | None = None
        self.face: FaceWriter | None = None
        self.filming = False
        self.recent: deque[Event] = deque(maxlen=1000)
        """The latest events. Those from before consent are stored when it is given."""
        self._filmed: Frame | None = None
        self._passed: list[Frame] = []
        self._specs: dict[str, StreamSpec] = {}
        self._lock = threading.Lock()

    @property
    def stored_bytes(self) -> int:
        """What is on disk, from before an interruption too."""
        return self._earlier_bytes + (self.journal.stored_bytes if self.journal else 0)

    def start_storing(self, path: Path) -> None:
        """Open the journal."""
        journal = Journal(path)
        with self._lock:
            for event in self.recent:
                journal.append(records.EVENTS, event.time, records.pack_event(event))
            self.journal = journal

    def start_filming(self, settings: DeviceSettings) -> None:
        """Store camera frames, beginning with the one on show, so that video leads play.

        Where one block of play follows another at once, no frame between them is left out.
        """
        assert self.journal
        self.face = self.face or FaceWriter(self.journal, self.origin, settings)
        with self._lock:
            shown = self.live.last_frame
            fresh = shown and shown is not self._filmed and now() - shown.arrival < _MOMENT
            for frame in self._passed or ([shown] if shown and fresh else []):
                self.face.put(frame)
                self._filmed = frame
            self._passed.clear()
            self.filming = True

    def close(self, refuge: Path | None = None) -> None:
        """Write everything out, as `Journal.close` does."""
        self.filming = False
        if self.face:
            self.face.close()
        if self.journal:
            self.journal.close(refuge)

    def samples(self, block: Block) -> None:
        """Take decoded samples."""
        self.live.samples(block)
        self.doubts.note(block.spec.doubt, block.spec.source)
        if self.journal and len(block.values):
            spec, time = block.spec, block.arrival - self.origin
            if self._specs.get(spec.name) != spec:
                described = spec.model_dump_json().encode()
                if not self.journal.append(records.SPEC + spec.name, time, described):
                    return  # counted as dropped; these samples must not pass for another spec's
                self._specs[spec.name] = spec
            data = records.pack_block(block, self.origin, self.run)
            self.journal.append(records.SAMPLES + spec.name, time, data)

    def frame(self, frame: Frame) -> None:
        """Take a camera picture."""
        with self._lock:
            self.live.frame(frame)
            if self.filming and self.face:
                self.face.put(frame)
                self._filmed = frame
            elif self._filmed and frame.arrival - self._filmed.arrival < _MOMENT:
                self._passed.append(frame)
            else:
                self._passed.clear()

    def packet(self, channel: str, arrival: float, data: bytes) -> None:
        """Take a raw packet."""
        if self.journal:
            self.journal.append(records.PACKETS + channel, arrival - self.origin, data)

    def event(self, name: str, detail: str, time: float) -> None:
        """Take something that happened."""
        event = Event(time - self.origin, name, storable(detail[:MAX_TEXT]))
        with self._lock:
            self.recent.append(event)
            if self.journal:
                self.journal.append(records.EVENTS, event.time, records.pack_event(event))

    def latest_events(self, count: int) -> tuple[Event, ...]:
        """The last few events, oldest first."""
        with self._lock:
            return tuple(self.recent)[-count:]

    def answers(self, phase: str, answers: list[StoredAnswer]) -> None:
        """Take the form that was filled in during the phase with this key."""
        assert self.journal
        data = records.FILLED_FORM.dump_json(answers)
        self.journal.append(records.FORM + phase, now() - self.origin, data)

    def heartbeat(self, beat: records.Heartbeat) -> None:
        """Take the session's state."""
        if self.journal:
            data = beat.model_dump_json().encode()
            self.journal.append(records.HEARTBEAT, now() - self.origin, data)


class Tap:
    """One device's sink, which notes the streams that are that device's."""

    def __init__(self, recorder: Recorder) -> None:
        self.streams: frozenset[str] = frozenset()
        self._recorder = recorder

    def samples(self, block: Block) -> None:
        """Pass samples on."""
        self._recorder.samples(block)
        if block.spec.name not in self.streams:
            self.streams |= {block.spec.name}

    def frame(self, frame: Frame) -> None:
        """Pass a picture on."""
        self._recorder.frame(frame)

    def packet(self, channel: str, arrival: float, data: bytes) -> None:
        """Pass a raw packet on."""
        self._recorder.packet(channel, arrival, data)

    def event(self, name: str, detail: str, time: float) -> None:
        """Pass an event on."""
        self._recorder.event(name, detail, time)
