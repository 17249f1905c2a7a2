"""A real Dask scheduler and worker processes, on loopback only and with no dashboard."""

from contextlib import contextmanager

import pytest


@contextmanager
def loopback_cluster(workers, folder):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit="4 GB",
        local_directory=str(folder),
    )
    try:
        yield cluster
    finally:  # a test may have closed the scheduler, for which this would wait
        with pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "1s"}):
            cluster.close()
