"""How much of play a finished recording covers. Spans are seconds on the session clock."""

from acquisition.segments import Timeline
from acquisition.spans import Spans, overlap, seconds_in, union
from acquisition.storage.session import SessionData
from acquisition.stream_set import StreamSet
from acquisition.streams import SignalKind

_SENSORS: tuple[SignalKind, ...] = ("ppg", "ecg", "eda", "acc", "temp")
_BEATS: tuple[SignalKind, ...] = ("hr", "ibi")


def share_of(play: Spans, spans: Spans) -> float:
    """The share of `play` that `spans` cover."""
    return seconds_in(overlap(spans, play)) / (seconds_in(play) or 1)


def coverage(streams: StreamSet, play: Spans) -> float | None:
    """The share of `play` that the least complete kind of sensor covers, or a strap's beats."""

    def shares(kinds: tuple[SignalKind, ...]) -> list[float]:
        stored = {spec.kind for spec in streams.specs.values()}
        return [
            share_of(play, union(part.covered() for part in streams.of_kind(kind)))
            for kind in kinds
            if kind in stored
        ]

    return min(sensors) if (sensors := shares(_SENSORS)) else max(shares(_BEATS), default=None)


def note_coverage(session: SessionData) -> None:
    """Put the coverage in the `info` of a session that is about to be written."""
    session.settle()
    play = Timeline(session.info, session.events, session.game).of_interest
    covered = coverage(StreamSet.of(session.streams, play), play)
    session.info.quality = {} if covered is None else {"complete": covered}
