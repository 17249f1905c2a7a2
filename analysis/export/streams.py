"""The signals that every format exports, and how they are described."""

from dataclasses import replace

import numpy as np

from acquisition.storage.session import SessionData
from acquisition.streams import ClockFit, Stream, StreamSpec
from analysis.annotations import Trace, load_traces
from analysis.export.selection import ExportedSession
from analysis.signals.beats import heart_streams
from analysis.signals.sampling import uncovered
from analysis.signals.stretches import numbers_only
from analysis.text_files import slug, unused

UNCALIBRATED_EDA = "eda_uncalibrated"
_TRACE_RATE = 10


def numeric_streams(exported: ExportedSession, session: SessionData) -> dict[str, Stream]:
    """Every stream that has a number in it, by the name that it is exported under.

    HR and IBI are computed where the device gave none, and arousal traces are among them.
    """
    streams: dict[str, Stream] = {}

    def add(name: str, stream: Stream) -> None:
        if len(numbers_only(stream).time):
            streams[unused(slug(name) or "stream", streams)] = stream

    for name, stream in session.streams.items():
        if stream.values.dtype == object:
            continue
        if name.startswith("eda") and not stream.spec.calibrated:
            note = "Its conversion to a conductance is unconfirmed; only its changes have meaning."
            spec = stream.spec.model_copy(update={"unit": "uncalibrated", "note": note})
            add(name.replace("eda", UNCALIBRATED_EDA, 1), replace(stream, spec=spec))
        elif name == "hr" and not stream.spec.nominal_rate:
            add(name, _once_a_second(stream))
        else:
            add(name, stream)
    if "bvp" in streams and (absent := {"ibi", "hr"} - set(streams)):
        for computed in heart_streams(streams["bvp"]):
            if computed.spec.name in absent:
                add(computed.spec.name, computed)
    for trace in load_traces(exported.folder):
        if len(trace.time):
            name = "arousal_self" if trace.by_participant else f"arousal_{slug(trace.rater)}"
            add(name, _arousal(name, trace))
    return streams


def describe(stream: Stream) -> str:
    """Where a stream's values come from, in a few sentences."""
    spec = stream.spec
    own = spec.empatica or stream.fit.origin in ("computed", "annotated")
    sentences = [spec.source, "" if own else "Not Empatica’s E4 signal", spec.note]
    return " ".join(f"{each.rstrip('.')}." for each in sentences if each)


def channel_names(name: str, stream: Stream) -> list[str]:
    """A heading for each column of the stream's values."""
    if stream.values.ndim == 1:
        return [name]
    names: list[str] = []
    for index in range(stream.values.shape[1]):
        channel = slug("".join(stream.spec.channels[index : index + 1])) or str(index + 1)
        names.append(unused(f"{name}_{channel}", names))
    return names


def _once_a_second(hr: Stream) -> Stream:
    """A heart rate that arrives with each beat goes out at 1 Hz, its silences as gaps."""
    silent = np.flatnonzero(uncovered(hr, (hr.time[:-1] + hr.time[1:]) / 2))
    return replace(
        hr,
        spec=hr.spec.model_copy(update={"nominal_rate": 1}),
        gaps=np.c_[hr.time[silent], hr.time[silent + 1]],
    )


def _arousal(name: str, trace: Trace) -> Stream:
    steps = np.arange(round((trace.time[-1] - trace.time[0]) * _TRACE_RATE) + 1)
    time = trace.time[0] + steps / _TRACE_RATE
    spec = StreamSpec(
        name=name,
        unit="a.u.",
        nominal_rate=_TRACE_RATE,
        source=f"Arousal, annotated by {'the participant' if trace.by_participant else 'a rater'}",
        note="The trace is unbounded (RankTrace), so only its changes have meaning."
        + ("" if trace.complete else " It stops before the end of play."),
    )
    held = trace.value[trace.time.searchsorted(time + 1e-6) - 1]
    return Stream(spec, time, held, ClockFit(origin="annotated"))
