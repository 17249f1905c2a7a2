"""A run's held-out predictions by stage type, around events, and at the extremes."""

from dataclasses import dataclass

import numpy as np

from acquisition.storage.session import GAME_VIDEO
from acquisition.streams import Floats, Ints
from analysis.learning.affect.dataset import video_frames
from analysis.learning.affect.results import Predictions, load_predictions
from analysis.learning.runs import Run
from analysis.learning.sources import RunSource, find_sessions
from analysis.session import Session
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
    """One visit's."""

    predictions: Predictions
    by_stage: dict[str, tuple[int, float, float]]
    """By type: the seconds, the mean prediction and the true mean."""
    around: dict[str, tuple[int, Estimate, Estimate]]
    """By event title: how many, and the prediction and the truth at `OFFSETS`."""
    events: list[str]
    """The titles of its game's key events, whether they happened or not."""
    highest: list[ShownSecond]
    lowest: list[ShownSecond]


def break_down(run: Run, source: RunSource) -> Breakdown | None:
    """None until a fold has been tested, and after a withdrawal."""
    (session,) = find_sessions(run.study, [source])
    found = load_predictions(run, session.folder) if session else None
    if not session or found is None or not (found.fold >= 0).any():
        return None
    tested, stages = np.flatnonzero(found.fold >= 0), session.timeline.stages
    game, ends = session.info.rules.about, [stage.frames.stop for stage in stages]
    types = np.array([game.scenery(stage.stage) for stage in stages])
    played = types[np.searchsorted(ends, found.first_frame[tested], "right")]
    by_stage = {
        name: (len(rows), float(found.predicted[rows].mean()), float(found.true[rows].mean()))
        for name in dict.fromkeys(types.tolist())
        if len(rows := tested[played == name])
    }
    ranked = tested[np.argsort(found.predicted[tested], kind="stable")]
    varies = np.any(found.predicted[tested] != found.zeror[tested])
    videos = ["game"] * (session.folder / GAME_VIDEO).exists()
    videos += ["face"] * (source.with_video and session.entry.video_allowed)
    highest, lowest = (
        _moments(session, found, _spread_out(found, order), videos) if varies and videos else []
        for order in (ranked[::-1], ranked)
    )
    events = [kind.plural for kind in game.key_events.values()]
    return Breakdown(found, by_stage, _around(session, found, tested), events, highest, lowest)


def _around(
    session: Session, found: Predictions, tested: Ints
) -> dict[str, tuple[int, Estimate, Estimate]]:
    """An event's seconds do not reach into another block of play."""
    before, kinds = -int(OFFSETS[0]), session.info.rules.about.key_events
    windows: dict[str, list[Floats]] = {}
    for block in session.info.counted_blocks:
        series = np.full((2, session.info.frames // FRAME_RATE + len(OFFSETS)), np.nan)
        rows = tested[np.isin(found.first_frame[tested], block.frames)]
        places = found.first_frame[rows] // FRAME_RATE + before
        series[:, places] = found.predicted[rows], found.true[rows]
        for event in session.log:
            if event.name in kinds and event.frame in block.frames:
                window = series[:, event.frame // FRAME_RATE + OFFSETS + before]
                windows.setdefault(kinds[event.name].plural, []).append(window)
    stacked = {title: np.stack(seen, 1) for title, seen in windows.items()}
    return {
        title: (len(true), estimate(predicted), estimate(true))
        for title, (predicted, true) in stacked.items()
    }


def _spread_out(found: Predictions, order: Ints) -> list[int]:
    chosen: list[int] = []
    for row in order.tolist():
        if len(chosen) < EXTREMES and (abs(found.time[chosen] - found.time[row]) >= _APART).all():
            chosen.append(row)
    return chosen


def _moments(
    session: Session, found: Predictions, rows: list[int], videos: list[str]
) -> list[ShownSecond]:
    shown = [ShownSecond(found.time[k], found.predicted[k], found.true[k], []) for k in rows]
    for name in videos:
        file, times, frames = video_frames(session, name, found.first_frame[rows] + FRAME_RATE // 2)
        with VideoReader(file, times) as reader:
            for second, frame in zip(shown, frames.tolist(), strict=True):
                second.pictures.append(reader.picture(frame))
    return shown
