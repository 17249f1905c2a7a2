"""Adding to a session what a wristband recorded beside it, or what was found in its face video."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.devices.signals import BUTTON, variant
from acquisition.events import Event
from acquisition.segments import Timeline
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.session import FACE_FEATURES, GameTrack, SessionData, new_id
from acquisition.stream_set import StreamSet
from acquisition.streams import WRISTBAND, Floats, Stamps, Stream
from analysis.facial_features import FacialFeatures
from analysis.importing.recording import Recording
from analysis.self_alignment.corrections import ATTACHED, DeviceClock, Shift, retimed
from analysis.self_alignment.search import ClockSearch
from analysis.text_files import unused
from protocol.errors import LabError

MAX_CLOCK_ERROR = 120.0
"""Seconds by which tags may correct the wristband's clock."""
MAX_LONE_CORRECTION = 10.0
"""The same when only one tag matches, which is more easily chance."""
_TOLERANCE = 0.75
_UNREAD_FRAMES = 2
"""How many frames at its end a program may miss of a video."""


def attach_recording(session: SessionData, recording: Recording) -> list[str]:
    """Put the recording's streams into `session`, on its clock, and return notices.

    Of two streams with one name, the one that covers less of play gets another. A session that was
    recorded here takes only what lies between consent and its end: the wristband's memory may hold
    more, or other people.
    """
    info = session.info
    offset = recording.start_unix - info.start_unix
    tags = np.array([e.time for e in recording.events if e.name == BUTTON])
    correction, how = _correction(session, tags + offset)
    streams, events = recording.shifted(offset + correction)
    timeline = Timeline(info, session.events, session.game)
    shift = _by_jolts(streams, session.game, timeline)
    if shift != Shift():
        move, how = partial(shift.apply, play=session.game.time[0]), "by the jolts of the buttons"
        streams = {name: retimed(stream, move) for name, stream in streams.items()}
        events = [e._replace(time=float(move(np.array(e.time)))) for e in events]
    times = [stream.time for stream in streams.values() if len(stream.time)]
    first, last = min(t[0] for t in times), max(t[-1] for t in times)
    consents = [segment.end for segment in timeline.phases if segment.phase.kind == "consent"]
    start = consents[0] if consents and info.outcome != "imported" else 0.0
    if not any(t[0] < info.duration and t[-1] > start for t in times):
        raise LabError(
            f"The recording does not overlap the session. The recording runs from "
            f"{_span(info.start_unix + first, info.start_unix + last)}, and the session from "
            f"{_span(info.start_unix + start, info.start_unix + info.duration)}.",
            "Check that they belong together. No jolts from the buttons place it elsewhere.",
        )
    notices = [f"A wristband recording was attached {how}.", *recording.notices]
    if info.outcome != "imported" and (first < start or last > info.duration):
        streams = {name: _within(stream, start, info.duration) for name, stream in streams.items()}
        events = [event for event in events if start <= event.time <= info.duration]
        notices.append("What it holds from before consent or after the session was left out.")
    fits = [stream.fit for stream in session.streams.values() if stream.fit.origin == "attached"]
    called = unused(ATTACHED, {fit.attachment or ATTACHED for fit in fits})
    placed = {
        "origin": "attached",
        "method": f"attached {how}",
        "attachment": called,
        "shift": shift.offset,
        "shift_ppm": shift.drift_ppm,
    }
    strap = all(
        s.spec.kind in ("ibi", "hr", "ecg") and not s.spec.empatica for s in streams.values()
    )
    for stream in streams.values():
        if strap and stream.spec.role == WRISTBAND:  # or its beats would count as the wristband's
            stream.spec = variant(stream.spec, name=f"strap_{stream.spec.name}", role="strap")
        if len(stream.time):
            fit = stream.fit.model_copy(update=placed)
            notices += _add(session.streams, replace(stream, fit=fit), timeline)
    known = [(event.name, event.time) for event in session.events if event.frame < 0]
    session.events += [
        Event(event.time, event.name, event.detail or called)
        for event in events
        if not any(name == event.name and abs(t - event.time) < _TOLERANCE for name, t in known)
    ]
    info.notices += notices
    return notices


def require_face_video(entry: SessionEntry) -> None:
    """Refuse facial features unless the session's face video may be used."""
    name = entry.folder.name
    if entry.video_on_hold:
        raise LabError(
            f"The face video of {name} is on hold, and facial features are face data too.",
            "Allow the video first, in the Recordings tab or with `toadstool sessions "
            f"STUDY --allow-video {name}`.",
        )
    if not entry.video_allowed:
        why = "none was recorded, or consent to it was not given or was withdrawn"
        why = "the participant has since refused video" if entry.video_refused_later else why
        raise LabError(
            f"{name} has no face video that may be used: {why}.",
            "Check the session. Facial features need consent to video; without it, delete them.",
        )


def attach_features(
    session: SessionData, name: str, features: FacialFeatures, folder: Path
) -> None:
    """Store the features in `folder`, if they end where the session's face video does."""
    frames, reached = len(session.video.time), int(features.frame[-1]) + 1
    step = int(np.gcd.reduce(np.diff(features.frame), initial=0))  # py-feat can skip frames
    if not 0 <= frames - reached <= max(step - 1, 0) + _UNREAD_FRAMES:
        raise LabError(
            f"{name} runs to frame {reached:,}, but the session's face video has {frames:,} "
            "frames. It is of another video, or of one that was cut or changed in rate.",
            "Run OpenFace or py-feat on the whole of this session's face.mkv.",
        )
    features.save(folder / FACE_FEATURES)
    if any(source.startswith("features:") for source in session.info.sources):
        session.info.notices.append("The earlier facial features were replaced.")
    session.info.sources.append(f"features:{new_id()}")  # so that older copies give way to it


def match_tags(tags: Floats, marks: Floats) -> Floats:
    """The lags (mark less tag, in seconds) of the pairs that best agree on one clock error.

    Empty unless at least half of the tags or of the marks take part.
    """
    lags = marks[None, :] - tags[:, None]
    best: Floats = np.empty(0)
    for guess in sorted(lags[np.abs(lags) <= MAX_CLOCK_ERROR], key=abs):
        misses = np.abs(lags - guess)
        tag, mark = np.nonzero(
            (misses < _TOLERANCE)
            & (misses == misses.min(axis=0))
            & (misses == misses.min(axis=1, keepdims=True))
        )
        if len(tag) > len(best):
            best = lags[tag, mark]
    lone = len(best) == 1 and abs(best[0]) > MAX_LONE_CORRECTION
    return np.empty(0) if lone or 2 * len(best) < min(lags.shape) else best


def _correction(session: SessionData, tags: Floats) -> tuple[float, str]:
    tags = tags[(tags > -MAX_CLOCK_ERROR) & (tags < session.info.duration + MAX_CLOCK_ERROR)]
    attached = {ATTACHED, *(stream.fit.attachment for stream in session.streams.values())} - {""}
    for name, kind in ((BUTTON, "button presses"), ("marker", "markers")):
        marks = [e.time for e in session.events if e.name == name and e.detail not in attached]
        if len(lags := match_tags(tags, np.array(marks))):
            shift = float(np.median(lags))
            return shift, (
                f"by UNIX time, moved by {shift:+.3f} s so that {len(lags)} of its {len(tags)} "
                f"tags meet the session's {kind} (to within {np.abs(lags - shift).max():.3f} s)"
            )
    why = "no tag meets a marker of the session" if len(tags) else "it has no tags in that time"
    return 0.0, f"by UNIX time alone, as {why}"


def _by_jolts(streams: dict[str, Stream], game: GameTrack, timeline: Timeline) -> Shift:
    """This comes before anything is cut off, since a wrong clock would cut the wrong part."""
    clock = DeviceClock(streams=list(streams), origin="attached")
    if acceleration := StreamSet.of(streams, timeline.of_interest).best("acc"):
        ClockSearch(game, timeline).settle(clock, acceleration)
    return clock.found or Shift()


def _within(stream: Stream, start: float, end: float) -> Stream:
    inside = (stream.time >= start) & (stream.time <= end)
    gaps = stream.gaps[(stream.gaps[:, 0] >= start) & (stream.gaps[:, 1] <= end)]
    kept = replace(stream, time=stream.time[inside], values=stream.values[inside], gaps=gaps)
    kept.stamps = stream.stamps and Stamps(*(rows[inside] for rows in vars(stream.stamps).values()))
    kept.residuals = None if stream.residuals is None else stream.residuals[inside]
    return kept


def _add(streams: dict[str, Stream], attached: Stream, timeline: Timeline) -> list[str]:
    name = attached.spec.name
    if name not in streams:
        streams[name] = attached
        return []
    ranking = StreamSet.of({}, timeline.of_interest)
    streams[name], other = ranking.ranked([attached, streams[name]])
    live = other.stamps and other.fit.origin == "live"
    suffix = ATTACHED if other is attached else "live" if live else "earlier"
    kept = unused(f"{name}_{suffix}", streams)
    streams[kept] = replace(other, spec=variant(other.spec, name=kept, part_of=name))
    if other is attached:
        return [f"The session's own {name} covers more of play, so the attached one is {kept}."]
    return [f"The session's own {name} is kept as {kept}."]


def _span(*unix: float) -> str:
    start, end = (datetime.fromtimestamp(moment, UTC) for moment in unix)
    return f"{start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S} UTC"
