"""Work for `test_jobs`, where a spawned process can import it."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

from acquisition.storage.files import whole_folder
from protocol.errors import LabError

SPAWN = multiprocessing.get_context("spawn")


def use_workers(progress):
    progress(0.5, "Half-way")
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return os.getpid(), pool.submit(os.getpid).result()


def refuse(progress):
    raise LabError("It is broken.", "Mend it.")


def write_for_ever(folder, progress):
    with whole_folder(folder):
        while True:
            progress(0, str(os.getpid()))
            time.sleep(0.01)


def hang_with_a_worker(progress):
    worker = SPAWN.Process(target=time.sleep, args=(200,))
    worker.start()
    progress(0, f"{os.getpid()} {worker.pid}")
    time.sleep(200)
