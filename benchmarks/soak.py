"""Ten sessions' worth of data in one session, as fast as the machine allows.

The real emulator, encoders, recorder and journals are fed from one loop on a virtual clock:
simulated play, the E4's four streams in its packet sizes, and a simulated face at 160 × 120 (which
keeps the run short; the number of frames is the full one). Resident memory is read at each tenth.
The session is then saved by `toadstool recover`, whose time and peak memory are measured.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from acquisition.devices.base import Block, Frame
from acquisition.devices.signals import E4
from acquisition.devices.simulators import wearer
from acquisition.game.log import FrameWriter
from acquisition.game.mario.engine import Mario
from acquisition.game.mario.player import MarioPlayer
from acquisition.recording.recorder import Recorder
from acquisition.storage.checksums import damage
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import SessionHeader, Unfinished
from benchmarks.usage import Usage
from protocol.forms import Consent, Signature
from tests.running import COMMAND

PACKETS = {"bvp": 11, "acc": 6, "eda": 6, "temp": 8}
STUDY = "[devices]\ncamera_width = 160\ncamera_height = 120"


def begin(study: StudyFolder) -> tuple[Unfinished, Recorder]:
    """A simulated session that has consent, on a clock that the caller makes up."""
    definition, session = study.definition(), Unfinished.begin(study, "soak")
    session.open(
        SessionHeader(
            participant="soak",
            study_path=study.path,
            study=definition,
            study_file=study.text(),
            start_unix=time.time(),
            simulated=True,
            consent=Consent(data=True, video=True),
            signature=Signature(typed="Simulated"),
            signed_unix=time.time(),
        )
    )
    recorder = Recorder(origin=0, run=0)
    recorder.start_storing(session.streams_path)
    return session, recorder


def record(study: StudyFolder, minutes_before: float, minutes_of_play: float) -> dict[str, int]:
    definition, (session, recorder) = study.definition(), begin(study)
    recorder.start_filming(definition.devices)
    game, player = Mario(definition.game), MarioPlayer()
    writer, random = FrameWriter(session.game_path()), np.random.default_rng(0)
    scene = np.tile(np.arange(192, dtype=np.uint8)[None, :, None], (120, 1, 3))
    sent, ram = dict.fromkeys([*PACKETS, "game", "face"], 0), bytes(2048)
    first, ticks = round(minutes_before * 3600), round(minutes_of_play * 3600)
    for tick in range(first + ticks):
        seconds = tick / 60
        for name, size in PACKETS.items():
            if (due := (sent[name] + size - 1) / E4[name].nominal_rate) <= seconds:
                values = wearer.samples(name, sent[name], size)
                recorder.samples(Block(E4[name], values, due + random.uniform(0, 0.03)))
                sent[name] += size
        if tick < first:
            continue
        action = player.play(ram)
        step = game.step(action)
        writer.add(seconds, action, step, 0, game.scorecard)
        ram, sent["game"] = step.ram, sent["game"] + 1
        if tick % 2 == 0:
            recorder.frame(Frame(scene[:, tick % 32 :][:, :160].copy(), seconds, seconds))
            sent["face"] += 1
        while recorder.face._frames.qsize() > 30:  # the virtual clock waits for the encoder
            time.sleep(0.001)
        if sent["game"] % (ticks // 10) == 0:
            memory = psutil.Process().memory_info().rss / 1e6
            print(f"{sent['game']:>9,} frames: {memory:.0f} MB resident", flush=True)
    writer.journal.close()
    recorder.close()
    return sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=10, help="times the usual session")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TOADSTOOL_HOME"] = str(Path(scratch, "home"))
        study = StudyFolder.open_or_create(Path(scratch, "study"), STUDY)
        sent = record(study, 20 * scale, 35 * scale)
        began = time.monotonic()
        process = subprocess.Popen([*COMMAND, "recover", study.path], stdout=subprocess.DEVNULL)
        usage = Usage(process)
        assert process.wait() == 0
        _, peak, cpu = usage.between().max(axis=0)
        print(f"saved in {time.monotonic() - began:.0f} s ({cpu:.0f} s of CPU), peak {peak:.0f} MB")
        folder = study.sessions()[0].folder
        session = load_session(folder)
        stored = {name: len(stream.time) for name, stream in session.streams.items()}
        stored |= {"game": len(session.game.time), "face": len(session.video.time)}
        print("sent", sent, "missing", {name: sent[name] - stored[name] for name in sent})
        print("damage:", damage(folder) or "none")


if __name__ == "__main__":
    main()
