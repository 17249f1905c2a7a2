"""What happened when in a session, as one list. Times are seconds on the session clock."""

from typing import NamedTuple

from acquisition.storage.session import SessionData
from analysis.annotations import load_marks
from analysis.export.selection import ExportedSession


class Entry(NamedTuple):
    """A moment or a stretch."""

    onset: float
    duration: float
    name: str
    detail: str = ""
    frame: int | None = None
    """The game frame, counted from 0."""


def moments(session: SessionData) -> list[Entry]:
    """Events, and the samples of streams of text."""
    entries = [
        Entry(event.time, 0, event.name, event.detail, event.frame if event.frame >= 0 else None)
        for event in session.events
        if event.name not in ("phase_start", "phase_end")
    ]
    for name, stream in session.streams.items():
        if stream.values.dtype == object and len(stream.time):
            rows = zip(
                stream.time.tolist(), stream.values.reshape(len(stream.time), -1), strict=True
            )
            entries += [Entry(time, 0, name, " ".join(texts)) for time, texts in rows]
    return _in_order(entries)


def timeline(exported: ExportedSession, session: SessionData) -> list[Entry]:
    """The moments, the phases, each stream's gaps and the stretches marked as bad."""
    stretches = [(*span, "phase", name) for name, span in session.phases().items()]
    stretches += [(m.start, m.end, "marked_bad", m.reason) for m in load_marks(exported.folder)]
    for name, stream in session.streams.items():
        stretches += [(start, end, "gap", name) for start, end in stream.gaps.tolist()]
    entries = [Entry(start, end - start, name, detail) for start, end, name, detail in stretches]
    return _in_order(entries + moments(session))


def _in_order(entries: list[Entry]) -> list[Entry]:
    rounded = (e._replace(onset=round(e.onset, 6), duration=round(e.duration, 6)) for e in entries)
    return sorted(rounded, key=lambda entry: entry.onset)
