import socket

import psutil
import pytest

from tests.agent_runs import logged

pytest.importorskip("distributed")

from acquisition.storage.registry import Withdrawal
from analysis.learning.learner import RunPlan
from analysis.learning.runs import list_runs
from analysis.learning.sources import RunSource
from analysis.learning.sweeps import cluster as client_side
from analysis.learning.sweeps.grid import find_runs
from analysis.learning.sweeps.running import resume_runs, train_plans
from protocol.errors import LabError
from protocol.progress import Cancelled
from tests.counting import COUNTING, Counting
from tests.dask_cluster import loopback_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with loopback_cluster(2, tmp_path_factory.mktemp("workers")) as made:
        yield made


@pytest.fixture
def address(cluster):
    cluster.wait_for_workers(2, 120)
    return cluster.scheduler_address


def test_a_killed_worker_costs_one_stint_and_only_models_travel(
    study, tmp_path, cluster, address, monkeypatch
):
    monkeypatch.setattr(client_side, "STINT_SECONDS", 1)
    gate, runs, killed = tmp_path / "gate", study.path / "runs", []
    files = {"model": b"weights", "private": b"stays here"}
    plans = [RunPlan(Counting()), RunPlan(Counting(gate=str(gate)), files=files)]

    def progress(share, text):
        if not killed and "1 of 2 finished" in text and (runs / "counting-2/count").exists():
            workers = (psutil.Process(worker.pid) for worker in cluster.workers.values())
            if busy := [worker for worker in workers if worker.children()]:
                busy[0].kill()
                killed.append((runs / "counting-1/run.json").read_bytes())
                gate.touch()

    first, second = train_plans(COUNTING, study, plans, progress, scheduler=address)
    assert killed == [(first.folder / "run.json").read_bytes()]
    results = second.info().results
    assert results["first"] == 2
    assert results["files"] == ["count", "metrics.jsonl", "model"]
    assert str(study.path) not in results["folder"]
    assert [row["number"] for row in logged(second.folder)] == [0, 1, 2]
    assert not (second.folder / "count").exists()


def test_a_sweep_stopped_on_the_cluster_goes_on_here(study, tmp_path, address):
    gate = tmp_path / "gate"

    def progress(share, text):
        if "At 2" in text:
            raise Cancelled

    with pytest.raises(Cancelled):
        train_plans(
            COUNTING, study, [RunPlan(Counting(gate=str(gate)))], progress, scheduler=address
        )
    ((run, info),) = find_runs(study, "counting", "sweep-1")
    assert info.state == "stopped"
    gate.touch()
    resume_runs(COUNTING, [run])
    assert run.info().results["first"] == 2


def test_no_stint_goes_out_after_a_withdrawal(study, tmp_path, address, monkeypatch):
    monkeypatch.setattr(client_side, "STINT_SECONDS", 0)

    def progress(share, text):
        if (study.path / "runs/counting-1/count").exists():
            with study.editing_registry() as registry:
                registry.withdrawals = [Withdrawal(participant="1")]

    source = RunSource(participant="1", session="gone")
    plans = [RunPlan(Counting(gate=str(tmp_path / "never")), [source], {"model": b"theirs"})]
    with pytest.raises(LabError, match="who has withdrawn"):
        train_plans(COUNTING, study, plans, progress, scheduler=address)


def test_a_run_that_crashes_or_outgrows_the_workers_fails_alone(study, address):
    plans = [RunPlan(Counting(fate=fate)) for fate in ("huge", "crash", "")]
    with pytest.raises(LabError, match=r"(?s)2 of 3 runs failed.*a worker has 4.0 GB"):
        train_plans(COUNTING, study, plans, scheduler=address)
    assert list_runs(study, "counting")[0][1].state == "finished"


def test_a_cluster_that_cannot_work_is_refused_before_any_run_is_made(
    study, tmp_path, address, monkeypatch
):
    def refusal(scheduler):
        with pytest.raises(LabError) as raised:
            train_plans(COUNTING, study, [RunPlan(Counting())], scheduler=scheduler)
        return str(raised.value)

    monkeypatch.setattr("analysis.learning.sweeps.remote.version", lambda _: "99")
    assert "and this is 99" in refusal(address)
    monkeypatch.setattr(client_side, "WORKER_WAIT_SECONDS", 0)
    with loopback_cluster(0, tmp_path) as empty:
        assert "has no workers" in refusal(empty.scheduler_address)
    monkeypatch.setattr(client_side, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "No Dask scheduler" in refusal(f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
    assert list_runs(study, "counting") == []


def test_a_lost_scheduler_leaves_the_runs_stopped(study, tmp_path, cluster, address):
    """Last, because it closes the cluster."""

    def progress(share, text):
        if "At 2" in text:
            cluster.sync(cluster.scheduler.close)

    plans = [RunPlan(Counting(gate=str(tmp_path / "never")))]
    with pytest.raises(LabError, match="was lost"):
        train_plans(COUNTING, study, plans, progress, scheduler=address)
    assert list_runs(study, "counting")[0][1].state == "stopped"
