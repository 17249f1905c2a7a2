"""Devices over LSL: following one source's streams, and turning their samples into blocks."""

import json
import math
import threading
from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.choices import Unit
from acquisition.devices.link import Link, OutOfReach
from acquisition.devices.lsl.axes import Axes
from acquisition.devices.lsl.claim import Claim, Twins, batches
from acquisition.devices.lsl.discovery import (
    AXES,
    SIMULATED,
    TAG,
    Advert,
    Part,
    find_adverts,
)
from acquisition.devices.lsl.library import load
from acquisition.devices.lsl.reader import Chunk, Reader, too_fast, within_limits
from acquisition.devices.signals import variant
from acquisition.streams import StreamSpec
from protocol.errors import LabError
from protocol.study import DeviceSettings

_SEARCH_SECONDS = 0.7  # between searches for late streams, restarts and twins
_HUNG_SECONDS = 15.0
_JUMP_SECONDS = 1.0  # beyond a packet's length, which LSL may count back from the newest stamp
_AWAY_SECONDS = 30.0  # a new outlet after this much silence may be someone else's


@dataclass
class _Output:
    """One recorded stream, across the connections that feed it."""

    spec: StreamSpec
    reader: Reader
    link: int = 0
    last_stamp: float = -math.inf
    moved_at: float = math.inf
    """The arrival of the last stamp that differed from the one before."""
    stamps_bad: bool = False


class LslLink(Link):
    """The streams of one source, which may come late, go and come back."""

    driver = "lsl"

    def __init__(self, settings: DeviceSettings, unit: Unit | None = None) -> None:
        super().__init__(settings, unit)
        self._claim: Claim | None = None
        self._readers: dict[str, Reader] = {}
        self._outputs: dict[str, _Output] = {}
        self._axes: Axes | None = None
        self._heard = math.inf
        self._heard_from: set[str] = set()
        self._doubt = ""
        self._hearing = threading.Lock()

    @classmethod
    @abstractmethod
    def _part(cls, advert: Advert) -> Part | None:
        """The stream's place in a device of this kind, if it has one."""

    @classmethod
    def _identity(cls, part: Part) -> list[str]:
        """What all the streams of one device have in common, and keep when it restarts."""
        return [part.device, part.advert.host]

    @classmethod
    def _devices(cls, adverts: list[Advert]) -> list[tuple[Unit, list[Part]]]:
        alike = defaultdict(list)
        for advert in adverts:
            if not advert.source_id.startswith(SIMULATED) and (part := cls._part(advert)):
                alike[tuple(cls._identity(part))].append(part)
        found = []
        for identity, parts in alike.items():
            try:
                twins = batches(parts)
            except Twins:
                twins = [parts]  # listed as one, which says what is wrong once it is opened
            for number, batch in enumerate(twins, 1):
                label = f"{batch[0].device} (LSL on {batch[0].advert.host})"
                uid = ""
                if len(twins) > 1:
                    label, uid = f"{label}, number {number} to start", batch[0].advert.uid
                unit = Unit(driver=cls.driver, address=json.dumps([identity, uid]), label=label)
                found.append((cls._described(unit, batch[0].advert), batch))
        return found

    @classmethod
    def _described(cls, unit: Unit, advert: Advert) -> Unit:
        """The unit, with whatever a role may ask of it."""
        return unit

    def _matching(self, identity: list[str]) -> list[Part]:
        parts = filter(None, map(self._part, find_adverts(self._settings)))
        return [part for part in parts if self._identity(part) == identity]

    def _serve(self, unit: Unit) -> None:
        identity, uid = json.loads(unit.address)
        claim = self._claim = self._claim or Claim(uid)
        try:
            while not self._closing.is_set():
                asked = now()
                parts = self._matching(identity)
                for reader in self._readers.values():
                    claim.heard(reader.advert.uid, reader.last_arrival)
                try:
                    claim.update(parts, asked, now())
                except Twins:
                    if not any(reader.is_alive() for reader in self._readers.values()):
                        raise
                for part in parts:
                    if claim.owned.get(part.signal) == part:
                        self._keep_reading(part, unit)
                self._check(unit)
                self._closing.wait(_SEARCH_SECONDS)
        finally:
            for reader in self._readers.values():
                reader.stop()
            for reader in self._readers.values():
                reader.join()

    def _keep_reading(self, part: Part, unit: Unit) -> None:
        if old := self._readers.get(part.signal):
            # A network fault can leave a connection open at our end only, and silent for ever.
            overdue = now() - old.last_arrival - part.spec.packet_interval
            hung = part.spec.packet_interval and _HUNG_SECONDS < overdue < math.inf
            refused = isinstance(old.error, LabError)
            if old.advert == part.advert and (refused or (old.is_alive() and not hung)):
                return
            old.stop()
            old.join()
        if not within_limits(part.advert):
            raise too_fast(part.advert.name)
        if part.signal in AXES:
            self._axes = self._axes or Axes(part.spec.nominal_rate)
            self._axes.restart()
        reader = Reader(load(self._settings), part.advert, partial(self._take, part, unit))
        self._readers[part.signal] = reader
        reader.start()

    def _check(self, unit: Unit) -> None:
        readers = self._readers.values()
        if error := next((reader.error for reader in readers if reader.error), None):
            self._report(error)
        elif not any(reader.is_alive() for reader in readers):
            raise OutOfReach(
                f"{unit.label} is not publishing.",
                "Check that it is on and in range and that its LSL program is running, or pick "
                "another in Devices.",
            )
        elif any(reader.description for reader in readers) and self._health.state != "connected":
            self._connected()

    def _take(self, part: Part, unit: Unit, reader: Reader, chunk: Chunk) -> None:
        self._hear(part.advert.uid, chunk.arrival)
        if part.signal == TAG:
            for time in np.fmin(chunk.stamps + chunk.offset, chunk.arrival):
                self._pressed(unit, float(time))
        elif part.signal in AXES and self._axes:
            with self._axes.lock:
                if joined := self._axes.add(AXES.index(part.signal), chunk):
                    self._deliver(part, unit, self._readers[AXES[0]], joined)
        else:
            self._deliver(part, unit, reader, chunk)

    def _hear(self, uid: str, arrival: float) -> None:
        """Doubt the wearer if a new outlet ends a silence that is not normal for this source."""
        with self._hearing:
            if arrival - self._heard > _AWAY_SECONDS and uid not in self._heard_from:
                steady = any(output.spec.packet_interval for output in [*self._outputs.values()])
                self._doubt = uid if steady else ""
            self._heard = arrival
            self._heard_from.add(uid)

    def _deliver(self, part: Part, unit: Unit, reader: Reader, chunk: Chunk) -> None:
        output = self._outputs.get(part.spec.name)
        if output is None or output.reader is not reader:
            spec = variant(self._own(self._spec(part, reader), unit), doubt=self._doubt)
            output = _Output(spec, reader, output.link + 1 if output else 0)
            self._outputs[part.spec.name] = output
            self._connected()
        if chunk.clock != output.spec.device_clock:
            output.spec = variant(output.spec, device_clock=chunk.clock)
        values, stamps = chunk.values, chunk.stamps
        if not (readable := self._readable(chunk)).all():
            self._malformed += int((~readable).sum())
            values, stamps = values[readable], stamps[readable]
        if values.shape[1] == 1:
            values = values[:, 0]
        start = 0
        back = self._check_stamps(output, stamps, chunk)
        if output.spec.nominal_rate and chunk.clock != "lsl":  # its count restarts at a reconnect
            for restart in np.flatnonzero(back):
                self._send(output, values[start:restart], stamps[start:restart], chunk)
                start = int(restart)
                output.link += 1
        self._send(output, values[start:], stamps[start:], chunk)

    def _check_stamps(self, output: _Output, stamps: np.ndarray, chunk: Chunk) -> np.ndarray:
        """Count each time that stamps begin to jump or stand still; give those that step back."""
        allowed = _JUMP_SECONDS + output.spec.packet_interval
        steps = np.diff(stamps, prepend=output.last_stamp)
        if steps.any():
            output.moved_at = chunk.arrival
        back = steps < -allowed
        frozen = (steps == 0) & (chunk.arrival - output.moved_at > allowed)
        ahead = stamps + chunk.offset > chunk.arrival + allowed
        bad = bool(np.any((back & (chunk.clock != "own")) | frozen | ahead))
        self._bad_stamps += bad and not output.stamps_bad
        output.stamps_bad = bad
        return back

    def _send(self, output: _Output, values: np.ndarray, stamps: np.ndarray, chunk: Chunk) -> None:
        if len(stamps):
            output.last_stamp = stamps[-1]
            block = Block(output.spec, values, chunk.arrival, output.link, stamps, chunk.offset)
            self._sink.samples(block)

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        """What a stream is, now that its full description is known."""
        return part.spec

    def _readable(self, chunk: Chunk) -> np.ndarray:
        """Which of a chunk's samples make sense."""
        return np.isfinite(chunk.stamps)
