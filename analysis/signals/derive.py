"""Everything that is derived from one session's streams. Times are on the session clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from acquisition.quality import coverage, share_of
from acquisition.segments import Timeline
from acquisition.spans import Spans, as_spans, inside, outside, touching, union, without
from acquisition.stream_set import StreamSet
from acquisition.streams import Floats, SignalKind, Stream, StreamSpec
from analysis.signals.eda import EDA_METHODS, Conductance, split_eda
from analysis.signals.heart import Cycles
from analysis.signals.optional import Reading, optional_series
from analysis.signals.pulse_amplitude import published_changes, pulse_amplitude
from analysis.signals.quality import Quality
from analysis.signals.sampling import RATE as RATE
from analysis.signals.sampling import broken_line, uncovered, values_at
from analysis.signals.sources import HEART_SOURCES, Sources, eda_unit, in_words
from protocol.errors import LabError
from protocol.progress import Progress, silent
from protocol.study import SignalSettings

type Recipe = Literal["default", "toadstool"]

MAX_HOURS = 100
_HEART_KINDS: tuple[SignalKind, ...] = ("ecg", "ibi", "ppg", "hr")


class Measure(NamedTuple):
    """What a measure is."""

    title: str
    unit: str
    series: str
    """The series on whose usable time it rests."""
    optional: bool = False
    """Whether it goes unmentioned where it has no value."""


MEASURES = {
    "heart_rate": Measure("Heart rate", "bpm", "heart_rate"),
    "rmssd": Measure("Variability (RMSSD)", "ms", "heart_rate"),
    "sdnn": Measure("Variability (SDNN)", "ms", "heart_rate"),
    "lf_power": Measure("Low-frequency variability", "ms²", "heart_rate", optional=True),
    "hf_power": Measure("High-frequency variability", "ms²", "heart_rate", optional=True),
    "amplitude": Measure("Pulse amplitude", "", "amplitude"),
    "eda_tonic": Measure("Tonic EDA", "{eda}", "eda_tonic"),
    "eda_phasic": Measure("Phasic EDA", "{eda}", "eda_phasic"),
    "response_rate": Measure("EDA responses", "per minute", "eda_phasic"),
    "response_size": Measure("EDA response size", "{eda}", "eda_phasic"),
    "skin_temperature": Measure("Skin temperature", "°C", "skin_temperature", optional=True),
    "pupil_size": Measure("Pupil size", "mm", "pupil_size", optional=True),
    "breathing_rate": Measure("Breathing rate", "per minute", "breathing_rate", optional=True),
}
SERIES = ("heart_rate", "rmssd", "amplitude", "eda_tonic", "eda_phasic")
"""The measures that have a value at each moment, and a column in every session."""


def measure_title(name: str, unit: str) -> str:
    """Such as "Heart rate, bpm"."""
    return ", ".join(filter(None, (MEASURES[name].title, unit)))


class Provenance(BaseModel):
    """How a session's signals came about."""

    sources: dict[str, str]
    wave: StreamSpec | None
    """The channel of the pulse wave that `Signals.wave` and `Signals.published` are of."""
    eda_unit: str
    optional: dict[str, str]
    """The unit of each row of `Signals.optional`, by its measure."""
    settings: SignalSettings
    quality: Quality
    notices: list[str]


@dataclass(frozen=True)
class Signals:
    """A session's derived signals. Masked values are NaN."""

    provenance: Provenance
    time: Floats
    play: Spans
    """Active play; all that was active in a session without any."""
    breaks: Spans
    marks: Spans
    cycles: Cycles
    """From the source of heart rate."""
    device_rate: Floats
    """The device's own heart rate at `time`; empty unless that is the source."""
    pulse: Cycles
    """From the pulse wave, with heights of which 0.5 is the median in `play`."""
    wave: Floats
    """Rows of (time, band-passed pulse wave), with a NaN value after each unbroken stretch."""
    published: Floats
    """Rows of (time, the published amplitude from then on)."""
    eda: Conductance
    optional: Floats
    """A row at `time` for each further series that was recorded."""

    @property
    def sources(self) -> dict[str, str]:
        """For each measure that has a source, that source in words."""
        return self.provenance.sources

    @property
    def notices(self) -> list[str]:
        """What is missing or was left out."""
        return self.provenance.notices

    @property
    def quality(self) -> Quality:
        """How good the signals were during play."""
        return self.provenance.quality

    def unit(self, name: str) -> str:
        """A measure's unit; empty if it has none."""
        usual = MEASURES[name].unit.format(eda=self.provenance.eda_unit)
        return self.provenance.optional.get(name, usual)

    @property
    def method(self) -> str:
        """The study's settings that they rest on, as a sentence."""
        settings = self.provenance.settings
        return (
            f"A wrist counts as moving above {settings.motion_threshold:g} g, "
            f"and EDA is split by {EDA_METHODS[settings.eda_method]}."
        )

    def title(self, name: str) -> str:
        """A measure's title with its unit."""
        return measure_title(name, self.unit(name))

    def series(self, recipe: Recipe = "default") -> dict[str, Floats]:
        """Each of `SERIES`, and each optional one that was recorded, at `time`."""
        return self._series if recipe == "default" else self._published_series

    def at(self, times: Floats, recipe: Recipe = "default") -> dict[str, Floats]:
        """The `series` at any times. The published amplitude is defined for play only."""
        marked = touching(times, times, self.marks)

        def between_rows(values: Floats) -> Floats:
            return np.where(marked, np.nan, np.interp(times, self.time, values, np.nan, np.nan))

        if recipe == "default":
            amplitude = self.pulse.at(self.pulse.height, times)
        else:
            amplitude = np.where(inside(times, self.play), self.published_at(times), np.nan)
        own = self.device_rate
        return {
            "heart_rate": between_rows(own) if len(own) else self.cycles.heart_rate(times),
            "rmssd": self.precise.variability(times, self.breaks),
            "amplitude": amplitude,
            "eda_tonic": between_rows(self.eda.tonic),
            "eda_phasic": between_rows(self.eda.phasic),
        } | dict(zip(self.provenance.optional, map(between_rows, self.optional), strict=True))

    def published_at(self, times: Floats) -> Floats:
        """The published amplitude, which masks nothing; NaN only where no wave was recorded."""
        time, amplitude = self.published.T
        held: Floats = np.r_[np.nan, amplitude][time.searchsorted(times, "right")]
        return held

    def beats(self) -> tuple[Floats, Floats]:
        """The time of each usable beat, and the seconds since the one before."""
        return self.cycles.end[self.cycles.usable], self.cycles.interval[self.cycles.usable]

    @cached_property
    def precise(self) -> Cycles:
        """The `cycles` that variability rests on."""
        return self.cycles.precise()

    @cached_property
    def _series(self) -> dict[str, Floats]:
        return self.at(self.time)

    @cached_property
    def _published_series(self) -> dict[str, Floats]:
        return self.at(self.time, "toadstool")


def derive(
    streams: StreamSet,
    timeline: Timeline,
    marks: Spans,
    settings: SignalSettings,
    progress: Progress = silent,
) -> Signals:
    """Compute a session's signals. Whatever is missing is NaN, and said so in the notices."""
    play, time = timeline.of_interest, _grid(streams, timeline)
    breaks = union([as_spans([(pause.start, pause.end) for pause in timeline.breaks])])
    progress(0.1, "Finding beats")
    sources = Sources(streams, play, marks, settings)
    motion, covered = sources.motion(sources.role), coverage(streams, play, timeline.info.quality)
    heart, pulse, eda = sources.heart, sources.pulse, sources.eda
    motion.acceleration.clear()  # only beats need it, and a day's is large
    streams.forget("acc")
    progress(0.8, "Splitting skin conductance")
    moved = sources.motion(eda[0].spec.role).moved if eda else as_spans()
    # Without a beat in play, the scale comes from the whole recording.
    in_play = any(part.cycles and part.cycles.precise().within(play).any() for part in pulse)
    scale = play if in_play else outside(breaks)
    conductance = split_eda(eda, time, moved, marks, settings.eda_method)
    optional = optional_series(sources, time, marks)
    cycles = Cycles.joined([(part.cycles, part.stream.covered()) for part in heart if part.cycles])
    device_rate = _device_rate([part.stream for part in heart if not part.cycles], time, marks)
    rate, during = device_rate if len(device_rate) else cycles.heart_rate(time), inside(time, play)
    published = published_changes(pulse[0].stream, play) if pulse else np.empty((0, 2))
    quality = Quality(
        coverage=covered,
        pulse=usable_share(rate[during]) if any(map(streams.of_kind, _HEART_KINDS)) else None,
        still=share_of(play, without(motion.recorded, motion.moved))
        if len(motion.recorded)
        else None,
        contact=share_of(play, conductance.contact) if eda else None,
    )
    streams.forget("ppg")
    return Signals(
        _provenance(sources, conductance, optional, quality),
        time,
        play,
        breaks,
        marks,
        cycles,
        device_rate,
        Cycles.joined(
            [(p.cycles.precise().scaled(scale), p.stream.covered()) for p in pulse if p.cycles]
        ),
        broken_line(pulse[0].waves if pulse else []),
        published,
        conductance,
        np.reshape([reading.values for reading in optional], (-1, len(time))),
    )


def _grid(streams: StreamSet, timeline: Timeline) -> Floats:
    used = [part for kind in _HEART_KINDS for part in streams.of_kind(kind)]
    used += streams.of_kind("eda")
    ends = [0, timeline.phases[-1].end, *(end for part in used for end in part.time[[0, -1]])]
    if max(ends) - min(ends) > MAX_HOURS * 3600:
        raise LabError(f"The session spans more than {MAX_HOURS} hours.", "Exclude it.")
    time: Floats = np.arange(np.floor(min(ends) * RATE), np.floor(max(ends) * RATE) + 1) / RATE
    return time


def usable_share(values: Floats) -> float:
    """The share of a series' rows that are not masked."""
    return int(np.isfinite(values).sum()) / max(len(values), 1)


def _device_rate(parts: list[Stream], time: Floats, marks: Spans) -> Floats:
    rate = np.full(len(time) if parts else 0, np.nan)
    for part in parts:
        rate = np.where(np.isnan(rate), values_at(part, time), rate)
        rate[touching(time, time, marks)] = np.nan
    return rate


def _provenance(
    sources: Sources, conductance: Conductance, optional: list[Reading], quality: Quality
) -> Provenance:
    heart, pulse, eda = sources.heart, sources.pulse, sources.eda
    beats = [part for part in heart if part.cycles]
    clear = [part.stream for part in pulse if len(part.usable)]
    by_series = {
        "heart_rate": [in_words(HEART_SOURCES[part.method], part.stream) for part in heart],
        "amplitude": [in_words(HEART_SOURCES["pulse"], stream) for stream in clear],
        "eda_tonic": [in_words("skin conductance", part) for part in eda],
    } | {reading.name: [reading.source] for reading in optional}
    by_series["eda_phasic"] = by_series["eda_tonic"]
    said = {
        name: ", or else ".join(dict.fromkeys(by_series[measure.series]))
        for name, measure in MEASURES.items()
        if by_series.get(measure.series)
        and (beats or measure.series != "heart_rate" or name == "heart_rate")
    }
    motion, notices = sources.motion(sources.role), sources.notices
    if (pulse or eda) and not len(motion.recorded):
        notices.append("There is no acceleration, so motion is not masked.")
    if not pulse:
        notices.append("There is no pulse wave, so there is no pulse amplitude.")
    elif not clear:
        notices.append("The pulse wave has no usable beats, so there is no default amplitude.")
    elif len(clear) > 1:
        notices.append("The pulse sensor changed, so each part has its own scale of amplitude.")
    if heart and not beats:
        notices.append("The heart rate is the device's own; without beats there is no variability.")
    if np.isnan(conductance.tonic).all():
        why = "too short, masked or without skin contact" if eda else "missing"
        notices.append(f"Skin conductance is {why}.")
    return Provenance(
        sources=said,
        wave=pulse[0].stream.spec if pulse else None,
        eda_unit=eda_unit(eda[0].spec) if eda else "µS",
        optional={reading.name: reading.unit for reading in optional},
        settings=sources.settings,
        quality=quality,
        notices=notices,
    )


def published_at(bvp: Stream, play: tuple[float, float], times: Floats) -> Floats:
    """The published amplitude of one stream."""
    return np.where(uncovered(bvp, times), np.nan, pulse_amplitude(bvp, play, times))
