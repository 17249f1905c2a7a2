"""Real sessions for tests and benchmarks: in this process, or through the command line."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from acquisition.devices.rig import assemble
from acquisition.game.process import GameProcess
from acquisition.recording.conductor import Conductor
from protocol.forms import Consent, Signature

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "main.py")]
SIGNATURE = Signature(typed="Signed In Ink")
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if os.name == "nt" else {}
_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""


def toadstool(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    options.setdefault("input", "")
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def interpreter(child):
    """The process that runs a `Popen`'s Python. On Windows, a virtual environment's starts it."""
    first = psutil.Process(child.pid)
    return next((p for p in first.children() if p.cmdline()[1:] == first.cmdline()[1:]), first)


def press_ctrl_c(child):
    """On Windows the key reaches a whole console, so start the child with `OWN_CONSOLE`."""
    if os.name == "nt":
        subprocess.run([sys.executable, "-c", _CTRL_C, str(child.pid)], check=True)
    else:
        child.send_signal(signal.SIGINT)


def until(condition, seconds=60):
    """Poll until the condition holds, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Run:
    """A conductor on simulated devices, with the equipment within reach."""

    def __init__(self, study, session="1", *, play=600, player="simulated", **options):
        definition = study.definition().with_seconds(warmup=0.2, rest=0.2, play=play)
        self.rig = assemble(definition.devices, simulate=True)
        self.game = GameProcess(definition.game, definition.text, display=None, player=player)
        self.conductor = Conductor(
            study, session, self.rig, self.game, definition=definition, **options
        )
        self.view = self.conductor.view

    def reach(self, name, *, video=True):
        """Do what each step asks until the named one has begun."""
        conductor = self.conductor
        until(lambda: (all_ := self.view().devices) and all(d.state != "waiting" for d in all_))
        while name not in ((view := self.view()).phase.name, view.key):
            if view.phase.kind == "consent" and not view.consent:
                conductor.give_consent(Consent(data=True, video=video), SIGNATURE)
            elif view.form:
                asked = view.form.questions
                entries = {q.key: q.choices[0] if q.choices else 30 for q in asked}
                conductor.answer(entries, {q.key: 1.5 * n for n, q in enumerate(asked, 1)})
            elif view.can_advance:
                with conductor._lock:  # so that no check starts failing between the two
                    if self.view().key == view.key:
                        conductor.override("test")
                        conductor.advance()
            else:
                time.sleep(0.02)
        return self

    def play(self, frames=30):
        """Wait until this many more frames are played."""
        goal = self.view().game.frames + frames
        until(lambda: self.view().game.frames >= goal)
        return self

    def alarm(self, source):
        return next((each for each in self.view().alarms if source in each.source), None)

    def end(self):
        """Cut play short and save."""
        if self.view().phase.kind == "play":
            self.conductor.skip()
        return self.conductor.finish().folder


def details(session, name):
    return [event.detail for event in session.events if event.name == name]
