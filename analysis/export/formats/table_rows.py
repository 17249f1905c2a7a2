"""One session's rows of the aligned table. A row stands for the time from its own to the next's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from acquisition.segments import LONGEST_HITCH
from acquisition.spans import touching
from acquisition.streams import Floats, Ints, Stream
from analysis.annotations import mark_spans
from analysis.export.privacy import SharedSession
from analysis.export.resampling import band_limited, pick, with_values
from analysis.export.streams import MeasureColumns
from analysis.export.timeline import intervals_at, moments, phases_at, stages_of
from analysis.signals.derive import RATE
from protocol.stages import FRAME_RATE

_CHUNK = 100_000

type Columns = dict[str, Any]
"""Arrow arrays by heading."""


class SessionRows:
    """Makes the rows, at whole multiples of 1 / `rate` seconds on the session clock."""

    def __init__(
        self,
        session: SharedSession,
        streams: list[tuple[list[str], Stream]],
        measures: MeasureColumns,
        rate: float,
    ) -> None:
        """Each stream comes with the headings of its channels and, last, of its gaps."""
        self._session, self._measures, self._rate = session, measures, rate
        self._channels: dict[str, Stream] = {}
        self._gaps = {headings[-1]: with_values(stream) for headings, stream in streams}
        for headings, stream in streams:
            channels = stream.values.reshape(len(stream.time), -1).T
            for heading, values in zip(headings, channels, strict=False):
                if np.isfinite(values).any():
                    self._channels[heading] = band_limited(replace(stream, values=values), rate)
        self._events: dict[int, list[str]] = {}
        for moment in moments(session):
            text = f"{moment.name}: {moment.detail}" if moment.detail else moment.name
            self._events.setdefault(int(self._row(moment.onset)), []).append(text)
        starts = [session.game_track.time[:1], *(stream.time[:1] for _, stream in streams)]
        self.first = min([0, *self._row(np.concatenate(starts)).tolist(), *self._events])
        self.count = int(self._row(session.duration)) + 1 - self.first

    def chunks(self) -> Iterator[Ints]:
        """The numbers of all rows, some at a time."""
        for start in range(0, self.count, _CHUNK):
            yield self.first + np.arange(start, min(start + _CHUNK, self.count))

    def columns(self, rows: Ints) -> Columns:
        """Everything that these rows have a value for."""
        numbers = {name: self._values(channel, rows) for name, channel in self._channels.items()}
        if self._rate >= RATE:
            numbers |= self._measures.at(rows / self._rate)
        else:
            time = self._measures.time
            for name, values in self._measures.at(time).items():
                numbers[name] = self._means(time, values, rows)
        return (
            self._context(rows)
            | self._game(rows)
            | {name: pa.array(values, from_pandas=True) for name, values in numbers.items()}
            | {name: pa.array(self._in_gap(stream, rows)) for name, stream in self._gaps.items()}
        )

    def _context(self, rows: Ints) -> Columns:
        info, time = self._session.info, rows / self._rate
        events = np.full(len(rows), None, object)
        for row, texts in self._events.items():
            if rows[0] <= row <= rows[-1]:
                events[row - rows[0]] = "; ".join(texts)
        phases = phases_at(self._session.timeline, time)
        return {
            "visit": pa.repeat(info.visit, len(rows)),
            "simulated": pa.repeat(info.simulated, len(rows)),
            "time": pa.array(time.round(6)),
            "unix_time": pa.array((info.start_unix + time).round(6)),
            "phase": pa.array(phases["phase"], pa.string()),
            "condition": pa.array(phases["condition"], pa.string()),
            "practice": pa.array(phases["practice"]),
            "intervals": pa.array(intervals_at(self._session.timeline, time), pa.string()),
            "marked_bad": pa.array(self._touching(rows, mark_spans(self._session.marks))),
            "events": pa.array(events, pa.string()),
        }

    def _values(self, channel: Stream, rows: Ints) -> Floats:
        if not channel.spec.nominal_rate:
            return self._means(channel.time, channel.values, rows)
        index, missing = pick(channel, rows / self._rate)
        return np.asarray(np.where(missing, np.nan, channel.values[index]), float)

    def _means(self, time: Floats, values: Floats, rows: Ints) -> Floats:
        place = self._row(time) - rows[0]
        inside = (place >= 0) & (place < len(rows)) & np.isfinite(values)
        counts = np.bincount(place[inside], minlength=len(rows))
        sums = np.bincount(place[inside], values[inside], len(rows))
        return np.asarray(sums / np.where(counts, counts, np.nan), float)

    def _in_gap(self, stream: Stream, rows: Ints) -> NDArray[np.bool_]:
        if not (rate := stream.spec.nominal_rate):
            return self._touching(rows, stream.gaps)
        lost = np.sort(stream.gaps + np.array([1, -1]) / rate, axis=1)
        return pick(stream, rows / self._rate)[1] | self._touching(rows, lost)

    def _game(self, rows: Ints) -> Columns:
        game = self._session.game_track
        if not len(game.time):
            return {}
        time = rows / self._rate
        latest = game.time.searchsorted(time + 1e-6) - 1
        lasts = np.diff(game.time, append=np.inf)
        until = game.time + np.where(lasts > LONGEST_HITCH, 1 / FRAME_RATE, lasts)
        showing = (latest >= 0) & (time < until[latest] - 1e-6)

        buttons = np.where(showing, game.action[latest], 0).astype(np.uint8)
        place = self._row(game.time) - rows[0]
        inside = (place >= 0) & (place < len(rows))
        np.bitwise_or.at(buttons, place[inside], game.action[inside])
        idle = ~showing & (np.bincount(place[inside], minlength=len(rows)) == 0)

        frame = np.where(showing, latest, latest + 1)
        return {
            "frame": pa.array(frame, mask=idle),
            "stage": pa.array(stages_of(self._session.timeline, frame), pa.string(), mask=idle),
            "buttons": pa.array(buttons, mask=idle),
        }

    def _row(self, time: float | Floats) -> Ints:
        """The row that holds a time; rounding to microseconds never puts it in the one before."""
        return np.asarray(np.floor((time + 1e-6) * self._rate), np.int64)

    def _touching(self, rows: Ints, spans: Floats) -> NDArray[np.bool_]:
        return touching(rows, rows, self._row(spans))
