"""How evenly the game shows its frames during a whole recording, against a well-written loop.

One simulated session runs as in the application, at an ordinary user's priority: the operator's
page with its live plots on one virtual X display, the game full screen on another, the wristband's
streams, and the camera being encoded. Participant 0's real presses are played. In turns, the game
is held and a plain loop plays the same presses in the same kind of window, while all the rest keeps
running. The plain loop prepares each frame ahead, sleeps and then spins to an absolute deadline,
and stores nothing. It runs once in the process that does the device, camera and plot work, which is
the single-process design, and once in a process of its own.

All stamp a frame when the call that shows it returns. The error is the distance of each interval
from 1/60 s; every interval within a turn counts, skips included. A stage change or a death costs
the ticks skipped from that frame through the next 30, while the following stage is being made.
Each turn's 99th percentile is given too: their spread is the noise of the measurement.
Last, the window's thread is kept busy for 5 s without handling events.

CPU time is that of the application and its children during the game's turns; the X servers, which
stand in for a graphics card, are counted apart. Needs Linux with Xvfb.
"""

import argparse
import gc
import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from acquisition.clock import now
from benchmarks.usage import as_ordinary_user, cpu_seconds
from protocol.stages import FRAME_RATE
from tests.x_server import x_server

PRESSES = (
    Path(__file__).parents[2]
    / "shared/data/toadstool/participants/participant_0/participant_0_session.json"
)
FREEZE_SECONDS = 5
SPIN = 0.002
OURS, SINGLE, APART = "Toadstool Lab", "Single-process loop", "That loop in a process of its own"


@cache
def plain_game(rules):
    from acquisition.game.mario.engine import Mario

    return Mario(rules, preload=True)


def plain_loop(study, presses, seconds):
    """Show the next `seconds` of frames; return the host time of item."""
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    import pygame

    from acquisition.game.window import GameWindow

    pygame.display.init()
    pygame.font.init()
    game, window = plain_game(study.game), GameWindow(0, study.text, study.screen, study.game.about)
    usual, due, shown = sys.getswitchinterval(), now() + 0.2, []
    sys.setswitchinterval(0.0005)
    gc.freeze()
    for action in presses[game.scorecard.frames :][: round(seconds * FRAME_RATE)]:
        pygame.event.pump()
        window.draw_game(game.step(action).screen)
        time.sleep(max(0, due - SPIN - now()))
        while now() < due:
            pass
        window.show()
        shown.append(now())
        due += (1 + round((now() - due) * FRAME_RATE)) / FRAME_RATE
    gc.unfreeze()
    sys.setswitchinterval(usual)
    window.close()
    pygame.display.quit()
    return np.array(shown)


class Recording:
    """A simulated session in the operator's real page, brought to the start of play."""

    def __init__(self, folder, player, game_display, study_text="", real=()):
        from PySide6.QtWidgets import QApplication, QWidget

        from acquisition.devices.rig import assemble
        from acquisition.game.process import GameProcess
        from acquisition.recording.conductor import Conductor
        from acquisition.storage.study_folder import StudyFolder
        from app import theme
        from app.cli.operators import SimulatedOperator
        from app.jobs import Background
        from app.session.running import RunningSession
        from app.widgets import column

        self._application = QApplication(["benchmark", "-platform", "xcb"])
        theme.apply(self._application)
        os.environ["DISPLAY"] = game_display
        study = StudyFolder.open_or_create(folder / "study", *filter(None, [study_text]))
        self.plan = plan = study.definition().with_seconds(warmup=1, rest=1, play=3600)
        self.game = GameProcess(plan.game, plan.text, display=0, player=player)
        rig = assemble(plan.devices, simulate=True, real=real)
        self.conductor = Conductor(study, "1", rig, self.game, definition=plan, simulated=True)
        operator = SimulatedOperator(self.conductor)
        while not self.game.status.frames:
            if (view := self.conductor.view()).phase.kind != "play":
                operator.attend(view)
            time.sleep(0.05)
        self.hold()
        self._window = window = QWidget()
        self.page = RunningSession(
            self.conductor, None, Background(window), shared=False, parent=window
        )
        window.setLayout(column(self.page))
        window.resize(1366, 768)
        window.show()
        self.wait(2)
        assert self.page.monitor.isVisible()

    def hold(self):
        """Stop the game and take its window away. Everything else goes on."""
        self.conductor.share_screen()
        self.conductor.pause()

    def close(self):
        """Take the page away and let go of its display."""
        self.page.dismiss()
        self._application.shutdown()

    def wait(self, seconds):
        from PySide6.QtCore import QEventLoop, QTimer

        loop = QEventLoop()
        QTimer.singleShot(round(seconds * 1000), loop.quit)
        loop.exec()


def measure(options, folder, servers):
    from acquisition.storage.session_reader import load_session

    presses = bytes(json.loads(options.actions.read_text())["obs"])
    (_, os.environ["DISPLAY"]), (_, game_display) = servers
    recording = Recording(folder, presses, game_display)
    game, us = recording.game, psutil.Process()
    groups = {
        "all": [us, *(child for child in us.children() if child.name() != "Xvfb")],
        "game": [psutil.Process(game.pid)],
        "X": [psutil.Process(server.pid) for server, _ in servers],
    }
    niceness = groups["game"][0].nice()
    turns, plain, cpu, wall = [], {SINGLE: [], APART: []}, np.zeros(len(groups)), 0.0
    try:
        with (
            ThreadPoolExecutor(1) as single,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart,
        ):
            for turn in range(options.turns):
                first = game.status.frames
                for name, pool in ((SINGLE, single), (APART, apart)):
                    baseline = pool.submit(plain_loop, recording.plan, presses, options.seconds)
                    while not baseline.done():
                        recording.wait(0.2)
                    plain[name].append(baseline.result())
                cpu -= [cpu_seconds(item) for item in groups.values()]
                wall -= now()
                recording.conductor.resume()
                recording.wait(options.seconds)
                cpu += [cpu_seconds(item) for item in groups.values()]
                wall += now()
                if turn == options.turns - 1:
                    frozen = recording.conductor.view().seconds
                    thaw = now() + FREEZE_SECONDS
                    while now() < thaw:
                        pass
                    recording.wait(1)
                recording.hold()
                while game.status.state == "playing":
                    recording.wait(0.05)
                turns.append((first, game.status.frames))
    finally:
        recording.close()
        saved = recording.conductor.finish()
    session = load_session(saved.folder)
    report_pacing(session, turns, plain, frozen)
    report_freeze(session, frozen)
    shares = dict(zip(groups, cpu / wall, strict=True))
    print(
        f"CPU: {shares['all']:.2f} of one core, of which the game {shares['game']:.2f} "
        f"(at niceness {niceness}); the X servers {shares['X']:.2f}"
    )


def skips_by_frame(session):
    skips = np.zeros(len(session.game.time), int)
    for event in session.events:
        if event.name == "frames_skipped":
            skips[event.frame] = int(event.detail)
    return skips


def report_pacing(session, turns, plain, frozen):
    times, skips = session.game.time, skips_by_frame(session)
    ours = [times[first:last] for first, last in turns]
    p99 = {}
    for name, stretches in ({OURS: [t[t < frozen] for t in ours]} | plain).items():
        by_turn = [1000 * np.abs(np.diff(t) - 1 / FRAME_RATE) for t in stretches]
        errors = np.concatenate(by_turn)
        median, p99[name] = np.percentile(errors, [50, 99])
        expected = sum(round((t[-1] - t[0]) * FRAME_RATE) + 1 for t in stretches)
        print(
            f"{name}: interval error {median:.2f} ms median, {p99[name]:.2f} ms p99, "
            f"{errors.max():.0f} ms worst; {sum(map(len, stretches))} frames in {expected} ticks"
        )
        print("  p99 by turn:", *(f"{np.percentile(turn, 99):.2f}" for turn in by_turn))
    print(f"At p99, {p99[OURS] / p99[SINGLE]:.2f}× the single-process loop (the aim is 0.5)")
    print(f"At p99, {p99[OURS] / p99[APART]:.2f}× that loop in a process of its own")
    ticks = sum(round((t[-1] - t[0]) * FRAME_RATE) + 1 for t in ours)
    logged = sum(skips[first:last].sum() for first, last in turns)
    print(f"Drift: {ticks - logged - sum(map(len, ours))} ticks besides {logged} logged skips")
    for title, name in (("Stage changes", "flag_reached"), ("Deaths", "life_lost")):
        frames = [item.frame for item in session.events if item.name == name]
        print(f"{title}: frames lost at each {[int(skips[k : k + 31].sum()) for k in frames]}")


def report_freeze(session, start):
    end = start + FREEZE_SECONDS

    def during(times):
        return (times >= start) & (times < end)

    frames = during(session.game.time)
    gaps = sum(
        np.sum((item.gaps[:, 0] < end) & (item.gaps[:, 1] > start))
        for item in session.streams.values()
    )
    counts = ", ".join(
        f"{name} {during(item.time).sum()} of {item.spec.nominal_rate * FREEZE_SECONDS:.0f}"
        for name, item in session.streams.items()
        if item.spec.nominal_rate
    )
    print(
        f"Window frozen for {FREEZE_SECONDS} s: {frames.sum()} game frames, "
        f"{skips_by_frame(session)[frames].sum()} skipped; {during(session.video.time).sum()} of "
        f"{session.study.devices.camera_rate * FREEZE_SECONDS} face frames; "
        f"samples {counts}; {gaps} gaps"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=5, help="turns of each loop")
    parser.add_argument("--seconds", type=float, default=16, help="length of a turn")
    parser.add_argument("--actions", type=Path, default=PRESSES, help="a Toadstool session file")
    options = parser.parse_args()
    as_ordinary_user()
    with tempfile.TemporaryDirectory() as folder, x_server() as operator, x_server() as participant:
        os.environ.update(TOADSTOOL_HOME=str(Path(folder) / "home"), SDL_VIDEODRIVER="x11")
        measure(options, Path(folder), (operator, participant))


if __name__ == "__main__":
    main()
