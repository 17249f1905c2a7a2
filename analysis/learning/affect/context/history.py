"""What the filters hold in each usable second of people's play."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from acquisition.streams import Floats, Ints
from analysis.learning.affect.context.filters import FILTERS, fade, take_in
from analysis.learning.affect.context.inputs import (
    PICTURE_SIZE,
    GameInputs,
    amounts,
    picture_levels,
    picture_titles,
)
from analysis.learning.affect.dataset import MOMENTS, cached_frames
from analysis.learning.affect.selection import LabelledSession
from analysis.learning.affect.settings import AffectSettings
from analysis.session import Session
from protocol.progress import Progress, shares, silent
from protocol.stages import FRAME_RATE

STEP_FRAMES = 4
"""An agent's."""
_JITTER = 2
"""Frames by which a step may be late without a pause having come before it."""
_STALE_SECONDS = 1
_PICTURES_AT_ONCE = 256

type Inputs = dict[str, Floats]
"""By title, an input's amount in each step; NaN where it is unknown."""
type Reader = Callable[[Session, Ints, Progress], Inputs]
"""It is given each step's last frame."""


class PlayHistory(NamedTuple):
    """The visits' usable seconds follow one another."""

    titles: list[str]
    usual: Floats
    """Each input's mean amount in a frame. The filters take in what differs from it, so that empty
    filters stand for average play."""
    contents: Floats
    """(seconds, inputs, filters)."""


def step_ends(session: Session) -> Ints:
    """Each step's last frame. As an agent's do, steps begin with an attempt and end with it."""
    ends = [
        np.r_[attempt.frames[STEP_FRAMES - 1 :: STEP_FRAMES], attempt.frames[-1:]]
        for attempt in session.timeline.attempts
    ]
    return np.unique(np.concatenate(ends)).astype(np.intp)


def play_inputs(session: Session, ends: Ints, progress: Progress = silent) -> Inputs:
    """Buttons, state and events."""
    game, parts, first = GameInputs(session.info.rules.name), [], 0
    for ram in session.ram():
        progress(first / session.info.frames, f"Reading participant {session.info.participant}")
        frames = ends[slice(*ends.searchsorted([first, first + len(ram)]))]
        if len(frames):
            parts.append(game.read(ram[frames - first], session.game_track.action[frames]))
        first += len(ram)
    levels, tallies = map(np.concatenate, zip(*parts, strict=True))
    before = np.roll(tallies, 1, axis=0)
    starts = [attempt.frames.start for attempt in session.timeline.attempts if attempt.frames]
    before[ends.searchsorted(starts)] = np.inf
    found = amounts(levels, tallies, before, _lengths(ends)[:, None])
    return dict(zip(game.titles, found.T, strict=True))


def _picture_inputs(video: str, session: Session, ends: Ints, progress: Progress) -> Inputs:
    seconds = np.arange(session.info.frames // FRAME_RATE) * FRAME_RATE
    frames = (seconds[:, None] + MOMENTS).ravel()
    pictures = cached_frames(session, video, frames, PICTURE_SIZE, progress)
    batches = np.array_split(pictures, len(pictures) // _PICTURES_AT_ONCE + 1)
    levels = np.concatenate([picture_levels(batch, video) for batch in batches])
    latest = levels[(frames.searchsorted(ends, "right") - 1).clip(min=0)]
    return _lasting(picture_titles(video), latest, ends)


def _feature_inputs(session: Session, ends: Ints, progress: Progress) -> Inputs:
    features, now = session.face_features(), session.game_track.time[ends]
    assert features
    time = np.r_[-np.inf, session.face_track.time[features.frame]]
    latest = time.searchsorted(now, "right") - 1
    fresh = (now - time[latest] <= _STALE_SECONDS)[:, None]
    levels = np.where(fresh, features.values[latest - 1], np.nan)
    return _lasting([f"Face {name}" for name in features.names], _standard(levels), ends)


def wrist_inputs(session: Session, ends: Ints, progress: Progress) -> Inputs:
    """How hard the wrist is jolted, and how it lies. Nothing, without an accelerometer."""
    parts = Session(session.entry).streams.of_kind("acc")
    parts = [part for part in parts if part.spec.role == parts[0].spec.role and len(part.time) > 1]
    if not parts:
        return {}
    time = np.concatenate([part.time for part in parts])
    axes = np.concatenate([part.values.reshape(len(part.time), -1) for part in parts]).astype(float)
    jolt = np.linalg.norm(np.diff(axes, axis=0, prepend=axes[:1]), axis=1)
    samples = np.c_[jolt.clip(max=np.nanpercentile(jolt, 99)), np.sqrt(jolt), axes]
    now = session.game_track.time[ends]
    step = now.searchsorted(time)
    kept = (step < len(now)) & (now.take(step, mode="clip") - time < _STALE_SECONDS)
    sums = np.array([np.bincount(step[kept], column[kept], len(now)) for column in samples.T])
    counts = np.bincount(step[kept], minlength=len(now))
    levels = _standard((sums / np.where(counts, counts, np.nan)).T)
    return _lasting([f"Wrist {number}" for number in range(len(sums))], levels, ends)


def further_readers(settings: AffectSettings) -> list[Reader]:
    """What the context model reads beside `play_inputs`."""
    readers: list[Reader] = [partial(_picture_inputs, video) for video in settings.videos]
    return readers + [_feature_inputs] * settings.facial_features


def history_of(
    visits: Sequence[LabelledSession], readers: Sequence[Reader], progress: Progress
) -> PlayHistory:
    """An input that a visit lacks counts as average there."""
    ends = [step_ends(visit.session) for visit in visits]
    found: list[Inputs] = []
    for (visit, steps), share in shares(list(zip(visits, ends, strict=True)), progress):
        found.append({})
        for reader in readers:
            found[-1] |= reader(visit.session, steps, share)
    titles = list(dict.fromkeys(title for inputs in found for title in inputs))
    tables = [
        np.reshape([inputs.get(title, steps * np.nan) for title in titles], (-1, len(steps))).T
        for inputs, steps in zip(found, ends, strict=True)
    ]
    pairs = list(zip(tables, map(_lengths, ends), strict=True))
    frames = np.sum([lengths @ np.isfinite(table) for table, lengths in pairs], axis=0)
    usual = np.sum([np.nansum(table, axis=0) for table in tables], axis=0) / frames.clip(min=1)
    contents = []
    for visit, steps, (table, lengths) in zip(visits, ends, pairs, strict=True):
        progress(1, "Filtering the inputs")
        contents.append(_by_second(visit, steps, np.nan_to_num(table - lengths[:, None] * usual)))
    return PlayHistory(titles, usual, np.concatenate(contents))


def _by_second(visit: LabelledSession, ends: Ints, table: Floats) -> Floats:
    time, lengths, seconds = visit.session.game_track.time[ends], _lengths(ends), ends // FRAME_RATE
    pauses = np.rint(np.diff(time, prepend=time[0]) * FRAME_RATE) - lengths
    contents = np.zeros((table.shape[1], FILTERS))
    sums = np.zeros((seconds[-1] + 1, *contents.shape))
    steps = zip(table, lengths.tolist(), pauses.tolist(), seconds.tolist(), strict=True)
    for amount, length, pause, second in steps if table.size else ():
        contents = take_in(fade(contents, pause) if pause > _JITTER else contents, amount, length)
        sums[second] += contents
    usable = visit.first_frame // FRAME_RATE
    return np.asarray(sums[usable] / np.bincount(seconds)[usable, None, None])


def _lengths(ends: Ints) -> Ints:
    return np.diff(ends, prepend=-1).clip(max=STEP_FRAMES)


def _lasting(titles: list[str], levels: Floats, ends: Ints) -> Inputs:
    return dict(zip(titles, levels.T * _lengths(ends) / FRAME_RATE, strict=True))


def _standard(levels: Floats) -> Floats:
    """In units of four standard deviations, which is about a level from 0 to 1."""
    known = np.ma.masked_invalid(levels)
    return np.asarray(((known - known.mean(axis=0)) / (4 * known.std(axis=0))).filled(np.nan))
