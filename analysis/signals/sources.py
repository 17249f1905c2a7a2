"""Which streams each measure is taken from. Nothing else chooses between sources."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby

import numpy as np

from acquisition.quality import measures
from acquisition.spans import Spans, as_spans, overlap, seconds_in, union, without
from acquisition.stream_set import StreamSet
from acquisition.streams import WRISTBAND, SignalKind, Stream, StreamSpec
from analysis.signals.beats import Waves, ecg_beats, pulse_wave
from analysis.signals.heart import Cycles
from analysis.signals.quality import find_motion
from analysis.signals.sampling import channels, numbers_only
from protocol.study import SignalSettings

HEART_SOURCES = {
    "ecg": "ECG",
    "intervals": "a strap’s intervals",
    "pulse": "the pulse wave",
    "device": "the device’s own values",
}
"""From the best to the last resort."""
_ENOUGH = 2 / 3
"""A better source is passed over if it gives less than this share of what the fullest gives."""


@dataclass(frozen=True)
class HeartSource:
    """What one channel of a stream says of the heart."""

    method: str
    stream: Stream
    cycles: Cycles | None
    """None if the stream is a rate."""
    usable: Spans
    waves: Waves


class Sources:
    """One session's choice of streams. Coverage is weighed over `play`."""

    def __init__(
        self, streams: StreamSet, play: Spans, marks: Spans, settings: SignalSettings
    ) -> None:
        self._streams, self._play, self._marks, self.settings = streams, play, marks, settings
        self.notices: list[str] = []
        self.motion = cache(
            lambda role: find_motion(streams.of_kind("acc", role), settings.motion_threshold)
        )
        """A device's own motion, by its role."""
        wristbands = self._roles("ppg")
        self.role = self._main(wristbands, "ppg")
        """The device whose pulse wave is used."""
        self._others = [role for role in wristbands if role != self.role]
        self.notices += [
            f"“{role}” is left out: another person may have worn that second pulse sensor."
            for role in self._others
        ]

    @cached_property
    def pulse(self) -> list[HeartSource]:
        """Each unlike part of the pulse wave, by its clearest channel."""
        found, motion = [], self.motion(self.role)
        for part in self._streams.of_kind("ppg", self.role):
            tried = []
            for channel in channels(part):
                waves = pulse_wave(channel)
                cycles = Cycles.of_pulse(waves, motion, self._marks)
                tried.append(_of_cycles("pulse", channel, cycles, waves))
            found += _clearest(tried)
        return found

    @cached_property
    def heart(self) -> list[HeartSource]:
        """The source of heart rate, then whatever stands in where that was not recorded."""
        found, wanted = list(self._heart_sources()), self.settings.heart_source
        if wanted != "auto":
            found = [source for source in found if source.method == wanted]
            missing = f"The study takes heart rate from {HEART_SOURCES[wanted]}; there is none."
            self.notices += [missing] * (not found)
        found = [source for source in found if len(source.usable)]
        named = [source for source in found if source.stream.spec.role == self.settings.role]
        offers = [list(parts) for _, parts in groupby(named or found, _origin)]
        seconds = [self._seconds([part.usable for part in parts]) for parts in offers]
        for parts, given in zip(offers, seconds, strict=True):
            if given >= _ENOUGH * max(seconds):
                role, beats = parts[0].stream.spec.role, wanted == "auto" and parts[0].cycles
                rest = [part for other in offers if other is not parts for part in other]
                return parts + [
                    p for p in rest if beats and p.cycles and p.stream.spec.role == role
                ]
        return []

    @cached_property
    def eda(self) -> list[Stream]:
        """The parts of one device's skin conductance that share a unit."""
        parts = [channel for part in self.parts("eda") for channel in channels(part)[:1]]
        units = [eda_unit(part.spec) for part in parts]
        self.notices += [
            f"Part of the skin conductance is left out: its unit ({unit or 'none'}) differs."
            for unit in dict.fromkeys(units)
            if unit != units[0]
        ]
        return [part for part, unit in zip(parts, units, strict=True) if unit == units[0]]

    def parts(self, kind: SignalKind) -> list[Stream]:
        """The streams of that kind from the one device that is taken for it."""
        roles = [role for role in self._roles(kind) if role not in self._others]
        return self._streams.of_kind(kind, self._main(roles, kind)) if roles else []

    def _heart_sources(self) -> Iterator[HeartSource]:
        """All that there are, in the order of `HEART_SOURCES`."""
        for part in self._by_role("ecg"):
            leads = [
                _of_cycles("ecg", lead, Cycles.of_beats(ecg_beats(lead), as_spans(), self._marks))
                for lead in channels(part)
            ]
            yield from _clearest(leads)
        own = []
        for ibi in self._reported("ibi"):
            source = _of_cycles("intervals", ibi, Cycles.of_intervals(ibi, self._marks))
            echo = seconds_in(overlap(source.usable, self._wave_recorded(ibi)))
            if ibi.spec.empatica or echo > seconds_in(source.usable) / 2:
                own.append(replace(source, method="device"))
            else:
                yield source
        yield from self.pulse
        for rate in self._reported("hr"):
            rate = numbers_only(
                replace(rate, values=np.where(rate.values > 0, rate.values, np.nan))
            )
            own.append(HeartSource("device", rate, None, without(rate.covered(), self._marks), []))
        for source in own:  # what a device made of a wave is no better than that wave
            alone = without(source.usable, self._wave_recorded(source.stream))
            yield replace(source, usable=alone) if self.settings.heart_source == "auto" else source

    def _wave_recorded(self, beside: Stream) -> Spans:
        parts = [part.stream for part in self.pulse if part.waves]
        return union(part.covered() for part in parts if part.spec.role == beside.spec.role)

    def _reported(self, kind: SignalKind) -> list[Stream]:
        parts = [part for part in self._by_role(kind) if part.spec.role not in self._others]
        return [channel for part in parts for channel in channels(part)[:1]]

    def _by_role(self, kind: SignalKind) -> list[Stream]:
        return [part for role in self._roles(kind) for part in self._streams.of_kind(kind, role)]

    def _roles(self, kind: SignalKind) -> list[str]:
        return list(dict.fromkeys(part.spec.role for part in self._streams.of_kind(kind)))

    def _main(self, roles: list[str], kind: SignalKind) -> str:
        """The study's choice; else the wristband, unless another covers much more."""
        if self.settings.role in roles:
            return self.settings.role
        seconds = {
            role: self._seconds([part.covered() for part in self._streams.of_kind(kind, role)])
            for role in sorted(roles, key=lambda role: role != WRISTBAND)
        }
        enough = _ENOUGH * max(seconds.values(), default=0)
        return next((role for role in seconds if seconds[role] >= enough), WRISTBAND)

    def _seconds(self, sets: list[Spans]) -> float:
        return seconds_in(overlap(union(sets), self._play))


def _of_cycles(
    method: str, stream: Stream, cycles: Cycles, waves: Waves | None = None
) -> HeartSource:
    usable = union([np.c_[cycles.start, cycles.end][cycles.usable]])
    return HeartSource(method, stream, cycles, usable, waves or [])


def _clearest(tried: list[HeartSource]) -> list[HeartSource]:
    return sorted(tried, key=lambda source: -seconds_in(source.usable))[:1]


def _origin(source: HeartSource) -> tuple[str, str, str]:
    return source.method, source.stream.spec.kind, source.stream.spec.role


def eda_unit(spec: StreamSpec) -> str:
    """The unit in which measures of this skin conductance are given."""
    if measures.in_microsiemens(spec):
        return "µS"
    return spec.unit if spec.calibrated else "uncalibrated"


def in_words(method: str, stream: Stream) -> str:
    """Such as "the pulse wave (wristband, green)"."""
    return f"{method} ({', '.join(filter(None, (stream.spec.role, *stream.spec.channels)))})"
