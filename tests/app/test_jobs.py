import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import psutil
import pytest
from PySide6.QtCore import QObject

from acquisition.busy import announce_recording
from app.jobs import Background, Job
from tests.app import job_work

WAIT = 60_000


@pytest.fixture
def owner(qapp):
    return QObject()


def outcome(qtbot, signal, action):
    with qtbot.waitSignal(signal, timeout=WAIT) as caught:
        action()
    return caught.args


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_job_runs_in_a_child_that_may_have_workers(qtbot, owner):
    job, reports = Job("A test", job_work.use_workers, owner), []
    job.progressed.connect(lambda *report: reports.append(report))
    (pids,) = outcome(qtbot, job.succeeded, job.start)
    assert len({os.getpid(), *pids}) == 3
    assert reports == [(0.5, "Half-way")]


def test_a_failure_comes_back_in_words(qtbot, owner):
    job = Job("A test", job_work.refuse, owner)
    assert outcome(qtbot, job.failed, job.start) == ["It is broken. Mend it."]


def test_no_job_starts_while_another_window_records(qtbot, owner):
    job, recording = Job("A test", job_work.use_workers, owner), announce_recording("other")
    (message,) = outcome(qtbot, job.failed, job.start)
    recording.release()
    assert message.startswith("A test cannot start while this computer is recording")


def test_a_cancelled_job_tidies_up(qtbot, owner, tmp_path):
    job = Job("A test", partial(job_work.write_for_ever, tmp_path / "out"), owner)
    outcome(qtbot, job.progressed, job.start)
    assert list(tmp_path.iterdir())
    outcome(qtbot, job.cancelled, job.cancel)
    assert not list(tmp_path.iterdir())


def test_a_job_that_ignores_cancelling_is_killed_with_its_workers(qtbot, owner):
    job = Job("A test", job_work.hang_with_a_worker, owner, grace=0.1)
    processes = [
        psutil.Process(int(n)) for n in outcome(qtbot, job.progressed, job.start)[1].split()
    ]
    outcome(qtbot, job.cancelled, job.cancel)
    qtbot.waitUntil(lambda: all(map(gone, processes)), timeout=WAIT)


def test_a_job_that_dies_says_so(qtbot, owner, tmp_path):
    job = Job("A test", partial(job_work.write_for_ever, tmp_path / "out"), owner)
    child = psutil.Process(int(outcome(qtbot, job.progressed, job.start)[1]))
    assert "A test stopped unexpectedly" in outcome(qtbot, job.failed, child.kill)[0]


WINDOW = """
import os, sys
from PySide6.QtCore import QCoreApplication
from app.jobs import Job
from tests.app.job_work import hang_with_a_worker

app = QCoreApplication()
job = Job("A test", hang_with_a_worker, app, grace=0.1)
job.progressed.connect(lambda _, pids: (print(pids, flush=True), input(), {ending}))
job.start()
app.exec()
"""


@pytest.mark.parametrize("ending", ["app.quit()", "os._exit(1)"])
def test_no_process_outlives_the_window(qtbot, ending):
    command = [sys.executable, "-c", WINDOW.format(ending=ending)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as window:
        processes = [psutil.Process(int(pid)) for pid in window.stdout.readline().split()]
        window.communicate(b"\n", timeout=WAIT / 1000)
    assert len(processes) == 2
    qtbot.waitUntil(lambda: all(map(gone, processes)), timeout=WAIT)


def test_background_results_come_back_in_order_on_the_windows_thread(qtbot, owner, tmp_path):
    background, seen = Background(owner), []

    def note(result):
        seen.append((result, threading.get_ident()))

    background.run(threading.get_ident, note, note)
    background.run((tmp_path / "absent").read_bytes, note, note)
    qtbot.waitUntil(lambda: not background.busy, timeout=WAIT)
    (worker, first), (problem, second) = seen
    assert worker != first == second == threading.get_ident()
    assert "absent" in problem
