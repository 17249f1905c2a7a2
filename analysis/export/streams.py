"""The signals and derived measures that formats export, and how they are described."""

from dataclasses import replace

import numpy as np

from acquisition.devices.signals import variant
from acquisition.markers import holds_markers
from acquisition.streams import ClockFit, Floats, Stream, StreamSpec
from analysis.annotations import Trace
from analysis.export.privacy import SharedSession
from analysis.export.resampling import with_true_rate
from analysis.signals.derive import MEASURES, SERIES, Recipe
from analysis.signals.sampling import uncovered
from analysis.text_files import slug, unused

UNCALIBRATED = "uncalibrated"
_TRACE_RATE = 10
_PUBLISHED = "pulse_amplitude"
_BEATS = {
    "ibi": "The intervals between the beats from which heart_rate is derived",
    "ibi_recovered": "1 for an interval in ibi that was recovered from motion or noise, and is too "
    "imprecise for variability; else 0",
}


def numeric_streams(session: SharedSession) -> dict[str, Stream]:
    """Every recorded signal that has a number in it, and every trace, by its exported name."""
    streams: dict[str, Stream] = {}
    recorded = [part for part in session.streams if not holds_markers(part)]
    for stream in [*map(_as_exported, recorded), *map(_annotation, session.traces)]:
        if stream.has_value().any():
            streams[unused(slug(stream.spec.name) or "stream", streams)] = stream
    return streams


def describe(stream: Stream) -> str:
    """Where a stream's values come from, in a few sentences."""
    spec = stream.spec
    own = spec.empatica or stream.fit.origin in ("computed", "annotated")
    sentences = [spec.source, "" if own else "Not Empatica’s E4 signal", spec.note]
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences if sentence)


def channel_units(name: str, stream: Stream) -> dict[str, str]:
    """A heading for each column of the stream's values, with its unit."""
    spec, units = stream.spec, dict[str, str]()
    if stream.values.ndim == 1:
        return {name: spec.units[0]}
    for index in range(stream.values.shape[1]):
        channel = slug("".join(spec.channels[index : index + 1])) or str(index + 1)
        unit = spec.channel_units[index] if spec.channel_units else spec.unit
        units[unused(f"{name}_{channel}", units)] = unit
    return units


class MeasureColumns:
    """A session's derived measures, by their headings. The published recipe is a further one."""

    def __init__(self, session: SharedSession, recipe: Recipe) -> None:
        self._signals = signals = session.derived()
        self._published = session.published_at if recipe == "toadstool" else None
        self.time = signals.time
        self.units: dict[str, str] = {}
        self.sources: dict[str, str] = {}
        for name in signals.series():
            source, unit = signals.sources.get(name), signals.unit(name)
            heading = f"{name}_{unit}" if unit == UNCALIBRATED else name
            self.units[heading] = unit if source else ""
            how = f"from {session.neutral(source)}; empty where masked" if source else "no source"
            self.sources[heading] = f"{MEASURES[name].title}: {how}."
            self.sources[heading] += f" {signals.method}" * bool(source and name in SERIES)
        if self._published:
            self.units[_PUBLISHED] = ""
            self.sources[_PUBLISHED] = "The Toadstool paper’s recipe, in play. It masks nothing."

    def at(self, times: Floats) -> dict[str, Floats]:
        """Each measure at these times; NaN where it is masked."""
        series = self._signals.at(times)
        columns = list(series.values())
        if self._published:
            columns.append(self._published(times))
        return dict(zip(self.units, columns, strict=True))

    def beats(self) -> dict[str, Stream]:
        """The usable beats as the streams `ibi` and `ibi_recovered`, if there are any."""
        (time, interval), cycles = self._signals.beats(), self._signals.cycles
        recovered = ~self._signals.precise.usable[cycles.usable]

        def stream(name: str, unit: str, values: Floats) -> Stream:
            spec = StreamSpec(name=name, unit=unit, nominal_rate=0, source=_BEATS[name])
            return Stream(spec, time, values, ClockFit(origin="computed"))

        both = stream("ibi", "s", interval), stream("ibi_recovered", "", recovered.astype(float))
        return {part.spec.name: part for part in both if len(time)}


def _as_exported(stream: Stream) -> Stream:
    spec = stream.spec
    if spec.kind == "eda" and not spec.calibrated:
        note = "Its conversion to a conductance is unconfirmed; only its changes have meaning."
        name = f"{spec.name}_{UNCALIBRATED}"
        stream = replace(stream, spec=variant(spec, name=name, unit=UNCALIBRATED, note=note))
    elif spec.kind == "hr":
        stream = replace(stream, spec=variant(spec, name=f"device_{spec.name}"))
        if not spec.nominal_rate:
            return _once_a_second(stream)
    return with_true_rate(stream)


def _once_a_second(hr: Stream) -> Stream:
    """A heart rate that arrives with each beat goes out at 1 Hz, its silences as gaps."""
    silent = np.flatnonzero(uncovered(hr, (hr.time[:-1] + hr.time[1:]) / 2))
    gaps = np.c_[hr.time[silent], hr.time[silent + 1]]
    return replace(hr, spec=variant(hr.spec, nominal_rate=1), gaps=gaps)


def describe_trace(trace: Trace) -> str:
    """What was annotated, and by whom."""
    who = "the participant" if trace.by_participant else trace.rater
    ending = "" if trace.complete else ", who did not watch to the end"
    lag = f", less a reaction lag of {trace.lag:.2f} s" * bool(trace.lag)
    return f"{trace.dimension.capitalize()}, annotated by {who}{ending}{lag}"


def _annotation(trace: Trace) -> Stream:
    steps = np.arange(round((trace.time[-1] - trace.time[0]) * _TRACE_RATE) + 1)
    time = trace.time[0] + steps / _TRACE_RATE
    spec = StreamSpec(
        name=f"{slug(trace.dimension)[:24]}_{trace.rater}",
        unit="a.u.",
        nominal_rate=_TRACE_RATE,
        source=describe_trace(trace),
        note="The trace is unbounded (RankTrace), so only its changes have meaning.",
    )
    held = trace.value[trace.time.searchsorted(time + 1e-6) - 1]
    return Stream(spec, time, held, ClockFit(origin="annotated"))
