from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from acquisition.storage.withdrawal import withdraw
from analysis.learning.learner import RunPlan, RunTask
from analysis.learning.runs import list_runs
from analysis.learning.sources import RunSource
from analysis.learning.sweeps import running
from analysis.learning.sweeps.grid import conditions, create_sweep, find_runs, grid
from analysis.learning.sweeps.running import ThisComputer, resume_runs, train_plans
from protocol.errors import LabError
from protocol.progress import Cancelled, silent
from tests.agent_runs import logged
from tests.counting import COUNTING, Counting
from tests.synthetic import make_session


def states(study, name="sweep-1"):
    return [info.state for _, info in find_runs(study, "counting", name)]


def test_a_grid_has_each_combination_once_with_the_seed_slowest(study):
    found = grid(Counting, {"to": [1, 2, 1], "seed": [5, 6]})
    assert [(one.to, one.seed) for one in found] == [(1, 5), (2, 5), (1, 6), (2, 6)]
    create_sweep(study, "counting", list(map(RunPlan, found)), "../=1+1", silent)
    groups = conditions(find_runs(study, "counting", "../=1+1"))
    assert [[(i.settings["to"], i.seed) for _, i in group] for group in groups] == [
        [(1, 5), (1, 6)],
        [(2, 5), (2, 6)],
    ]
    with pytest.raises(LabError, match="There is a sweep named"):
        create_sweep(study, "counting", [RunPlan(found[0])], "../=1+1", silent)
    with pytest.raises(LabError, match="1,000,000 runs"):
        grid(Counting, {"to": range(1000), "seed": range(1000)})
    with pytest.raises(LabError, match="to = 'x'"):
        grid(Counting, {"to": ["x"]})


def test_a_sweep_that_is_cancelled_while_it_is_made_leaves_no_run(study):
    def progress(share, text):
        if "run 3" in text:
            raise Cancelled

    with pytest.raises(Cancelled):
        train_plans(COUNTING, study, [RunPlan(Counting(seed=k)) for k in range(4)], progress)
    assert list_runs(study, "counting") == []


def test_runs_that_fail_or_crash_leave_the_others_going(study):
    plans = [RunPlan(Counting(fate=fate)) for fate in ("crash", "fail", "")]
    with pytest.raises(LabError, match="2 of 3 runs failed") as raised:
        train_plans(COUNTING, study, plans)
    assert "exit code 9" in str(raised.value)
    assert "It cannot count. Teach it." in str(raised.value)
    assert states(study) == ["failed", "failed", "finished"]


def test_a_stopped_sweep_keeps_what_is_finished_and_resumes_the_rest(study, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "all_cores", lambda: 1)
    gate = tmp_path / "gate"
    plans = [RunPlan(Counting()), RunPlan(Counting(gate=str(gate))), RunPlan(Counting(seed=1))]

    def progress(share, text):
        if "counting-2: At 2" in text:
            raise Cancelled

    with pytest.raises(Cancelled):
        train_plans(COUNTING, study, plans, progress)
    assert states(study) == ["finished", "stopped", "new"]
    runs = [run for run, _ in find_runs(study, "counting", "sweep-1")]
    kept = runs[0].info()
    gate.touch()
    resume_runs(COUNTING, runs)
    assert states(study) == ["finished"] * 3
    assert runs[0].info() == kept
    assert runs[1].info().results["first"] == 2
    assert [row["number"] for row in logged(runs[1].folder)] == [0, 1, 2]


def test_runs_share_the_cores_as_far_as_the_memory_goes(monkeypatch):
    monkeypatch.setattr(running, "all_cores", lambda: 8)
    assert [ThisComputer([1] * runs).slots() for runs in (3, 20)] == [3, 8]
    assert ThisComputer([1, 10**15]).slots() == 1


def test_recordings_never_go_to_a_scheduler(study):
    plans = [RunPlan(Counting(), files={"traces": b"private"})]
    with pytest.raises(LabError, match="never go to a cluster"):
        train_plans(COUNTING, study, plans, scheduler="nowhere")
    runs = create_sweep(study, "counting", plans, "", silent)
    with pytest.raises(LabError, match="never go to a cluster"):
        resume_runs(COUNTING, runs, scheduler="nowhere")


def test_two_sweeps_that_are_made_at_once_stay_apart(study):
    plans, second = [RunPlan(Counting())], []
    with ThreadPoolExecutor() as pool:

        def meanwhile(share, text):
            second.append(pool.submit(create_sweep, study, "counting", plans, "", silent))
            wait(second, 0.3)

        create_sweep(study, "counting", plans, "", meanwhile)
    assert [info.sweep for _, info in list_runs(study, "counting")] == ["sweep-2", "sweep-1"]


def test_after_a_withdrawal_only_the_other_participants_runs_resume(study, monkeypatch):
    monkeypatch.setattr(RunTask, "do_apart", RunTask.do)
    sessions = {who: make_session(study, who, frames=1, video=False).name for who in "12"}
    plans = [
        RunPlan(Counting(), [RunSource(participant=k, session=v)]) for k, v in sessions.items()
    ]
    runs = create_sweep(study, "counting", plans, "", silent)
    withdraw(study, "1")
    with pytest.raises(LabError, match="participant 1, who has withdrawn"):
        resume_runs(COUNTING, runs)
    assert states(study) == ["failed", "finished"]
