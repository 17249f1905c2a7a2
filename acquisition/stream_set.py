"""A session's streams by kind, with the parts that restarts and attached files left joined."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Self

import numpy as np

from acquisition.spans import Spans, as_spans, overlap, seconds_in, touching, union, without
from acquisition.streams import KINDS, SignalKind, Stream, StreamSpec

_NEARLY_AS_MUCH = 0.02
"""The share of coverage that better values are worth."""
_MOST_OVERLAP = 0.5
"""Parts that came the same way and ran together for more of their time are two devices."""


class StreamSet:
    """Reads a stream only when it is asked for. `play` is the time whose coverage counts."""

    def __init__(
        self,
        specs: Mapping[str, StreamSpec],
        read: Callable[[str], Stream],
        play: Callable[[], Spans],
    ) -> None:
        self.specs = specs
        """What is stored, by name."""
        self.stored = cache(read)
        """One stored stream by its name, joined with nothing."""
        self._play = play
        self._joined: dict[SignalKind, list[Stream]] = {}

    @classmethod
    def of(cls, streams: Mapping[str, Stream], play: Spans) -> Self:
        """Streams that are in memory."""
        specs = {name: stream.spec for name, stream in streams.items()}
        return cls(specs, streams.__getitem__, lambda: play)

    def of_kind(self, kind: SignalKind, role: str | None = None) -> list[Stream]:
        """The streams of a kind that have samples, the one that covers most of play first.

        One role has several if its parts differ in unit, rate or channels.
        """
        if kind not in self._joined:
            names = [name for name, spec in self.specs.items() if spec.kind == kind]
            stored = [self.stored(name) for name in names if not self.specs[name].doubt]
            parts = self.ranked([part for part in stored if len(part.time)])
            self._joined[kind] = self.ranked(list(map(_join, _groups(parts))))
        return [stream for stream in self._joined[kind] if role in (None, stream.spec.role)]

    def forget(self, kind: SignalKind) -> None:
        """Free the memory of a kind's streams, until they are asked for again."""
        self._joined.pop(kind, None)
        self.stored.cache_clear()

    def best(self, kind: SignalKind, role: str | None = None) -> Stream | None:
        """The first of `of_kind`."""
        return next(iter(self.of_kind(kind, role)), None)

    def joined(self) -> dict[str, Stream]:
        """Every stream that has samples, by name, in the usual order of kinds."""
        return {stream.spec.name: stream for kind in KINDS for stream in self.of_kind(kind)}

    def coverage(self, stream: Stream) -> float:
        """The share of play for which a stream has values."""
        play = self._play()
        return seconds_in(overlap(stream.covered(), play)) / (seconds_in(play) or 1)

    def ranked(self, streams: list[Stream]) -> list[Stream]:
        """These streams, the one that covers most of play first."""

        def merit(stream: Stream) -> tuple[float, float]:
            spec, attached = stream.spec, stream.fit.origin == "attached"
            bonus = _NEARLY_AS_MUCH * (2 * spec.calibrated + spec.empatica + attached) / 4
            return self.coverage(stream) + bonus, seconds_in(stream.covered())

        return sorted(streams, key=merit, reverse=True) if len(streams) > 1 else streams


def _groups(parts: list[Stream]) -> list[list[Stream]]:
    """The parts that are one signal from one wearer."""
    groups: list[list[Stream]] = []
    for part in parts:
        role, number = part.spec.role, 1
        while any(_side_by_side(part, other) for group in groups for other in group):
            number += 1
            part = replace(part, spec=part.spec.model_copy(update={"role": f"{role}_{number}"}))
        if group := next((group for group in groups if _layout(group[0]) == _layout(part)), None):
            group.append(part)
        else:
            groups.append([part])
    return groups


def _signal(spec: StreamSpec) -> tuple[str, str]:
    return spec.role, (spec.part_of or spec.name) if spec.kind in ("markers", "other") else ""


def _layout(stream: Stream) -> tuple[object, ...]:
    spec, shape = stream.spec, (stream.values.shape[1:], stream.is_text)
    return _signal(spec), spec.units, spec.calibrated, spec.empatica, spec.nominal_rate, shape


def _side_by_side(one: Stream, other: Stream) -> bool:
    if _signal(one.spec) != _signal(other.spec) or {one.fit.origin, other.fit.origin} != {
        "imported"
    }:
        return False
    shorter = min(seconds_in(one.covered()), seconds_in(other.covered()))
    return seconds_in(overlap(one.covered(), other.covered())) > _MOST_OVERLAP * shorter


def _join(parts: list[Stream]) -> Stream:
    """The first part, with the others wherever it has nothing. Each seam is a gap."""
    main, *others = parts
    if not others:
        return main
    covered, taken = as_spans(), []
    for part in parts:
        kept = ~touching(part.time, part.time, covered) & part.has_value()
        taken.append((part.time[kept], part.values[kept]))
        covered = union([covered, part.covered()])
    time = np.concatenate([time for time, _ in taken])
    order = np.argsort(time, kind="stable")
    time, values = time[order], np.concatenate([values for _, values in taken])[order]
    source = np.repeat(np.arange(len(parts)), [len(time) for time, _ in taken])[order]
    seams = np.flatnonzero(np.diff(source))
    holes = without(as_spans(time[[0, -1]] if len(time) else ()), covered)
    gaps = union([np.c_[time[seams], time[seams + 1]], holes])
    name = min((part.spec.name for part in parts), key=len)
    sources = "; ".join(dict.fromkeys(part.spec.source for part in parts))
    spec = main.spec.model_copy(update={"name": name, "source": sources})
    return Stream(spec, time, values, main.fit, gaps)
