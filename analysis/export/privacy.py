"""What of a session may leave the study: no rater, operator, computer or address by name, and what
people typed only on request."""

import hmac
import re
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from acquisition.events import Event
from acquisition.segments import Timeline
from acquisition.storage.session import SessionInfo, VideoTrack
from acquisition.streams import USUAL_NAMES, Stream
from analysis.annotations import Mark, Trace
from analysis.session import Session

_NAMED = {
    "computer": re.compile(r"\(LSL on ([^)]+)\)|toadstool-markers-(\S+)|\b(\d+(?:\.\d+){3})\b"),
    "device": re.compile(
        r"\(Bluetooth ([^)]+)\)|Empatica E4 ([0-9A-F]{6})\b"
        r"|(?<![^\W_])((?:[0-9A-F]{2}[:_-]){5}[0-9A-F]{2})(?![^\W_])",
        re.IGNORECASE,
    ),
}
"""Where drivers, of every version, put a computer's name or a device's address."""
_HANDED_OVER = "operator_changed"
_IS_NAME = re.compile(r"[^\W\d_]{2}")
_HARMLESS = (
    *("extended", "countdown", "cue", "marker", "wristband_button"),
    *("paused", "frozen", "unfrozen", "clock_step", "video_dropped", "frames_skipped"),
)
"""Events whose detail may leave the study, as the game's may. Any other could name someone."""
_CUT_SHORT = ("skipped", "ended_early", "aborted")
_TYPED = ("note", "override", *_CUT_SHORT)
"""Events whose detail may hold the operator's words, and leaves only on request."""


def neutral_label(key: str, kind: str, name: str) -> str:
    """Such as `rater_3fa2c1`. A name has one throughout a study, and only `key` reveals whose."""
    digest = hmac.digest(key.encode(), " ".join(_words(name)).lower().encode(), "sha256")
    return f"{kind}_{digest.hex()[:6]}"


def _replacing(labels: dict[str, str]) -> Callable[[str], str]:
    """What puts the labels in place of these names, in any case and with any punctuation."""
    names = sorted(filter(_words, labels), key=len, reverse=True)
    spellings = "|".join("(" + r"[\W_]*".join(_words(name)) + ")" for name in names) or "(?!)"
    pattern = re.compile(rf"(?<![^\W_])(?:{spellings})(?![^\W_])", re.IGNORECASE)
    return partial(pattern.sub, lambda found: labels[names[(found.lastindex or 1) - 1]])


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


def shared_info(info: SessionInfo, key: str, *, free_text: bool) -> SessionInfo:
    """A session's `info` without its notices and, unless asked for, without what was typed."""
    operator = info.operator and neutral_label(key, "operator", info.operator)
    hidden: dict[str, object] = {"notices": [], "operator": operator, "abort_reason": ""}
    if not free_text:
        hidden["form_answers"] = [
            answer.model_copy(update={"value": None, "label": ""}) if answer.free_text else answer
            for answer in info.form_answers
        ]
    return info.model_copy(update=hidden)


class SharedSession:
    """The parts of a `Session` that a format may write."""

    def __init__(self, session: Session, key: str, *, free_text: bool, face: bool) -> None:
        self._session, self._key, self._free_text = session, key, free_text
        self.info = shared_info(session.info, key, free_text=free_text)
        self.derived = session.derived
        self.game_track, self.game_video = session.game_track, session.game_video
        self.game_video_stamps = session.game_video_stamps
        self.published_at = session.published_at
        self.face_track = session.face_track if face else VideoTrack()

    @property
    def duration(self) -> float:
        """The time of the last thing in it, for which an aligned session reads every stream."""
        return self._session.duration

    @cached_property
    def neutral(self) -> Callable[[str], str]:
        """Puts labels in place of this computer, and of those and the addresses that it names."""
        session, kinds = self._session, {socket.gethostname(): "computer"}
        texts = [f"{spec.source} {spec.note}" for spec in session.streams.specs.values()]
        texts += [event.detail for event in session.log if event.frame < 0]
        for text in {*texts, *session.info.notices}:
            for kind, pattern in _NAMED.items():
                kinds |= {"".join(groups): kind for groups in pattern.findall(text)}
        labels = {name: neutral_label(self._key, kind, name) for name, kind in kinds.items()}
        for name, kind in kinds.items():
            if kind == "computer" and not name[:1].isdigit():  # also without its domain
                labels.setdefault(name.partition(".")[0], labels[name])
        return _replacing(labels)

    @cached_property
    def log(self) -> list[Event]:
        """Its events. A note that is left out keeps its time."""
        return [
            event._replace(detail=self._typed(typed) or plain)
            for event, plain, typed in self._details()
        ]

    @cached_property
    def timeline(self) -> Timeline:
        """Its segments. An interval whose typed name is left out has a label instead."""
        named = []
        for interval in self._session.intervals():
            name = self._typed(interval.name) or neutral_label(self._key, "interval", interval.name)
            named.append(interval._replace(name=name + " (baseline)" * interval.baseline))
        return Timeline(self.info, self.log, self.game_track, named)

    @cached_property
    def streams(self) -> list[Stream]:
        """Its streams with their parts joined, those of a kind in order of coverage."""
        return list(map(self._stream, self._session.streams.joined().values()))

    @cached_property
    def marks(self) -> list[Mark]:
        """The stretches marked as bad."""
        return [mark._replace(reason=self._typed(mark.reason)) for mark in self._session.marks()]

    @cached_property
    def traces(self) -> list[Trace]:
        """The annotations of every dimension that have samples, by `self` or a rater's label."""
        return [
            replace(trace, rater="self" if trace.by_participant else self._people[trace.rater])
            for trace in self._session.traces(None)
            if len(trace.time)
        ]

    def typed_texts(self) -> Iterator[tuple[str, str]]:
        """What leaves the study only on request: what each text is, and the text."""
        session = self._session
        texts = [(event.name, typed) for event, _, typed in self._details()]
        texts += [("marked_bad", mark.reason) for mark in session.marks()]
        texts += [("interval", interval.name) for interval in session.intervals()]
        texts += [("later_note", note.text) for note in session.notes()]
        texts = [(what, self._unnamed(text)) for what, text in texts]
        for answer in session.info.form_answers:
            if answer.free_text:
                texts.append((f"answer {answer.key}", str(answer.value or "")))
        return ((what, text) for what, text in texts if text)

    @cached_property
    def _people(self) -> dict[str, str]:
        """The labels of its operators and raters."""
        session = self._session
        operators = [event.detail for event in session.log if event.name == _HANDED_OVER]
        kinds = dict.fromkeys([session.info.operator, *operators], "operator")
        kinds |= {
            trace.rater: "rater" for trace in session.traces(None) if not trace.by_participant
        }
        return {name: neutral_label(self._key, kind, name) for name, kind in kinds.items()}

    def _unnamed(self, typed: str) -> str:
        """A rater called “1” or “A” gives nothing away, and would garble the text."""
        names = {name: label for name, label in self._people.items() if _IS_NAME.search(name)}
        return _replacing(names)(self.neutral(typed))

    def _typed(self, text: str) -> str:
        return self._unnamed(text) if text and self._free_text else ""

    def _details(self) -> Iterator[tuple[Event, str, str]]:
        """Each event, the detail that it always has, and the one that it has on request."""
        phase = ""
        for event in self._session.log:
            phase, plain = event.detail if event.name == "phase_start" else phase, ""
            if event.frame >= 0 or event.name in ("phase_start", "phase_end"):
                plain = event.detail
            elif event.name in _HARMLESS:
                plain = self.neutral(event.detail)
            elif event.name in _CUT_SHORT:
                plain = phase
            elif event.name == _HANDED_OVER:
                plain = neutral_label(self._key, "operator", event.detail)
            yield event, plain, event.detail * (event.name in _TYPED and event.detail != plain)

    def _stream(self, stream: Stream) -> Stream:
        spec, values = stream.spec, stream.values
        names = () if spec.name in USUAL_NAMES else ("name", "role", "part_of")
        neutral = {
            field: self.neutral(getattr(spec, field)) for field in (*names, "source", "note")
        }
        channels = tuple(map(self.neutral, spec.channels))
        if stream.is_text:
            values = np.frompyfunc(self.neutral, 1, 1)(values)
        return replace(
            stream, spec=spec.model_copy(update=neutral | {"channels": channels}), values=values
        )
