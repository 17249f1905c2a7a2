"""Everything that is derived from one session's wristband. Times are on the session clock."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from acquisition.spans import touching
from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.annotations import Mark, mark_spans
from analysis.export.selection import MAX_HOURS
from analysis.signals.beats import find_beats, pulse_wave
from analysis.signals.eda import Conductance, split_eda
from analysis.signals.heart import Cycles
from analysis.signals.masks import motion_spans
from analysis.signals.pulse_amplitude import pulse_amplitude
from analysis.signals.sampling import single_channel, uncovered, values_at
from analysis.signals.stretches import broken_line, numbers_only
from protocol.errors import LabError
from protocol.games import MARIO
from protocol.progress import Progress, silent

type Recipe = Literal["default", "toadstool"]
type Span = tuple[float, float]

RATE = 4
"""Rows a second in every series."""


class About(BaseModel):
    """What the series are of."""

    participant: str
    simulated: bool
    game: str = MARIO
    play: Span
    """The whole recording, if it has no play."""
    baseline: Span | None
    eda_unit: str
    events: dict[str, list[float]]
    notices: list[str]


@dataclass(frozen=True)
class Signals:
    """A session's derived signals. Masked values are NaN."""

    about: About
    time: Floats
    heart_rate: Floats
    published_amplitude: Floats
    cycles: Cycles
    eda: Conductance
    wave: Floats
    """Rows of (time, band-passed pulse wave), with a NaN value after each unbroken stretch."""

    def series(self, recipe: Recipe = "default") -> dict[str, Floats]:
        """Each measure at `time`."""
        default = recipe == "default"
        own = self.cycles.amplitude(self.about.play, self.time)
        return {
            "heart_rate": self.heart_rate,
            "rmssd": self.cycles.variability(self.time),
            "amplitude": own if default else self.published_amplitude,
            "eda_tonic": self.eda.tonic,
            "eda_phasic": self.eda.phasic,
        }


def derive(session: SessionData, marks: list[Mark], progress: Progress = silent) -> Signals:
    """Compute a session's signals. Whatever is missing is NaN, and said so in the notices."""
    bvp, eda = (single_channel(session.streams, name) for name in ("bvp", "eda"))
    time, notices = _grid(session), list[str]()
    play, baseline = play_span(session), _baseline(session, notices)
    if play is None:
        play = float(time[0]), float(time[-1]) + 1 / RATE
        notices.append("There is no play, so the whole recording stands in for it.")
    marked = mark_spans(marks)
    motion = motion_spans(session.streams.get("acc"))
    if motion is None:
        motion = np.empty((0, 2))
        notices += ["There is no acceleration, so motion is not masked."] if bvp or eda else []

    progress(0.1, "Finding beats")
    waves = pulse_wave(bvp) if bvp else []
    cycles = Cycles.of_beats(find_beats(waves), motion, marked)
    if bvp and not cycles.usable.any():
        notices.append("The pulse wave has no usable beats, so there is no default amplitude.")
    elif not bvp:
        notices.append("There is no pulse wave, so there is no pulse amplitude.")
        if ibi := single_channel(session.streams, "ibi"):
            cycles = Cycles.of_intervals(ibi, marked)
    heart_rate = cycles.heart_rate(time)
    if not bvp and not cycles.usable.any() and (hr := single_channel(session.streams, "hr")):
        in_contact = replace(hr, values=np.where(hr.values > 0, hr.values, np.nan))
        heart_rate = values_at(numbers_only(in_contact), time)
        heart_rate[touching(time, time, marked)] = np.nan
        notices.append("The heart rate is the device's own; without beats there is no variability.")

    progress(0.8, "Splitting skin conductance")
    conductance = split_eda(eda, time, motion, marked)
    if np.isnan(conductance.tonic).all():
        why = "too short, masked or without skin contact" if eda else "missing"
        notices.append(f"Skin conductance is {why}.")
    about = About(
        participant=session.info.participant,
        simulated=session.info.simulated,
        game=session.info.rules.name,
        play=play,
        baseline=baseline,
        eda_unit="µS" if not eda else eda.spec.unit if eda.spec.calibrated else "uncalibrated",
        events={
            name: [e.time for e in session.events if e.name == name]
            for name in session.info.rules.about.key_events
        },
        notices=notices,
    )
    published = published_at(bvp, play, time) if bvp else np.full(len(time), np.nan)
    published[(time < play[0]) | (time > play[1])] = np.nan
    return Signals(about, time, heart_rate, published, cycles, conductance, broken_line(waves))


def play_span(session: SessionData) -> Span | None:
    """The start and end of play, if there was any."""
    span = session.phases().get(session.study.play.name)
    if span is None and len(frames := session.game.time):
        span = float(frames[0]), float(frames[-1])
    return span if span and span[1] > span[0] else None


def published_at(bvp: Stream, play: Span, times: Floats) -> Floats:
    """The published amplitude, which masks nothing; it is NaN only where no wave was recorded."""
    return np.where(uncovered(bvp, times), np.nan, pulse_amplitude(bvp, play, times))


def _grid(session: SessionData) -> Floats:
    ends = [t for each in session.streams.values() for t in (*each.time[:1], *each.time[-1:])]
    first, last = min([0, *ends]), max([session.info.duration, *ends])
    if last - first > MAX_HOURS * 3600:
        raise LabError(
            f"The session of {session.info.participant} spans more than {MAX_HOURS} hours.",
            "Let another session count for that participant.",
        )
    time: Floats = np.arange(np.floor(first * RATE), np.floor(last * RATE) + 1) / RATE
    return time


def _baseline(session: SessionData, notices: list[str]) -> Span | None:
    rest = next((phase.name for phase in session.study.phases if phase.kind == "rest"), "")
    span = session.phases().get(rest)
    if span and span[1] > span[0]:
        return span
    why = " (imports have none)" if session.info.outcome == "imported" else ""
    notices.append(f"There is no baseline phase{why}, so nothing is given relative to one.")
    return None
