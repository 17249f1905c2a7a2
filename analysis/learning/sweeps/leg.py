"""What a Dask worker does: a run's files come in, it trains for a while, and files go back."""

import math
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from distributed import Event, Queue, get_worker

from analysis.learning.learner import RunTask
from analysis.learning.runs import Results
from analysis.learning.sweeps.process import do_apart
from protocol.errors import LabError
from protocol.progress import Cancelled

_REPORT_SECONDS = 1

type Files = dict[str, bytes]


@dataclass(frozen=True)
class Leg:
    """All that a worker is told."""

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


def run_leg(leg: Leg) -> tuple[Results | None, Files]:
    """Return the results if the run is finished, and its folder's files as they are now."""
    worker, reports, stop = get_worker(), Queue(leg.name), Event(leg.name)
    if own_version() != leg.version:
        raise LabError(
            f"A worker has Toadstool Lab {own_version()}, not {leg.version}.", "Install the same."
        )
    # Dask does not count a subprocess's memory, and a batch system would end the whole job.
    limit = (worker.memory_manager.memory_limit or math.inf) / worker.state.nthreads
    if leg.task.memory > limit:
        raise LabError(
            f"The run needs {leg.task.memory / 1e9:.1f} GB, and a worker has {limit / 1e9:.1f} GB "
            "for each of its threads.",
            "Start workers with more memory or fewer threads.",
        )
    next_report, end = 0.0, math.inf

    def progress(share: float, text: str) -> None:
        nonlocal next_report, end
        now = time.monotonic()
        if now > end:
            raise Cancelled
        if now >= next_report:
            next_report, end = now + _REPORT_SECONDS, min(end, now + leg.seconds)
            reports.put([share, text])
            if stop.is_set():
                raise Cancelled

    with tempfile.TemporaryDirectory(dir=worker.local_directory) as temporary:
        folder, results = Path(temporary), None
        for name, content in leg.files.items():
            (folder / name).write_bytes(content)
        with suppress(Cancelled):
            results = do_apart(leg.task, folder, 1, progress)
        return results, {each.name: each.read_bytes() for each in folder.iterdir()}
