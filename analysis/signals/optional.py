"""Series that a session has only if their signal was recorded. Times are on the session clock."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from acquisition.spans import as_spans, runs, touching
from acquisition.streams import Floats, Stream
from analysis.signals.beats import between_samples, usual
from analysis.signals.sampling import RATE, channels, in_rows, numbers_only
from analysis.signals.sources import Sources, in_words

_SKIN = 20, 43  # °C
_PUPIL = 1.5, 9  # mm
_LID = 0.1
"""Seconds on each side of a blink in which the lid hides part of the pupil."""
_SIZE = re.compile("pupil|diam", re.IGNORECASE)
_NO_SIZE = re.compile(r"pos|cent|conf|valid|time|(^|[\W_\d])[xyz]($|[\W_\d])|l[xyz]$", re.I)
_BREATHING = 0.05, 1  # Hz
_SHALLOWEST = 0.3
"""A breath's depth as a share of the usual swing."""
_FEWEST_BREATHS = 5
_MOST_UNEVEN = 0.2
"""The share by which breaths may differ from their neighbours as a rule; noise does by more."""


class Reading(NamedTuple):
    """One of `MEASURES` at each row of a session; NaN where it is masked."""

    name: str
    values: Floats
    unit: str
    source: str


def _skin_temperature(sources: Sources, time: Floats) -> Iterator[Reading]:
    for part in sources.parts("temp"):
        for sensor in channels(part)[:1]:
            values, unit = in_rows(sensor, time), sensor.spec.unit.casefold()
            if re.search(r"f$|fahr", unit):
                values = (values - 32) / 1.8
            elif re.search(r"k$|kelvin", unit):
                values = values - 273.15
            values[(values < _SKIN[0]) | (values > _SKIN[1])] = np.nan
            yield Reading("skin_temperature", values, "°C", in_words("a thermometer", sensor))


def _pupil_size(sources: Sources, time: Floats) -> Iterator[Reading]:
    for part in sources.parts("pupil") + sources.parts("gaze"):
        labelled = [(eye.spec.channels[0], eye) for eye in channels(part)]
        eyes = [eye for label, eye in labelled if not _NO_SIZE.search(label)]
        named = [eye for eye in eyes if _SIZE.search(eye.spec.channels[0])]
        eyes = named or (eyes if part.spec.kind == "pupil" and len(eyes) <= 2 else [])
        eyes = [eye for eye in eyes if _length_unit(eye) == "mm"] or eyes
        rows = [row for eye in eyes if np.isfinite(row := _without_blinks(eye, time)).any()]
        if rows:  # pupils differ in size, so the loss of one must not make a step
            sizes = np.nanmedian(rows, axis=1, keepdims=True)
            mean = np.ma.masked_invalid(rows - sizes).mean(axis=0).filled(np.nan) + sizes.mean()
            source = f"an eye tracker ({part.spec.role})"
            yield Reading("pupil_size", mean, _length_unit(eyes[0]), source)


def _length_unit(eye: Stream) -> str:
    unit = eye.spec.unit
    return "mm" if re.fullmatch("mm|millimet.*", unit.casefold()) else unit or "uncalibrated"


def _without_blinks(eye: Stream, time: Floats) -> Floats:
    least, most = _PUPIL if _length_unit(eye) == "mm" else (0, np.inf)
    lost = runs(~((eye.values > least) & (eye.values < most)))
    blinks = as_spans(eye.time[lost - [0, 1]] + [-_LID, _LID])
    return in_rows(eye, time, touching(eye.time, eye.time, blinks))


def _breathing_rate(sources: Sources, time: Floats) -> Iterator[Reading]:
    for part in sources.parts("respiration"):
        for belt in channels(part)[:1]:
            values = in_rows(numbers_only(belt), time)
            if re.search("pm$|min", belt.spec.unit.casefold()):  # the device has counted them
                rate = np.where(values > 0, values, np.nan)
            else:
                rate = np.full(len(time), np.nan)
                for first, stop in runs(np.isfinite(values)):
                    rate[first:stop] = _breaths_a_minute(values[first:stop])
            yield Reading("breathing_rate", rate, "per minute", in_words("breathing", belt))


def _breaths_a_minute(chest: Floats) -> Floats | float:
    """At each row of an unbroken stretch, from the peak before it to the next."""
    from scipy.signal import butter, find_peaks, sosfiltfilt

    if len(chest) < RATE / _BREATHING[0] or not np.ptp(chest):
        return np.nan
    wave = sosfiltfilt(butter(2, _BREATHING, "bandpass", fs=RATE, output="sos"), chest)
    swing = np.ptp(np.percentile(wave, [5, 95]))
    peaks, _ = find_peaks(wave, prominence=_SHALLOWEST * swing, wlen=RATE / _BREATHING[0])
    if len(peaks) <= _FEWEST_BREATHS:
        return np.nan
    places = between_samples(wave, peaks)
    seconds = np.diff(places) / RATE
    even = usual(np.abs(np.log(seconds / usual(seconds)))) <= _MOST_UNEVEN
    rates = np.where(even & (seconds <= 1 / _BREATHING[0]), 60 / seconds, np.nan)
    held: Floats = np.r_[np.nan, rates, np.nan][places.searchsorted(np.arange(len(wave)))]
    return held if even.mean() >= 2 / 3 else np.nan


_READERS: tuple[Callable[[Sources, Floats], Iterator[Reading]], ...] = (
    _skin_temperature,
    _pupil_size,
    _breathing_rate,
)


def optional_series(sources: Sources, time: Floats, marks: Floats) -> list[Reading]:
    """Those that have any value. A later part in the same unit counts where the first has none."""
    found: dict[str, Reading] = {}
    for reading in (reading for read in _READERS for reading in read(sources, time)):
        reading.values[touching(time, time, marks)] = np.nan
        if np.isfinite(reading.values).any():
            first = found.setdefault(reading.name, reading)
            np.copyto(
                first.values,
                reading.values,
                where=np.isnan(first.values) & (first.unit == reading.unit),
            )
    return list(found.values())
