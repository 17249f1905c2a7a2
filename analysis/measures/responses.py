"""A session's responses to events: each on its own, and as one curve for each condition."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from acquisition.events import Event
from acquisition.segments import segment_at, spans_of
from acquisition.spans import inside
from acquisition.streams import Floats, Ints
from analysis.cells import Row, describe_phase
from analysis.session import Session
from analysis.signals.derive import RATE, Recipe
from analysis.signals.summary import AROUND_EVENTS
from analysis.statistics.curves import Evidence, Points, ResponseCurve, evidence, response_curve
from analysis.statistics.differences import FEWEST, corrected
from protocol.responses import ResponseSettings

_RISING = ("eda_phasic",)
"""Measures whose response is a rise, whatever else happens in the window."""
_MOST_OTHERS = 8
"""Kinds of event that a fit tells apart from the tested one; the rarer ones count as one more."""


@dataclass(frozen=True)
class Observed:
    """What one session says of one measure around one kind of event."""

    condition: str
    event: str
    measure: str
    unit: str
    evidence: Evidence


@dataclass(frozen=True)
class Response:
    """One measure around one kind of event, in one participant or in several."""

    event: str
    measure: str
    unit: str
    offsets: Points
    """Seconds after the event, for each point of the curve."""
    curve: ResponseCurve
    p_corrected: float
    """For the number of measures that were tested around this event."""

    @property
    def peak(self) -> int:
        """The point after the event at which the curve is surest to differ from zero."""
        curve = self.curve
        reach = curve.high - curve.mean
        sureness = np.abs(curve.mean) / (reach if np.isfinite(reach).any() else 1)
        after = np.where(self.offsets >= 0, curve.events, 0)
        firm = after >= min(int(after.max()), FEWEST)
        return int(np.nan_to_num(np.where(firm, sureness, nan), nan=-1).argmax())


def window_of(settings: ResponseSettings) -> Ints:
    """The rows around an event, counted from it."""
    return np.arange(-round(settings.before * RATE), round(settings.after * RATE) + 1)


def tested(
    people: dict[tuple[str, str, str], list[Evidence]], settings: ResponseSettings
) -> list[Response]:
    """The responses of these people, who are listed by event, measure and unit."""
    curves = {key: response_curve(own) for key, own in people.items()}
    responses, offsets = [], window_of(settings) / RATE
    for event in dict.fromkeys(key[0] for key in curves):
        family = {key: curve for key, curve in curves.items() if key[0] == event}
        p_values = corrected([curve.p for curve in family.values()])
        responses += [
            Response(*key, offsets, curve, p)
            for (key, curve), p in zip(family.items(), p_values, strict=True)
        ]
    return responses


def names_of(event: Event) -> set[str]:
    """What `ResponseSettings.events` can call it, in lower case."""
    detail = " ".join(event.detail.split()).casefold()
    return {event.name, f"{event.name}:{detail}", *[detail] * (event.name == "marker")}


class SessionEvents:
    """The chosen events of a session, among the others that may have moved its signals.

    Those in practice, in breaks and between phases are left out.
    """

    def __init__(self, session: Session, recipe: Recipe, settings: ResponseSettings) -> None:
        self._timeline, self._settings = session.timeline, settings
        self._signals, self._window = session.derived(), window_of(settings)
        series = self._signals.series(recipe)
        self._series = {
            name: series[name]
            for name in AROUND_EVENTS
            if name in series and np.isfinite(series[name]).any()
        }
        self._phases = [part for part in self._timeline.phases if not part.phase.practice]
        key_events = session.info.rules.about.key_events
        times = np.array([event.time for event in session.log])
        active = inside(times, spans_of(self._phases))
        by_name, self._details = defaultdict(list), {}
        for event in (event for event, counts in zip(session.log, active, strict=True) if counts):
            for name in names_of(event):
                by_name[name].append(event.time)
                self._details[name, event.time] = event.detail
        self._named = {name: _plain(name) for name in settings.events or key_events}
        self._chosen = {name: np.array(by_name[plain]) for name, plain in self._named.items()}
        self._kinds = self._chosen | {name: np.array(by_name[name]) for name in key_events}
        self._all = np.unique(np.concatenate([[], *self._kinds.values()]))

    def rows(self) -> Iterator[Row]:
        """A row per chosen event and measure."""
        timeline, offsets = self._timeline, self._window / RATE
        for event, every in self._chosen.items():
            times = self._counted(every)
            phase_at, attempt_at = (
                segment_at(own, times) for own in (self._phases, timeline.attempts)
            )
            since, until = self._gaps(times)
            same = times - np.r_[nan, every][every.searchsorted(times)]
            moments = times[:, None] + offsets
            kept = inside(moments, spans_of(self._phases))
            kept &= segment_at(self._phases, moments) == phase_at[:, None]
            found = {
                name: _sizes(self._at(series, moments, kept), offsets, name in _RISING)
                for name, series in self._series.items()
            }
            for k, time in enumerate(times.tolist()):
                attempt = timeline.attempts[attempt_at[k]] if attempt_at[k] >= 0 else None
                row = describe_phase(self._phases[phase_at[k]].phase) | {
                    "stage": attempt and attempt.stage,
                    "attempt": attempt and attempt.attempt,
                    "event": event,
                    "detail": self._shareable_detail(event, time),
                    "time": time,
                    "since_last": float(since[k]),
                    "since_same": float(same[k]),
                    "isolated": bool(self._apart(since[k], until[k])),
                }
                for name, columns in found.items():
                    cells = {column: float(values[k]) for column, values in columns.items()}
                    yield row | {"measure": name, "unit": self._signals.unit(name)} | cells

    def observed(self) -> Iterator[Observed]:
        """The evidence on each chosen event, from the phases in which it happened."""
        for event, every in self._chosen.items():
            times = self._counted(every)
            held = [phase for phase in self._phases if phase.holds(times).any()]
            for condition in dict.fromkeys(phase.phase.condition for phase in held):
                spans = spans_of(phase for phase in held if phase.phase.condition == condition)
                own, active = times[inside(times, spans)], inside(self._signals.time, spans)
                others = [self._positions(part) for part in self._others(own, spans)]
                for name, series in self._series.items():
                    reach = -int(self._window[0]), int(self._window[-1])
                    signal = np.where(active, series, nan)
                    if found := evidence(signal, self._positions(own), others, *reach):
                        yield Observed(condition, event, name, self._signals.unit(name), found)

    def _shareable_detail(self, event: str, time: float) -> str | None:
        """Only a marker's label: other events may carry people's names and typed words."""
        plain = self._named[event]
        return self._details["marker", time] if plain == "marker" else None

    def _others(self, own: Floats, spans: Floats) -> list[Floats]:
        """Every further event once, by kind. The rarer of two names for it is the more exact."""
        kinds, taken = [], own
        for times in sorted(self._kinds.values(), key=len):
            if len(new := np.setdiff1d(times[inside(times, spans)], taken)):
                kinds.append(new)
                taken = np.r_[taken, new]
        kinds.sort(key=len, reverse=True)
        rare = kinds[_MOST_OTHERS:]
        return kinds[:_MOST_OTHERS] + ([np.concatenate(rare)] if rare else [])

    def _counted(self, times: Floats) -> Floats:
        return times[self._apart(*self._gaps(times))] if self._settings.isolated else times

    def _gaps(self, times: Floats) -> tuple[Floats, Floats]:
        """Seconds since the last event of any kind, and until the next; NaN without one."""
        at, padded = self._all.searchsorted(times), np.r_[nan, self._all, nan]
        return times - padded[at], padded[at + 2] - times

    def _apart(self, since: Floats, until: Floats) -> np.ndarray:
        """Whether no earlier response reaches into the window, and no later event lies in it."""
        settings = self._settings
        return ~((since < settings.before + settings.after) | (until < settings.after))

    def _positions(self, times: Floats) -> Ints:
        return np.round((times - float(self._signals.time[0])) * RATE).astype(np.int64)

    def _at(self, series: Floats, moments: Floats, kept: np.ndarray) -> Floats:
        return np.where(kept, np.interp(moments, self._signals.time, series, nan, nan), nan)


def _plain(name: str) -> str:
    return ":".join(" ".join(part.split()) for part in name.casefold().split(":", 1))


def _sizes(epochs: Floats, offsets: Sequence[float] | Floats, rising: bool) -> dict[str, Floats]:
    """An event counts if half of the rows before it are usable, and half of those after."""
    early, known = np.less(offsets, 0), np.isfinite(epochs)
    counts = (known[:, early].mean(axis=1) >= 0.5) & (known[:, ~early].mean(axis=1) >= 0.5)
    columns = np.full((3, len(epochs)), nan)
    if counts.any():
        level = np.nanmean(epochs[counts][:, early], axis=1, keepdims=True)
        change = epochs[counts][:, ~early] - level
        peak = np.nanargmax(change if rising else np.abs(change), axis=1)
        size, latency = change[np.arange(len(peak)), peak], np.array(offsets)[~early][peak]
        columns[:, counts] = size, latency, np.nanmean(change, axis=1)
    named = dict(zip(("size", "latency", "mean_change"), columns, strict=True))
    return named | {"usable": known.mean(axis=1)}
