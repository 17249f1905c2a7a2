"""`record`, with its processes really suspended: the frozen time counts towards no phase."""

import re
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
run.conductor.extend(2.8)
print(flush=True)
until(lambda: run.view().can_advance)
print(run.end())
"""


def freeze(processes, seconds):
    """Gives what the freeze may be logged as, since a busy computer lengthens it."""
    began = time.monotonic()
    for process in processes:
        process.suspend()
    time.sleep(seconds)
    for process in processes:
        process.resume()
    least, most = seconds - 0.3, time.monotonic() - began + 1
    return pytest.approx((least + most) / 2, abs=(most - least) / 2)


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
    options = ["--participant", "1", "--headless", "--simulate", "--play-seconds", "4"]
    return running([*COMMAND, "record", study.path, *options])


def ticks(session):
    return len(session.game.time) + sum(map(int, details(session, "frames_skipped")))


def test_a_frozen_computer_uses_up_no_play_and_comes_back_paused(study):
    with playing(study) as child:
        lasted = freeze(child.everything, 3.3)
    session = child.session
    gap = np.argmax(np.diff(session.game.time))
    assert ticks(session) == 240
    assert all(int(skipped) < 60 for skipped in details(session, "frames_skipped"))
    assert frozen(session).max() == lasted
    assert np.abs(times(session, "frozen") - session.game.time[gap]).min() < 0.2
    assert "after the computer froze" in details(session, "paused")
    assert session.game.time[gap + 2] > times(session, "resumed")[0]
    said = re.search(r"froze or slept for (\d+) s", " ".join(details(session, "fault")))
    assert int(said[1]) == pytest.approx(frozen(session).max(), abs=1)


def test_what_is_played_while_only_the_recorder_is_frozen_is_made_up_for(study):
    with playing(study) as child:
        lasted = freeze(child.everything[:1], 1.5)
    assert frozen(child.session).max() == lasted
    assert 4.5 < ticks(child.session) / 60 < 4.4 + frozen(child.session).sum()
    assert not details(child.session, "paused")


def test_a_frozen_computer_uses_up_no_rest(study):
    with running([sys.executable, "-c", _RESTING, study.path]) as child:
        lasted = freeze(child.everything, 1.5)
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
    within = frozen(session)[(start < began + 0.1) & (began < end)]
    assert within.max() == lasted
    assert 2.8 < end - start - within.sum() < 4.2  # a stall of under a second is no freeze
