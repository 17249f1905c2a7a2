"""How long `finish()` takes for a default session with as much face video as it can have.

The journals hold 55 minutes of the E4's streams, and 35 minutes of game and face frames. The frames
are ten seconds' worth, repeated: real emulator output, and noise that drives the face encoder to
its limit of 4 Mbit/s. The baseline copies the journals once and syncs the copy. `--full-rig`
adds 64 channels at 1 kHz and gaze at 1,200 Hz for all 55 minutes.
"""

import argparse
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from acquisition.devices.base import Block
from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer
from acquisition.game.log import CHANNEL, FrameWriter
from acquisition.game.mario.engine import Mario
from acquisition.game.mario.player import MarioPlayer
from acquisition.recording.finish import finish
from acquisition.recording.records import FACE, pack_face
from acquisition.storage.files import whole_file
from acquisition.storage.journal import MAX_BACKLOG, Journal, read_records
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import Unfinished
from acquisition.storage.video import Encoder
from acquisition.streams import StreamSpec
from benchmarks.soak import PACKETS, begin
from protocol.stages import GameRules

BEFORE, PLAY = 20 * 60, 35 * 60


def game_records(path: Path) -> list[bytes]:
    game, player, writer = Mario(GameRules()), MarioPlayer(), FrameWriter(path)
    ram = bytes(2048)
    for _ in range(600):
        step = game.step(action := player.play(ram))
        writer.add(0, action, step, 0, game.scorecard)
        ram = step.ram
    writer.journal.close()
    return [record.data for record in read_records(path, CHANNEL)]


def face_records() -> list[bytes]:
    encoder, random = Encoder.for_face(640, 480, 30), np.random.default_rng(0)
    pictures = (random.integers(100, 130, (480, 640, 3), np.uint8) for _ in range(300))
    return [pack_face(0, encoder.encode(picture)) for picture in pictures]


def repeat(journal: Journal, channel: str, records: list[bytes], rate: int, scale: int) -> None:
    for frame in range(scale * PLAY * rate):
        while journal.backlog > MAX_BACKLOG / 4:
            time.sleep(0.01)
        journal.append(channel, scale * BEFORE + frame / rate, records[frame % len(records)])
    journal.close()


def add_fast_stream(recorder, role: str, kind: str, width: int, rate: int, seconds: int) -> None:
    names, size = tuple(map(str, range(width))), rate // 50
    spec = StreamSpec(
        name=role,
        role=role,
        kind=kind,
        unit="",
        nominal_rate=rate,
        source="",
        channels=names,
        device_clock="lsl",
    )
    noise = np.random.default_rng(0).normal(size=(1000, size, width)).astype("f4").astype(float)
    for block in range(seconds * 50):
        while recorder.journal.backlog > MAX_BACKLOG / 4:
            time.sleep(0.01)
        stamps = np.arange(block * size, (block + 1) * size) / rate * (1 + 30e-6)
        recorder.samples(Block(spec, noise[block % 1000], stamps[-1] + 0.001, 0, stamps, 0))


def fill(study: StudyFolder, scratch: Path, scale: int, *, full_rig: bool) -> Unfinished:
    session, recorder = begin(study)
    random = np.random.default_rng(0)
    for name, size in PACKETS.items():
        rate = E4[name].nominal_rate
        values = wearer.samples(name, 0, int(scale * (BEFORE + PLAY) * rate))
        for last in range(size, len(values), size):
            arrival = last / rate + random.uniform(0, 0.03)
            recorder.samples(Block(E4[name], values[last - size : last], arrival))
    if full_rig:
        add_fast_stream(recorder, "eeg", "other", 64, 1000, scale * (BEFORE + PLAY))
        add_fast_stream(recorder, "eyes", "gaze", 3, 1200, scale * (BEFORE + PLAY))
    repeat(recorder.journal, FACE, face_records(), 30, scale)
    repeat(
        Journal(session.game_path()), CHANNEL, game_records(scratch / "sample.sqlite"), 60, scale
    )
    return session


def timed_finish(study: StudyFolder, session: Unfinished, scratch: Path) -> Path:
    """Print what saving takes, and return the session's folder."""
    os.sync()
    began = time.monotonic()
    for journal in (session.streams_path, session.game_path()):
        with whole_file(scratch / journal.name) as copy:
            shutil.copyfile(journal, copy)
    copied, memory, done = time.monotonic(), [], threading.Event()

    def watch() -> None:
        while not (memory and done.wait(0.05)):
            used = psutil.Process().memory_info()
            memory.append((used.rss - used.shared) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    saved = finish(
        study, session, lambda _, text: print(f"{time.monotonic() - copied:5.1f} s {text}")
    )
    seconds, baseline = time.monotonic() - copied, copied - began
    done.set()
    size = sum(path.stat().st_size for path in saved.folder.iterdir()) / 1e6
    print(f"finish(): {seconds:.1f} s for {size:.0f} MB, {seconds / baseline:.1f}× a plain copy")
    print(f"Memory without mapped files: {memory[0]:.0f} MB before, {max(memory):.0f} MB at most")
    return saved.folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="times the usual session")
    parser.add_argument("--full-rig", action="store_true", help="with EEG and gaze")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["TOADSTOOL_HOME"] = str(scratch / "home")
        study = StudyFolder.open_or_create(scratch / "study")
        timed_finish(study, fill(study, scratch, options.scale, full_rig=options.full_rig), scratch)


if __name__ == "__main__":
    main()
