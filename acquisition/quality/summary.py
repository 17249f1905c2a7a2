"""How much of play a finished recording covers. Spans are seconds on the session clock."""

from collections.abc import Mapping

from acquisition.devices.signals import LISTENING
from acquisition.quality.streams import with_signal
from acquisition.segments import Timeline
from acquisition.spans import Spans, overlap, seconds_in, union
from acquisition.storage.session import SessionData
from acquisition.stream_set import StreamSet
from acquisition.streams import CONTINUOUS, WRISTBAND, SignalKind
from protocol.roles import role_title

_BEATS: tuple[SignalKind, ...] = ("hr", "ibi")
_OF_ROLE = "complete:"
_WORTH_A_NOTICE = 0.9


def share_of(play: Spans, spans: Spans) -> float:
    """The share of `play` that `spans` cover."""
    return seconds_in(overlap(spans, play)) / (seconds_in(play) or 1)


def coverage(streams: StreamSet, play: Spans, noted: Mapping[str, float] = {}) -> float | None:
    """The share of `play` that the least complete device covers.

    A device whose share is in `noted`, a session's stored `quality`, is not read again.
    """
    known = {key.removeprefix(_OF_ROLE): noted[key] for key in noted if key.startswith(_OF_ROLE)}
    return min(_by_role(streams, play, known).values(), default=None)


def note_coverage(session: SessionData) -> None:
    """Put the coverage in the `info` of a session that is about to be written."""
    session.settle()
    info = session.info
    play = Timeline(info, session.events, session.game).of_interest
    heard = {stream.spec.role for stream in session.streams.values()}
    heard |= {event.detail for event in session.events if event.name == LISTENING}
    declared = [] if info.outcome == "imported" else session.study.devices.all_roles
    absent = {role.role: 0.0 for role in declared if role.role not in heard}
    shares = _by_role(StreamSet.of(session.streams, play), play, absent)
    info.quality = {"complete": min(shares.values())} if shares else {}
    for role in (role.role for role in declared if role.role != WRISTBAND and role.role in shares):
        info.quality[_OF_ROLE + role] = shares[role]
        notice = f"{role_title(role)} has a signal for {shares[role]:.0%} of play."
        if shares[role] < _WORTH_A_NOTICE and notice not in info.notices:
            info.notices.append(notice)


def _by_role(streams: StreamSet, play: Spans, known: dict[str, float]) -> dict[str, float]:
    """Each role's least complete kind of signal, or a strap's beats. Markers have no share."""
    kinds: dict[str, set[SignalKind]] = {}
    for spec in streams.specs.values():
        steady = spec.kind == "other" and spec.nominal_rate and spec.role != WRISTBAND
        if spec.role not in known and (steady or spec.kind in (*CONTINUOUS, *_BEATS)):
            kinds.setdefault(spec.role, set()).add(spec.kind)

    def share(role: str, kind: SignalKind) -> float:
        return share_of(play, union(map(with_signal, streams.of_kind(kind, role))))

    return known | {
        role: min(share(role, kind) for kind in sensors)
        if (sensors := own - {*_BEATS})
        else max(share(role, kind) for kind in own)
        for role, own in kinds.items()
    }
