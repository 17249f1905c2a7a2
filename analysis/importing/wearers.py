"""Sorting a file's streams into devices, and the devices into one recording for each wearer."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from acquisition.devices.declared import kind_named, standardised, without_signal
from acquisition.devices.lsl.claim import Twins, batches
from acquisition.devices.lsl.discovery import AXES, TAG, Part, recognise
from acquisition.devices.signals import variant
from acquisition.events import Event
from acquisition.markers import marker_events
from acquisition.storage.study_folder import MAX_ID_LENGTH, check_id
from acquisition.streams import OTHER_CLOCK, USUAL_NAMES, WRISTBAND, SignalKind, Stream, StreamSpec
from analysis.import_choices import ImportChoices, StreamChoice, StreamTaken
from analysis.importing.recording import Recording, SourceStream, button_presses, source_print
from analysis.importing.stamps import fitted
from analysis.text_files import unused
from protocol.errors import LabError

_BODY: tuple[SignalKind, ...] = ("ppg", "eda", "ibi", "hr", "ecg")
"""A person has one of each, so two devices with the same may be on two people. The device that
has the earliest of them is the wristband."""
_NAMES = {kind: name for name, kind in USUAL_NAMES.items()}
_AXIS = re.compile(r"(?:.*[\W_]|acc\w*?)([xyz])", re.IGNORECASE)


class Devices:
    """The devices that gave a recording's `raw` streams, each under a name for people."""

    def __init__(self, recording: Recording, choices: ImportChoices) -> None:
        self._recording, self._choices = recording, choices
        self._parts: dict[str, list[tuple[Part, SourceStream]]] = defaultdict(list)
        parts = [(self._part(source), source) for source in recording.raw]
        known = {part.advert.source: part.device for part, _ in parts if part.signal}
        alike = defaultdict(list)
        for part, source in parts:
            own = part.signal or not part.advert.source
            device = part.device if own else known.get(part.advert.source, part.device)
            alike[device, part.advert.host].append((part, source))
        for (device, _), members in alike.items():
            for twin in _twins(members):
                first = twin[0][0]
                known_as = any(part.signal for part, _ in twin) and device
                shown = known_as or first.advert.source or first.advert.name or "stream"
                self._parts[unused(shown, self._parts, " #")] = twin
        self._kinds = {
            device: {kind for part, _ in members for kind in _kinds(part.spec)}
            for device, members in self._parts.items()
        }

    def taken(self) -> list[StreamTaken]:
        """What each stream is taken for."""
        rows = []
        for device, members in self._parts.items():
            for part, source in members:
                advert, spec = part.advert, part.spec
                rate = f"{advert.rate:g} Hz" if advert.rate else "irregular"
                channels = f"{advert.channels} channels" * (advert.channels > 1)
                shape = ", ".join(filter(None, (advert.type, channels, rate)))
                chosen = self._choice(source) is not None
                rows.append(StreamTaken(advert.name, device, shape, spec.kind, spec.unit, chosen))
        return rows

    def markers(self) -> list[str]:
        """What its markers say."""
        members = [member for members in self._parts.values() for member in members]
        streams = [_joined(p.spec, [source]) for p, source in members if p.spec.kind == "markers"]
        return [event.detail for event in marker_events(streams) + self._recording.events]

    def suggested_wearers(self) -> dict[str, str]:
        """An ID for each device, if two of them measure the same thing on a body."""
        pairs = combinations(self._kinds.values(), 2)
        if not any(one & other & {*_BODY} for one, other in pairs):
            return {}
        suggested: dict[str, str] = {}
        for device in (device for device, kinds in self._kinds.items() if kinds != {"markers"}):
            # An ID is exported, and a device's name may hold its address or its computer's name.
            own = hashlib.sha256(device.encode()).hexdigest()[:4]
            stem = f"{self._recording.participant[: MAX_ID_LENGTH - 30]}-wearer-{own}"
            suggested[device] = unused(stem, suggested.values(), "-")
        return suggested

    def recordings(self, participant: str | None) -> list[tuple[str | None, Recording]]:
        """Each wearer's recording, with their ID if the user gave it. Markers go to them all."""
        suggested, told = self.suggested_wearers(), self._choices.wearers
        if not suggested:
            return [(participant, self._recorded(list(self._parts)))]
        unknown = [device for device in suggested if device not in told]
        if participant and unknown:
            raise LabError(
                f"Different people may have worn {' and '.join(suggested)}.",
                "Say who wore each, in the import dialog or with --wearer DEVICE=ID.",
            )
        wearers = {device: told.get(device, usual) for device, usual in suggested.items()}
        found = []
        for wearer in filter(None, dict.fromkeys(wearers.values())):
            recording = self._recorded([d for d in self._parts if wearers.get(d, wearer) == wearer])
            recording.participant = wearer
            if guessed := [device for device in unknown if wearers[device] == wearer]:
                recording.notices.append(
                    f"Nobody said who wore {guessed[0]}, so it is taken for a person of its own, "
                    f"{wearer}."
                )
            found.append((None if guessed else check_id(wearer), recording))
        return found

    def _choice(self, source: SourceStream) -> StreamChoice | None:
        declared, choice = source.declared, self._choices.streams.get(source.advert.name)
        told = ", ".join((declared.type, *dict.fromkeys(declared.units)))
        return choice if choice and choice.applies_to(told) else None

    def _part(self, source: SourceStream) -> Part:
        """A wristband's stream has the `signal` that it would have live; any other has none."""
        advert, declared = source.advert, source.declared
        name = re.sub(r"[^a-z0-9]+", "_", advert.name.lower()).strip("_")[:60] or "stream"
        spec = StreamSpec.model_validate(
            declared.fields(name) | {"nominal_rate": advert.rate, "source": source.origin}
        )
        part = None if declared.is_text else recognise(advert)
        if part and spec.unit and part.spec.empatica and spec.unit != part.spec.unit:
            named = "empatica" in f"{advert.name} {advert.source}".lower()
            part = replace(part, spec=variant(part.spec, unit=spec.unit, empatica=named))
        elif part and spec.unit:
            part = replace(part, spec=variant(part.spec, unit=spec.unit))
        if part:
            part = replace(part, spec=variant(part.spec, source=source.origin))
        else:
            part = Part(advert, without_signal(advert.source or advert.name, spec.kind), "", spec)
        if choice := self._choice(source):
            if choice.kind != part.spec.kind and not declared.is_text:
                part = replace(part, signal="", spec=variant(spec, kind=choice.kind))
            if choice.unit:
                part = replace(part, spec=variant(part.spec, unit=choice.unit, channel_units=()))
        return part

    def _recorded(self, devices: list[str]) -> Recording:
        whole = self._recording
        recording = replace(whole, raw=[], streams={}, events=[*whole.events])
        recording.notices = [*whole.notices]
        streams = {device: self._streams(device, recording) for device in devices}
        kinds = {d: {s.spec.kind for s in streams[d] if not s.spec.doubt} for d in devices}
        main = next((d for kind in _BODY for d in devices if kind in kinds[d]), None)
        roles: set[str] = {WRISTBAND}
        for device in sorted(devices, key=lambda device: device != main):
            # A stream of motion or skin that names no device of its own is the wristband's.
            nameless = not any(part.advert.source for part, _ in self._parts[device])
            lacking = {"acc", "temp", "eda"} - kinds.get(main or "", set())
            role = WRISTBAND
            if device != main and not (nameless and set() < kinds[device] <= lacking):
                name = self._parts[device][0][0].spec.name  # an ID might be a device's address
                roles.add(role := unused(WRISTBAND if name in USUAL_NAMES else name, roles))
            for stream in streams[device]:
                _store(recording, stream, role)
        events = marker_events(s for s in recording.streams.values() if not s.spec.doubt)
        recording.events += events + _bounds(events + whole.events, self._choices)
        worn = [device for device in devices if self._kinds[device] != {"markers"}] or devices
        recording.origins = [source_print([source for _, source in self._parts[d]]) for d in worn]
        return recording

    def _streams(self, device: str, recording: Recording) -> list[Stream]:
        """A device's streams, with restarts joined and stamps fitted."""
        runs = defaultdict(list)
        for part, source in sorted(self._parts[device], key=lambda member: member[1].sent[0]):
            layout = part.spec.model_dump_json(), source.values.shape[1], source.foreign
            runs[part.advert.name, layout].append((part, source))
        streams, axes = list[Stream](), {}
        for members in runs.values():
            part, sources = members[0][0], [source for _, source in members]
            stream = _joined(part.spec, sources)
            axis = _AXIS.fullmatch(part.signal if part.signal in AXES else part.advert.name)
            if part.signal == TAG:
                recording.events += button_presses(() if stream.spec.doubt else stream.time)
            elif axis and stream.spec.kind == "acc" and stream.values.ndim == 1:
                axes[axis[1].lower()] = stream
            else:
                split = self._choice(sources[0]) is None
                at = 0 if part.signal else len(streams)
                streams[at:at] = standardised(stream, split=split)
        return streams + (standardised(_three_axes(axes), split=False) if axes else [])


def _kinds(spec: StreamSpec) -> set[SignalKind]:
    if spec.name == TAG:
        return set()
    labelled = () if spec.kind == "markers" else map(kind_named, spec.channels)
    return {spec.kind, *filter(None, labelled)}


def _twins(members: list[tuple[Part, SourceStream]]) -> list[list[tuple[Part, SourceStream]]]:
    """Streams of one name that ran side by side are two devices'. If nothing says which of the
    other streams go with which, each is a device of its own."""
    if not any(
        one.advert.name == other.advert.name
        and min(a.sent[-1], b.sent[-1]) - max(a.sent[0], b.sent[0]) > 5
        for (one, a), (other, b) in combinations(members, 2)
    ):
        return [members]
    made = {part.advert.created: (part, source) for part, source in members}
    if len(made) == len(members):
        parts = [replace(made[at][0], signal=made[at][0].advert.name) for at in sorted(made)]
        with suppress(Twins):
            return [[made[part.advert.created] for part in batch] for batch in batches(parts)]
    return [[member] for member in members]


def _joined(spec: StreamSpec, sources: list[SourceStream]) -> Stream:
    arrays = ([getattr(source, name) for source in sources] for name in ("values", "raw", "sent"))
    values, raw, sent = (np.concatenate(parts) if parts[1:] else parts[0] for parts in arrays)
    if values.dtype != object and not (spec.kind == "other" and values.dtype == np.float32):
        values = values.astype(float)
    link = np.repeat(np.arange(len(sources)), [len(source.sent) for source in sources])
    spec = variant(spec, doubt=OTHER_CLOCK * sources[0].foreign)
    return fitted(spec, values[:, 0] if values.shape[1] == 1 else values, raw, sent, link)


def _three_axes(axes: dict[str, Stream]) -> Stream:
    """Acceleration that came as a stream for each axis, at the times of the first."""
    first, columns = axes[min(axes)], []
    for axis in (axes[name] for name in sorted(axes)):
        between = (axis.time[1:] + axis.time[:-1]) / 2
        nearest = between.searchsorted(first.time)
        near = np.abs(axis.time[nearest] - first.time) <= 1 / (first.spec.nominal_rate or 1)
        columns.append(np.where(near, axis.values[nearest], np.nan))
    if len(axes) == 1:
        return replace(first, spec=variant(first.spec, channels=()))
    spec = variant(first.spec, name="acc", channels=sorted(axes))
    return replace(first, spec=spec, values=np.column_stack(columns))


def _store(recording: Recording, stream: Stream, role: str) -> None:
    """The wristband's streams get the usual names, and all others keep their own."""
    spec, streams = stream.spec, recording.streams
    kind, name = spec.kind, spec.name
    if kind in (*_BODY, *_NAMES):
        for other in streams.values():
            beside = min(other.time[-1], stream.time[-1]) > max(other.time[0], stream.time[0])
            if beside and (other.spec.role, other.spec.kind) == (role, kind):
                kind = "other"  # such as the same pulse in another colour of light
    if kind in _NAMES and role == WRISTBAND and not spec.doubt:
        name = _NAMES[kind]
    elif name in USUAL_NAMES:
        name = f"{role}_{name}" if role != WRISTBAND else f"lsl_{name}"
    own = role if kind != "markers" else name
    if len(stream.time):
        name = unused(name, streams)
        streams[name] = replace(stream, spec=variant(spec, name=name, kind=kind, role=own))


def _bounds(events: list[Event], choices: ImportChoices) -> list[Event]:
    """Markers that name the intervals which the user has defined by pairs of others."""
    bounds = []
    for name, (opening, closing) in ((n, pair) for n, pair in choices.intervals.items() if pair):
        start = None
        for event in sorted(event for event in events if event.name == "marker"):
            if start is not None and event.detail == closing:
                bounds += [Event(start, "marker", f"{name} start")]
                bounds += [Event(event.time, "marker", f"{name} end")]
                start = None
            elif event.detail == opening:
                start = event.time
    return bounds
