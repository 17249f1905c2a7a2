import os
import time
from functools import partial

import pytest

from acquisition.machine import home
from acquisition.processes.worker import Worker, do_in_worker
from protocol.errors import LabError
from protocol.progress import Cancelled, silent


def divide(by, progress):
    return 1 / by


def echo(content, progress):
    return content


def finish_when_cancelled(progress):
    try:
        while True:
            progress(0, "")
            time.sleep(0.01)
    except Cancelled:
        return "finished"


def die(progress):
    os._exit(3)


def cancel(share, text):
    raise Cancelled


def test_a_failure_is_logged_with_its_traceback_and_the_worker_goes_on():
    with Worker("A test", grace=5) as worker:
        with pytest.raises(LabError, match="ZeroDivisionError"):
            worker.submit(partial(divide, 0)).result()
        assert worker.submit(partial(divide, 4)).result() == 0.25
    assert "return 1 / by" in (home() / "error.log").read_text(encoding="utf-8")


def test_work_and_results_may_be_larger_than_a_pipe_holds():
    content = os.urandom(5_000_000)
    assert do_in_worker("A test", partial(echo, content), silent, grace=5) == content


def test_work_that_finishes_as_it_is_cancelled_keeps_its_result():
    assert do_in_worker("A test", finish_when_cancelled, cancel, grace=5) == "finished"


def test_a_dead_worker_fails_its_work_and_any_more():
    with Worker("A test", grace=5) as worker:
        for _ in range(2):
            with pytest.raises(LabError, match=r"A test stopped unexpectedly \(exit code 3\)"):
                worker.submit(die).result()
