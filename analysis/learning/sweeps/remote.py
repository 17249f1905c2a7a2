"""What a Dask worker does: a run's files come in, it trains for a while, and files go back."""

import math
import multiprocessing
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from distributed import Event, Queue, get_worker

from acquisition.storage.files import scratch_folder, temporary_beside
from analysis.learning.learner import RunTask
from analysis.learning.runs import Results
from protocol.errors import LabError
from protocol.progress import Cancelled

_REPORT_SECONDS = 1

type Files = dict[str, bytes]


@dataclass(frozen=True)
class TrainingStint:
    """A spell of one run's training: all that a worker is told."""

    name: str
    """Of its queue for progress, and of the event that stops it."""
    task: RunTask
    files: Files
    seconds: float
    """How long it may train, counted from its first report."""
    version: str


def own_version() -> str:
    """Toadstool Lab's, on whichever computer this runs."""
    return version("toadstool-lab")


def train_stint(stint: TrainingStint) -> tuple[Results | None, Files]:
    """Return the results if the run is finished, and its folder's files as they are now."""
    worker, reports, stop = get_worker(), Queue(stint.name), Event(stint.name)
    if own_version() != stint.version:
        raise LabError(
            f"A worker has Toadstool Lab {own_version()}, not {stint.version}.", "Install the same."
        )
    # Dask does not count a subprocess's memory, and a batch system would end the whole job.
    limit = (worker.memory_manager.memory_limit or math.inf) / worker.state.nthreads
    if stint.task.memory > limit:
        raise LabError(
            f"The run needs {stint.task.memory / 1e9:.1f} GB, and a worker has "
            f"{limit / 1e9:.1f} GB for each of its threads.",
            "Start workers with more memory or fewer threads.",
        )
    next_report, end = 0.0, math.inf

    def progress(share: float, text: str) -> None:
        nonlocal next_report, end
        now = time.monotonic()
        if now > end:
            raise Cancelled
        if now >= next_report:
            next_report, end = now + _REPORT_SECONDS, min(end, now + stint.seconds)
            reports.put([share, text])
            if stop.is_set():
                raise Cancelled

    multiprocessing.current_process().daemon = False  # as Dask starts it, it may have no children
    with scratch_folder(temporary_beside(Path(worker.local_directory, "run")), 0o700) as folder:
        results = None
        for name, content in stint.files.items():
            (folder / name).write_bytes(content)
        with suppress(Cancelled):
            results = stint.task.do_apart(folder, 1, progress)
        return results, {file.name: file.read_bytes() for file in folder.iterdir()}
