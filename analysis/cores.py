"""Work that is done session by session, shared among the cores once it proves to be long."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import partial

from acquisition.processes.worker import Worker
from protocol.progress import Progress, part, shares

type Work[T, R] = Callable[[T, Progress], R]

_WORTH_SECONDS = 8
"""With less than this left to do, loading the libraries in more processes would gain nothing."""
_MOST_WORKERS = 4
"""Each holds a session and the libraries, about 300 MB."""
_GRACE = 10
"""Seconds in which a stopped worker tidies up."""
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""The workers fill the cores, so further threads would only wait for each other."""


def all_cores() -> int:
    """How many this process may use."""
    return os.process_cpu_count() or 1


def map_on_cores[T, R](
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
    waiting, futures = deque(items), deque[Future[R]]()
    with ExitStack() as stack:
        pool = [
            stack.enter_context(Worker("A worker process", _GRACE, _ONE_THREAD))
            for _ in range(workers)
        ]
        for worker in pool:
            stack.callback(worker.stop)  # all are told before any is waited for
        for item, own in shares(items, progress):
            while True:
                own(0, doing(item))
                for worker in pool:
                    if worker.idle and waiting:
                        futures.append(worker.submit(partial(work, waiting.popleft())))
                if futures[0].done():
                    break
                wait([future for future in futures if not future.done()], 0.1, FIRST_COMPLETED)
            yield futures.popleft().result()
