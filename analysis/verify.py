"""Checking a session: its checksums, and that its button presses replay to what was stored."""

import zlib
from itertools import pairwise
from pathlib import Path

import av
import numpy as np

from acquisition.busy import refuse_while_recording
from acquisition.storage.checksums import damage
from acquisition.storage.copying import damaged_annotations
from acquisition.storage.session import FACE_VIDEO, GAME_VIDEO, SESSION_FILE, PlayBlock, SessionData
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
        return [*damage(folder, afresh=True), str(error)]
    problems = damage(folder, afresh=True) + _time_problems(session)
    problems += [f"{file.name} is damaged." for file in damaged_annotations(folder)]
    progress(0.02, "Counting video frames")
    problems += _video_problems(folder / GAME_VIDEO, len(session.game.time))
    problems += _video_problems(folder / FACE_VIDEO, len(session.video.time))
    if (folder / FACE_VIDEO).exists() and not session.info.consent.video:
        problems.append(f"{FACE_VIDEO} is there although video was not consented to.")
    actions, blocks = session.game.action.tobytes(), session.info.blocks
    firsts = [block.first_frame for block in blocks]
    if len(stored) != len(actions):
        problems.append(
            f"There is RAM for {len(stored):,} frames, but presses for {len(actions):,}."
        )
    if firsts[:1] != [0] * bool(actions) or firsts != sorted(set(firsts)):
        return [*problems, "The blocks of play do not divide the game's frames among them."]
    games = {
        Presses(block.rules, actions[first:stop], _stage_starts(block)): block
        for block, (first, stop) in zip(blocks, pairwise([*firsts, len(actions)]), strict=True)
    }
    with Replayer() as replayer:
        for game, replayed in replayer.replay(games, part(progress, 0.04, 1)):
            named = f"In “{games[game].phase}”: " * (len(blocks) > 1)
            found = _replay_problems(session, games[game], stored, replayed)
            problems += [named + problem for problem in found]
    return problems


def _stage_starts(block: PlayBlock) -> tuple[int, ...]:
    return tuple(end + 1 for end in block.scorecard.end_frames)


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


def _replay_problems(
    session: SessionData, block: PlayBlock, stored: list[int], replayed: Replayed
) -> list[str]:
    problems, game = [], block.rules.about
    frames = range(block.first_frame, block.first_frame + len(replayed.checksums))
    if frames.stop <= len(stored):
        wrong = np.flatnonzero(np.not_equal(stored[frames.start : frames.stop], replayed.checksums))
        if len(wrong):
            problems.append(
                f"The RAM differs from the replay on {len(wrong):,} frames, "
                f"first on frame {frames[wrong[0]]}."
            )
    last = block is session.info.blocks[-1]
    listed = {
        (event.frame, event.name)
        for event in session.events
        if event.name in game.events
        and (event.frame >= frames.start or not frames.start)
        and (event.frame < frames.stop or last)
    }
    if differing := listed ^ {(frames[frame], name) for frame, name, _ in replayed.events}:
        frame, name = min(differing)
        problems.append(f"The game events differ from the replay, first {name} on frame {frame}.")
    if (scorecard := replayed.scorecard) != (claimed := block.scorecard):
        problems.append(
            f"The {game.stage_word} results differ: {block.score} points and {claimed.deaths} "
            f"{game.death_word}s in {claimed.frames:,} frames are stored, but the replay "
            f"gives {scorecard.score(block.rules)} and {scorecard.deaths} in {scorecard.frames:,}."
        )
    return problems
