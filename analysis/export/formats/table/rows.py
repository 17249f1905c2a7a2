"""One session's rows of the aligned table. A row stands for the time from its own to the next's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from acquisition.spans import touching
from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.annotations import load_marks, mark_spans
from analysis.export.resampling import band_limited, pick
from analysis.export.selection import ExportedSession
from analysis.export.timeline import moments
from protocol.stages import FRAME_RATE

_CHUNK = 100_000
_LONGEST_FRAME = 0.25
"""Seconds for which a frame may stay on the screen, as in a pipe, before play counts as paused."""

type Columns = dict[str, Any]
"""Arrow arrays by heading."""


class SessionRows:
    """Makes the rows, at whole multiples of 1 / `rate` seconds on the session clock."""

    def __init__(
        self,
        exported: ExportedSession,
        session: SessionData,
        streams: dict[str, Stream],
        rate: float,
    ) -> None:
        self._exported, self._session, self._rate = exported, session, rate
        self._streams = {name: band_limited(stream, rate) for name, stream in streams.items()}
        self._marks = mark_spans(load_marks(exported.folder))
        self._events: dict[int, list[str]] = {}
        for entry in moments(session):
            text = f"{entry.name}: {entry.detail}" if entry.detail else entry.name
            self._events.setdefault(int(self._row(entry.onset)), []).append(text)
        starts = [session.game.time[:1], *(each.time[:1] for each in streams.values())]
        self.first = min([0, *self._row(np.concatenate(starts)).tolist(), *self._events])
        self.count = int(self._row(session.info.duration)) + 1 - self.first

    def chunks(self) -> Iterator[NDArray[np.int64]]:
        """The numbers of all rows, some at a time."""
        for start in range(0, self.count, _CHUNK):
            yield self.first + np.arange(start, min(start + _CHUNK, self.count))

    def context(self, rows: NDArray[np.int64]) -> Columns:
        """Who, when, and what was going on."""
        info, time = self._session.info, rows / self._rate
        phase = np.full(len(rows), None, object)
        for name, (start, end) in self._session.phases().items():
            phase[time.searchsorted(start) : time.searchsorted(end)] = name
        events = np.full(len(rows), None, object)
        for row, texts in self._events.items():
            if rows[0] <= row <= rows[-1]:
                events[row - rows[0]] = "; ".join(texts)
        return {
            "participant": pa.repeat(self._exported.label, len(rows)),
            "simulated": pa.repeat(info.simulated, len(rows)),
            "time": pa.array(time.round(6)),
            "unix_time": pa.array((info.start_unix + time).round(6)),
            "phase": pa.array(phase, pa.string()),
            "marked_bad": pa.array(self._touching(rows, self._marks)),
            "events": pa.array(events, pa.string()),
        } | self._game(rows)

    def signal(self, name: str, rows: NDArray[np.int64]) -> tuple[Floats, NDArray[np.bool_]]:
        """A stream's values (rows × channels, NaN if none), and the rows that touch a gap."""
        stream = self._streams[name]
        values = stream.values.reshape(len(stream.time), -1)
        if stream.spec.nominal_rate:
            index, missing = pick(stream, rows / self._rate)
            lost = stream.gaps + np.array([1, -1]) / stream.spec.nominal_rate
            gap = missing | self._touching(rows, np.sort(lost, axis=1))
            return np.where(missing[:, None], np.nan, values[index]), gap
        place = self._row(stream.time) - rows[0]
        inside = (place >= 0) & (place < len(rows))
        sums = np.zeros((len(rows), values.shape[1]))
        np.add.at(sums, place[inside], values[inside])
        counts = np.bincount(place[inside], minlength=len(rows))[:, None]
        return sums / np.where(counts, counts, np.nan), self._touching(rows, stream.gaps)

    def _game(self, rows: NDArray[np.int64]) -> Columns:
        game, info = self._session.game, self._session.info
        if not len(game.time):
            return {}
        time = rows / self._rate
        latest = game.time.searchsorted(time + 1e-6) - 1
        lasts = np.diff(game.time, append=np.inf)
        until = game.time + np.where(lasts > _LONGEST_FRAME, 1 / FRAME_RATE, lasts)
        showing = (latest >= 0) & (time < until[latest] - 1e-6)

        buttons = np.where(showing, game.action[latest], 0).astype(np.uint8)
        place = self._row(game.time) - rows[0]
        inside = (place >= 0) & (place < len(rows))
        np.bitwise_or.at(buttons, place[inside], game.action[inside])
        idle = ~showing & (np.bincount(place[inside], minlength=len(rows)) == 0)

        frame = np.where(showing, latest, latest + 1)
        ends, stages = info.scorecard.end_frames, pa.array(info.scorecard.stages(info.rules))
        return {
            "frame": pa.array(frame, mask=idle),
            "stage": stages.take(pa.array(np.searchsorted(ends, frame), mask=idle)),
            "buttons": pa.array(buttons, mask=idle),
        }

    def _row(self, time: float | Floats) -> NDArray[np.int64]:
        """The row that holds a time; rounding to microseconds never puts it in the one before."""
        return np.asarray(np.floor((time + 1e-6) * self._rate), np.int64)

    def _touching(self, rows: NDArray[np.int64], spans: Floats) -> NDArray[np.bool_]:
        return touching(rows, rows, self._row(spans))
