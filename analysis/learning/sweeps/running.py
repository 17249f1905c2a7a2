"""Working through runs. Where they are trained changes nothing else about them."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import psutil

from acquisition.busy import refuse_while_recording
from acquisition.storage.study_folder import StudyFolder
from analysis.cores import all_cores
from analysis.learning.extra import require_extra
from analysis.learning.learner import Learner, Results, RunTask
from analysis.learning.runs import Run, refuse_withdrawn
from analysis.learning.sweeps.grid import RunPlan, create_sweep
from analysis.learning.sweeps.process import do_apart
from protocol.errors import LabError, explain
from protocol.progress import Cancelled, Progress, silent

_USABLE_MEMORY = 0.8
_POLL_SECONDS = 0.1


class Place(Protocol):
    """Where a sweep's runs are trained."""

    def slots(self) -> int:
        """How many runs it takes at once, now."""

    def do(self, task: RunTask, folder: Path, progress: Progress) -> Results:
        """Like `Task.do`. It is called from one thread for each run."""


class ThisComputer:
    """As many processes as the cores and the free memory allow, with the cores shared out."""

    def __init__(self, memory: Sequence[int]) -> None:
        cores = all_cores()
        fit = _USABLE_MEMORY * psutil.virtual_memory().available // max([1, *memory])
        self._slots = max(1, min(cores, len(memory), int(fit)))
        self._cores = cores // self._slots

    def slots(self) -> int:
        """See `Place`."""
        return self._slots

    def do(self, task: RunTask, folder: Path, progress: Progress) -> Results:
        """See `Place`."""
        return do_apart(task, folder, self._cores, progress)


def train_one(
    study: StudyFolder, learner: Learner[Any], plan: RunPlan, progress: Progress = silent
) -> Run:
    """Make a run that is in no sweep, and finish it in this process, on all cores."""
    run = plan.create(study, learner.name)
    _finish(learner, run, lambda task, folder, told: task.do(folder, all_cores(), told), progress)
    return run


def train_sweep(
    study: StudyFolder,
    learner: Learner[Any],
    plans: Sequence[RunPlan],
    progress: Progress = silent,
    *,
    name: str = "",
    scheduler: str = "",
) -> list[Run]:
    """Make a sweep's runs and finish them. A scheduler is tried before anything is made."""
    memory = [learner.memory(each.settings) for each in plans]
    files = {name for each in plans for name in each.files}
    with _place(learner, scheduler, memory, files, progress) as place:
        runs = create_sweep(study, learner.name, plans, name, progress)
        _work_through(learner, runs, 0, place, progress)
    return runs


def train_plans(
    study: StudyFolder,
    learner: Learner[Any],
    plans: Sequence[RunPlan],
    progress: Progress,
    name: str,
    scheduler: str,
) -> list[Run]:
    """Make the runs and finish them. One alone, on this computer, is no sweep unless named."""
    if len(plans) == 1 and not (name or scheduler):
        return [train_one(study, learner, plans[0], progress)]
    return train_sweep(study, learner, plans, progress, name=name, scheduler=scheduler)


def resume_runs(
    learner: Learner[Any], runs: Sequence[Run], progress: Progress = silent, *, scheduler: str = ""
) -> list[Run]:
    """Finish those that are not finished, wherever they were begun."""
    if left := [run for run in runs if run.info().state != "finished"]:
        memory = [learner.task(run.info().settings).memory for run in left]
        files = {file.name for run in left for file in run.folder.iterdir()}
        with _place(learner, scheduler, memory, files, progress) as place:
            _work_through(learner, left, len(runs) - len(left), place, progress)
    return list(runs)


@contextmanager
def _place(
    learner: Learner[Any],
    scheduler: str,
    memory: list[int],
    files: Collection[str],
    progress: Progress,
) -> Iterator[Place]:
    refuse_while_recording("Training")
    if not scheduler.strip():
        yield ThisComputer(memory)
        return
    if any(name in files for name in learner.recordings):
        raise LabError(
            "These runs hold participants' recordings, which never go to a cluster.",
            "Leave the scheduler out, so that they run on this computer.",
        )
    require_extra("cluster")
    from analysis.learning.sweeps.cluster import connect

    with connect(scheduler.strip(), learner, progress) as cluster:
        yield cluster


def _finish(
    learner: Learner[Any],
    run: Run,
    do: Callable[[RunTask, Path, Progress], Results],
    progress: Progress,
) -> None:
    with run.working(progress) as watched:
        if not (info := run.info()).results:  # or another sweep has finished it meanwhile
            refuse_withdrawn(run)
            run.save_results(do(learner.task(info.settings), run.folder, watched))


def _work_through(
    learner: Learner[Any], runs: Sequence[Run], finished: int, place: Place, progress: Progress
) -> None:
    """A run that fails, or is stopped alone, leaves the others going. Failures are raised last."""
    waiting, total, stop = list(runs), len(runs) + finished, threading.Event()
    threads: list[threading.Thread] = []
    shares: dict[Run, float] = {}
    texts: dict[Run, str] = {}
    problems: dict[Run, str] = {}
    done: list[Run] = []

    def note(run: Run, share: float, text: str) -> None:
        if stop.is_set():
            raise Cancelled
        shares[run], texts[run] = max(share, shares[run]), text

    def work(run: Run) -> None:
        try:
            _finish(learner, run, place.do, partial(note, run))
            done.append(run)
        except Cancelled:
            pass
        except Exception as error:
            problems[run] = explain(error).strip()
        shares[run] = 1
        del texts[run]

    try:
        while (threads := [each for each in threads if each.is_alive()]) or waiting:
            for _ in range(min(len(waiting), place.slots() - len(threads))):
                run = waiting.pop(0)
                shares[run], texts[run] = 0, "Starting"
                threads.append(threading.Thread(target=work, args=(run,), daemon=True))
                threads[-1].start()
            counts = f"{finished + len(done)} of {total} finished, {len(threads)} running"
            counts += f", {len(problems)} failed" * bool(problems)
            first = [f"{run.name}: {text}" for run, text in texts.copy().items()][:1]
            share = (finished + sum(shares.values())) / total
            progress(share, ". ".join([counts] * (total > 1) + first))
            time.sleep(_POLL_SECONDS)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    place.slots()  # raises if it was lost, which is then why the last runs stopped
    if problems:
        lines = [f"{run.name}: {problem}" for run, problem in problems.items()]
        raise LabError(
            "\n".join([f"{len(problems)} of {total} runs failed.", *lines[:3]]),
            "Finished runs are kept, and resuming tries the others again.",
        )
