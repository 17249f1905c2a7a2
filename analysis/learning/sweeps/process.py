"""A task in a process of its own, on this computer and on a cluster's worker alike.

A crash then costs one run, and its memory goes back whole. It is a plain subprocess, because
Dask's workers are daemons, which `multiprocessing` allows no children. The child writes a line of
JSON for each report and waits for a line in reply; if its parent stops or dies, it saves and ends.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from acquisition.error_log import explain_and_log, start_error_log
from analysis.learning.learner import RunTask
from analysis.learning.runs import Results
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress

_REPORT_SECONDS = 0.25


def do_apart(task: RunTask, folder: Path, cores: int, progress: Progress) -> Results:
    """Like `Task.do`. When it returns or raises, the process has gone."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl+C is for the parent, which then stops it in good order
    ) as child:
        assert child.stdin and child.stdout
        _send(child.stdin, [asdict(task), str(folder), cores])
        for line in child.stdout:
            match json.loads(line):
                case "progress", share, text:
                    progress(share, text)
                    _send(child.stdin, "go on")
                case "results", results:
                    return dict(results)
                case "failed", cause, remedy:
                    raise LabError(cause, remedy)
    raise LabError(
        f"The run's process ended unexpectedly (exit code {child.returncode}).",
        "It may have run out of memory. Resume it.",
    )


def _send(pipe: IO[bytes], content: Any) -> None:
    with suppress(OSError):  # the other side has gone, which the next read shows
        pipe.write(json.dumps(content).encode() + b"\n")


def _serve() -> None:
    start_error_log()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reports = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a library prints is no report
    task, folder, cores = json.loads(sys.stdin.readline())
    next_report = 0.0

    def progress(share: float, text: str) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            _send(reports, ["progress", share, text])
            if not sys.stdin.readline():
                raise Cancelled
            next_report = time.monotonic() + _REPORT_SECONDS

    try:
        _send(reports, ["results", RunTask(**task).do(Path(folder), cores, progress)])
    except Cancelled:
        pass
    except LabError as error:
        _send(reports, ["failed", error.cause, error.remedy])
    except Exception as error:
        _send(reports, ["failed", explain_and_log(error), ""])


if __name__ == "__main__":
    _serve()
