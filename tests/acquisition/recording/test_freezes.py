"""`record`, with its processes really suspended: the frozen time counts towards no phase."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from acquisition.storage.session_reader import load_session
from tests.running import COMMAND, details, interpreter

pytestmark = pytest.mark.xdist_group("lsl")

_RESTING = """
import sys
from acquisition.storage.study_folder import StudyFolder
from pathlib import Path
from tests.running import Run, until
run = Run(StudyFolder(Path(sys.argv[1]))).reach("baseline")
run.conductor.extend(1.8)
print(flush=True)
until(lambda: run.view().can_advance)
print(run.end())
"""


def freeze(processes, seconds):
    for process in processes:
        process.suspend()
    time.sleep(seconds)
    for process in processes:
        process.resume()


def times(session, name):
    return np.array([event.time for event in session.events if event.name == name])


def frozen(session):
    return times(session, "unfrozen") - times(session, "frozen")


@contextmanager
def running(command):
    """Yields the command's processes, once it has printed a line, and later holds its session."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        first = interpreter(child)
        child.everything = [first, *first.children(recursive=True)]
        yield child
        child.session = load_session(Path(child.stdout.read().strip()))


def playing(study):
    options = ["--participant", "1", "--headless", "--simulate", "--play-seconds", "2"]
    return running([*COMMAND, "record", study.path, *options])


def ticks(session):
    return len(session.game.time) + sum(map(int, details(session, "frames_skipped")))


def test_a_frozen_computer_uses_up_no_play_and_comes_back_paused(study):
    with playing(study) as child:
        freeze(child.everything, 3.3)
    session = child.session
    gap = np.argmax(np.diff(session.game.time))
    assert ticks(session) == 120
    assert len(session.game.time) > 60
    assert frozen(session).max() == pytest.approx(3.3, abs=0.4)
    assert np.abs(times(session, "frozen") - session.game.time[gap]).min() < 0.2
    assert "after the computer froze" in details(session, "paused")
    assert session.game.time[gap + 2] > times(session, "resumed")[0]
    assert any("froze or slept for 3 s" in fault for fault in details(session, "fault"))


def test_what_is_played_while_only_the_recorder_is_frozen_is_made_up_for(study):
    with playing(study) as child:
        freeze(child.everything[:1], 1.5)
    assert frozen(child.session).max() == pytest.approx(1.5, abs=0.4)
    assert ticks(child.session) / 60 == pytest.approx(3.5, abs=0.4)
    assert not details(child.session, "paused")


def test_a_frozen_computer_uses_up_no_rest(study):
    with running([sys.executable, "-c", _RESTING, study.path]) as child:
        freeze(child.everything, 1.5)
    session = child.session
    start, end = (
        max(
            event.time
            for event in session.events
            if (event.name, event.detail) == (name, "baseline")
        )
        for name in ("phase_start", "phase_end")
    )
    began = times(session, "frozen")
    (seconds,) = frozen(session)[(start < began + 0.1) & (began < end)]
    assert seconds == pytest.approx(1.5, abs=0.4)
    assert end - start - seconds == pytest.approx(2, abs=0.3)
