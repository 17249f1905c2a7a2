"""A kind of run that only counts, with checkpoints, for testing sweeps quickly."""

import os
import time

from analysis.learning.learner import Learner, RunSettings
from analysis.learning.run_files import METRICS, Metrics
from protocol.errors import LabError
from protocol.progress import Cancelled


class Counting(RunSettings):
    to: int = 3
    fate: str = ""
    gate: str = ""
    """A file. Until it exists, the count stays at 2."""
    seed: int = 0

    @property
    def memory(self):
        return 10**15 if self.fate == "huge" else 10**6


def count(folder, settings, cores, progress):
    print("Chatter from a library")
    if settings.fate == "crash":
        os._exit(9)
    if settings.fate == "fail":
        raise LabError("It cannot count.", "Teach it.")
    saved, metrics = folder / "count", Metrics(folder / METRICS)
    files = sorted(file.name for file in folder.iterdir())
    first = number = int(saved.read_text()) if saved.exists() else 0
    while number < settings.to:
        try:
            progress(number / settings.to, f"At {number}")
        except Cancelled:
            saved.write_text(str(number))
            raise
        if number == 2 and settings.gate and not os.path.exists(settings.gate):  # noqa: PTH110
            time.sleep(0.02)
            continue
        metrics.append(number=number)
        number += 1
    saved.unlink(missing_ok=True)
    return {"first": first, "files": files, "folder": str(folder), "pid": os.getpid()}


COUNTING = Learner(
    "counting",
    Counting,
    None,
    "tests.counting:count",
    (),
    None,
    checkpoint="count",
    models=("model",),
    recordings=("traces",),
)
