import pickle
import subprocess
import sys

import numpy as np
import pytest
from pydantic import BaseModel

from acquisition.busy import announce_recording
from analysis.learning.runs import RunSource, create_run, differing_settings, find_run, list_runs
from protocol.errors import LabError
from protocol.progress import Cancelled, silent


class Settings(BaseModel):
    rate: float = 1
    stage: str = "1-1"


@pytest.fixture
def run(study):
    return create_run(study, "test", Settings(), 7, [RunSource(participant="a", session="s")])


def test_a_run_keeps_its_settings_and_is_in_the_registry(study, run):
    info = run.info()
    assert (info.state, info.seed, info.settings["rate"]) == ("new", 7, 1)
    (use,) = study.registry().uses
    assert (use.path, use.participants, use.with_video) == (str(run.folder), ["a"], [])


@pytest.mark.parametrize(
    ("error", "state"),
    [(Cancelled, "stopped"), (KeyboardInterrupt, "stopped"), (ZeroDivisionError, "failed")],
)
def test_the_state_says_how_the_work_ended(run, error, state):
    with pytest.raises(error), run.working(silent):
        assert run.info().state == "running"
        raise error
    assert (run.info().state, bool(run.info().problem)) == (state, state == "failed")
    with run.working(silent):
        run.save_results({"score": 1})
    info = run.info()
    assert (info.state, info.problem, info.results) == ("finished", "", {"score": 1})


def test_another_process_can_stop_it_once(run):
    with pytest.raises(Cancelled), run.working(silent) as progress:
        run.ask_to_stop()
        progress(0, "")
    with run.working(silent) as progress:
        progress(0, "")
    assert run.info().state == "finished"


def test_a_running_run_is_left_alone_and_a_killed_one_counts_as_stopped(run):
    script = (
        "import sys, pathlib; from analysis.learning.runs import Run\n"
        "with Run(pathlib.Path(sys.argv[1])).working(print): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, run.folder], **pipes) as child:
        child.stdout.readline()
        assert run.info().state == "running"
        with pytest.raises(LabError, match="is running"):
            run.delete()
        child.kill()
    assert run.info().state == "stopped"


def test_nothing_starts_during_a_recording(study, run):
    with announce_recording("x"), pytest.raises(LabError, match="recording"), run.working(silent):
        pass
    assert run.info().state == "new"


def test_runs_are_listed_compared_and_deleted(study, run):
    second = create_run(study, "test", Settings(rate=2), 7)
    create_run(study, "other", Settings(), 0)
    runs, infos = zip(*list_runs(study, "test"), strict=True)
    assert runs == (second, run)
    assert differing_settings(infos) == {"rate": [2, 1]}
    assert find_run(study, "test", "test-1") == run
    with pytest.raises(LabError, match="test-2, test-1"):
        find_run(study, "test", "../other-1")

    (derived := run.derived(study.path / "s")).mkdir(parents=True)
    run.delete()
    assert not run.folder.exists()
    assert not derived.exists()
    assert create_run(study, "test", Settings(), 0).name == "test-3"


def test_a_reader_follows_metrics_through_a_torn_line_and_a_rewind(run):
    writer, reader = run.metrics, run.metrics
    assert reader.rows() == []
    writer.append(step=1)
    mark = writer.mark()
    writer.append(step=2)
    with (run.folder / "metrics.jsonl").open("a") as file:
        file.write('{"ste')
    assert reader.rows() == [{"step": 1}, {"step": 2}]
    writer.rewind(mark)
    writer.append(step=3)
    writer.append(step=4)
    assert [row["step"] for row in reader.rows()] == [1, 3, 4]


def test_a_checkpoint_brings_back_nested_state_and_refuses_a_pickle(tmp_path):
    torch = pytest.importorskip("torch")
    from analysis.learning.checkpoints import load_checkpoint, save_checkpoint

    path, weights = tmp_path / "checkpoint", torch.rand(2, 3, 4, 4).permute(0, 3, 1, 2)
    plain = {0: (0.9, None), "random": np.random.default_rng(1).bit_generator.state, "tensor": []}
    save_checkpoint(path, {"plain": plain, "twice": [weights, weights], "array": np.arange(9)[::2]})
    loaded = load_checkpoint(path)
    assert loaded["plain"] == plain
    assert all(torch.equal(each, weights) for each in loaded["twice"])
    assert loaded["twice"][0].stride() == weights.stride()
    assert loaded["array"].tolist() == [0, 2, 4, 6, 8]
    path.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(LabError, match="damaged"):
        load_checkpoint(path)
