import pickle
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from pydantic import BaseModel

from acquisition.busy import announce_recording
from analysis.learning.runs import create_run, list_runs
from analysis.learning.sources import RunSource
from analysis.learning.sweeps.grid import differing_settings, find_runs
from protocol.errors import LabError
from protocol.progress import Cancelled


class Settings(BaseModel):
    rate: float = 1
    stage: str = "1-1"
    seed: int = 7


@pytest.fixture
def run(study):
    return create_run(study, "test", Settings(), [RunSource(participant="a", session="s")])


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
    def work(progress):
        assert run.info().state == "running"
        raise error

    with pytest.raises(error):
        run.finish(work)
    assert (run.info().state, bool(run.info().problem)) == (state, state == "failed")
    run.finish(lambda _: {"score": 1})
    run.finish(work)  # a finished run is left alone
    info = run.info()
    assert (info.state, info.problem, info.results) == ("finished", "", {"score": 1})


def test_another_process_can_stop_it_once(run):
    with pytest.raises(Cancelled):
        run.finish(lambda progress: run.ask_to_stop() or progress(0, ""))
    run.finish(lambda progress: progress(0, "") or {})
    assert run.info().state == "finished"


def test_a_running_run_is_left_alone_and_a_killed_one_counts_as_stopped(run):
    script = (
        "import sys, pathlib; from analysis.learning.runs import Run\n"
        "Run(pathlib.Path(sys.argv[1])).finish(lambda _: print(flush=True) or input())"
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
    with announce_recording("x"), pytest.raises(LabError, match="recording"):
        run.finish(lambda _: {})
    assert run.info().state == "new"


def test_runs_are_listed_compared_and_deleted(study, run):
    second = create_run(study, "test", Settings(rate=2))
    create_run(study, "other", Settings())
    runs, infos = zip(*list_runs(study, "test"), strict=True)
    assert runs == (second, run)
    assert differing_settings(infos) == {"rate": [2, 1]}
    assert find_runs(study, "test", "test-1") == [(run, run.info())]
    with pytest.raises(LabError, match="test-1, test-2"):
        find_runs(study, "test", "../other-1")

    (derived := run.derived(study.path / "s")).mkdir(parents=True)
    run.delete()
    assert not run.folder.exists()
    assert not derived.exists()
    assert create_run(study, "test", Settings()).name == "test-3"


def test_a_reader_follows_metrics_through_a_torn_line_and_a_rewind(run):
    writer, reader = run.metrics, run.metrics
    assert reader.columns("step")["step"].size == 0
    writer.append(step=1, who="2027-01-01")
    mark = writer.mark()
    writer.append(step=2)
    with (run.folder / "metrics.jsonl").open("a") as file:
        file.write('{"ste')
    assert reader.columns("step")["step"].tolist() == [1, 2]
    assert reader.columns(texts=("who",))["who"].tolist() == ["2027-01-01", None]
    writer.rewind(mark)
    writer.append(step=3)
    writer.append(step=4)
    assert reader.columns("step")["step"].tolist() == [1, 3, 4]


def test_a_checkpoint_brings_back_nested_state_and_refuses_a_pickle(tmp_path):
    torch = pytest.importorskip("torch")
    from analysis.learning.checkpoints import load_checkpoint, save_checkpoint

    path, weights = tmp_path / "checkpoint", torch.rand(2, 3, 4, 4).permute(0, 3, 1, 2)
    plain = {0: (0.9, None), "random": np.random.default_rng(1).bit_generator.state, "tensor": []}
    save_checkpoint(path, {"plain": plain, "twice": [weights, weights], "array": np.arange(9)[::2]})
    loaded = load_checkpoint(path)
    assert loaded["plain"] == plain
    assert all(torch.equal(copy, weights) for copy in loaded["twice"])
    assert loaded["twice"][0].stride() == weights.stride()
    assert loaded["array"].tolist() == [0, 2, 4, 6, 8]
    path.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(LabError, match="damaged"):
        load_checkpoint(path)


def test_no_flipped_bit_changes_a_model_unnoticed(tmp_path):
    torch = pytest.importorskip("torch")
    from analysis.learning.checkpoints import load_checkpoint, save_checkpoint

    path, unnoticed = tmp_path / "model", 0
    state = {"low": 0.25, "weights": torch.ones(3), "step": torch.tensor(7), "usual": np.ones(2)}
    save_checkpoint(path, state)
    sound = path.read_bytes()
    for at, byte in enumerate(sound):
        path.write_bytes(sound[:at] + bytes([byte ^ 1 << at % 8]) + sound[at + 1 :])
        with suppress(LabError):
            assert repr(load_checkpoint(path)) == repr(state)
            unnoticed += 1
    assert unnoticed  # with the checksum's name spoiled, it is a sound file such as 1.0.0 wrote


def test_once_prepared_reading_metrics_imports_nothing_more(tmp_path):
    (file := tmp_path / "metrics.jsonl").write_text('{"loss": 1, "who": "a"}\n{"loss": null}\n')
    script = """
import sys
from pathlib import Path
from analysis.learning import run_files
run_files.prepare_reading()
before = set(sys.modules)
run_files._read_columns(Path(sys.argv[1]), 1, 1, ("loss",), ("who",))
print(*set(sys.modules) - before, end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script, file]) == b""
