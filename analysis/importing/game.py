"""Giving an imported session its game: frame times, RAM, events, results and video."""

import math
from itertools import chain
from pathlib import Path

import numpy as np

from acquisition.events import Event
from acquisition.storage.session import GAME_VIDEO, GameTrack, PlayBlock, RamBlocks, SessionData
from acquisition.storage.video import write_video
from acquisition.streams import Floats
from analysis.importing.recording import SourceGame
from analysis.replay import Replayed
from protocol.stages import FRAME_RATE, GameRules, Scorecard

_PUBLISHED_POINTS = GameRules(clear_points=900)
_LONGEST_STAGE_CHANGE = 10 * FRAME_RATE
"""Frames; the dataset lost about 57 at each."""


def add_games(
    folder: Path, session: SessionData, games: list[tuple[SourceGame, Replayed]]
) -> RamBlocks:
    """Put each replay into `session` as a block, write `game.mkv`, and return the RAM."""
    info = session.info
    time = np.concatenate([_add_block(session, *game) for game in games])
    actions = np.frombuffer(b"".join(play.actions for play, _ in games), np.uint8)
    session.game = GameTrack(time, actions, any(play.estimated for play, _ in games))
    info.rules = (info.counted_blocks or info.blocks)[0].rules
    info.recorded_score = None if games[1:] else games[0][0].score
    pictures = chain.from_iterable(replayed.pictures() for _, replayed in games)
    write_video(folder / GAME_VIDEO, zip(time.tolist(), pictures, strict=True))
    return chain.from_iterable(replayed.ram() for _, replayed in games)


def _add_block(session: SessionData, play: SourceGame, replayed: Replayed) -> Floats:
    """Add a game's block and events, and return the time of each of its frames."""
    info, scorecard = session.info, replayed.scorecard
    start, first = play.start - info.start_unix, info.frames
    if play.times is None:
        since_start, notices = estimate_times(play, scorecard)
        time = start + since_start
        info.notices += notices
    else:
        time = play.times - info.start_unix
        info.notices += ["The game's frame times are estimated."] if play.estimated else []
    stop = time[-1] + 1 / FRAME_RATE if play.stop is None else play.stop - info.start_unix
    phase = play.phase or next(phase.key for phase in info.phases if phase.kind == "play")
    session.events += [
        Event(min(start, float(time[0])), "phase_start", phase),
        *(Event(float(time[k]), name, detail, first + k) for k, name, detail in replayed.events),
        Event(float(max(stop, time[-1])), "phase_end", phase),
    ]
    played_under = play.rules.model_dump(include={"stages", "after_last", "stage_frame_limit"})
    rules = session.study.game.model_copy(update=played_under)
    info.blocks.append(PlayBlock(phase=phase, first_frame=first, rules=rules, scorecard=scorecard))
    info.notices += _score_notices(play, scorecard, rules)
    return time


def estimate_times(play: SourceGame, scorecard: Scorecard) -> tuple[Floats, list[str]]:
    """Each frame's seconds since the start of play, by the dataset's own repair, and notices.

    Frames follow at 60 Hz, and the time that is missing is shared out among the stage changes in
    whole frames, the earliest changes taking the remainder.
    """
    frames = len(play.actions)
    ends = [end + 1 for end in scorecard.end_frames]
    changes = [end for end in ends if end < frames]
    missing, notices = _missing_frames(play, len(changes))
    if play.stage_starts is not None and list(play.stage_starts) not in (ends, changes):
        notices.append("The stage ends in gap_info differ from the replay's, which are used.")
    steps = np.ones(frames)
    steps[0] = 0
    if changes:
        share, remainder = divmod(missing, len(changes))
        steps[changes] += share + (np.arange(len(changes)) < remainder)
        how = (
            f"{missing:,} missing frames are spread evenly over {len(changes)} stage changes, "
            "wherever the wrist's jolts give no better answer"
        )
    else:
        how = "frames are taken to follow at 60 Hz from the start of play"
    notices.insert(0, f"The game's frame times are estimated: {how}.")
    if missing > max(FRAME_RATE, _LONGEST_STAGE_CHANGE * len(changes)):
        notices.append(
            f"Play lasted {missing / FRAME_RATE:,.0f} s longer than its frames, more than stage "
            "changes explain, so the frame times are doubtful."
        )
    return np.cumsum(steps) / FRAME_RATE, notices


def _missing_frames(play: SourceGame, changes: int) -> tuple[int, list[str]]:
    stated = play.missing
    if play.stop is None:
        return max(0, stated or 0), ["The session file has no stop time."]
    seconds = play.stop - play.start
    if seconds % 1 < 0.05:  # the original stamped its stop just after the planned whole second
        seconds = math.floor(seconds)
    implied = round(seconds * FRAME_RATE) - len(play.actions)
    notices = []
    if implied < -FRAME_RATE:
        notices.append("There are more frames than fit between the start and stop times.")
    if stated is None:
        return max(0, implied), notices
    if abs(stated - implied) > FRAME_RATE:
        believable = 0 <= implied <= _LONGEST_STAGE_CHANGE * changes
        used = implied if believable or stated > implied else stated
        notices.append(
            f"gap_info says that {stated:,} frames are missing, and the start and stop times say "
            f"{implied:,}; {max(0, used):,} is used."
        )
        stated = used
    return max(0, stated), notices


def _score_notices(play: SourceGame, scorecard: Scorecard, ranked_by: GameRules) -> list[str]:
    accepted = [scorecard.score(rules) for rules in (_PUBLISHED_POINTS, ranked_by)]
    if play.score is None or play.score in (*accepted, scorecard.score(play.rules)):
        return []
    return [
        f"The replay does not give the recorded score of {play.score}: it gives {accepted[0]} by "
        f"the published rule and {accepted[1]} by this study's. The presses may be incomplete, or "
        "played in another stage order."
    ]
