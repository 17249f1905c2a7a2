"""The child's side of `app.jobs.Job`. It loads no Qt."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from acquisition.busy import refuse_while_recording
from acquisition.error_log import explain_and_log, start_error_log
from protocol.progress import Cancelled

_REPORT_SECONDS = 0.05


def run_job(
    name: str, work: Callable[..., object], reports: Connection, lifeline: Connection, grace: float
) -> None:
    """Do the work and report on it. The window cancels by closing `lifeline`, or by dying."""
    start_error_log()
    stop, sending = threading.Event(), threading.Lock()
    me = psutil.Process()
    next_report = 0.0

    def send(kind: str, content: object) -> None:
        with sending, suppress(OSError):  # the window has gone, and the lifeline says so too
            reports.send((kind, content))

    def progress(share: float, text: str) -> None:
        nonlocal next_report
        if stop.is_set():
            raise Cancelled
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _REPORT_SECONDS
            send("progress", (share, text))

    def watch() -> None:
        workers: list[int] = []
        with suppress(OSError):  # how Windows says that the other end is closed
            while not lifeline.poll(0.5):
                if (found := [each.pid for each in me.children(recursive=True)]) != workers:
                    send("workers", workers := found)
        stop.set()
        time.sleep(grace)
        for process in [*me.children(recursive=True), me]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    threading.Thread(target=watch, daemon=True).start()
    try:
        refuse_while_recording(name)
        send("succeeded", work(progress=progress))
    except Cancelled:
        pass
    except Exception as error:
        send("failed", explain_and_log(error))
