"""A run's held-out predictions by stage type, around events, and at the extremes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.storage.session import FACE_VIDEO, GAME_VIDEO, SessionData
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import SessionEntry
from acquisition.streams import Floats, Ints
from analysis.frame_rows import choose_rows
from analysis.learning.affect.results import Predictions, load_predictions
from analysis.learning.runs import Run, RunSource
from analysis.signals.estimates import Estimate, estimate
from analysis.video_reader import Picture, VideoReader
from protocol.stages import FRAME_RATE

OFFSETS = np.arange(-5, 11)
"""Seconds of play after an event."""
EXTREMES = 6
_APART = 5
"""Seconds between two frames that are shown, so that they are not one scene."""


@dataclass(frozen=True)
class ShownSecond:
    """The middle of one second. `time` is on the session clock."""

    time: float
    predicted: float
    true: float
    pictures: list[Picture]
    """The game, then the face if the model saw it."""


@dataclass(frozen=True)
class Breakdown:
    """One participant's."""

    predictions: Predictions
    by_stage: dict[str, tuple[int, float, float]]
    """By type: the seconds, the mean prediction and the true mean."""
    around: dict[str, tuple[int, Estimate, Estimate]]
    """By event title: how many, and the prediction and the truth at `OFFSETS`."""
    events: list[str]
    """The titles of its game's key events, whether they happened or not."""
    highest: list[ShownSecond]
    lowest: list[ShownSecond]


def break_down(run: Run, participant: str) -> Breakdown | None:
    """None until a fold has been tested, and after a withdrawal."""
    source = next(source for source in run.info().sources if source.participant == participant)
    listed = next((e for e in run.study.sessions([]) if e.folder.name == source.session), None)
    found = load_predictions(run, listed.folder) if listed else None
    if not listed or found is None or not (found.fold >= 0).any():
        return None
    session, tested = load_session(listed.folder), np.flatnonzero(found.fold >= 0)
    scorecard, rules = session.info.scorecard, session.info.rules
    types = np.array([rules.about.scenery(stage) for stage in scorecard.stages(rules)])
    played = types[np.searchsorted(scorecard.end_frames, found.first_frame[tested])]
    by_stage = {
        name: (len(rows), float(found.predicted[rows].mean()), float(found.true[rows].mean()))
        for name in dict.fromkeys(types.tolist())
        if len(rows := tested[played == name])
    }
    ranked = tested[np.argsort(found.predicted[tested], kind="stable")]
    varies = np.any(found.predicted[tested] != found.zeror[tested])
    highest, lowest = (
        _moments(listed, session, found, _spread_out(found, order), source) if varies else []
        for order in (ranked[::-1], ranked)
    )
    events = [kind.plural for kind in rules.about.key_events.values()]
    return Breakdown(found, by_stage, _around(session, found, tested), events, highest, lowest)


def _around(
    session: SessionData, found: Predictions, tested: Ints
) -> dict[str, tuple[int, Estimate, Estimate]]:
    before = -int(OFFSETS[0])
    series = np.full((2, len(session.game.time) // FRAME_RATE + len(OFFSETS)), np.nan)
    places = found.first_frame[tested] // FRAME_RATE + before
    series[:, places] = found.predicted[tested], found.true[tested]
    around = {}
    for name, kind in session.info.rules.about.key_events.items():
        seconds = np.array(
            [each.frame // FRAME_RATE for each in session.events if each.name == name]
        )
        if len(seconds):
            predicted, true = series[:, seconds[:, None] + OFFSETS + before]
            around[kind.plural] = len(seconds), estimate(predicted), estimate(true)
    return around


def _spread_out(found: Predictions, order: Ints) -> list[int]:
    chosen: list[int] = []
    for row in order.tolist():
        if len(chosen) < EXTREMES and (abs(found.time[chosen] - found.time[row]) >= _APART).all():
            chosen.append(row)
    return chosen


def _moments(
    listed: SessionEntry,
    session: SessionData,
    found: Predictions,
    rows: list[int],
    source: RunSource,
) -> list[ShownSecond]:
    frames = found.first_frame[rows] + FRAME_RATE // 2
    videos = [(GAME_VIDEO, session.game.time, frames)]
    if source.with_video and listed.video_allowed:
        face = choose_rows(session.game.time, session.video.time, FRAME_RATE, pad=False).face
        videos.append((FACE_VIDEO, session.video.time, face[frames]))
    pictures = [_pictures(listed.folder / name, times, shown) for name, times, shown in videos]
    return [
        ShownSecond(found.time[row], found.predicted[row], found.true[row], list(shown))
        for row, *shown in zip(rows, *pictures, strict=True)
    ]


def _pictures(video: Path, times: Floats, frames: Ints) -> list[Picture]:
    with VideoReader(video, times) as reader:
        return [reader.picture(frame) for frame in frames.tolist()]
