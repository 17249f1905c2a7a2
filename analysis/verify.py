"""Checking a session: its checksums, and that its button presses replay to what was stored."""

import zlib
from pathlib import Path

import av
import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.storage.checksums import damage
from acquisition.storage.session import FACE_VIDEO, GAME_VIDEO, SESSION_FILE, SessionData
from acquisition.storage.session_reader import load_session, ram_blocks
from analysis.replay import Presses, Replayed, Replayer
from protocol.errors import LabError
from protocol.progress import Progress, part, silent


def verify_session(folder: Path, progress: Progress = silent) -> list[str]:
    """What is wrong with a session, in words; empty if it passes."""
    refuse_while_recording("Verification")
    folder = folder.parent if folder.name == SESSION_FILE else folder
    progress(0, "Comparing checksums")
    try:
        session = load_session(folder)
        stored = [zlib.crc32(ram.data) for block in ram_blocks(folder) for ram in block]
    except LabError as error:
        if not (folder / SESSION_FILE).exists():
            raise
        return [*damage(folder), str(error)]
    problems = damage(folder) + _time_problems(session)
    progress(0.02, "Counting video frames")
    problems += _video_problems(folder / GAME_VIDEO, len(session.game.time))
    problems += _video_problems(folder / FACE_VIDEO, len(session.video.time))
    if (folder / FACE_VIDEO).exists() and not session.info.consent.video:
        problems.append(f"{FACE_VIDEO} is there although video was not consented to.")
    if len(session.game.action):
        starts = tuple(end + 1 for end in session.info.scorecard.end_frames)
        game = Presses(session.info.rules, session.game.action.tobytes(), starts)
        with Replayer() as replayer:
            ((_, replayed),) = replayer.replay([game], part(progress, 0.04, 1))
        problems += _replay_problems(session, stored, replayed)
    return problems


def _time_problems(session: SessionData) -> list[str]:
    tracks = {"the game": session.game.time, "the face video": session.video.time}
    tracks |= {f"stream {name}": stream.time for name, stream in session.streams.items()}
    return [
        f"The times of {name} are not all finite and in order."
        for name, time in tracks.items()
        if not np.isfinite(time).all() or (np.diff(time) < 0).any()
    ]


def _video_problems(path: Path, frames: int) -> list[str]:
    found = 0
    if path.exists():
        try:
            with av.open(path, "r", format="matroska") as video:
                found = sum(packet.size > 0 for packet in video.demux(video=0))
        except (av.FFmpegError, IndexError) as error:
            return [f"{path.name} cannot be read: {error}."]
    if found != frames:
        return [f"{path.name} has {found:,} frames, but {SESSION_FILE} has times for {frames:,}."]
    return []


def _replay_problems(session: SessionData, stored: list[int], replayed: Replayed) -> list[str]:
    problems = []
    if len(stored) != len(replayed.checksums):
        problems.append(
            f"There is RAM for {len(stored):,} frames, but presses for {len(replayed.checksums):,}."
        )
    elif len(wrong := np.flatnonzero(np.not_equal(stored, replayed.checksums))):
        problems.append(
            f"The RAM differs from the replay on {len(wrong):,} frames, first on frame {wrong[0]}."
        )
    listed = {
        (e.frame, e.name) for e in session.events if e.name in session.info.rules.about.events
    }
    if differing := listed ^ {(frame, name) for frame, name, _ in replayed.events}:
        frame, name = min(differing)
        problems.append(f"The game events differ from the replay, first {name} on frame {frame}.")
    info, scorecard, game = session.info, replayed.scorecard, session.info.rules.about
    if scorecard != info.scorecard:
        problems.append(
            f"The {game.stage_word} results differ: {info.score} points and "
            f"{info.scorecard.deaths} {game.death_word}s in {info.scorecard.frames:,} frames are "
            "stored, but the replay "
            f"gives {scorecard.score(info.rules)} and {scorecard.deaths} in {scorecard.frames:,}."
        )
    return problems
