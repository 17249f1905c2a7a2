"""Work that is done session by session, shared among the cores once it proves to be long."""

import multiprocessing.connection
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from acquisition.error_log import start_error_log
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress, part, shares

type Work[T, R] = Callable[[T, Progress], R]

_WORTH_SECONDS = 8
"""With less than this left to do, loading the libraries in more processes would gain nothing."""
_MOST_WORKERS = 4
"""Each holds a session and the libraries, about 300 MB."""
_stop = threading.Event()


def all_cores() -> int:
    """How many this process may use."""
    return os.process_cpu_count() or 1


def each_result[T, R](
    work: Work[T, R], items: Sequence[T], progress: Progress, doing: Callable[[T], str]
) -> Generator[R]:
    """The results in order. `work` must pickle; `doing` puts an item in words.

    Close it if you may stop early: no worker is left once that returns.
    """
    workers, began = min(all_cores(), _MOST_WORKERS), 0.0
    for done, (item, own) in enumerate(shares(items, progress)):
        left = len(items) - done
        if done == 1:  # the first one loaded the libraries, and says nothing of the pace
            began = time.monotonic()
        slow = done > 1 and (time.monotonic() - began) / (done - 1) * left > _WORTH_SECONDS
        if slow and min(workers, left) > 1:
            rest = part(progress, done / len(items), 1)
            yield from _in_workers(work, items[done:], rest, doing, min(workers, left))
            return
        own(0, doing(item))
        yield work(item, own)


def _in_workers[T, R](
    work: Work[T, R],
    items: Sequence[T],
    progress: Progress,
    doing: Callable[[T], str],
    workers: int,
) -> Generator[R]:
    context = multiprocessing.get_context("spawn")
    lifeline, own_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _begin, (lifeline,))
    try:
        futures = deque(pool.submit(work, item, _heed) for item in items)
        for item, own in shares(items, progress):
            own(0, doing(item))
            while wait([futures[0]], timeout=0.1).not_done:
                own(0, doing(item))
            yield futures.popleft().result()
    except BrokenProcessPool:
        raise LabError(
            "A worker process stopped unexpectedly.",
            "Close other programs to free memory, then try again.",
        ) from None
    finally:
        own_end.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()


def _begin(lifeline: Connection) -> None:
    """A worker stops its work when the lifeline closes, and ends if its parent has died."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        _stop.set()
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    start_error_log()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent
    threading.Thread(target=watch, daemon=True).start()


def _heed(share: float, text: str) -> None:
    if _stop.is_set():
        raise Cancelled
