"""Runs on a Dask cluster, a stint at a time, so that a worker that is lost costs one stint.

The study stays on this computer. Workers share no files with it, and keep none.
"""

import logging
import math
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Event, KilledWorker, Queue
from distributed.versions import VersionMismatchWarning

from acquisition.storage.files import remove_file, whole_file
from analysis.learning.learner import Learner, RunTask
from analysis.learning.run_files import METRICS
from analysis.learning.runs import Results, Run, refuse_withdrawn
from analysis.learning.sweeps.remote import Files, TrainingStint, own_version, train_stint
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress

STINT_SECONDS = 600.0
CONNECT_SECONDS = WORKER_WAIT_SECONDS = 10.0
_SECONDS_TO_SAVE = 25
_POLL_SECONDS = 0.5
_SAME_EVERYWHERE = "Install the same Python, Dask and Toadstool Lab here and on the whole cluster."
_log = logging.getLogger(__name__)


class Cluster:
    """A `Place` with one run on each of the workers' threads."""

    def __init__(self, client: Any, address: str, learner: Learner) -> None:
        self._client, self._address, self._learner = client, address, learner
        self._threads = 0

    def slots(self) -> int:
        """See `Place`. While there is no worker, one run waits for the next."""
        return max(1, self.threads())

    def threads(self) -> int:
        """How many the workers have now."""
        with suppress(Exception):  # a closing client fails in many ways
            if self._client.status == "running":
                self._threads = int(self._client.scheduler_info(0)["total_threads"])
                return self._threads
        raise LabError(
            f"The connection to the scheduler at {self._address} was lost.",
            "Finished runs are kept. Resume the others when it is back, or on this computer.",
        )

    def do(self, task: RunTask, folder: Path, progress: Progress) -> Results:
        """See `Place`."""
        learner, results = self._learner, None
        seconds = STINT_SECONDS if learner.checkpoint else math.inf
        while results is None:
            refuse_withdrawn(Run(folder))  # each stint sends their model anew
            going = (folder / name for name in (*learner.models, learner.checkpoint, METRICS))
            files = {file.name: file.read_bytes() for file in going if file.is_file()}
            stint = TrainingStint(
                f"{learner.name}-{uuid.uuid4().hex}", task, files, seconds, own_version()
            )
            try:
                results = self._follow(stint, folder, progress)
            except KilledWorker:
                raise LabError(
                    "Several workers in a row were lost during one stint of this run.",
                    "Give the workers more memory or time.",
                ) from None
            except Exception:
                if self._client.status != "running":
                    _log.exception("The scheduler was lost")
                    raise Cancelled from None
                raise
        return results

    def _follow(self, stint: TrainingStint, folder: Path, progress: Progress) -> Results | None:
        """Dask itself gives the stint to another worker if its own is lost."""
        client: Any = self._client
        reports, stop = Queue(stint.name, client), Event(stint.name, client)
        future = client.submit(train_stint, stint, key=stint.name)
        share, text, begun = 0.0, "Starting", False
        try:
            while not future.done():
                for share, text in reports.get(batch=True):  # noqa: B007 (the newest counts)
                    begun = True
                progress(share, text if self._threads else "Waiting for a worker")
                time.sleep(_POLL_SECONDS)
        except Cancelled:
            stop.set()
            with suppress(TimeoutError):
                patience = _SECONDS_TO_SAVE if begun and self._threads else _POLL_SECONDS
                if (results := _keep(stint, folder, *future.result(patience))) is not None:
                    return results
            raise
        else:
            return _keep(stint, folder, *future.result())
        finally:
            future.release()
            reports.close()


def _keep(
    stint: TrainingStint, folder: Path, results: Results | None, files: Files
) -> Results | None:
    """The metrics go first: a checkpoint must never be ahead of them."""
    for name in sorted(files, key=lambda name: name != METRICS):
        if files[name] != stint.files.get(name):
            with whole_file(folder / Path(name).name) as temporary:
                temporary.write_bytes(files[name])
    for name in stint.files.keys() - files.keys():
        remove_file(folder / name)
    return results


@contextmanager
def connect(address: str, learner: Learner, progress: Progress) -> Iterator[Cluster]:
    """Raise `LabError` unless the scheduler answers, and has workers that can do the work."""
    progress(0, f"Connecting to {address}")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures become LabErrors
    # A checkpoint travels inside its task, where it outlives any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            _log.exception("No scheduler was reached")
            raise LabError(
                f"No Dask scheduler can be reached at {address} ({str(error).rstrip('.')}).",
                "Check that it is running, and its address: tcp://HOST:PORT or tls://HOST:PORT.",
            ) from None
        with client:
            cluster = Cluster(client, address, learner)
            deadline = time.monotonic() + WORKER_WAIT_SECONDS
            while not cluster.threads():
                progress(0, "Waiting for a worker")
                if time.monotonic() > deadline:
                    raise LabError(
                        f"The scheduler at {address} has no workers.",
                        "Start some, or wait until their jobs have left the queue.",
                    )
                time.sleep(_POLL_SECONDS)
            _check_versions(client)
            yield cluster


def _check_versions(client: Any) -> None:
    try:
        found = {client.run_on_scheduler(own_version), *client.run(own_version).values()}
    except Exception as error:
        _log.exception("The cluster's version is unknown")
        raise LabError(
            f"The cluster cannot load Toadstool Lab ({error!r:.200}).", _SAME_EVERYWHERE
        ) from None
    if others := found - {own_version()}:
        raise LabError(
            f"The cluster has Toadstool Lab {min(others)}, and this is {own_version()}.",
            _SAME_EVERYWHERE,
        )
