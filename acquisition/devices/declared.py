"""What an LSL stream is, live or from a file: by its declared type and unit, then by its name."""

import re
from dataclasses import dataclass, replace
from typing import Self
from xml.etree.ElementTree import Element

import numpy as np

from acquisition.alignment import align
from acquisition.devices.signals import variant
from acquisition.streams import Floats, SignalKind, Stamps, Stream, kind_declared

_WORDS: dict[SignalKind, str] = {
    "other": r"time ?stamps?|time|counter|index|sequence|packet|quality|ambient|contact|battery"
    r"|gyro\w*|mag|magnet\w*|scr|hrv|impedance|eeg|emg|eog|nirs|audio|video",
    "ibi": r"r ?r ?i?|r ?rinterval\w*|ibi|ppi|nn|inter ?beat|(?:beat|pp) intervals?",
    "hr": r"hr|bpm|(?:heart|pulse) ?rate",
    "ecg": r"ecg|ekg|electrocardio\w*",
    "ppg": r"ppg|bvp|pleth\w*|photopleth\w*",
    "eda": r"eda|gsr|electrodermal|skin ?(?:conductance|resistance)",
    "acc": r"acc[xyz]?|accel\w*",
    "temp": r"te?mp|temperature",
    "respiration": r"resp|respiration|breath\w*",
    "gaze": r"gaze",
    "pupil": r"pupil",
    "markers": r"markers?|triggers?|events?|stim",
}
_UNITS: dict[str, tuple[SignalKind, str]] = {
    "µS": ("eda", r"(?:μ|u|micro) ?(?:s|siemens?|mhos?)"),
    "nS": ("eda", r"nano ?siemens?"),
    "S": ("eda", r"siemens"),
    "MΩ": ("eda", r"(?:m|mega) ?(?:ω|ohms?)"),
    "kΩ": ("eda", r"(?:k|kilo) ?(?:ω|ohms?)"),
    "Ω": ("eda", r"ω|ohms?"),
    "ms": ("ibi", r"ms|msecs?|milli ?sec(?:ond)?s?"),
    "s": ("ibi", r"s|secs?|seconds?"),
    "bpm": ("hr", r"bpm|beats ?(?:per |/)min(?:ute)?"),
    "mg": ("acc", r"mg|milli[ -]?gs?"),
    "m/s²": ("acc", r"m/s\^?[2²]|m/\(s\^2\)"),
    "1/64 g": ("acc", r"1/64 ?g"),
    "g": ("acc", r"g"),
    "°C": ("temp", r"°c|(?:deg(?:rees)? ?)?celsius|deg(?:rees)? ?c"),
}
"""The kind that each unit measures, and its spellings in lower case."""
_SCALES = {"nS": 1e-3, "S": 1e6, "ms": 1e-3, "mg": 1e-3, "m/s²": 1 / 9.80665}
_RESISTANCES = {"Ω": 1e6, "kΩ": 1e3, "MΩ": 1.0}
_USUAL_UNITS = {"eda": "µS", "ibi": "s", "acc": "g"}
_TELLING_UNITS = ("µS", "nS", "bpm", "mg", "m/s²", "°C")
"""Those that name a kind by themselves; a time or a resistance may be of anything."""
_MILLISECONDS = 10
"""No heart's interval is as many seconds, or as few milliseconds."""
_WHOLE: tuple[SignalKind, ...] = ("gaze", "pupil", "markers")
"""Streams of these kinds are never split by channel."""


@dataclass(frozen=True)
class Declaration:
    """What a stream says of itself, with a label and a unit for each channel."""

    name: str
    type: str
    labels: tuple[str, ...]
    units: tuple[str, ...]
    is_text: bool = False
    description: str = ""
    """Whatever else it says, in words."""

    @classmethod
    def of_xml(cls, info: Element) -> Self:
        """From LSL's `<info>` element."""
        count, channels = int(info.findtext("channel_count", "")), info.findall("desc/channels/*")
        labels = [_text(channel, "label") or _text(channel, "name") for channel in channels]
        units = [_text(channel, "unit") or _text(channel, "units") for channel in channels]
        if len(set(labels) - {""}) != count or len(labels) != count:
            labels = [str(number) for number in range(1, count + 1)]
        if len(units) != count or not any(units):
            common = units[0] if len(set(units)) == 1 else ""
            units = [common or _text(info, "desc//unit") or _text(info, "desc//units")] * count
        words = " ".join(text for desc in info.iter("desc") for text in desc.itertext())
        is_text = _text(info, "channel_format") == "string"
        title, content = _text(info, "name"), _text(info, "type")
        return cls(title, content, tuple(labels), tuple(units), is_text, words)

    @property
    def kind(self) -> SignalKind:
        """Some bridges declare their beat intervals as markers, so there the name decides."""
        declared, named = kind_declared(self.type), kind_named(self.name)
        if self.is_text:
            return "markers"
        if declared != "other":
            return named if declared == "markers" and named in ("ibi", "hr") else declared
        measured = {_kind_measured(unit) for unit in self.units}
        by_unit = measured.pop() if len(measured) == 1 else None
        return kind_named(self.type) or by_unit or named or "other"

    def fields(self, name: str) -> dict[str, object]:
        """Those of its `StreamSpec`, if it is stored as `name`."""
        kind, units = self.kind, []
        for label, unit in zip(self.labels, self.units, strict=True):
            own = kind if kind in _WHOLE else kind_named(label) or kind
            texts = label, self.name, self.description
            units.append(unit or next(filter(None, (unit_in(text, own) for text in texts)), ""))
        alike = len(set(units)) == 1
        return {
            "name": name,
            "role": name,
            "kind": kind,
            "unit": units[0] if alike else "",
            "channels": self.labels if len(self.labels) > 1 else (),
            "channel_units": () if alike else tuple(units),
        }


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _words(text: str) -> str:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", apart)).lower()


def kind_named(text: str) -> SignalKind | None:
    """The kind that a name, type or label speaks of."""
    words = _words(text)
    return next((kind for kind in _WORDS if re.search(rf"\b(?:{_WORDS[kind]})\b", words)), None)


def without_signal(text: str, kind: SignalKind) -> str:
    """What is left of a stream's name or ID without its signal, colour of light or axis."""
    signals = "|".join(
        [*_WORDS.values(), "raw|red|gree?n|ir|infrared", *["[xyz]"] * (kind == "acc")]
    )
    return " ".join(re.sub(rf"\b(?:{signals})\b", " ", _words(text)).split())


def units_of(kind: SignalKind) -> list[str]:
    """The units in which a kind of signal is understood."""
    return [unit for unit, (measures, _) in _UNITS.items() if measures == kind]


def unit_in(text: str, kind: SignalKind) -> str:
    """The one unit of this kind that a text mentions, if it does."""
    if text in units_of(kind):
        return text
    found, rest = [], text.casefold()
    for unit in units_of(kind):
        rest, mentions = re.subn(rf"(?<![^\W_]|['’/])(?:{_UNITS[unit][1]})(?![^\W_]|/)", " ", rest)
        found += [unit] * bool(mentions)
    return found[0] if len(found) == 1 else ""


def _kind_measured(unit: str) -> SignalKind | None:
    telling = (u for u in _TELLING_UNITS if re.fullmatch(_UNITS[u][1], unit.casefold()))
    return next((_UNITS[known][0] for known in telling if unit not in ("us", "µs")), None)


def standardised(stream: Stream, *, split: bool = True) -> list[Stream]:
    """One stream for each kind among its channels, its own kind first, in the usual units."""
    spec = stream.spec
    if stream.is_text or spec.kind in _WHOLE or not len(stream.time):
        return [stream]
    columns = stream.values.reshape(len(stream.time), -1).T
    kinds = [spec.kind] * len(columns)
    if split and len(spec.channels) == len(columns) > 1:
        channels = zip(spec.channels, spec.units, columns, strict=True)
        kinds = [_channel_kind(spec.kind, *channel) for channel in channels]
    parts: list[Stream] = []
    for kind in sorted(dict.fromkeys(kinds), key=lambda kind: kind != spec.kind):
        part = replace(stream, spec=variant(spec, kind=kind))
        if len(chosen := [n for n, own in enumerate(kinds) if own == kind]) < len(kinds):
            units = [spec.units[n] for n in chosen]
            adjacent = slice(chosen[0], chosen[-1] + 1)  # a view, as an amplifier's hour is large
            several = adjacent if chosen[-1] - chosen[0] < len(chosen) else chosen
            part.values = stream.values[:, several if len(chosen) > 1 else chosen[0]]
            part.spec = variant(
                part.spec,
                name=f"{spec.name}_{kind}" if parts else spec.name,
                part_of=spec.part_of and f"{spec.part_of}_{kind}",
                channels=[spec.channels[n] for n in chosen] if len(chosen) > 1 else (),
                unit=units[0] if len(set(units)) == 1 else "",
                channel_units=units if len(set(units)) > 1 else (),
            )
        part = _in_usual_unit(part)
        parts.append(_as_beats(part) if kind == "ibi" and not spec.empatica else part)
    return parts


def _channel_kind(whole: SignalKind, label: str, unit: str, values: Floats) -> SignalKind:
    timed = whole == "hr" and unit_in(unit, "ibi")
    own = kind_named(label) or _kind_measured(unit) or ("ibi" if timed else whole)
    counts = own != "other" and len(values) > 20 and (np.diff(values[:100_000]) > 0).all()
    return "other" if counts and not kind_named(label) else own


def in_seconds(intervals: Floats) -> Floats:
    """Beat intervals that may be given in milliseconds."""
    return np.where(intervals > _MILLISECONDS, intervals / 1e3, intervals)


def _in_usual_unit(stream: Stream) -> Stream:
    spec = stream.spec
    if spec.kind not in _USUAL_UNITS or not spec.calibrated:
        return stream
    units = [unit_in(unit, spec.kind) for unit in spec.units]
    if spec.kind == "ibi":  # the size of a beat interval is surer than what is declared for it
        values = in_seconds(stream.values)
        units = ["ms"] * bool((values < stream.values).any())
    elif not all(units) or "1/64 g" in units:
        return stream
    else:
        columns = stream.values.reshape(len(stream.time), -1).T
        values = np.stack(list(map(_converted, columns, units)), 1).reshape(stream.values.shape)
    usual = _USUAL_UNITS[spec.kind]
    given = ", ".join(dict.fromkeys(unit for unit in units if unit != usual))
    note = f"{spec.note} Converted from {given}.".strip() if given else spec.note
    spec = variant(spec, unit=usual, channel_units=(), note=note)
    return replace(stream, values=values, spec=spec)


def _converted(values: Floats, unit: str) -> Floats:
    if unit in _RESISTANCES:
        return _RESISTANCES[unit] / np.where(values > 0, values, np.nan)
    return values * _SCALES.get(unit, 1.0)


def _as_beats(stream: Stream) -> Stream:
    """One sample for each beat, at its time. A strap sends beats once a second, however many."""
    rows = stream.values.reshape(len(stream.time), -1)
    beat = rows > 0
    if rows[beat].sum() > 1.25 * np.ptp(stream.time) + 2 * _MILLISECONDS:  # each is held or resent
        beat &= np.diff(rows, axis=0, prepend=0).any(axis=1, keepdims=True)
    time, intervals = stream.time[np.nonzero(beat)[0]], rows[beat]
    spec = variant(stream.spec, nominal_rate=0, channels=())
    if len(time) > 2 and np.median(np.abs(np.diff(time) - intervals[1:])) > 0.02:
        unknown, none = np.full(len(time), np.nan), np.zeros(len(time), np.int64)
        stamps = Stamps(time + spec.delay, np.cumsum(intervals), unknown, none - 1, none)
        fitted = align(spec, intervals, stamps)
        fitted.fit.origin = stream.fit.origin
        fitted.stamps = (
            stream.stamps if stream.stamps and beat.size == beat.sum() == len(beat) else stamps
        )
        return fitted
    if rows.shape[1] == 1 and beat.all() and not stream.spec.nominal_rate:
        return stream
    return Stream(spec, time, intervals, stream.fit.model_copy(update={"fitted_rate": 0}))
