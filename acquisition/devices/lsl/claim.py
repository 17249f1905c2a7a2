"""Keeping to one device's streams when another's carry the same names and source ids.

LSL's own recovery takes any stream that is named alike, so it is not used. Twins are told apart
by when their outlets were made, and by having been seen running side by side.
"""

from itertools import pairwise

from acquisition.devices.lsl.discovery import Part
from protocol.errors import LabError

_TOGETHER_SECONDS = 1.0  # a bridge makes all its outlets within this


class Twins(LabError):
    """Streams that might belong to either of two devices."""

    def __init__(self, device: str) -> None:
        super().__init__(
            f"Two sources publish as “{device}” and cannot be told apart, so neither is recorded.",
            "Give each its own name, or restart them one after the other; then pick the "
            "participant's in Devices.",
        )


def batches(parts: list[Part]) -> list[list[Part]]:
    """Split streams that are named alike, oldest first, into one list for each device.

    Raises `Twins` if two devices made their outlets at the same moment.
    """
    if len({part.signal for part in parts}) == len(parts):
        return [parts] if parts else []
    bursts = [[parts[0]]]
    for earlier, part in pairwise(parts):
        if part.advert.created - earlier.advert.created > _TOGETHER_SECONDS:
            bursts.append([])
        bursts[-1].append(part)
    found = []
    for burst in bursts:
        # One program makes its outlets in one order, so twins that took turns repeat it exactly.
        signals = [part.signal for part in burst]
        size = len(set(signals))
        if signals != signals[:size] * (len(burst) // size):
            raise Twins(parts[0].device)
        found += [burst[start : start + size] for start in range(0, len(burst), size)]
    return found


class Claim:
    """Which of the streams that are named alike are ours. Times are on the host clock."""

    def __init__(self, uid: str = "") -> None:
        """`uid` names one stream of ours, if a twin was known when the device was picked."""
        self.owned: dict[str, Part] = {}
        """The latest stream of each signal."""
        self._picked = uid
        self._first_seen: dict[str, float] = {}
        self._alive: dict[str, float] = {}
        """The last time at which each stream that was ever ours was certainly running."""
        self._rivals: set[str] = set()
        self._most_rivals = 0

    def heard(self, uid: str, time: float) -> None:
        """Note that a stream of ours was running at `time`."""
        self._alive[uid] = max(time, self._alive.get(uid, time))

    def update(self, parts: list[Part], asked: float, answered: float) -> None:
        """Take the streams that replied to a search. Raises `Twins` rather than guess."""
        for uid in (part.advert.uid for part in parts):
            self._first_seen.setdefault(uid, answered)
            if uid in self._alive:
                self.heard(uid, asked)
        known = self._rivals | self._alive.keys()
        fresh = [part for part in parts if part.advert.uid not in known]
        ours = self._successors(fresh, parts, asked) if self.owned else self._first(fresh)
        for part in ours:
            self.owned[part.signal] = part
            self.heard(part.advert.uid, asked)
        self._most_rivals = max(self._most_rivals, self._running_rivals(parts))

    def _first(self, fresh: list[Part]) -> list[Part]:
        found = batches(fresh)
        if self._picked:
            found = [batch for batch in found if self._picked in (p.advert.uid for p in batch)]
        if fresh and len(found) != 1:
            raise Twins(fresh[0].device)
        ours = found[0] if found else []
        self._rivals.update(part.advert.uid for part in fresh if part not in ours)
        return ours

    def _successors(self, fresh: list[Part], parts: list[Part], asked: float) -> list[Part]:
        """Those of the new streams that have come late, or replace ours after a restart."""
        alike = [p for p in fresh if p.advert.source == self.owned.get(p.signal, p).advert.source]
        pairs = [(p.advert, self.owned[p.signal].advert) for p in alike if p.signal in self.owned]
        if any(self._alive[old.uid] > self._first_seen[new.uid] for new, old in pairs):
            self._rivals.update(part.advert.uid for part in alike)
            return []
        if any(self._alive[old.uid] >= asked for _, old in pairs):
            return []  # a twin or a quick restart: the next search will tell
        if not pairs:
            alone = not self._rivals and len(alike) == len(fresh) and len(batches(alike)) == 1
            return alike if alone else []  # otherwise a late stream could be another's
        if len(batches(alike)) > 1 or self._running_rivals(parts) < self._most_rivals:
            raise Twins(fresh[0].device)
        return alike

    def _running_rivals(self, parts: list[Part]) -> int:
        return sum(part.advert.uid in self._rivals for part in parts)
