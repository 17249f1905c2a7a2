"""Starting and resuming runs. Where they are trained changes nothing else about them."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import psutil

from acquisition.busy import refuse_while_recording
from acquisition.error_log import explain_and_log
from acquisition.storage.study_folder import StudyFolder
from analysis.cores import all_cores
from analysis.learning.extra import require_extra
from analysis.learning.learner import Learner, RunPlan, RunTask
from analysis.learning.runs import Results, Run
from analysis.learning.sweeps.grid import create_sweep
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress, silent

_USABLE_MEMORY = 0.8
_POLL_SECONDS = 0.1


class Place(Protocol):
    """Where a sweep's runs are trained."""

    def slots(self) -> int:
        """How many runs it takes at once, now."""

    def do(self, task: RunTask, folder: Path, progress: Progress) -> Results:
        """Like `RunTask.do`. It is called from one thread for each run."""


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
        return task.do_apart(folder, self._cores, progress)


def train(
    learner: Learner,
    study: StudyFolder,
    wanted: Any,
    progress: Progress = silent,
    *,
    name: str = "",
    scheduler: str = "",
) -> list[Run]:
    """Plan the runs for what is `wanted`, and finish them."""
    plans = plan_runs(learner, study, wanted, progress)
    return train_plans(learner, study, plans, progress, name=name, scheduler=scheduler)


def plan_runs(
    learner: Learner, study: StudyFolder, wanted: Any, progress: Progress = silent
) -> list[RunPlan]:
    """The learner's plans, if they can be carried out now."""
    refuse_while_recording("Training")
    plans = learner.plan(study, wanted, progress)
    if any(plan.settings.needs_torch for plan in plans):
        require_extra()
    return plans


def train_plans(
    learner: Learner,
    study: StudyFolder,
    plans: Sequence[RunPlan],
    progress: Progress = silent,
    *,
    name: str = "",
    scheduler: str = "",
    made: Callable[[str], object] = lambda _: None,
) -> list[Run]:
    """Make the runs and finish them. A scheduler is tried before anything is made.

    One alone on this computer is no sweep unless it is named, and has this process and all cores.
    `made` is told the name by which the run or sweep can be resumed.
    """
    name = name or plans[0].sweep
    if len(plans) == 1 and not (name or scheduler):
        run = plans[0].create(study, learner.name)
        made(run.name)
        if plans[0].work:
            run.finish(partial(plans[0].work, run), progress)
        return resume_runs(learner, [run], progress)
    memory = [plan.settings.memory for plan in plans]
    files = {file for plan in plans for file in plan.files}
    with _place(learner, scheduler, memory, files, progress) as place:
        runs = create_sweep(study, learner.name, plans, name, progress)
        made(runs[0].info().sweep)
        _work_through(learner, runs, 0, place, progress)
    return runs


def resume_runs(
    learner: Learner, runs: Sequence[Run], progress: Progress = silent, *, scheduler: str = ""
) -> list[Run]:
    """Finish those that are not finished, wherever they were begun."""
    left = [run for run in runs if run.info().state != "finished"]
    settings = [learner.settings(**run.info().settings) for run in left]
    if any(chosen.needs_torch for chosen in settings):
        require_extra()
    if left and len(runs) == 1 and not scheduler:
        task = learner.task(left[0].info().settings)
        left[0].finish(partial(task.do, left[0].folder, all_cores()), progress)
    elif left:
        memory = [chosen.memory for chosen in settings]
        files = {file.name for run in left for file in run.folder.iterdir()}
        with _place(learner, scheduler, memory, files, progress) as place:
            _work_through(learner, left, len(runs) - len(left), place, progress)
    return list(runs)


@contextmanager
def _place(
    learner: Learner,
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


def _work_through(
    learner: Learner, runs: Sequence[Run], finished: int, place: Place, progress: Progress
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
            task = learner.task(run.info().settings)
            run.finish(partial(place.do, task, run.folder), partial(note, run))
            done.append(run)
        except Cancelled:
            pass
        except Exception as error:
            problems[run] = explain_and_log(error).strip()
        shares[run] = 1
        del texts[run]

    try:
        while (threads := [thread for thread in threads if thread.is_alive()]) or waiting:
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
