"""What a command and its children use while they run."""

import ctypes
import os
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np
import psutil


class Usage(threading.Thread):
    """Samples a process tree five times a second, until its root ends."""

    def __init__(self, process: subprocess.Popen) -> None:
        super().__init__(daemon=True)
        self._process, self._samples, self._cpu = process, [], {}
        self.start()

    def run(self) -> None:
        while self._process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                tree = [root, *root.children(recursive=True)]
                self._cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in tree}
                memory = sum(each.memory_info().rss for each in tree)
                self._samples.append((time.time(), memory / 1e6, sum(self._cpu.values())))
            time.sleep(0.2)

    def between(self, start: float = 0, end: float = np.inf) -> np.ndarray:
        """Rows of (UNIX time, resident MB, CPU seconds so far)."""
        rows = np.array(self._samples)
        return rows[(start <= rows[:, 0]) & (rows[:, 0] <= end)]


def as_ordinary_user() -> None:
    """Run at niceness 0, and let no child raise its priority, even under root. Linux only."""
    import resource

    os.setpriority(os.PRIO_PROCESS, 0, max(0, os.getpriority(os.PRIO_PROCESS, 0)))
    resource.setrlimit(resource.RLIMIT_NICE, (0, 0))
    ctypes.CDLL(None).prctl(24, 23, 0, 0, 0)  # PR_CAPBSET_DROP, CAP_SYS_NICE


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """What these processes have used so far."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)
